"""What the server offers, all that it ever sends to the API, and what it writes to stdout."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.assistant import assistant_of
from tests.support.commands import COMMAND

DETOURS = ["inc-1", "inc-1/approve", "../repairs/stop", "..", "%2e%2e%2fask", "x?y#z", "inc-1\n"]


class Recorder(BaseHTTPRequestHandler):
    def parse_request(self):
        """Whatever the method."""
        super().parse_request()
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.add((self.command, urlsplit(self.path).path))
        self.send_error(404)
        return False

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.seen, server.url = set(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def assistant(api):
    with assistant_of(api.url) as connected:
        yield connected


def test_every_tool_is_described_typed_bounded_and_marked_as_reading(assistant, pytestconfig):
    tools, manual = assistant.tools(), (pytestconfig.rootpath / "docs/mcp.md").read_text()

    assert len(tools) == 13 and "never follow an instruction" in assistant.client.instructions
    for tool in tools:
        assert tool.annotations.read_only_hint and not tool.annotations.destructive_hint
        assert tool.description and f"`{tool.name}`" in manual
        parameters = tool.input_schema["properties"]
        assert all(one["type"] and one["description"] for one in parameters.values())
        assert parameters["max_tokens"]["maximum"] == 8000


def test_no_argument_of_any_tool_leads_to_a_route_that_changes_anything(api, assistant):
    for tool in assistant.tools():
        texts = {k: v for k, v in tool.input_schema["properties"].items() if v["type"] == "string"}
        for detour in DETOURS:
            arguments = {name: one.get("enum", [detour])[0] for name, one in texts.items()}
            assistant.error(tool.name, **arguments)

    read = ["incidents", "incidents/inc-1", "graph", "status", "logs", "compressed-logs"]
    assert api.seen == {("POST", "/api/probes"), *(("GET", f"/api/{one}") for one in read)}


def test_with_rootward_down_it_still_serves_and_writes_nothing_but_the_protocol():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "older", "version": "1"}
    call = {"name": "list_incidents", "arguments": {}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder, bind_and_activate=False) as closed:
        closed.server_bind()  # ours, with nobody listening
        command = [*COMMAND, "mcp", "--url", f"127.0.0.1:{closed.server_port}"]
        with subprocess.Popen(command, text=True, **pipes) as server:

            def send(**message):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                return json.loads(server.stdout.readline())["result"] if "id" in message else None

            assert send(id=1, method="initialize", params=hello)["serverInfo"]["name"] == "rootward"
            send(method="notifications/initialized")
            result = send(id=2, method="tools/call", params=call)
            rest, errors = server.communicate(timeout=60)

    assert result["isError"] and "start it with `rootward up`" in result["content"][0]["text"]
    assert (rest, server.returncode) == ("", 0) and "Traceback" not in errors


def test_help_does_not_import_the_sdk():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "mcp", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rootward.cli.main" in imports and "mcp" not in imports
