"""Joins what the cluster says with what telemetry says into one ranking of causes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rootward.analysis.blame import UNKNOWN
from rootward.analysis.cluster.drift import Basis, Departure
from rootward.analysis.complaints import complaint_in
from rootward.analysis.ranking import Suspect
from rootward.analysis.topology import CallGraph
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Cause, Entity, EntityKind, Evidence, Flaw
from rootward.events.windows import SignalKind
from rootward.observer import cluster_wording as wording
from rootward.observer.state import Case, ClusterKnowledge
from rootward.settings.cluster import KubernetesSettings
from rootward.times import SECOND, nanoseconds

_CERTAIN, _LIKELY, _VAGUE = 0.95, 0.8, 0.4
_SECOND_PLACE = 0.25
_MOST_CHANGES = 3
_ONSET_SLACK_NS = 15 * SECOND  # an onset is the start of a window
_JUST_BEFORE_NS = 120 * SECOND
_UNREACHABLE = ("routing.", "runtime.scaled_to_zero")
_OF_THE_CALLER = ("routing.address", "routing.gateway")
# What telemetry alone calls a fault that a change explains better.
_GENERIC = ("code.", "network.delay", UNKNOWN)


def keep_context(
    case: Case, known: ClusterKnowledge, causes: list[Cause], suspects: Sequence[Suspect]
) -> None:
    """Copies into the case the changes and doubts that bear on it, which a repair takes away."""
    if suspects and not case.findings and not case.departures:
        # The first signal of an incident may be the tail of something earlier.
        onsets = [one.since_ns for one in suspects[0].signals if one.confirmed]
        case.onset_ns = max(case.onset_ns, min(onsets, default=0))
    names = {*case.involved, *(cause.entity.name for cause in causes)}
    names |= {signal.subject for signal in case.signals.values()}
    flawed = {one.object for one in case.findings}
    case.departures += [
        one
        for one in known.departures
        if names.intersection(one.services) or one.object in flawed
        if one.since_ns <= case.onset_ns + _ONSET_SLACK_NS
        if not any(one.object == kept.object for kept in case.departures)
    ]
    kept = {one.key for one in case.doubts}
    case.doubts += [d for d in known.doubts if d.entity.name in names and d.key not in kept]


class Attribution:
    """`causes` are those of `suspects`, in their order, followed by any that only alerts name."""

    def __init__(self, case: Case, graph: CallGraph, settings: KubernetesSettings) -> None:
        self._case, self._graph = case, graph
        self._settings = settings
        self._lookback_ns = nanoseconds(settings.change_lookback_s)

    def rank(self, causes: list[Cause], suspects: Sequence[Suspect]) -> tuple[list[Cause], str]:
        """With a headline for the first cause, if it is no longer telemetry's own."""
        top = suspects[0] if suspects else None
        findings = self._case.findings or self._doubts_confirmed_by(top, causes)
        if findings and not (top and self._outranks(top, findings[0])):
            first, headline = self._cause(findings[0]), findings[0].headline
        elif top and (changed := self._changed(top, causes)):
            first, headline = changed
        elif causes:
            first, headline = causes[0], ""
        else:
            return [], ""
        others = [*map(self._cause, findings), *causes]
        ranked: dict[Entity, Cause] = {first.entity: first}
        for cause in others:
            if known := ranked.get(cause.entity):
                more = [one for one in cause.evidence if one not in known.evidence]
                ranked[cause.entity] = replace(known, evidence=known.evidence + more)
            else:
                share = _SECOND_PLACE if headline or cause.flaw else 1.0
                confidence = min(max(0.01, round(cause.confidence * share, 2)), first.confidence)
                ranked[cause.entity] = replace(cause, confidence=confidence)
        return list(map(self._with_changes, ranked.values())), headline

    def _doubts_confirmed_by(self, top: Suspect | None, causes: list[Cause]) -> list[Finding]:
        """What looked wrong but harmless, where calls now fail or an alert points."""
        doubts = [one for one in self._case.doubts if one.kind.startswith(_UNREACHABLE)]
        if top is None:
            return [one for one in doubts for cause in causes[:1] if one.entity == cause.entity]
        lead = top.signals[0]
        if top.is_root or lead.unit == "s":
            return []
        complaint = complaint_in(lead.detail)
        hosts = {complaint.host if complaint else "", lead.subject.partition(":")[0]} - {""}

        def fits(doubt: Finding) -> bool:
            if doubt.kind in _OF_THE_CALLER:  # many an address is never used
                return doubt.entity.name == lead.service and any(h in doubt.found for h in hosts)
            is_unreached = top.name != lead.service or lead.kind is SignalKind.SILENCE
            return doubt.entity.name == top.name and is_unreached

        return list(filter(fits, doubts))

    def _outranks(self, top: Suspect, finding: Finding) -> bool:
        """Over a pod that is merely unwell, go by what starves it or by what it cannot reach."""
        if finding.precedence < Precedence.UNEXPLAINED or top.confidence < _VAGUE:
            return False
        if top.name == finding.entity.name:
            return finding.kind == UNKNOWN and top.kind != UNKNOWN
        is_below = top.name in self._graph.below(finding.entity.name)
        return top.is_root or (is_below and top.kind.startswith("dependency"))

    def _cause(self, finding: Finding) -> Cause:
        is_sure = finding.harmful and finding.precedence < Precedence.UNEXPLAINED
        confidence = _CERTAIN if is_sure else _VAGUE if finding.kind == UNKNOWN else _LIKELY
        flaw = Flaw(
            str(finding.object),
            finding.field,
            finding.found,
            finding.conflict,
            finding.advice,
            finding.precedence,
        )
        evidence = [wording.flaw_evidence(flaw), *finding.evidence]
        return Cause(finding.entity, finding.kind, confidence, evidence, flaw=flaw)

    def _changed(self, top: Suspect, causes: list[Cause]) -> tuple[Cause, str] | None:
        """The suspect's own change, or else one just made at the other end of its failing calls."""
        if not top.kind.startswith(_GENERIC):
            return None
        lead, cause = top.signals[0], causes[0]
        name, departures = top.name, list(bearing_on(top.name, self._case, self._settings))
        if not any(_recent(name, self._case, self._lookback_ns)):
            for other in (lead.service, lead.subject):
                if just_made := list(_recent(other, self._case, _JUST_BEFORE_NS)):
                    name, departures = other, just_made
                    break
        if not departures:
            return None
        first = departures[0]
        kind = "config.rollout" if first.is_release else "config.drift"
        if first.cuts_cpu and lead.unit == "s":  # throttling takes a minute longer to be measured
            kind = "resource.cpu"
        entity = Entity(EntityKind.SERVICE, name, first.object.namespace)
        # Drift of unknown age may have been harmless for months.
        confidence = max(cause.confidence, _LIKELY) if first.since_ns else cause.confidence
        changed = Cause(entity, kind, confidence, cause.evidence, cause.instance)
        return changed, wording.departure_headline(name, first)

    def _with_changes(self, cause: Cause) -> Cause:
        if cause.entity.kind is EntityKind.SERVICE:
            bearing = bearing_on(cause.entity.name, self._case, self._settings)
            departures = [d for d in bearing if cause.entity.namespace in ("", d.object.namespace)]
        else:
            flawed = cause.flaw.object if cause.flaw else None
            departures = [one for one in self._case.departures if str(one.object) == flawed]
        changes: list[Evidence] = list(map(wording.departure_evidence, departures[:_MOST_CHANGES]))
        return replace(cause, evidence=[*cause.evidence[:1], *changes, *cause.evidence[1:]])


def bearing_on(name: str, case: Case, settings: KubernetesSettings) -> Iterator[Departure]:
    """The latest change before the onset first; then what is untried, or not as declared."""
    recent = list(_recent(name, case, nanoseconds(settings.change_lookback_s)))
    yield from sorted(recent, key=lambda one: -one.since_ns)
    for one in case.departures:
        is_open = (one.on_trial and one.action != "deleted") or one.basis is Basis.DECLARED
        if name in one.services and is_open and one not in recent:
            yield one


def _recent(name: str, case: Case, within_ns: int) -> Iterator[Departure]:
    for one in case.departures:
        if name in one.services and -_ONSET_SLACK_NS <= case.onset_ns - one.since_ns <= within_ns:
            yield one
