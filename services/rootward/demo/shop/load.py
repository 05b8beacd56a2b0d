"""The shop's customers. They send no telemetry, so their results are an independent witness."""

import itertools
import random
import statistics
import threading
import time
from collections import deque
from dataclasses import dataclass

from .config import PRICES
from .web import Json, Reply, Request, fetch

_VISITS = (
    ("POST", "/checkout"),
    ("GET", "/products"),
    ("POST", "/checkout"),
    ("POST", "/cart"),
    ("POST", "/checkout"),
    ("GET", "/products"),
)
_PATIENCE_S = 5
_RECENT_S = 5
_KEPT_S = 60


@dataclass(frozen=True)
class _Result:
    number: int
    ended: float
    path: str
    ok: bool
    took_ms: float


class Load:
    def __init__(self, frontend_url: str, rate: float) -> None:
        self._frontend_url = frontend_url
        self._rate = rate
        self._lock = threading.Lock()
        self._recent: deque[_Result] = deque(maxlen=int(rate * _KEPT_S) + 1)
        self._begun = 0
        self._requests = 0
        self._failed = 0

    def run(self, stop: threading.Event) -> None:
        """Customers keep arriving however slow the shop is, as real ones do."""
        for visit in itertools.cycle(_VISITS):
            if stop.wait(random.uniform(0.5, 1.5) / self._rate):
                return
            threading.Thread(target=self._visit, args=(self._begun, *visit), daemon=True).start()
            self._begun += 1

    def answer(self, request: Request) -> Reply:
        routes = {"GET /results": self._results, "GET /visits": self._visits}
        if route := routes.get(f"{request.method} {request.path}"):
            return route()
        return 404, {"error": "no such route", "routes": list(routes)}

    def _visits(self) -> Reply:
        """Visits are numbered as they begin, so a reader can take just those after a moment."""
        with self._lock:
            ended = [[one.number, one.path, one.ok, round(one.took_ms)] for one in self._recent]
        return 200, {"begun": self._begun, "ended": ended}

    def _results(self) -> Reply:
        since = time.monotonic() - _RECENT_S
        with self._lock:
            totals = {"requests": self._requests, "failed": self._failed}
            recent = [result for result in self._recent if result.ended >= since]
        by_path = {
            path: _summary([result for result in recent if result.path == path])
            for path in sorted({result.path for result in recent})
        }
        return 200, {**totals, "recent_s": _RECENT_S, "recent": by_path}

    def _visit(self, number: int, method: str, path: str) -> None:
        choice = {"user": random.randrange(100), "sku": random.choice(list(PRICES))}
        body = choice if method == "POST" else None
        began = time.monotonic()
        try:
            ok = fetch(method, self._frontend_url + path, body, timeout_s=_PATIENCE_S)[0] == 200
        except OSError:
            ok = False
        ended = time.monotonic()
        with self._lock:
            self._requests += 1
            self._failed += not ok
            self._recent.append(_Result(number, ended, path, ok, (ended - began) * 1000))


def _summary(results: list[_Result]) -> Json:
    return {
        "requests": len(results),
        "failed": sum(not result.ok for result in results),
        "median_ms": round(statistics.median(result.took_ms for result in results)),
    }
