"""`rootward up` as a process of its own, with its default settings."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.speed.measuring import NotDone, require, wait_until
from benchmarks.speed.otlp_bodies import HEADERS
from benchmarks.speed.servers import Served, served
from rootward.adapters.sqlite_store import SqliteStore
from rootward.adapters.store_figures import part_of, stored_figures
from rootward.analysis.trends import REQUESTS
from rootward.events.telemetry import LIVE
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND, nanoseconds

_WINDOWS = Settings().windows
_WINDOW_NS = nanoseconds(_WINDOWS.length_s)


class Embedded:
    def __init__(self, server: Served, store: SqliteStore) -> None:
        self.server, self.store = server, store

    def send_at(self, time_ns: int, route: str, body: bytes) -> None:
        time.sleep(max(0, time_ns - time.time_ns()) / SECOND)
        reply = self.server.http.post(route, content=body, headers=HEADERS)
        require(reply.is_success, f"{route} answered {reply.status_code}: {reply.text[:200]}")

    def wait_until_analysed(self, services: list[str], requests: int, last_ns: int) -> None:
        """Until the stored charts, which come last of all, count so many requests."""
        judged_ns = next_window(last_ns) + nanoseconds(_WINDOWS.lateness_s + _WINDOWS.skew_s)
        time.sleep(max(0, judged_ns - time.time_ns()) / SECOND + 1)

        def counted() -> float:
            parts = set(map(part_of, services))
            tables = (stored_figures(self.store, LIVE, part, 0, LATEST) for part in parts)
            return sum(t.value[t.map_text(t.name, REQUESTS.__eq__) != 0].sum() for t in tables)

        with suppress(NotDone):
            wait_until(lambda: counted() == requests, "", 60)
        metrics = self.server.http.get("/metrics").text.splitlines()
        left_out = [line for line in metrics if line.startswith("rootward_left_out_total")]
        require(counted() == requests, f"{counted():.0f} of {requests} were analysed: {left_out}")

    def blamed(self) -> list[str]:
        incidents = self.server.http.get("/api/incidents").json()["incidents"]
        return [cause["entity"]["name"] for one in incidents for cause in one["causes"][:1]]


def next_window(time_ns: int) -> int:
    return time_ns + -time_ns % _WINDOW_NS


@contextmanager
def embedded(folder: Path) -> Iterator[Embedded]:
    with (
        served(["up", "--data", str(folder / "data")], folder) as server,
        closing(SqliteStore(folder / "data" / "store.db", Settings())) as store,
    ):
        yield Embedded(server, store)
