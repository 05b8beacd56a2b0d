"""Notes what a process takes in, and tells the status topic from a thread of its own."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import Publisher
from rootward.adapters.statuses import read_statuses
from rootward.errors import Unavailable
from rootward.events.alerts import Alert
from rootward.events.handler import Publish
from rootward.events.status import Source
from rootward.events.telemetry import LIVE, Batch, Logs, Metrics, Spans
from rootward.runtime.lifetime import Lifetime
from rootward.times import SECOND, nanoseconds

_LOOK_S = 1.0
_AGAIN_NS, _UNCHANGED_NS = 5 * SECOND, 3600 * SECOND
# SDKs export metrics once a minute. A healthy service may log nothing.
_SENT = {Spans: ("traces", 60 * SECOND), Metrics: ("metrics", 60 * SECOND), Logs: ("logs", 0)}


class Lookout:
    def __init__(self, bus: Bus, lifetime: Lifetime) -> None:
        self._bus, self._lifetime, self._lock = bus, lifetime, Lock()
        self._sources: dict[str, Source] = {}
        self._checks: dict[str, Callable[[], None]] = {}
        self._said: dict[str, Source] = {}

    def of_senders(self, publish: Publish) -> Publish:
        """For the gateway, where each kind of data is one source."""

        def noting(events: Sequence[object]) -> None:
            publish(events)
            for kind, every_ns in set(filter(None, map(_kind_of, events))):
                self._note(Source(kind, kind, every_ns, 0))

        return noting

    def of_source(self, name: str, kind: str, every_s: float, publish: Publish) -> Publish:
        """For one that is read, and so is listed before it has given anything."""
        source = self._sources[name] = Source(name, kind, nanoseconds(every_s), 0)

        def noting(events: Sequence[object]) -> None:
            publish(events)
            self._note(source)

        return noting

    def ask(self, name: str, check: Callable[[], None]) -> None:
        """`check` raises Unavailable while that source cannot be read, and does not block."""
        self._checks[name] = check

    def _note(self, source: Source) -> None:
        with self._lock:
            self._sources[source.name] = replace(source, last_ns=time.time_ns())

    def run(self) -> None:
        persist, publisher = self._lifetime.persist, Publisher(self._bus)
        earlier = persist(partial(read_statuses, self._bus)).sources if self._sources else []
        last_ns = {one.name: one.last_ns for one in earlier}
        while not self._lifetime.stopping.wait(_LOOK_S):
            with self._lock:
                sources = list(self._sources.values())
            for one in sources:
                known_ns = one.last_ns or last_ns.get(one.name)
                now = replace(one, last_ns=known_ns, problem=self._problem(one.name))
                if self._is_news(now := replace(now, said_ns=time.time_ns())):
                    persist(partial(publisher.publish, [now]))
                    self._said[now.name] = now

    def _problem(self, name: str) -> str:
        try:
            if check := self._checks.get(name):
                check()
        except Unavailable as error:
            return str(error)
        return ""

    def _is_news(self, now: Source) -> bool:
        """What is only sent to us is not said again, or an idle gateway would hide a busy one."""
        if (said := self._said.get(now.name)) is None:
            return True
        if (now.last_ns, now.problem) != (said.last_ns, said.problem):
            return abs(now.said_ns - said.said_ns) >= _AGAIN_NS
        return now.name in self._checks and abs(now.said_ns - said.said_ns) >= _UNCHANGED_NS


def _kind_of(event: object) -> tuple[str, int] | None:
    if not isinstance(event, Batch | Alert):
        return None
    if event.stream != LIVE:
        return "replays", 0
    return _SENT[type(event.rows)] if isinstance(event, Batch) else ("alerts", 0)
