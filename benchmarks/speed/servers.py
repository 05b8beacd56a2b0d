"""Real servers on loopback: Rootward's own, and Kafka as the tests get it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.speed.measuring import NotDone, require, wait_until
from tests.servers import kafka
from tests.servers.downloads import Missing
from tests.servers.processes import docker_runs, free_ports


class Served(NamedTuple):
    pid: int
    http: httpx.Client


@contextmanager
def served(
    arguments: list[str], folder: Path, environment: Mapping[str, str] | None = None
) -> Iterator[Served]:
    """A rootward command, once it is ready. In `folder` it finds nobody's rootward.toml."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "rootward", *arguments, "--port", str(port)]
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
        subprocess.Popen(
            command, cwd=folder, env={**os.environ, **(environment or {})}, stdout=sys.stderr
        ) as process,
    ):

        def is_ready() -> bool:
            require(process.poll() is None, f"rootward {' '.join(arguments)} exited")
            try:
                return http.get("/readyz").is_success
            except httpx.TransportError:
                return False

        try:
            wait_until(is_ready, f"rootward {' '.join(arguments)} did not get ready")
            yield Served(process.pid, http)
        finally:
            process.kill()


@contextmanager
def broker() -> Iterator[str]:
    """Yields its address."""
    if address := os.environ.get("ROOTWARD_TEST_KAFKA"):
        yield address
    elif docker_runs():
        with kafka.in_container() as contained:
            yield contained.bootstrap_servers
    else:
        try:
            with kafka.native() as (native, _):
                yield native.bootstrap_servers
        except Missing as missing:
            raise NotDone(str(missing)) from missing
