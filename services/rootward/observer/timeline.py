"""Walks one stream through event time, stopping at each window and each deadline.

Nothing depends on when reports happen to arrive, so every runtime decides the same.
"""

from collections.abc import Iterator
from itertools import chain, groupby

from rootward.analysis.blame import ERRORS
from rootward.analysis.cluster.ledger import Ledger
from rootward.analysis.cluster.privileges import KIND as PRIVILEGE_CHANGE
from rootward.events.alerts import Alert
from rootward.events.cluster import Change, ClusterUpdate
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, Verdict
from rootward.events.telemetry import LIVE
from rootward.events.windows import Report, ServiceReport, Signal, SignalKind
from rootward.observer.agent.agent import Agent, AgentEvent
from rootward.observer.agent.health import learn_levels
from rootward.observer.aliases import as_the_cluster_names
from rootward.observer.casework import Casework, recovery_due
from rootward.observer.inspector import Inspector
from rootward.observer.state import Sighting, StreamState
from rootward.settings.model import Settings
from rootward.times import DAY, LATEST, SECOND, nanoseconds

_SILENCES = ""  # they stand under no service, since a silent one sends no report
_MOST_FALSE_ALARMS = 200
_OF_LOGS = (SignalKind.LOG_ERRORS, SignalKind.LOG_BURST)
_QUIET_NS, _MISSED_ERRORS = 50 * SECOND, 10


class Timeline:
    def __init__(self, state: StreamState, ledger: Ledger, settings: Settings) -> None:
        self._state, self._settings = state, settings
        self._ledger, self._inspector = ledger, Inspector(state, ledger, settings)
        self.absorbed: list[ServiceReport] = []

    def work(self, now_ns: int, event: AgentEvent | None = None) -> list[object]:
        """Only live: a replay's incidents are history, and never probed or repaired."""
        state, windows = self._state, self._settings.windows
        if state.stream != LIVE:
            return []
        # Where no event tells the time, the watermark is a known way behind it.
        now_ns = now_ns or state.frontier.through_ns + nanoseconds(
            windows.lateness_s + windows.skew_s
        )
        agent = Agent(state, self._ledger, self._inspector.cluster, now_ns, self._settings)
        if event:
            agent.take(event)
        return agent.act()

    def take_update(self, update: ClusterUpdate) -> list[Change | Incident]:
        """Live, at once. A recording's cluster explains its telemetry, and so comes after it."""
        if (changes := self._inspector.take(update)) is None:
            return []
        if self._state.stream != LIVE:
            self._state.cluster.held = True
            return []
        casework = Casework(self._state, self._settings, update.time_ns)
        casework.take_findings()
        return [*changes, *casework.conclude()]

    def take_alert(self, alert: Alert) -> list[Incident]:
        """Live, at once. In a replay the alert is ahead of the reports, and waits for them."""
        state = self._state
        if state.stream != LIVE:
            state.early_alerts.append(alert)
            return []
        state.past_alerts = {
            key: past
            for key, past in state.past_alerts.items()
            if past.time_ns > alert.time_ns - DAY
        }
        casework = Casework(state, self._settings, alert.time_ns)
        casework.take_alert(alert)
        return casework.conclude()

    def take_feedback(self, feedback: Feedback) -> None:
        marked = self._state.false_alarms
        marked.pop(feedback.incident_id, None)
        if feedback.verdict is Verdict.FALSE:
            marked[feedback.incident_id] = feedback.symptoms
            for case in self._state.cases:
                if case.incident.id == feedback.incident_id:
                    case.work.given_up = True
                    granted = (one for one in case.findings if one.kind == PRIVILEGE_CHANGE)
                    self._inspector.accept([one.object for one in granted])
        self._state.false_alarms = dict(list(marked.items())[-_MOST_FALSE_ALARMS:])

    def take_report(self, report: Report) -> Iterator[Incident]:
        state, windows = self._state, self._settings.windows
        new_from_ns = state.frontier.admit(report.progress)
        if new_from_ns is None:
            return
        state.waiting += [one for one in report.services if one.window_ns >= new_from_ns]
        through_ns = state.frontier.through_ns
        due = [one for one in state.waiting if one.window_ns < through_ns]
        state.waiting = [one for one in state.waiting if one.window_ns >= through_ns]
        due.sort(key=lambda one: (one.window_ns, one.service))
        # A window is known only once the spans that it may be joined to have ended too.
        wait_ns = nanoseconds(windows.skew_s)
        for window_ns, reports in groupby(due, key=lambda one: one.window_ns):
            known_ns = window_ns + nanoseconds(windows.length_s) + wait_ns
            yield from self._meet_deadlines(known_ns - 1)
            self._absorb({one.service: one for one in reports}, known_ns)
            yield from self._decide(known_ns)
        if through_ns:
            yield from self._meet_deadlines(through_ns + wait_ns)
        if state.frontier.final:
            while (due_ns := min(self._appointments(), default=LATEST)) < LATEST:
                yield from self._decide(max(due_ns, state.now_ns))
            if state.cluster.held:
                casework = Casework(state, self._settings, self._end_ns())
                casework.take_findings()
                yield from casework.conclude(resolving=False)

    def _end_ns(self) -> int:
        """Manifests alone tell no time."""
        return max(self._state.cluster.judged_ns, self._state.now_ns)

    def _absorb(self, reports: dict[str, ServiceReport], now_ns: int) -> None:
        state, detection = self._state, self._settings.detection
        renamed = (as_the_cluster_names(one, state.topology.layout) for one in reports.values())
        reports = {one.service: one for one in renamed}
        self.absorbed += reports.values()
        fresh = {name: report.signals for name, report in reports.items()}
        for report in reports.values():
            state.topology.learn(report)
        if state.stream == LIVE:
            learn_levels(state, reports.values(), self._settings)
        if detection.method == "graphrca":
            fresh = state.graphrca.observe(reports, state.standing, self._settings)
        elif SignalKind.SILENCE not in detection.disabled_signals:
            state.pulses.observe(reports, state.topology, detection, state.frontier.gaps)
            # Where spans have no status, only its signals show that a caller is failing.
            everything = chain.from_iterable((state.standing | fresh).values())
            failing = {signal.service for signal in everything if signal.kind in ERRORS}
            fresh[_SILENCES] = [
                signal
                for signal in state.pulses.signals(detection)
                if signal.expires_ns > now_ns and not (signal.subject and signal.service in failing)
            ]
        state.standing |= fresh
        for signal in chain.from_iterable(fresh.values()):
            state.sightings[signal.key] = Sighting(signal, now_ns)

    def _appointments(self) -> Iterator[int]:
        """What must be dealt with even if the data ends first."""
        state = self._state
        yield from (alert.time_ns for alert in state.early_alerts)
        if state.focus_ns is not None and not state.focus_opened:
            yield state.focus_ns

    def _deadlines(self) -> Iterator[int]:
        state = self._state
        yield from self._appointments()
        for signals in state.standing.values():
            yield from (signal.expires_ns for signal in signals if signal.confirmed)
        for case in state.cases:
            if case.calm_since_ns and (due_ns := recovery_due(case, self._settings)) > state.now_ns:
                yield due_ns

    def _meet_deadlines(self, until_ns: int) -> Iterator[Incident]:
        while (due_ns := min(self._deadlines(), default=LATEST)) <= min(until_ns, LATEST - 1):
            yield from self._decide(max(due_ns, self._state.now_ns))

    def _stands(self, signal: Signal, now_ns: int) -> bool:
        """A running pod that logs nothing but its errors has recovered when it falls silent."""
        if signal.kind in _OF_LOGS and signal.service in self._state.topology.layout.placement:
            gap_ns = (signal.last_ns - signal.since_ns) // max(signal.events, 1)
            if now_ns - signal.last_ns > max(_QUIET_NS, _MISSED_ERRORS * gap_ns):
                return False
        return signal.expires_ns > now_ns

    def _decide(self, now_ns: int) -> list[Incident]:
        state = self._state
        state.now_ns = now_ns
        state.standing = {
            service: alive
            for service, signals in state.standing.items()
            if (alive := [signal for signal in signals if self._stands(signal, now_ns)])
        }
        oldest_ns = now_ns - nanoseconds(self._settings.incidents.lookback_s)
        state.sightings = {k: one for k, one in state.sightings.items() if one.last_ns >= oldest_ns}
        state.recovered_ns = {n: ns for n, ns in state.recovered_ns.items() if now_ns - ns < DAY}
        keys = {signal.key for signal in state.standing_signals()}
        state.spent = {key: events for key, events in state.spent.items() if key in keys}

        casework = Casework(state, self._settings, now_ns)
        if state.focus_ns is not None and not state.focus_opened and state.focus_ns <= now_ns:
            state.focus_opened = True
            casework.take_focus(state.focus_ns)
        casework.take_signals()
        due = [alert for alert in state.early_alerts if alert.time_ns <= now_ns]
        state.early_alerts = [alert for alert in state.early_alerts if alert.time_ns > now_ns]
        for alert in due:
            casework.take_alert(alert)
        return casework.conclude()
