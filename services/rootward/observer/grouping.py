"""Decides which open incident a signal or an alert belongs to, and which evidence bears on one."""

from dataclasses import replace
from functools import cached_property

from rootward.analysis.blame import (
    ERRORS,
    SATURATION,
    SYMPTOMS,
    blamed,
    mentioned_by,
    named_in,
    overlap,
    weight,
)
from rootward.analysis.crowds import Crowd, crowds
from rootward.analysis.slowness import is_slow_metric
from rootward.analysis.topology import CallGraph
from rootward.events.alerts import Alert, AlertKind
from rootward.events.cluster import Finding, Precedence
from rootward.events.windows import Signal, SignalKind
from rootward.observer.state import Case, StreamState
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND, nanoseconds

# Metrics are often a minute apart, so a change can show that much after it began.
_NEAR_BEFORE_NS, _NEAR_AFTER_NS = 90 * SECOND, 120 * SECOND
_LATER_NS = 7200 * SECOND
_FAR_WEIGHT = 0.1
_PAST_WEIGHT = 0.25
_REVIVING_ERRORS = 5
_COUNTED = ERRORS | {SignalKind.LOST_CALLS}


def start_of(alert: Alert) -> int:
    return alert.time_ns if alert.started_ns is None else min(alert.started_ns, alert.time_ns)


def began_near(signal: Signal, time_ns: int) -> bool:
    """Or may have: a signal with no before was there when the data began."""
    near = -_NEAR_BEFORE_NS <= signal.since_ns - time_ns <= _NEAR_AFTER_NS
    return near or signal.before is None


def _coincides(case: Case, signal: Signal) -> bool:
    """What begins after an incident's signals have ended is another fault."""
    return any(overlap(signal, own) for own in case.signals.values())


def _is_silent(findings: list[Finding]) -> bool:
    """New privileges break nothing, and so explain no symptom."""
    return all(one.precedence == Precedence.SECURITY for one in findings)


class Grouping:
    def __init__(self, state: StreamState, graph: CallGraph, settings: Settings) -> None:
        self._state, self._graph = state, graph
        self._merge_ns = nanoseconds(settings.incidents.merge_s)
        self._lookback_ns = nanoseconds(settings.incidents.lookback_s)
        self._open_score = settings.detection.open_score

    def case_of_signal(self, signal: Signal) -> Case | None:
        suspect = blamed(signal, self._state.standing_signals(), self._graph)
        cases = [case for case in self._state.cases if not case.is_about_monitoring]
        cases.sort(
            key=lambda case: (
                case.suspect != suspect,
                not case.findings,
                abs(case.incident.began_ns - signal.since_ns),
            )
        )
        return next((case for case in cases if self._takes_signal(case, signal, suspect)), None)

    def cases_of_fault(self, fault: list[Finding]) -> list[Case]:
        """More than one if this fault shows that they are the same. The oldest comes first."""
        cases = [case for case in self._state.cases if not case.is_about_monitoring]
        if self._state.focus_ns is not None:
            return cases
        entities = {one.entity for one in fault}
        flawed = {name for one in fault for name in (one.entity.name, *one.victims)}
        since_ns = self._state.cluster.noticed[fault[0].key].first_ns

        def is_its_own(case: Case) -> bool:
            if case.findings:
                return case.findings[0].entity in entities
            is_near = self._is_near(case, since_ns) or case.suspect in flawed
            if not (is_near or self._state.cluster.held) or _is_silent(fault):
                return False
            if case.signals:
                signals = case.signals.values()
                return any(self._follows(one, case.suspect, flawed) for one in signals)
            return any(self._is_alert_about(alert, flawed) for alert in case.alerts.values())

        return sorted(filter(is_its_own, cases), key=lambda case: not case.findings)

    def case_explaining(self, case: Case) -> Case | None:
        """For one of telemetry alone, another that has turned out to be the same fault."""
        if case.findings or not case.signals:
            return None
        began_ns = min(one.since_ns for one in case.signals.values())
        neighbours = self._with_neighbours(case.suspect)

        def explains(other: Case) -> bool:
            if other is case or began_ns > (other.calm_since_ns or LATEST):
                return False
            if other.findings:
                return other.suspect == case.suspect and not _is_silent(other.findings)
            is_older = self._state.cases.index(other) < self._state.cases.index(case)
            return is_older and len(neighbours) > 1 and other.suspect in neighbours

        return next(filter(explains, self._state.cases), None)

    def _follows(self, signal: Signal, suspect: str, flawed: set[str]) -> bool:
        """Whether the signal may come of those services being broken."""
        if flawed & {suspect, signal.service, signal.subject} or signal.kind is SignalKind.SILENCE:
            return True
        if signal.kind in SATURATION or signal.kind is SignalKind.BRUTE_FORCE:
            return False
        is_above = flawed & self._graph.below(suspect)
        is_unplaced = not self._graph.has_calls(suspect) and signal.kind in SYMPTOMS | ERRORS
        return bool(is_above or is_unplaced) or named_in(signal, self._graph) in flawed

    def _is_alert_about(self, alert: Alert, flawed: set[str]) -> bool:
        names = {alert.service, alert.node, *self._graph.below(alert.service)}
        is_placed = alert.node or alert.service in self._graph.topology.layout.namespaces
        return bool(names & flawed) or not is_placed

    def is_spent(self, signal: Signal) -> bool:
        """One that outlives a repair keeps its old score, which a stray error must not revive."""
        recovered_ns = self._state.recovered_ns.get(signal.service, 0)
        fresh = signal.events - self._state.spent.get(signal.key, 0)
        has_outlived = signal.since_ns < recovered_ns and signal.kind in _COUNTED
        return signal.last_ns < recovered_ns or (has_outlived and 0 <= fresh < _REVIVING_ERRORS)

    def is_ripe(self, signal: Signal) -> bool:
        """Whether a confirmed signal should now open or join an incident."""
        if self.is_spent(signal):
            return False
        if signal.faint:  # a few failures are news only after a change
            departures = self._state.cluster.departures
            names = {signal.service, signal.subject}
            return any(names.intersection(one.services) for one in departures)
        if signal.kind in ERRORS:  # one about another service counts less
            return weight(signal, self._graph) >= self._open_score
        if signal.kind not in SYMPTOMS or self._state.now_ns - signal.since_ns > _NEAR_AFTER_NS:
            return True
        # A fresh symptom waits if a signal below it, not yet confirmed, may be its cause.
        return not any(
            not other.confirmed
            and other.kind not in SYMPTOMS
            and abs(other.since_ns - signal.since_ns) <= _NEAR_BEFORE_NS
            and other.service in {signal.service, *self._graph.below(signal.service)}
            for other in self._state.standing_signals()
        )

    @cached_property
    def _crowds(self) -> list[Crowd]:
        return crowds(self._state.standing_signals(), self._graph)

    def _with_neighbours(self, name: str) -> set[str]:
        return {name}.union(*(one.members for one in self._crowds if name in one.members))

    def case_of_alert(self, alert: Alert) -> Case | None:
        cases = sorted(self._state.cases, key=lambda case: case.suspect != alert.service)
        return next((case for case in cases if self._takes_alert(case, alert)), None)

    def case_of_question(self, service: str) -> Case | None:
        """The worst fault going on, of those that `service` suffers from if one is named."""
        concerned = {service, *self._graph.below(service)}
        cases = [
            case
            for case in self._state.cases
            if (case.signals or case.findings) and not case.is_calm
            if not service or concerned & case.involved or service in case.incident.affected
        ]
        return max(cases, key=lambda one: (one.suspect == service, one.severity.rank), default=None)

    def evidence_for(self, case: Case) -> list[Signal]:
        """With what probes found where the detector has said nothing of the kind."""
        seen = self._seen_around(case)
        said = {(one.service, one.kind) for one in seen}
        return seen + [c for c in case.work.clues.values() if (c.service, c.kind) not in said]

    def _seen_around(self, case: Case) -> list[Signal]:
        """The case's own signals, and weaker ones from the same time and part of the graph."""
        if case.is_about_monitoring:
            return []
        taken = {key for other in self._state.cases if other is not case for key in other.signals}
        nearby = {
            key: seen.signal
            for key, seen in self._state.sightings.items()
            if key not in taken or seen.signal.kind in SYMPTOMS
            if seen.last_ns >= self._anchor(case) - _NEAR_BEFORE_NS
            if not self.is_spent(seen.signal)
        }
        signals = self._faded([signal for _, signal in sorted((nearby | case.signals).items())])
        if self._state.focus_ns is not None:
            return self._by_nearness(signals, self._state.focus_ns)
        return [
            signal
            for signal in signals
            if signal.key in case.signals
            or self._bears_on(case, blamed(signal, signals, self._graph), signal)
        ]

    def _faded(self, signals: list[Signal]) -> list[Signal]:
        """While some trouble goes on, what has passed counts less."""
        standing = {signal.key for signal in self._state.standing_signals()}
        going_on = (weight(one, self._graph) for one in signals if one.key in standing)
        if max(going_on, default=0) < self._open_score / 2:
            return signals
        return [
            one if one.key in standing else replace(one, score=one.score * _PAST_WEIGHT)
            for one in signals
        ]

    def _anchor(self, case: Case) -> int:
        """An alert that has fired for days is diagnosed from what is wrong now."""
        return max(case.incident.began_ns, case.incident.opened_ns - self._lookback_ns)

    def _by_nearness(self, signals: list[Signal], focus_ns: int) -> list[Signal]:
        near = [signal for signal in signals if began_near(signal, focus_ns)]
        # People notice trouble late, and a slow one shows late: failing all else, these are meant.
        going_on = [one for one in signals if one.since_ns < focus_ns <= one.last_ns]
        later = [
            one for one in signals if one.confirmed and 0 < one.since_ns - focus_ns < _LATER_NS
        ]
        for fallback in (going_on, later):
            if all(weight(signal, self._graph) < self._open_score for signal in near):
                near += fallback
        keys, most = {signal.key for signal in near}, self._open_score / 2
        return [
            one
            if one.key in keys
            else replace(one, score=min(one.score * _FAR_WEIGHT, most), confirmed=False)
            for one in signals
        ]

    def _bears_on(self, case: Case, suspect: str, signal: Signal) -> bool:
        if case.findings:
            return not _is_silent(case.findings) and self._follows(signal, suspect, case.flawed)
        if case.signals:
            if not _coincides(case, signal):
                return False
            owned = case.signals.values()
            involved = {case.suspect, *(blamed(one, owned, self._graph) for one in owned)}
            involved = involved.union(*map(self._with_neighbours, involved))
            # Without traces, nothing but time relates one service's metrics to another's.
            is_unplaced = not self._graph.has_calls(suspect) and any(map(is_slow_metric, owned))
            return is_unplaced or any(self._graph.on_one_path(suspect, name) for name in involved)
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
        if case.findings:
            # Telemetry comes later than the cluster's state, so it may still be about the fault.
            is_over = signal.since_ns > (case.calm_since_ns or LATEST)
            return not is_over and self._bears_on(case, suspect, signal)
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
        blamed_ones = self._with_neighbours(case.suspect)
        if signal.kind in SYMPTOMS and blamed_ones & self._graph.below(suspect):
            return True
        related = bool(blamed_ones & {signal.service, signal.subject}) or any(
            self._graph.on_one_path(suspect, name) for name in blamed_ones
        )
        related |= mentioned_by(signal, self._graph)(case.suspect)
        related |= any(mentioned_by(own, self._graph)(suspect) for own in case.signals.values())
        # With no calls to go by, a symptom is taken to belong to what happens at the same time.
        is_vague = signal.kind in SYMPTOMS or all(s.kind in SYMPTOMS for s in case.signals.values())
        unplaced = is_vague and not (
            self._graph.has_calls(suspect) and self._graph.has_calls(case.suspect)
        )
        return (related or unplaced) and self._is_near(case, signal.since_ns)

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
        if case.findings:
            return not _is_silent(case.findings) and self._is_alert_about(alert, case.flawed)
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
