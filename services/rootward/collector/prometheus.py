"""Polls Prometheus, and publishes what is new as live metrics."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from prometheus_client import Counter, Gauge

from rootward.adapters.prometheus import Prometheus, Sample
from rootward.collector.pods import WatchedPod
from rootward.collector.prometheus_queries import Family, Query, families
from rootward.collector.prometheus_series import Placer, label_text, node_in
from rootward.errors import BadInput, Unavailable
from rootward.events.handler import Publish
from rootward.events.telemetry import LIVE, Batch, Metric, Metrics
from rootward.settings.cluster import PrometheusSettings

log = logging.getLogger(__name__)

_CONNECTED = Gauge("rootward_prometheus_connected", "1 if Prometheus answered the last poll.")
_FAILED = Counter("rootward_prometheus_failed_queries", "Queries that it refused.", ["query"])
_LEFT_OUT = Counter(
    "rootward_prometheus_left_out", "Points beyond prometheus.max_series.", ["query"]
)

Identity = tuple[str, ...]


class PrometheusCollector:
    """Making one raises BadInput if the settings cannot work, and contacts nothing."""

    def __init__(
        self,
        settings: PrometheusSettings,
        namespaces: Sequence[str],
        pods: Callable[[], list[WatchedPod]] | None,
        publish: Publish,
        stopping: threading.Event,
    ) -> None:
        self._settings, self._namespaces, self._pods = settings, namespaces, pods
        self._publish, self._stopping = publish, stopping
        self._server = Prometheus(settings)
        self._families = families(settings.queries, namespaces)
        self._clocks: dict[str, dict[Identity, float]] = {}
        self._refused: set[str] = set()
        self._crowded: set[str] = set()
        self._problem: str | None = None

    def check(self) -> None:
        if problem := self._problem:
            raise Unavailable(problem)

    def run(self) -> None:
        """Until `stopping` is set."""
        with closing(self._server):
            pause_s = 0.0
            while not self._stopping.wait(pause_s):
                due = time.monotonic() + self._settings.interval_s
                self.poll()
                pause_s = max(0.0, due - time.monotonic())

    def poll(self) -> None:
        # With no pod at all, the watch has not begun or may not read them.
        placer = Placer((self._pods and self._pods()) or None, self._namespaces)
        points: list[Metric] = []
        problem = None
        try:
            for family in self._families:
                points += self._points(family, placer)
        except Unavailable as error:
            problem = str(error)
        self._report(problem)
        if points:
            # Our clock, not the sample's: that may be a minute old, and its window closed.
            now_ns = time.time_ns()
            rows = Metrics.of(point._replace(time_ns=now_ns) for point in points)
            self._publish([Batch.of(LIVE, rows, now_ns)])

    def _points(self, family: Family, placer: Placer) -> Iterator[Metric]:
        """Each sample once, or the detector would take one spike for a lasting change."""
        began = self._new_samples(family) if family.clock else {}
        if family.clock and not began:
            return
        for query in family.queries:
            for sample, point in self._placed(family, query, placer):
                age_s = began.get(_identity(family, sample)) if family.clock else math.inf
                if age_s is None or (query.skips_start_up and age_s < self._settings.start_up_s):
                    continue
                yield point

    def _new_samples(self, family: Family) -> dict[Identity, float]:
        """What has a sample since the last poll, each with its clock at the sample before.

        A deleted container never has, although Prometheus shows its last for five minutes.
        """
        before = self._clocks.get(family.name, {})
        samples = self._ask(family.name, family.clock)
        now = self._clocks[family.name] = {_identity(family, one): one.value for one in samples}
        return {key: before[key] for key, clock in now.items() if before.get(key, clock) != clock}

    def _placed(self, family: Family, query: Query, placer: Placer) -> list[tuple[Sample, Metric]]:
        placed = []
        for sample in self._ask(query.name, query.promql):
            labels = sample.labels
            entity = node_in(labels) if family.about_nodes else placer.place(labels, query.name)
            if entity is None or not math.isfinite(sample.value):
                continue
            if family.clock:  # its other labels only say where it is
                labels = {key: text for key, text in labels.items() if key == "container"}
            service, *where = entity
            about = (query.kind, 0.0, query.unit, label_text(labels, entity))
            point = Metric._make((0, service, query.name, sample.value, *about, *where))
            placed.append((sample, point))
        return self._bounded(query.name, placed)

    def _bounded(
        self, name: str, placed: list[tuple[Sample, Metric]]
    ) -> list[tuple[Sample, Metric]]:
        most = self._settings.max_series
        if len(placed) <= most:
            return placed
        _LEFT_OUT.labels(name).inc(len(placed) - most)
        if name not in self._crowded:
            self._crowded.add(name)
            log.warning(
                "the query %s gives %d series, of which %d are used; narrow it, set"
                " kubernetes.namespaces or raise prometheus.max_series",
                *(name, len(placed), most),
            )
        # The same ones at every poll, so that each has a baseline.
        return sorted(placed, key=lambda one: sorted(one[0].labels.items()))[:most]

    def _ask(self, name: str, promql: str) -> list[Sample]:
        if self._stopping.is_set():
            return []
        try:
            return self._server.query(promql)
        except BadInput as error:
            _FAILED.labels(name).inc()
            if name not in self._refused:
                self._refused.add(name)
                log.warning("the query %s failed: %s (see prometheus.queries)", name, error)
            return []

    def _report(self, problem: str | None) -> None:
        _CONNECTED.set(problem is None)
        if problem and not self._problem:
            log.warning("%s (trying again)", problem)
        elif self._problem and not problem:
            log.warning("Prometheus at %s answers again", self._server.url)
        self._problem = problem


def _identity(family: Family, sample: Sample) -> Identity:
    return tuple(sample.labels.get(name, "") for name in family.identity)
