"""The rootward command, run as a user would run it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

from tests.servers.processes import free_ports

COMMAND = [sys.executable, "-m", "rootward"]


def rootward(*arguments, environment=None, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
        timeout=240,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr + done.stdout[-4000:]
    return done


def eventually(attempt, deadline_s=120):
    """Returns the first result that is true. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + deadline_s
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


class Running:
    """A command that serves HTTP. What it writes shows in a failing test's report."""

    def __init__(self, *arguments, environment=None, stderr=None):
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments), "--port", str(port)],
            env=os.environ | (environment or {}),
            stderr=stderr,
        )

    def is_ready(self, route="/readyz"):
        assert self.process.poll() is None, "it exited"
        try:
            return self.http.get(route).is_success
        except httpx.TransportError:
            return False

    def incidents(self, **query):
        return self.http.get("/api/incidents", params=query).json()["incidents"]

    def metric(self, name, containing=""):
        lines = self.http.get("/metrics").text.splitlines()
        wanted = (line for line in lines if line.startswith(name) and containing in line)
        return sum(float(line.rpartition(" ")[2]) for line in wanted)

    def end(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.http.close()
        return self.process.wait(60)


@contextmanager
def running(*arguments, **options):
    server = Running(*arguments, **options)
    try:
        eventually(server.is_ready)
        yield server
    finally:
        server.end()


@contextmanager
def frozen(*services):
    for one in services:
        one.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for one in services:
            one.process.send_signal(signal.SIGCONT)


def comparable(incidents):
    """Without what names the stream, which each run has its own of."""
    own = ("id", "stream", "silenced")  # the last is the API's alone
    shared = [{k: v for k, v in one.items() if k not in own} for one in incidents]
    return sorted(shared, key=lambda one: (one["opened_at"], one["title"]))
