"""An endpoint that fails as it is told to, and keeps what it was sent."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Scripted(ThreadingHTTPServer):
    """Each request takes the next step of `script`; the last step repeats.

    A step is the text of a reply, a list of (tool, arguments), (status, body) with optional
    headers, or the name of a hang.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.bodies, self.headers = ["fine"], [], []
        self.ended = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.bodies.append(self.rfile.read(int(self.headers["content-length"])).decode())
        with suppress(ConnectionError):
            self._play(step)

    def _play(self, step):
        if step == "stall":
            self.server.ended.wait()
        elif step == "trickle":
            self._send(200, "")
            while not self.server.ended.wait(0.02):
                self.wfile.write(b" ")
        elif isinstance(step, str | list):
            usage = {"prompt_tokens": 100, "completion_tokens": 20}
            self._send(200, {"choices": [{"message": _message(step)}], "usage": usage})
        elif step:
            self._send(*step)

    def _send(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"content-type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


def _message(step):
    if isinstance(step, str):
        return {"content": step}
    texts = [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in step]
    calls = [{"function": {"name": name, "arguments": text}} for name, text in texts]
    return {"content": None, "tool_calls": calls}


@pytest.fixture
def endpoint():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()
