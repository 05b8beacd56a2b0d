"""What the doctor says of connections that fail before any real server is involved."""

import json
import socket
import sqlite3
import threading
from contextlib import closing

import pytest

from rootward.adapters.reachability import Address, address_of, why_unreachable
from rootward.doctor import examining
from rootward.doctor.choosing import checks_for
from rootward.doctor.examining import Check, examine, ok
from rootward.settings.load import load
from tests.servers.processes import free_ports
from tests.support.commands import rootward, running
from tests.support.doctoring import finding
from tests.support.fake_api import kubeconfig
from tests.support.receivers import receiving, self_signed

SECRET = "s3cr3t-word"


@pytest.fixture
def closed():
    return f"127.0.0.1:{free_ports(1)[0]}"


def test_each_closed_port_is_named_with_its_setting_and_no_secret(closed, tmp_path):
    environment = {
        "ROOTWARD_URL": f"http://{closed}",
        "ROOTWARD_TOKEN": SECRET * 2,
        "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": closed,
        "ROOTWARD_SEARCH_URL": f"http://{closed}",
        "ROOTWARD_KUBERNETES_WATCH": "true",
        "ROOTWARD_KUBERNETES_KUBECONFIG": str(kubeconfig(tmp_path / "k", f"https://{closed}")),
        "ROOTWARD_PROMETHEUS_URL": f"http://ann:{SECRET}@{closed}",
        "ROOTWARD_LLM_URL": f"http://{closed}/v1",
        "ROOTWARD_LLM_MODEL": "any",
        "ROOTWARD_PROBE_TARGETS": json.dumps({"shop": f"http://{closed}"}),
        "ROOTWARD_PROBE_DATABASES": json.dumps({"orders": f"postgresql://a:{SECRET}@{closed}/o"}),
        "ROOTWARD_NOTIFY_SLACK_URL": f"http://{closed}/{SECRET}",
    }

    done = rootward("doctor", "--json", environment=environment, status=1)

    failed = {
        one["name"]: one["message"]
        for one in json.loads(done.stdout)["checks"]
        if one["status"] == "failed"
    }
    for name, setting in {
        "rootward": "ROOTWARD_URL",
        "kafka": "kafka.bootstrap_servers",
        "search": "search.url",
        "kubernetes": "kubeconfig",
        "kubernetes probes": "kubeconfig",
        "prometheus": "prometheus.url",
        "model": "llm.url",
        "target shop": "probe.targets.shop",
    }.items():
        assert f"nothing listens on {closed}" in failed[name]
        assert setting in failed[name]
    assert "probe.databases.orders" in failed["database orders"]
    assert "nothing listens" in failed["receiver slack"]
    assert SECRET not in done.stdout + done.stderr


def test_a_running_rootward_is_asked_how_it_is(tmp_path):
    token = {"ROOTWARD_TOKEN": SECRET * 2}
    with running("up", "--data", tmp_path, environment=token) as server:
        shown = rootward("doctor", "--url", server.url, environment=token).stdout
        assert "ROOTWARD_TOKEN" in finding("rootward", {}, url=server.url)
        as_https = finding("rootward", token, url=server.url.replace("http:", "https:"))

    assert shown.split()[:4] == ["warning", "rootward", "it", "runs,"]
    assert "skipped  kafka" in shown
    assert "does not speak TLS; change the scheme" in as_https


def test_a_service_is_checked_for_what_it_needs_alone():
    def names(service):
        return [one.name for one in checks_for(load({}), service, None)]

    assert names("gateway") == ["kafka"]
    assert names("indexer") == ["kafka", "search"]
    assert names("executor") == ["kafka", "approvals", "kubernetes repairs"]


def test_a_server_that_wants_tls_is_told_from_one_that_is_not_trusted(tmp_path):
    with receiving(tls=self_signed(tmp_path)[0]) as server:
        untrusted = finding("prometheus", {"ROOTWARD_PROMETHEUS_URL": server.url})
        plain = finding("prometheus", {"ROOTWARD_PROMETHEUS_URL": server.url.replace("s:", ":")})

    assert "prometheus.ca_file" in untrusted
    assert "speaks only TLS; change the scheme of prometheus.url" in plain


def test_a_name_that_is_not_found(monkeypatch):
    def no_such_name(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    assert "kafka is not found in DNS" in why_unreachable(Address("kafka", 9092, tls=False))


def test_a_host_behind_a_proxy_is_left_to_the_client(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "inside.example")

    assert address_of("https://outside.example") is None
    assert address_of("https://inside.example") == Address("inside.example", 443, tls=True)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((200, b'{"data": [{"id": "small"}]}'), "ok: "),
        ((200, b'{"data": [{"id": "large"}]}'), "not among those it lists: large"),
        ((404, b"{}"), "warning: it lists no models"),
        ((401, b"{}"), "llm.api_key"),
        ((200, b"[1]"), "failed: the reply is not a list of models"),
    ],
)
def test_a_model_server_is_asked_for_no_completion(answer, said):
    status, body = answer
    with receiving(lambda _: (status, {"content-type": "application/json"}, body)) as server:
        environment = {"ROOTWARD_LLM_URL": f"{server.url}/v1", "ROOTWARD_LLM_MODEL": "small"}
        assert said in finding("model", environment)

    assert {one[:2] for one in server.requests} == {("GET", "/v1/models")}


def test_a_receiver_is_sent_nothing():
    with receiving() as server:
        said = finding("receiver slack", {"ROOTWARD_NOTIFY_SLACK_URL": server.url})

    assert said.startswith("ok: ")
    assert server.requests == []


def test_a_file_that_is_no_database(tmp_path):
    (tmp_path / "text.db").write_text("a text that is not a database" * 9)
    with closing(sqlite3.connect(tmp_path / "real.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    urls = {name: f"sqlite:///{tmp_path}/{name}.db" for name in ("text", "real")}
    environment = {"ROOTWARD_PROBE_DATABASES": json.dumps(urls)}

    assert finding("database real", environment).startswith("ok: ")
    assert "not a database; check probe.databases.text" in finding("database text", environment)


def test_a_check_that_hangs_or_breaks_costs_no_other(monkeypatch):
    def broken():
        raise KeyError(SECRET)

    monkeypatch.setattr(examining, "PATIENCE_S", 2)
    released = threading.Event()
    checks = [Check("a", released.wait), Check("b", broken), Check("c", lambda: ok("fine"))]

    hung, *others = (result.message for _, result in examine(checks))
    released.set()

    assert hung.startswith("no answer within")
    assert others == ["unexpected KeyError", "fine"]
