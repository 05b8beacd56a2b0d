"""Reaching Prometheus: TLS, credentials, outages, and answers that are not its own."""

import json
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prometheus_client import REGISTRY

from deploy.lab.commands import tools
from rootward.adapters import prometheus as adapter
from rootward.adapters.prometheus import Prometheus, Sample
from rootward.collector.prometheus import PrometheusCollector
from rootward.errors import BadInput, TooLarge, Unavailable
from rootward.settings.cluster import PrometheusSettings
from tests.servers.processes import answers, free_ports, running
from tests.support.commands import rootward
from tests.support.receivers import self_signed

USER = "reader:p%40ss%2Fword"
BCRYPT = "$2b$04$Wh.R1hcXFaD.qzvJLtt2o.5ZQME3RtGuQ.AUrkPk4eb44IWshcBHa"  # of p@ss/word
ONE = b'{"data": {"result": [0, "1"]}}'


def ask(promql="1", **settings):
    with closing(Prometheus(PrometheusSettings(**settings))) as server:
        return server.query(promql)


@pytest.fixture
def secured(prometheus, tmp_path):
    """Its address, its certificate, and a function that runs it."""
    address, (_, ca_file) = f"127.0.0.1:{free_ports(1)[0]}", self_signed(tmp_path)
    tls = {"cert_file": "certificate", "key_file": "key"}
    web = {"tls_server_config": tls, "basic_auth_users": {"reader": BCRYPT}}
    (tmp_path / "web.yml").write_text(json.dumps(web))
    (tmp_path / "prometheus.yml").write_text("{}")
    command = [tools() / "bin/prometheus", "--config.file=prometheus.yml"]
    command += ["--storage.tsdb.path=data", "--web.config.file=web.yml"]

    def is_ready():
        trusted, url = ssl.create_default_context(cafile=ca_file), f"https://{USER}@{address}"
        return answers(f"{url}/-/ready", verify=trusted)

    command.append(f"--web.listen-address={address}")
    return address, ca_file, lambda: running(command, tmp_path, is_ready)


def test_tls_and_a_password(secured):
    address, ca_file, started = secured
    with started():
        assert ask("6 * 7", url=f"https://{USER}@{address}/", ca_file=ca_file) == [Sample({}, 42)]
        with pytest.raises(Unavailable, match=r"verify failed.*prometheus\.ca_file"):
            ask(url=f"https://{USER}@{address}")
        with pytest.raises(Unavailable, match=r"401.*password") as refused:
            ask(url=f"https://reader:mistyped@{address}", ca_file=ca_file)
    assert "mistyped" not in str(refused.value)


def test_an_outage_is_logged_once_and_polling_resumes(secured, caplog):
    address, ca_file, started = secured
    url, published = f"https://{USER}@{address}", []
    settings = PrometheusSettings(url=url, ca_file=ca_file, queries={"answer": "42"})
    collector = PrometheusCollector(settings, (), None, published.extend, threading.Event())

    collector.poll()
    collector.poll()
    assert REGISTRY.get_sample_value("rootward_prometheus_connected") == 0
    with pytest.raises(Unavailable, match="Connection refused"):
        collector.check()
    with started():
        collector.poll()

    collector.check()
    assert REGISTRY.get_sample_value("rootward_prometheus_connected") == 1
    assert [point.value for batch in published for point in batch.rows.rows()] == [42]
    down, back = caplog.messages
    assert "cannot be reached" in down and "answers again" in back
    assert "reader" not in caplog.text and "word" not in caplog.text


@contextmanager
def answering(status, body, **headers):
    """What may stand in front of a Prometheus. With no status it never answers."""
    heard, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            if status is None:
                done.wait()
                return
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            done.set()
            server.shutdown()


def test_the_token_is_sent():
    with answering(200, ONE) as (url, heard):
        assert ask(url=url, token="sesame\n") == [Sample({}, 1)]
    assert heard[0]["Authorization"] == "Bearer sesame"


@pytest.mark.parametrize(
    ("status", "body", "headers", "said"),
    [
        (200, b"<html>Sign in</html>", {}, "not a query's result"),
        (200, b'{"data": {"result": [{"metric": 1}]}}', {}, "not a query's result"),
        (200, ONE, {"Content-Length": 999}, "cannot be reached"),
        (302, b"", {"Location": "/elsewhere"}, "answered 302"),
        (403, b"sesame is wrong", {}, "answered 403; check prometheus.token"),
        (503, b"Service Unavailable", {}, "answered 503"),
        (None, b"", {}, "did not answer"),
    ],
)
def test_what_is_not_an_answer_is_an_outage(status, body, headers, said, monkeypatch):
    monkeypatch.setattr(adapter, "_GRACE_S", 0)
    with (
        answering(status, body, **headers) as (url, heard),
        pytest.raises(Unavailable, match=said) as failure,
    ):
        ask(url=url, token="sesame", timeout_s=1)
    assert len(heard) == 1
    assert "sesame" not in str(failure.value)


def test_a_huge_answer_is_refused(monkeypatch):
    monkeypatch.setattr(adapter, "MAX_ANSWER_BYTES", len(ONE) - 1)
    with answering(200, ONE) as (url, _), pytest.raises(TooLarge, match="aggregate"):
        ask(url=url)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"url": "127.0.0.1:9090"}, "prometheus.url"),
        ({"url": "http://me:sesame/x@127.0.0.1"}, "percent-encoded"),
        ({"url": "http://127.0.0.1:1/?key=sesame"}, "prometheus.url"),
        ({"url": "http://me:sesame@127.0.0.1", "token": "sesame"}, "keep one"),
        ({"url": "http://127.0.0.1", "token": "sesame\nMore: 1"}, "prometheus.token"),
        ({"url": "https://127.0.0.1", "ca_file": __file__}, "prometheus.ca_file"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(settings, named):
    with pytest.raises(BadInput, match=named) as refused:
        Prometheus(PrometheusSettings(**settings))
    assert "sesame" not in str(refused.value)


def test_config_hides_the_password():
    done = rootward("config", environment={"ROOTWARD_PROMETHEUS_URL": "http://me:sesame@127.0.0.1"})
    assert "url is set, and hidden" in done.stdout
    assert "sesame" not in done.stdout
