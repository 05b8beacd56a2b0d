"""Runs one case through the handlers as `analyze` does, but each stage no more often than needed.

The summaries are made once, and the detector's reports once for each method. An ablation takes
signals out of those reports, as `detection.disabled_signals` would, and reruns only the observer.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path

import numpy as np

from rootward.detector.handler import Detector
from rootward.events.alerts import Alert, Focus
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.routing import route
from rootward.events.windows import Report, SignalKind
from rootward.formats.incident_json import most_severe_first
from rootward.observer.handler import Observer
from rootward.replay.recording import Recording
from rootward.settings.model import DetectionSettings, IncidentSettings, Settings
from rootward.summarizer.handler import Summarizer

STREAM = "analysis"
GROUPS = {
    "call gaps": ("gap",),
    "self time": ("self_time",),
    "slow dependencies": ("slow_dependency",),
    "span errors": ("own_errors", "lost_calls"),
    "early ends": ("ends_early",),
    "failing steps": ("step_fails",),
    "log errors": ("log_errors", "log_burst", "brute_force"),
    "silence": ("silence",),
    "latency and error rate": ("latency", "error_rate"),
    "saturation": ("cpu", "throttling", "memory"),
    "CPU and memory use": ("cpu_use", "memory_use"),
    "other metrics": ("metric",),
}


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings


DEFAULT = Variant("rootward", Settings())
GRAPHRCA = Variant("graphrca", Settings(detection=DetectionSettings(method="graphrca")))


def ablations() -> Iterator[Variant]:
    grouped = {SignalKind(kind) for kinds in GROUPS.values() for kind in kinds}
    others = {kind.value: (kind.value,) for kind in SignalKind if kind not in grouped}
    for name, kinds in (GROUPS | others).items():
        detection = DetectionSettings(disabled_signals=kinds)
        yield Variant(f"without {name}", Settings(detection=detection))
    yield Variant("without lead and lag", Settings(incidents=IncidentSettings(lead_lag=False)))


class Case:
    def __init__(self, folder: Path) -> None:
        self._alerts: list[Alert] = []
        with Recording([folder], DEFAULT.settings) as recording:
            summarizer = Summarizer(DEFAULT.settings, 0, 1)
            self.summaries = _through(summarizer, self._telemetry(recording))
        self.reports = {
            one.settings.detection.method: _through(
                Detector(one.settings, 0, 1, draws=False), self.summaries
            )
            for one in (DEFAULT, GRAPHRCA)
        }
        self._default_incidents: dict[int | None, list[Incident]] = {}

    def incidents(self, variant: Variant, at_ns: int | None = None) -> list[Incident]:
        """The most severe first."""
        detection = variant.settings.detection
        reports, disabled = self.reports[detection.method], set(detection.disabled_signals)
        seen = {s.kind for report in reports for one in report.services for s in one.signals}
        # Silence is the observer's own signal, and so in no report.
        changes_nothing = bool(disabled) and not disabled & {*seen, SignalKind.SILENCE}
        if variant is DEFAULT or changes_nothing:
            if at_ns not in self._default_incidents:
                self._default_incidents[at_ns] = self._observe(reports, DEFAULT.settings, at_ns)
            return self._default_incidents[at_ns]
        return self._observe((_without(one, disabled) for one in reports), variant.settings, at_ns)

    def _observe(
        self, reports: Iterable[Report], settings: Settings, at_ns: int | None
    ) -> list[Incident]:
        focus = [] if at_ns is None else [Focus(STREAM, at_ns)]
        revisions = _through(Observer(settings, draws=False), [*focus, *self._alerts, *reports])
        return most_severe_first(list({one.id: one for one in revisions}.values()))

    def _telemetry(self, recording: Recording) -> Iterator[object]:
        for step in recording.steps(STREAM, time.time_ns):
            self._alerts += [event for event in step.events if isinstance(event, Alert)]
            yield from (event for event in step.events if not isinstance(event, Alert))


def _through(handler: Handler, events: Iterable[object]) -> list:
    parts = (routed.event for event in events for routed in route(event, lambda _: 1))
    return [output for offset, part in enumerate(parts) for output in handler.handle(part, offset)]


def _without(report: Report, kinds: set[str]) -> Report:
    services = [
        replace(one, signals=[signal for signal in one.signals if signal.kind not in kinds])
        for one in report.services
    ]
    return replace(report, services=services)


def n_sigma(case: Case, at_ns: int) -> list[str]:
    """Services by their largest |z| from `at_ns` on, against the mean and deviation before it.

    A service's series are its mean latency in each window, and each of its metrics as recorded.
    """
    series = defaultdict(lambda: ([], []))
    for report in case.reports[DEFAULT.settings.detection.method]:
        for one in report.services:
            if one.requests:
                series[one.service, "latency"][one.window_ns >= at_ns].append(one.latency_s)
    for summary in case.summaries:
        for point in summary.metrics.rows():
            if point.service and isfinite(point.value):
                key = point.service, point.name, point.labels, point.instance
                series[key][point.time_ns >= at_ns].append(point.value)
    largest = defaultdict(float)
    for (service, *_), (before, after) in series.items():
        if after and len(set(before)) > 1:  # a constant series has no z-score
            z = np.abs(np.array(after) - np.mean(before)).max() / np.std(before, ddof=1)
            largest[service] = max(largest[service], z)
    return sorted(largest, key=lambda service: (-largest[service], service))
