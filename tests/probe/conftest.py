import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Site(ThreadingHTTPServer):
    """On loopback. `seen` has the paths asked for; /slow answers once `release` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Page)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url, self.seen, self.elsewhere = f"http://{self.address}", [], ""
        self.release = threading.Event()


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        page = self.path.rpartition("/")[2]
        if page == "slow":
            self.server.release.wait(60)
        with suppress(OSError):
            self.send_response({"moved": 302, "sick": 503}.get(page, 200))
            self.send_header("Location", self.server.elsewhere)
            self.end_headers()
            self.wfile.write(b"queue depth 7\napi_key=hunter2\n")
            while page == "endless":
                self.wfile.write(b"more of the same\n" * 1000)

    def log_message(self, *_):
        pass


@pytest.fixture
def new_site():
    with ExitStack() as stack:

        def start():
            site = stack.enter_context(Site())
            threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(site.shutdown)
            stack.callback(site.release.set)
            return site

        yield start


@pytest.fixture
def site(new_site):
    return new_site()
