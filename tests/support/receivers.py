"""HTTP receivers on loopback, for notifications."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

KEY = "whsec_" + "c2VzYW1l" * 5


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`answer` turns each request into a status, headers and body, or "hang" or "drip"."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.closing = answer, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, body)
        answer = self.server.answer(request)
        self.server.requests.append(request)
        with suppress(ConnectionError):
            if answer == "hang":
                self.server.closing.wait()
            elif answer == "drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b"z")
            else:
                status, headers, content = answer
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(content)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


def accept(_request):
    return 200, {}, b"ok"


def self_signed(folder):
    """A server's TLS context, and the file of its certificate."""
    key, certificate = folder / "key", folder / "certificate"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *named], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


@contextmanager
def receiving(answer=accept, tls=None):
    with Receiver(answer) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class Annotations:
    """Stands in for Grafana's annotations API, as it is documented."""

    def __init__(self, token):
        self.token, self.stored = token, []

    def __call__(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return 401, {}, b'{"message": "Unauthorized"}'
        parts, reply = urlsplit(request.path), {}
        _, known, rest = parts.path.partition("/api/annotations")
        if not known:
            return 404, {}, b""
        if request.method == "GET":
            tags = set(parse_qs(parts.query)["tags"])
            reply = [one for one in self.stored if tags <= set(one["tags"])]
        elif request.method == "POST":
            self.stored.append({"id": len(self.stored) + 1, **request.json})
        else:
            self.stored[int(rest.removeprefix("/")) - 1].update(request.json)
        return 200, {}, json.dumps(reply).encode()
