"""A real Prometheus on loopback."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from rootward.demo.launch import free_port

from .commands import LabError, tools, wait_until


@dataclass(frozen=True)
class Prometheus:
    url: str
    folder: Path

    def scrape(self, *jobs: dict[str, Any]) -> None:
        """Replaces its `scrape_configs`. It takes new targets up within about five seconds."""
        _configure(self.folder, jobs)
        answer = httpx.post(f"{self.url}/-/reload", trust_env=False, timeout=30)
        if answer.is_error:
            raise LabError(f"Prometheus refused its configuration: {answer.text}")

    def query(self, promql: str) -> list[dict[str, Any]]:
        answer = httpx.get(f"{self.url}/api/v1/query", params={"query": promql}, trust_env=False)
        return list(answer.raise_for_status().json()["data"]["result"])

    def is_ready(self) -> bool:
        try:
            return httpx.get(f"{self.url}/-/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False


@contextmanager
def running(folder: Path) -> Iterator[Prometheus]:
    """Starts one with nothing to scrape. Its data and its log are in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    _configure(folder, [])
    address = f"127.0.0.1:{free_port(0)}"
    command = [
        str(tools() / "bin/prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.enable-lifecycle",
        f"--web.listen-address={address}",
    ]
    log = folder / "prometheus.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        server = Prometheus(f"http://{address}", folder)
        wait_until(lambda: process.poll() is not None or server.is_ready(), 60, every_s=0.1)
        if not server.is_ready():
            raise LabError(f"Prometheus did not start:\n{log.read_text()[-2000:]}")
        yield server
    finally:
        # Its data is thrown away, so there is no reason to wait for a clean shutdown.
        process.kill()
        process.wait()


def _configure(folder: Path, jobs: Sequence[dict[str, Any]]) -> None:
    config = {"global": {"scrape_interval": "5s"}, "scrape_configs": jobs}
    (folder / "prometheus.yml").write_text(json.dumps(config, indent=2))
