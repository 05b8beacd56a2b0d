"""Writes a ranking into an incident: causes with evidence, title, severity and fault tree."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from rootward.analysis.ranking import UNKNOWN, Suspect, rank
from rootward.analysis.similarity import symptom_vector
from rootward.analysis.topology import CallGraph
from rootward.events.alerts import Alert, AlertKind
from rootward.events.incidents import Cause, Entity, EntityKind, Incident
from rootward.events.windows import Signal, SignalKind
from rootward.observer import wording
from rootward.observer.state import Case

_EVIDENCE_FOR_EACH = 4
_ALERT_ONLY_CONFIDENCE = 0.1


def diagnose(case: Case, signals: Sequence[Signal], graph: CallGraph, most: int) -> Incident:
    alerts = [alert for alert in case.alerts.values() if alert.kind is AlertKind.FAULT]
    suspects = rank(signals, graph)[:most]
    causes = [_cause(suspect, alerts, graph) for suspect in suspects]
    causes += _causes_by_alert(alerts, {suspect.name for suspect in suspects}, graph)
    severities = [alert.severity for alert in case.alerts.values()]
    severities += [signal.severity for signal in case.signals.values()]
    if suspects:
        severities.append(suspects[0].signals[0].severity)
    facts = [
        (one.name, s.kind.value, f"{s.subject} {s.detail}") for one in suspects for s in one.signals
    ]
    facts += [(alert.service, "alert", f"{alert.name} {alert.summary}") for alert in alerts]
    incident = replace(
        case.incident,
        symptoms=symptom_vector(facts),
        causes=causes[:most],
        severity=max([case.incident.severity, *severities], key=lambda severity: severity.rank),
    )
    if not suspects:
        return incident
    suffering = {one.service for one in signals if one.kind is not SignalKind.METRIC}
    suffering |= {alert.service for alert in alerts}
    tree = [graph.branch_to(suspect.name, suffering) for suspect in suspects]
    top = suspects[0]
    return replace(
        incident,
        title=wording.diagnosis_title(top, tree[0].path, signals),
        fault_tree=tree,
        affected=sorted(name for name in suffering if top.name in graph.below(name) - {name}),
    )


def _cause(suspect: Suspect, alerts: list[Alert], graph: CallGraph) -> Cause:
    evidence = [wording.signal_evidence(one) for one in suspect.signals[:_EVIDENCE_FOR_EACH]]
    evidence += [wording.alert_evidence(one) for one in alerts if one.service == suspect.name]
    if suspect.explained_by:
        evidence.append(wording.explanation(suspect))
    entity = Entity(EntityKind.SERVICE, suspect.name, graph.topology.namespace_of(suspect.name))
    return Cause(entity, suspect.kind, suspect.confidence, evidence)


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
