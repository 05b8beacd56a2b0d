"""Opens, revises and resolves one stream's incidents at one moment."""

from dataclasses import replace
from hashlib import blake2b

from rootward.analysis.blame import SYMPTOMS, UNKNOWN
from rootward.analysis.topology import CallGraph
from rootward.events.actions import Plan
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.cluster import Finding
from rootward.events.incidents import Incident, Status
from rootward.events.repairs import Stage
from rootward.events.telemetry import LIVE
from rootward.events.windows import Signal, SignalKind
from rootward.observer import wording
from rootward.observer.diagnosis import best_guess, diagnose, diagnose_as_published, rate
from rootward.observer.grouping import Grouping, began_near, start_of
from rootward.observer.state import Case, StreamState
from rootward.settings.model import Settings
from rootward.times import DAY, SECOND, iso, nanoseconds

_MAX_ALERTS = 200  # of one incident; the largest webhooks are far larger than anyone reads
_MAX_FINDINGS = 50
_MAX_QUESTIONS = 20
_SOLVED = 0.3  # confidence
_LONGEST_LAG_NS = 600 * SECOND
_FROM_LOGS = {SignalKind.LOG_ERRORS, SignalKind.LOG_BURST, SignalKind.BRUTE_FORCE}


class Casework:
    """Take in what happened at `now_ns`, then `conclude`."""

    def __init__(self, state: StreamState, settings: Settings, now_ns: int) -> None:
        self._state, self._settings, self._now_ns = state, settings, now_ns
        self.graph = CallGraph(state.topology, settings.incidents.pagerank_damping)
        self._grouping = Grouping(state, self.graph, settings)
        self._published = {case.incident.id: case.incident for case in state.cases}
        self._resolved: list[Case] = []

    def take_focus(self, focus_ns: int) -> None:
        title = f"No change around {iso(focus_ns)} was large enough to blame"
        self.reconsider(self._open("focus", title, focus_ns))

    def take_signals(self) -> None:
        confirmed = [signal for signal in self._state.standing_signals() if signal.confirmed]
        # Causes before symptoms, so that a symptom finds its cause's incident open.
        for signal in sorted(confirmed, key=lambda one: (one.kind in SYMPTOMS, -one.score)):
            if case := next((one for one in self._state.cases if signal.key in one.signals), None):
                case.signals[signal.key] = signal
            elif self._grouping.is_ripe(signal):
                self._take_new(signal)

    def take_findings(self) -> None:
        known = self._state.cluster
        for fault in known.faults:
            case, *same = self._grouping.cases_of_fault(fault) or [self._open_for(fault[0])]
            for other in same:
                self._merge(other, case)
            standing = {one.key for one in fault}
            if not standing & {one.key for one in case.findings}:
                case.onset_ns = known.noticed[fault[0].key].first_ns
            past = [one for one in case.findings if one.key not in standing]
            # A pod that is slow to recover says less than what broke it.
            vague = [one for one in fault if one.kind == UNKNOWN and past]
            findings = [*(one for one in fault if one not in vague), *past, *vague]
            if known.held:  # all at once, so the first fault to come is the deepest
                findings = [*case.findings, *fault]
            if findings[:_MAX_FINDINGS] != case.findings:
                case.findings = findings[:_MAX_FINDINGS]
                self.reconsider(case)

    def _open_for(self, finding: Finding) -> Case:
        since_ns = self._state.cluster.noticed[finding.key].first_ns
        return self._open(finding.key, "", since_ns or self._now_ns)

    def _merge(self, case: Case, into: Case) -> None:
        into.signals |= case.signals
        into.alerts |= case.alerts
        into.findings = into.findings + [one for one in case.findings if one not in into.findings]
        into.work.take_over(case.work)
        asked = into.incident.questions | case.incident.questions
        escalation = into.incident.escalation or case.incident.escalation * into.work.given_up
        into.incident = replace(into.incident, questions=asked, escalation=escalation)
        case.signals, case.alerts = {}, {}
        case.incident = replace(case.incident, merged_into=into.incident.id)
        self.resolve(case, f"it has the same cause as {into.incident.id}")

    def take_alert(self, alert: Alert) -> None:
        state, fingerprint = self._state, alert.fingerprint
        case = next((one for one in state.cases if fingerprint in one.alerts), None)
        known = case.alerts[fingerprint] if case else None
        past = state.past_alerts.get(fingerprint)
        if self._is_repeat(alert, known, past):
            return
        if not alert.firing:
            state.past_alerts[fingerprint] = alert
            if case and known:
                case.alerts[fingerprint] = replace(known, firing=False)
            return
        if known and known.firing:  # anew, before we heard of its end: the incident goes on
            state.past_alerts[fingerprint] = alert
            return
        case = case or self._grouping.case_of_alert(alert)
        if case is None and state.focus_ns is None:
            case = self._open(fingerprint, wording.alert_title(alert), start_of(alert))
        if case and (known or len(case.alerts) < _MAX_ALERTS):
            # Grafana's test button never sends a resolution.
            case.alerts[fingerprint] = replace(alert, firing=alert.kind is not AlertKind.TEST)
            self.reconsider(case)

    def take_question(self, question: Alert) -> None:
        if not (case := self._grouping.case_of_question(question.service)):
            case = self._open(question.fingerprint, f"Asked: {question.summary:.200}", self._now_ns)
            case.alerts[question.fingerprint] = question
            self.reconsider(case)
        asked = [*case.incident.questions.items(), (question.fingerprint, question.summary)]
        case.incident = replace(case.incident, questions=dict(asked[-_MAX_QUESTIONS:]))

    def resolve_as_repaired(self, case: Case, plan: Plan, how: str) -> None:
        """Its signals take longer to end than the gate does to see it well."""
        if any(one.key in self._state.cluster.harmful for one in case.findings):
            return
        well = {*plan.scope, *case.involved, *case.incident.affected}
        self._state.recovered_ns |= dict.fromkeys(sorted(well), self._now_ns)
        standing = self._state.standing_signals()
        self._state.spent |= {one.key: one.events for one in standing if one.service in well}
        self.resolve(case, f"repaired ({plan.title}): {how}")

    def conclude(self, resolving: bool = True) -> list[Incident]:
        """Returns the incidents that changed."""
        confirmed = (one for one in self._state.standing_signals() if one.confirmed)
        standing = {one.key for one in confirmed if not self._grouping.is_spent(one)}
        standing |= {one.key for fault in self._state.cluster.faults for one in fault}
        for case in list(self._state.cases):
            if self._now_ns <= case.revise_until_ns:
                self._diagnose(case)
                if explained := self._grouping.case_explaining(case):
                    self._merge(case, explained)
                    self.reconsider(explained)
                    continue
            case.incident = replace(case.incident, alerts=list(case.told.values()))
            if standing & {*case.signals, *(one.key for one in case.findings)}:
                case.calm_since_ns = None
            elif resolving:
                self._resolve_if_over(case)
        return self.changed()

    def changed(self) -> list[Incident]:
        changed = []
        for case in (*self._state.cases, *self._resolved):
            if case.incident != self._published.get(case.incident.id):
                revision, updated_ns = case.incident.revision + 1, case.incident.updated_ns
                updated_ns = max(updated_ns, self._now_ns)
                case.incident = replace(case.incident, revision=revision, updated_ns=updated_ns)
                changed.append(case.incident)
        return changed

    def _take_new(self, signal: Signal) -> None:
        # A signal that outlived a repair has been woken by a new fault.
        is_revived = signal.since_ns < self._state.recovered_ns.get(signal.service, 0)
        onset_ns = signal.last_ns if is_revived else signal.since_ns
        case = self._grouping.case_of_signal(signal)
        if case is None and self._state.focus_ns is None:
            case = self._open(signal.key, "", onset_ns)
        if case is None:
            return
        is_first = not case.signals
        case.signals[signal.key] = signal
        focus_ns = self._state.focus_ns
        if focus_ns is None:
            began_ns = min(case.incident.began_ns, onset_ns)
            case.incident = replace(case.incident, began_ns=began_ns)
        if is_first and not case.findings:
            case.onset_ns = onset_ns
        # A leak or a drift passes its threshold long after the time at which it began.
        is_unsolved = all(cause.confidence < _SOLVED for cause in case.incident.causes)
        if focus_ns is None or began_near(signal, focus_ns) or is_unsolved:
            self.reconsider(case, at_once=is_first)

    def _is_repeat(self, alert: Alert, known: Alert | None, past: Alert | None) -> bool:
        starts = [one.started_ns for one in (known, past) if one and one.started_ns is not None]
        start_ns = alert.started_ns
        is_old = start_ns is not None and start_ns < max(starts, default=0)
        if is_old and (alert.firing or start_ns in starts):
            return True  # about an earlier episode, and delivered late
        if known and known.firing:
            return alert.firing and (start_ns is None or start_ns in starts)
        if not alert.firing or past is None or past.started_ns != alert.started_ns:
            return False
        if past.firing:  # its incident recovered before the sender noticed
            return alert.time_ns - past.time_ns < DAY
        # Prometheus can really fire an episode again after an outage of its own, but not at once.
        just_ended = alert.time_ns - past.time_ns < nanoseconds(self._settings.incidents.merge_s)
        return alert.started_ns is not None and just_ended

    def _open(self, key: str, title: str, began_ns: int) -> Case:
        stream, now_ns = self._state.stream, self._now_ns
        digest = blake2b(f"{stream}\0{now_ns}\0{key}".encode(), digest_size=5).hexdigest()
        incident = Incident(
            stream,
            f"inc-{digest}",
            0,
            title,
            Status.OPEN,
            Severity.LOW,
            now_ns,
            now_ns,
            began_ns,
            [],
        )
        self._state.cases.append(Case(incident, now_ns, began_ns))
        return self._state.cases[-1]

    def reconsider(self, case: Case, at_once: bool = True) -> None:
        until_ns = self._now_ns + nanoseconds(self._settings.incidents.revise_s)
        case.revise_until_ns = max(case.revise_until_ns, until_ns)
        if at_once:  # what arrives next at this moment is grouped by the suspect
            self._diagnose(case)

    def _diagnose(self, case: Case) -> None:
        state, signals = self._state, self._grouping.evidence_for(case)
        if self._settings.detection.method == "graphrca" and not case.findings:
            diagnose_as_published(case, signals, state, self.graph, self._settings)
        else:
            diagnose(case, signals, state.cluster, self.graph, self._settings)
            if state.focus_ns is not None and not case.incident.causes:
                case.incident = replace(case.incident, causes=best_guess(self.graph))
        rate(case, self._state.false_alarms)

    def _resolve_if_over(self, case: Case) -> None:
        """For a case none of whose signals stands."""
        if (
            case.told
            and not any(alert.firing for alert in case.told.values())
            and self._may_end(case)
        ):
            self.resolve(case, "its alerts resolved")
        elif case.signals or case.findings:
            case.calm_since_ns = case.calm_since_ns or self._now_ns
            is_due = self._now_ns >= recovery_due(case, self._settings)
            if is_due and self._may_end(case) and not self._awaits_telemetry(case):
                self.resolve(case, self._how_it_ended(case))

    def _awaits_telemetry(self, case: Case) -> bool:
        """It comes later than the cluster's state, and would open the same fault again."""
        through_ns, calm_ns = self._state.frontier.through_ns, case.calm_since_ns or 0
        is_behind = 0 < through_ns < calm_ns + nanoseconds(self._settings.windows.length_s)
        return bool(case.findings) and is_behind and self._now_ns - calm_ns < _LONGEST_LAG_NS

    def _may_end(self, case: Case) -> bool:
        """Not in the middle of a repair; and after one, silence is not recovery."""
        work, agency = case.work, self._state.agency
        attempt = agency.attempts.get(work.plan_id)
        if work.is_stuck and self._now_ns - case.incident.updated_ns < DAY:
            return False
        if attempt and attempt.stage in (Stage.APPLYING, Stage.UNDOING) and not work.given_up:
            return False
        level = agency.levels.get(case.suspect)
        return not (work.changed_ns and level) or level.windows[-1].end_ns > work.changed_ns

    def _how_it_ended(self, case: Case) -> str:
        calm_ns, signals = case.calm_since_ns or self._now_ns, case.signals.values()
        relearn_ns = nanoseconds(self._settings.detection.relearn_after_s)
        if not signals:
            return "the cluster no longer shows it"
        if all(signal.kind in _FROM_LOGS for signal in signals):
            return "it no longer shows in the log"
        if any(signal.expires_ns <= calm_ns for signal in signals):
            return "the data that showed it stopped coming; recovery was not seen"
        if any(calm_ns - signal.since_ns > relearn_ns for signal in signals):
            return "it lasted so long that it is now the baseline; recovery was not seen"
        return "the telemetry is back to normal"

    def resolve(self, case: Case, resolution: str) -> None:
        is_early = self._now_ns <= case.revise_until_ns or self._state.cluster.faults
        if self._state.focus_ns is not None and is_early:
            return  # the one incident must not close before the trouble asked about shows
        resolved_ns = max(self._now_ns, case.incident.opened_ns)
        case.incident = replace(
            case.incident,
            status=Status.RESOLVED,
            resolved_ns=resolved_ns,
            resolution=resolution,
            investigating=False,
        )
        if self._state.stream == LIVE:
            self._state.ended.append(case)
        self._state.cases.remove(case)
        self._resolved.append(case)
        for key in case.signals:
            self._state.sightings.pop(key, None)
        for fingerprint, alert in case.alerts.items():
            if alert.firing:
                self._state.past_alerts[fingerprint] = replace(alert, time_ns=resolved_ns)


def recovery_due(case: Case, settings: Settings) -> int:
    return (case.calm_since_ns or 0) + nanoseconds(settings.incidents.recovery_s)
