"""An API server for the failures that a real one cannot be made to have, and a collector to run."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from rootward.collector.cluster import ClusterCollector
from rootward.events.cluster import ClusterUpdate
from rootward.events.codec import encode
from rootward.events.telemetry import Batch
from rootward.settings.cluster import KubernetesSettings


def kubeconfig(path, server, user=None, name="test"):
    config = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {"token": "first"}}],
    }
    path.write_text(json.dumps(config))
    return path


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, dict(parse_qsl(url.query))
        self.server.answer(self)

    def reply(self, document, status=200):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def listing(self, items, version="1", **metadata):
        self.reply({"items": items, "metadata": {"resourceVersion": version, **metadata}})

    def stream(self, *lines, then="end"):
        """It can "end" well, "break" off, or "hang"."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in lines:
            data = line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n"
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if then == "end":
            self.wfile.write(b"0\r\n\r\n")
        elif then == "hang":
            self.server.closing.wait()
        self.close_connection = then != "end"

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *about):
        if not isinstance(sys.exception(), OSError):  # which is a client hanging up
            super().handle_error(*about)


@contextmanager
def fake_api(answer):
    """Yields its address. `answer` is called with each request."""
    with _Server(("127.0.0.1", 0), _Exchange) as server:
        server.answer, server.closing = answer, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.closing.set()
            server.shutdown()


class Published(list):
    """Events, and the cluster as whoever applied them would see it."""

    def publish(self, events):
        for event in events:
            encode(event)
        self.extend(events)

    @property
    def updates(self):
        return [one for one in self if isinstance(one, ClusterUpdate)]

    @property
    def settled(self):
        return bool(self.updates) and self.updates[-1].settled

    @property
    def listings(self):
        return {(one.kind, one.namespace): one.names for u in self.updates for one in u.listings}

    def objects(self, kind):
        known = {}
        for update in self.updates:
            known |= {one.ref: one for one in update.objects if one.ref.kind == kind}
            gone = set(update.deleted)
            for one in update.listings:
                if one.kind == kind and one.names is not None:
                    within = (ref for ref in known if one.namespace in ("", ref.namespace))
                    gone |= {r for r in within if f"{r.namespace}/{r.name}" not in one.names}
            known = {ref: one for ref, one in known.items() if ref not in gone}
        return {ref.name: one for ref, one in known.items()}

    def logs(self, service):
        rows = (row for one in self if isinstance(one, Batch) for row in one.rows.rows())
        return [row for row in rows if row.service == service]


@contextmanager
def collecting(**settings):
    published, stopping = Published(), threading.Event()
    collector = ClusterCollector(KubernetesSettings(**settings), published.publish, stopping)
    work = (collector.run, collector.follow_logs, collector.follow_manifests)
    threads = [threading.Thread(target=one) for one in work]
    for thread in threads:
        thread.start()
    try:
        yield published
        assert all(thread.is_alive() for thread in threads)
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
