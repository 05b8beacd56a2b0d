"""Decides which open incident a signal or an alert belongs to, and which evidence bears on one."""

from dataclasses import replace

from rootward.analysis.ranking import SYMPTOMS, blamed, overlap
from rootward.analysis.topology import CallGraph
from rootward.events.alerts import Alert, AlertKind
from rootward.events.windows import Signal
from rootward.observer.state import Case, StreamState
from rootward.settings.model import IncidentSettings
from rootward.times import SECOND, nanoseconds

# Metrics are often a minute apart, so a change can show that much after it began.
_NEAR_BEFORE_NS, _NEAR_AFTER_NS = 60 * SECOND, 120 * SECOND
_FAR_WEIGHT = 0.1


def start_of(alert: Alert) -> int:
    return alert.time_ns if alert.started_ns is None else min(alert.started_ns, alert.time_ns)


def began_near(signal: Signal, time_ns: int) -> bool:
    """Or may have: a signal with no before was there when the data began."""
    near = -_NEAR_BEFORE_NS <= signal.since_ns - time_ns <= _NEAR_AFTER_NS
    return near or signal.before is None


def _coincides(case: Case, signal: Signal) -> bool:
    """What begins after an incident's signals have ended is another fault."""
    return any(overlap(signal, own) for own in case.signals.values())


class Grouping:
    def __init__(self, state: StreamState, graph: CallGraph, settings: IncidentSettings) -> None:
        self._state, self._graph = state, graph
        self._merge_ns = nanoseconds(settings.merge_s)
        self._lookback_ns = nanoseconds(settings.lookback_s)

    def case_of_signal(self, signal: Signal) -> Case | None:
        suspect = blamed(signal, self._state.standing_signals(), self._graph)
        cases = [case for case in self._state.cases if not case.is_about_monitoring]
        cases.sort(
            key=lambda case: (
                case.suspect != suspect,
                abs(case.incident.began_ns - signal.since_ns),
            )
        )
        return next((case for case in cases if self._takes_signal(case, signal, suspect)), None)

    def awaits_cause(self, signal: Signal) -> bool:
        """Whether a fresh symptom may belong to a signal below it that is not yet confirmed."""
        if signal.kind not in SYMPTOMS or self._state.now_ns - signal.since_ns > _NEAR_AFTER_NS:
            return False
        return any(
            not other.confirmed
            and other.kind not in SYMPTOMS
            and abs(other.since_ns - signal.since_ns) <= _NEAR_BEFORE_NS
            and other.service in {signal.service, *self._graph.below(signal.service)}
            for other in self._state.standing_signals()
        )

    def case_of_alert(self, alert: Alert) -> Case | None:
        cases = sorted(self._state.cases, key=lambda case: case.suspect != alert.service)
        return next((case for case in cases if self._takes_alert(case, alert)), None)

    def evidence_for(self, case: Case) -> list[Signal]:
        """The case's own signals, and weaker ones from the same time and part of the graph."""
        if case.is_about_monitoring:
            return []
        taken = {key for other in self._state.cases if other is not case for key in other.signals}
        nearby = {
            key: seen.signal
            for key, seen in self._state.sightings.items()
            if key not in taken or seen.signal.kind in SYMPTOMS
            if seen.last_ns >= self._anchor(case) - _NEAR_BEFORE_NS
        }
        signals = [signal for _, signal in sorted((nearby | case.signals).items())]
        if self._state.focus_ns is not None:
            return [self._by_nearness(signal, self._state.focus_ns) for signal in signals]
        return [
            signal
            for signal in signals
            if signal.key in case.signals
            or self._bears_on(case, blamed(signal, signals, self._graph), signal)
        ]

    def _anchor(self, case: Case) -> int:
        """An alert that has fired for days is diagnosed from what is wrong now."""
        return max(case.incident.began_ns, case.incident.opened_ns - self._lookback_ns)

    def _by_nearness(self, signal: Signal, focus_ns: int) -> Signal:
        if began_near(signal, focus_ns):
            return signal
        return replace(signal, score=signal.score * _FAR_WEIGHT, confirmed=False)

    def _bears_on(self, case: Case, suspect: str, signal: Signal) -> bool:
        if case.signals:
            if not _coincides(case, signal):
                return False
            owned = case.signals.values()
            involved = {case.suspect, *(blamed(one, owned, self._graph) for one in owned)}
            return any(self._graph.on_one_path(suspect, name) for name in involved)
        return any(self._could_cause(alert, suspect, signal) for alert in case.alerts.values())

    def _could_cause(self, alert: Alert, suspect: str, signal: Signal) -> bool:
        """An alert that names nothing in the call graph could be about any part of it."""
        name = alert.service
        if name not in self._graph:
            return True
        return name in (suspect, signal.service) or suspect in self._graph.below(name)

    def _takes_signal(self, case: Case, signal: Signal, suspect: str) -> bool:
        if self._state.focus_ns is not None:
            return True
        if suspect == case.suspect:
            return True
        if not case.signals:
            # An alert about a known service that still fires is explained whenever we can.
            return any(
                self._could_cause(alert, suspect, signal)
                and (alert.service in self._graph or self._is_near(case, signal.since_ns))
                for alert in case.alerts.values()
            )
        if not _coincides(case, signal):
            return False
        if signal.kind in SYMPTOMS and case.suspect in self._graph.below(suspect):
            return True
        same_edge = case.suspect in (signal.service, signal.subject)
        related = same_edge or self._graph.on_one_path(suspect, case.suspect)
        return related and self._is_near(case, signal.since_ns)

    def _takes_alert(self, case: Case, alert: Alert) -> bool:
        if self._state.focus_ns is not None:
            return True
        if alert.kind is AlertKind.TEST or case.is_about_monitoring != (
            alert.kind is AlertKind.MONITORING
        ):
            return False
        near = self._is_near(case, start_of(alert))
        if alert.kind is AlertKind.MONITORING:
            return near
        named = {case.suspect, *(other.service for other in case.alerts.values())} - {""}
        if alert.service in named or case.suspect in self._graph.below(alert.service):
            return near or bool(case.signals)
        same_group = any(alert.group and alert.group == one.group for one in case.alerts.values())
        on_path = any(self._graph.on_one_path(alert.service, name) for name in named)
        unplaced = bool(case.signals) and alert.service not in self._graph
        return near and (same_group or on_path or unplaced)

    def _is_near(self, case: Case, time_ns: int) -> bool:
        incident = case.incident
        return incident.began_ns - self._merge_ns <= time_ns <= incident.opened_ns + self._merge_ns
