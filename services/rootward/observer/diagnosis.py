"""Writes a ranking into an incident: causes with evidence, title, severity and fault tree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rootward.analysis.blame import ERRORS, SYMPTOMS, UNKNOWN
from rootward.analysis.dependencies import told_of
from rootward.analysis.ranking import Suspect, rank
from rootward.analysis.similarity import Vector, cosine, symptom_vector
from rootward.analysis.slowness import is_slow_metric
from rootward.analysis.topology import CallGraph
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Cause, Entity, EntityKind, Evidence
from rootward.events.inquiries import Advice
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.observer import wording
from rootward.observer.attribution import Attribution, keep_context
from rootward.observer.state import Case, ClusterKnowledge, StreamState
from rootward.settings.model import Settings

_EVIDENCE_FOR_EACH = 4
_ALERT_ONLY_CONFIDENCE = 0.1
_A_MODELS_CONFIDENCE = 0.4
_A_REPEAT = 0.8


def diagnose(
    case: Case,
    signals: Sequence[Signal],
    cluster: ClusterKnowledge,
    graph: CallGraph,
    settings: Settings,
) -> None:
    most = settings.incidents.fault_tree_size
    alerts = [alert for alert in case.told.values() if alert.kind is AlertKind.FAULT]
    suspects = rank(signals, graph, settings)[:most]
    causes = [_cause(suspect, alerts, graph) for suspect in suspects]
    causes += _causes_by_alert(alerts, {suspect.name for suspect in suspects}, graph)
    keep_context(case, cluster, causes, suspects)
    causes, headline = Attribution(case, graph, settings.kubernetes).rank(causes, suspects)
    if advice := case.work.advice:
        causes, headline = _advised(causes, headline, advice, graph, settings)
    causes = [
        replace(c, evidence=c.evidence + case.work.notes.get(c.entity.name, [])) for c in causes
    ]
    symptoms = symptom_vector(_facts(suspects, case.findings, alerts))
    case.incident = replace(case.incident, causes=causes[:most], symptoms=symptoms)
    names = [_name_in_graph(cause.entity) for cause in causes[:most]]
    case.suspect = names[0] if names else ""

    severities = [one.severity for one in case.signals.values()]
    severities += [one.severity for one in case.alerts.values()]
    severities += [suspect.signals[0].severity for suspect in suspects[:1]]
    severities += map(_severity, case.findings)
    case.severity = max([case.severity, *severities], key=lambda one: one.rank)
    if suspects or headline:
        suffering = {one.service for one in signals if one.kind is not SignalKind.METRIC}
        suffering |= {one.subject for one in signals if one.kind is SignalKind.GAP}
        suffering |= {alert.service for alert in alerts}
        ranked = {suspect.name for suspect in suspects} | {case.suspect}
        tree = [graph.branch_to(name, suffering) for name in names if name in ranked]
        top = case.suspect
        below = {one.name for one in suspects if one.explained_by == top} | {top} | case.flawed
        affected = {name for name in suffering if below & (graph.below(name) | {name})}
        affected = (affected | case.flawed) - {top, causes[0].entity.name}
        headline = headline or wording.headline(suspects[0])
        is_delay = not causes[0].flaw and bool(suspects) and suspects[0].signals[0].unit == "s"
        title = wording.title(headline, tree[0].path, signals, is_delay)
        case.incident = replace(
            case.incident, title=title, fault_tree=tree, affected=sorted(affected)
        )


def _advised(
    causes: list[Cause], headline: str, advice: Advice, graph: CallGraph, settings: Settings
) -> tuple[list[Cause], str]:
    """A model's cause comes first only where the rules have none that is sure enough to act on."""
    entity = Entity(EntityKind.SERVICE, advice.service, graph.topology.namespace_of(advice.service))
    said = [Evidence("model", advice.claim), *(Evidence("probes", one) for one in advice.citations)]
    own = [one for cause in causes if cause.entity == entity for one in cause.evidence]
    others = [cause for cause in causes if cause.entity != entity]
    if causes and causes[0].confidence >= settings.agent.min_confidence:
        if causes[0].entity == entity:
            return [replace(causes[0], evidence=own + said), *others], headline
        cause = Cause(entity, advice.kind or UNKNOWN, _ALERT_ONLY_CONFIDENCE, said + own)
        return [others[0], cause, *others[1:]], headline
    confidence = max([_A_MODELS_CONFIDENCE, *(cause.confidence for cause in causes)])
    cause = Cause(entity, advice.kind or UNKNOWN, confidence, said + own)
    return [cause, *others], f"a model suspects {advice.service}"


def _facts(
    suspects: list[Suspect], findings: list[Finding], alerts: list[Alert]
) -> list[tuple[str, str, str]]:
    return [
        *((s.name, o.kind.value, f"{o.subject} {o.detail}") for s in suspects for o in s.signals),
        *((one.entity.name, one.kind, f"{one.field} {one.conflict}") for one in findings),
        *((alert.service, "alert", f"{alert.name} {alert.summary}") for alert in alerts),
    ]


def _name_in_graph(entity: Entity) -> str:
    return NODE_PREFIX + entity.name if entity.kind is EntityKind.NODE else entity.name


def _severity(finding: Finding) -> Severity:
    """Telemetry and alerts raise it if they show worse."""
    if finding.precedence == Precedence.NODE:
        return Severity.CRITICAL
    return Severity.MEDIUM if finding.kind == UNKNOWN else Severity.HIGH


def diagnose_as_published(
    case: Case, signals: Sequence[Signal], state: StreamState, graph: CallGraph, settings: Settings
) -> None:
    """By GraphRCA's method. With no alert of its own, only webhooks say where to look."""
    if not signals:
        if not case.incident.fault_tree:
            diagnose(case, [], state.cluster, graph, settings)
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
    said = {one.text: one for one in map(wording.signal_evidence, suspect.signals)}
    evidence = list(said.values())[:_EVIDENCE_FOR_EACH]
    if name.startswith(NODE_PREFIX):
        entity = Entity(EntityKind.NODE, name.removeprefix(NODE_PREFIX))
        return Cause(entity, suspect.kind, suspect.confidence, evidence)
    evidence += [wording.alert_evidence(one) for one in alerts if one.service == name]
    if is_slow_metric(lead) and suspect.kind == "network.delay":
        evidence.append(wording.waiting(name))
    windows = graph.topology.services[name].windows if name in graph.topology.services else []
    if windows and lead.kind in ERRORS and lead.service != name and not told_of(lead):
        evidence.insert(0, wording.stopped_serving(name, windows[-1]))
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
