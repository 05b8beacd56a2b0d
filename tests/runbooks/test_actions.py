"""Runbook actions against a server and programs of the test's own."""

import json
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from types import SimpleNamespace

import fastavro
import pytest

from rootward.adapters.runbook_actions import RunbookActions
from rootward.errors import BadInput, NotDone, OutcomeUnknown, Unavailable
from rootward.events.actions import RunAction
from rootward.events.avro import converter, schema_of
from rootward.events.runbooks import Prepared
from tests.servers.processes import free_ports

HEAD = '[[action]]\nname = "fix"\ntitle = "Fix it"\nmatch.services = ["*"]\n'
ANY_SERVICE = 'parameters.service = {type = "string", pattern = "(?s).*"}\n'
POOL = """
namespace = "shop"
parameters.size = {type = "integer", min = 1, max = 50, default = 20}
parameters.namespace = {type = "string", pattern = "[a-z-]+", default = "shop"}
read = {url = "URL/pool", values = {was = "/pools/0/a~1b"}}
do = {method = "PUT", url = "URL/pool", json = {size = "{size}"}}
undo = {method = "PUT", url = "URL/pool", json = {size = "{was}"}}
"""


@pytest.fixture
def admin():
    """Answers with `status` and `answer`, or hangs up if the status is None."""
    state = SimpleNamespace(seen=[], status=200, answer=b'{"pools": [{"a/b": 3}]}')

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.seen.append((self.command, self.path, json.loads(body or "null")))
            state.headers = self.headers
            if state.status:
                self.send_response(state.status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(state.answer)

        do_GET = do_POST = do_PUT = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield state
        server.shutdown()


@pytest.fixture
def prepare(tmp_path, admin):
    def prepare(text, **parameters):
        (tmp_path / "a.toml").write_text(HEAD + text.replace("URL", admin.url))
        actions = RunbookActions(tmp_path)
        offers, problems = actions.survey()
        assert not problems
        return actions.prepare(RunAction("fix", offers[0].digest, parameters))

    return prepare


def program(folder, code, *arguments):
    (folder / "program.py").write_text(f"import json, os, sys, time\n{code}")
    return json.dumps([sys.executable, "program.py", *arguments])


def through_avro(prepared):
    schema, buffer = fastavro.parse_schema(schema_of(Prepared)), BytesIO()
    fastavro.schemaless_writer(buffer, schema, converter(Prepared).to_avro(prepared))
    buffer.seek(0)
    datum = fastavro.schemaless_reader(buffer, schema, return_record_name=True)
    return converter(Prepared).from_avro(datum)


def test_undo_puts_back_what_was_read_even_after_a_restart_without_the_file(
    prepare, admin, tmp_path
):
    prepared = through_avro(prepare(POOL))
    assert admin.seen == [("GET", "/pool", None)]
    assert (prepared.reversible, prepared.idempotent, prepared.namespace) == (True, False, "shop")
    (tmp_path / "a.toml").unlink()

    RunbookActions(tmp_path).do(prepared)
    RunbookActions(None).undo(prepared)

    assert admin.seen[1:] == [("PUT", "/pool", {"size": 20}), ("PUT", "/pool", {"size": 3})]


def test_an_edit_voids_a_plan_but_a_comment_does_not(prepare, tmp_path):
    planned, file = RunAction("fix", prepare(POOL).digest), tmp_path / "a.toml"
    actions = RunbookActions(tmp_path)

    file.write_text(f"# ours\n{file.read_text()}")
    assert actions.prepare(planned).digest == planned.digest
    file.write_text(file.read_text().replace("default = 20", "default = 21"))
    with pytest.raises(BadInput, match="edited"):
        actions.prepare(planned)
    with pytest.raises(BadInput, match="not declared"):
        actions.prepare(replace(planned, name="other"))


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"size": 51}, "from 1 to 50"),
        ({"size": True}, "type integer"),
        ({"size": "5"}, "type integer"),
        ({"sise": 5}, "no parameter"),
        ({"namespace": "shop\n"}, "does not match"),
        ({"namespace": "billing"}, "for the namespace shop"),
    ],
)
def test_a_bad_parameter_stops_it_before_any_call(prepare, admin, parameters, complaint):
    with pytest.raises(BadInput, match=complaint):
        prepare(POOL, **parameters)
    assert admin.seen == []


@pytest.mark.parametrize(
    ("status", "answer", "failure", "complaint"),
    [
        (503, b"busy", Unavailable, "busy"),
        (200, b"<html>", BadInput, "not JSON"),
        (200, b'{"pools": []}', BadInput, "nothing at /pools/0"),
    ],
)
def test_without_the_values_for_undo_it_is_not_prepared(
    prepare, admin, status, answer, failure, complaint
):
    admin.status, admin.answer = status, answer
    with pytest.raises(failure, match=complaint):
        prepare(POOL)


def test_a_value_stays_one_part_of_a_url_and_one_json_value(prepare, admin):
    text = ANY_SERVICE + 'do = {url = "URL/s/{service}?n={service}", json = ["{service}"]}'
    RunbookActions.do(prepare(text, service='a/b?c&d="e" {service}'))

    quoted = "a%2Fb%3Fc%26d%3D%22e%22%20%7Bservice%7D"
    assert admin.seen == [("POST", f"/s/{quoted}?n={quoted}", ['a/b?c&d="e" {service}'])]


@pytest.mark.parametrize(
    ("call", "value", "complaint"),
    [
        ('url = "URL/s/{service}/x"', "..", "another path"),
        ('url = "URL/s/{service}"', "", "another path"),
        ('run = ["echo", "{service}"]', "--all", "option"),
        ('run = ["echo", "{service}"]', "a\0b", "control character"),
    ],
)
def test_a_value_that_would_mean_something_else_is_refused(prepare, call, value, complaint):
    with pytest.raises(BadInput, match=complaint):
        prepare(f"{ANY_SERVICE}do = {{{call}}}", service=value)


def test_a_program_gets_whole_arguments_and_only_the_named_variables(
    prepare, tmp_path, monkeypatch
):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "no")
    code = "json.dump([sys.argv[1:], dict(os.environ)], open('seen.json', 'w'))"
    call = f'do = {{run = {program(tmp_path, code, "{service}")}, env = ["WANTED"]}}'

    RunbookActions.do(prepare(ANY_SERVICE + call, service="a b; $HOME *"))

    arguments, variables = json.loads((tmp_path / "seen.json").read_text())
    assert arguments == ["a b; $HOME *"]
    assert variables["WANTED"] == "yes"
    assert not {"UNWANTED", "HOME"} & set(variables)


def test_a_secret_is_looked_up_late_and_never_kept_or_shown(prepare, admin, monkeypatch):
    text = 'do = {url = "URL/x", headers.X-Pass = {env = "ADMIN", prefix = "v1 "}}'
    with pytest.raises(BadInput, match="ADMIN is not set"):
        prepare(text)
    monkeypatch.setenv("ADMIN", "plum")
    prepared = prepare(text)
    monkeypatch.setenv("ADMIN", "quince\n")
    admin.status, admin.answer = 403, b"who is quince?"

    with pytest.raises(NotDone, match=r"who is \[redacted\]"):
        RunbookActions.do(prepared)
    assert admin.headers["X-Pass"] == "v1 quince"
    assert "plum" not in repr(prepared)


@pytest.mark.parametrize(
    ("status", "failure"),
    [(404, NotDone), (500, OutcomeUnknown), (307, OutcomeUnknown), (None, OutcomeUnknown)],
)
def test_only_a_refusal_is_certain_and_nothing_is_sent_twice(prepare, admin, status, failure):
    admin.status = status
    with pytest.raises(failure):
        RunbookActions.do(prepare('do.url = "URL/x"'))
    assert len(admin.seen) == 1


def test_a_closed_port_is_not_done_and_no_proxy_is_used(prepare, admin, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", admin.url)
    with pytest.raises(NotDone, match="could not connect"):
        RunbookActions.do(prepare(f'do.url = "http://127.0.0.1:{free_ports(1)[0]}/"'))
    assert admin.seen == []


@pytest.mark.parametrize(
    ("code", "timeout_s", "complaint"),
    [("sys.exit('half done')", 60, "status 1: half done"), ("time.sleep(60)", 0.2, "did not end")],
)
def test_a_program_that_began_and_failed_is_unknown(prepare, tmp_path, code, timeout_s, complaint):
    prepared = prepare(f"do = {{run = {program(tmp_path, code)}, timeout_s = {timeout_s}}}")
    with pytest.raises(OutcomeUnknown, match=complaint):
        RunbookActions.do(prepared)


def test_a_program_that_cannot_start_is_not_done(prepare, tmp_path):
    with pytest.raises(BadInput, match="not found"):
        prepare('do.run = ["true"]\nundo.run = ["./back"]')
    (tmp_path / "back").write_bytes(b"\0")
    (tmp_path / "back").chmod(0o755)

    with pytest.raises(NotDone, match="could not start"):
        RunbookActions.undo(prepare('do.run = ["true"]\nundo.run = ["./back"]'))
