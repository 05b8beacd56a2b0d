"""Writes a ranking into an incident: causes with evidence, title, severity and fault tree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rootward.analysis.blame import ERRORS, SYMPTOMS, UNKNOWN
from rootward.analysis.ranking import Suspect, rank
from rootward.analysis.similarity import Vector, cosine, symptom_vector
from rootward.analysis.topology import CallGraph
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.incidents import Cause, Entity, EntityKind
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.observer import wording
from rootward.observer.state import Case, StreamState
from rootward.settings.model import Settings

_EVIDENCE_FOR_EACH = 4
_ALERT_ONLY_CONFIDENCE = 0.1
_A_REPEAT = 0.8


def diagnose(case: Case, signals: Sequence[Signal], graph: CallGraph, settings: Settings) -> None:
    most = settings.incidents.fault_tree_size
    alerts = [alert for alert in case.alerts.values() if alert.kind is AlertKind.FAULT]
    suspects = rank(signals, graph, settings)[:most]
    causes = [_cause(suspect, alerts, graph) for suspect in suspects]
    causes += _causes_by_alert(alerts, {suspect.name for suspect in suspects}, graph)
    facts = [
        (s.name, one.kind.value, f"{one.subject} {one.detail}")
        for s in suspects
        for one in s.signals
    ]
    facts += [(alert.service, "alert", f"{alert.name} {alert.summary}") for alert in alerts]
    case.incident = replace(case.incident, causes=causes[:most], symptoms=symptom_vector(facts))
    case.suspect = suspects[0].name if suspects else causes[0].entity.name if causes else ""

    rated: list[Signal | Alert] = [*case.signals.values(), *case.alerts.values()]
    rated += [suspect.signals[0] for suspect in suspects[:1]]
    case.severity = max([case.severity, *(one.severity for one in rated)], key=lambda s: s.rank)
    if suspects:
        suffering = {one.service for one in signals if one.kind is not SignalKind.METRIC}
        suffering |= {one.subject for one in signals if one.kind is SignalKind.GAP}
        suffering |= {alert.service for alert in alerts}
        tree = [graph.branch_to(suspect.name, suffering) for suspect in suspects]
        top = suspects[0].name
        below = {one.name for one in suspects if one.explained_by == top} | {top}
        affected = {name for name in suffering if below & (graph.below(name) | {name})} - {top}
        title = wording.diagnosis_title(suspects[0], tree[0].path, signals)
        case.incident = replace(
            case.incident, title=title, fault_tree=tree, affected=sorted(affected)
        )


def diagnose_as_published(
    case: Case, signals: Sequence[Signal], state: StreamState, graph: CallGraph, settings: Settings
) -> None:
    """By GraphRCA's method. With no alert of its own, only webhooks say where to look."""
    if not signals:
        if not case.incident.fault_tree:
            diagnose(case, [], graph, settings)
        return
    standing, describe = state.standing_signals(), wording.signal_evidence
    case.incident = state.graphrca.diagnose(
        case.incident, case.peak, signals, standing, graph, settings, describe
    )
    # Alerts are grouped around the highest, since the walk from it never reaches a callee.
    highest = max(signals, key=lambda one: (one.score, abs(one.z), one.key))
    case.suspect = highest.service
    severities = [case.severity, highest.severity, *(one.severity for one in case.alerts.values())]
    case.severity = max(severities, key=lambda one: one.rank)


def rate(case: Case, false_alarms: Mapping[str, Vector]) -> None:
    """One step less severe if it repeats what someone has marked false."""
    symptoms = case.incident.symptoms
    like = [id for id, marked in false_alarms.items() if cosine(symptoms, marked) >= _A_REPEAT]
    severity = list(Severity)[max(0, case.severity.rank - bool(like))]
    case.incident = replace(
        case.incident, severity=severity, repeats_false=like[-1] if like else ""
    )


def best_guess(graph: CallGraph) -> list[Cause]:
    """With no change to go by, as when all the data is from the fault: where the time goes."""
    name, seconds, share = graph.topology.slowest()
    if share < 0.8 or seconds < 0.1:
        return []
    entity = Entity(EntityKind.SERVICE, name, graph.topology.namespace_of(name))
    return [
        Cause(entity, UNKNOWN, _ALERT_ONLY_CONFIDENCE, [wording.time_spent(name, seconds, share)])
    ]


def _cause(suspect: Suspect, alerts: list[Alert], graph: CallGraph) -> Cause:
    name, lead = suspect.name, suspect.signals[0]
    said = dict.fromkeys(map(wording.signal_evidence, suspect.signals))
    evidence = list(said)[:_EVIDENCE_FOR_EACH]
    if name.startswith(NODE_PREFIX):
        entity = Entity(EntityKind.NODE, name.removeprefix(NODE_PREFIX))
        return Cause(entity, suspect.kind, suspect.confidence, evidence)
    evidence += [wording.alert_evidence(one) for one in alerts if one.service == name]
    if lead.kind in ERRORS and lead.service != name:
        evidence.insert(0, wording.stopped_serving(name, graph.topology.services[name].windows[-1]))
    if suspect.explained_by:
        evidence.append(wording.explanation(suspect))
    # The instance of a gap is the callee's.
    is_own = name == (lead.subject if lead.kind is SignalKind.GAP else lead.service)
    instance = lead.instance if is_own and lead.kind not in SYMPTOMS else ""
    entity = Entity(EntityKind.SERVICE, name, graph.topology.namespace_of(name))
    return Cause(entity, suspect.kind, suspect.confidence, evidence, instance)


def _causes_by_alert(alerts: list[Alert], ranked: Collection[str], graph: CallGraph) -> list[Cause]:
    """With no telemetry against it, what an alert names is still the best place to look."""
    by_entity: dict[Entity, list[Alert]] = {}
    for alert in sorted(alerts, key=lambda one: len(graph.below(one.service))):
        if alert.service and alert.service not in ranked:
            namespace = alert.namespace or graph.topology.namespace_of(alert.service)
            entity = Entity(EntityKind.SERVICE, alert.service, namespace)
        elif alert.node and not alert.service:
            entity = Entity(EntityKind.NODE, alert.node)
        else:
            continue
        by_entity.setdefault(entity, []).append(alert)
    confidence = 0.01 if ranked else _ALERT_ONLY_CONFIDENCE
    return [
        Cause(entity, UNKNOWN, confidence, list(map(wording.alert_evidence, own)))
        for entity, own in by_entity.items()
    ]
