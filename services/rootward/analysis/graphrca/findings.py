"""Stage 7: writes a ranking into an incident, with the numbers behind it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from rootward.analysis.blame import UNKNOWN
from rootward.analysis.graphrca.activity import Activity
from rootward.analysis.graphrca.ranking import Candidate
from rootward.analysis.similarity import symptom_vector
from rootward.analysis.topology import CallGraph
from rootward.events.incidents import Cause, Entity, EntityKind, Evidence, Incident
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.settings.model import Settings
from rootward.times import clock

_ALERTS_FOR_EACH = 3
_WHAT = {SignalKind.LATENCY: "latency", SignalKind.ERROR_RATE: "error rate"}


def with_findings(
    incident: Incident,
    ranked: list[Candidate],
    activities: Mapping[str, Activity],
    graph: CallGraph,
    settings: Settings,
    describe: Callable[[Signal], Evidence],
) -> Incident:
    kept, causes = ranked[: settings.incidents.fault_tree_size], []
    for place, candidate in enumerate(kept):
        evidence = [_with_z(describe(one), one) for one in candidate.alerts[:_ALERTS_FOR_EACH]]
        evidence += _reasons(candidate)
        logged = activities.get(candidate.name, Activity()).logged
        if (
            logged
            and logged.last_ns >= incident.began_ns
            and place < settings.graphrca.log_suspects
        ):
            text = f"logged {logged.events} times at {clock(logged.last_ns)} UTC: {logged.detail}"
            evidence.append(Evidence("logs", text, logged.last_ns))
        confidence = round(min(1.0, candidate.score), 3)
        causes.append(Cause(_entity(candidate.name, graph), UNKNOWN, confidence, evidence))
    alerting = {one.name for one in ranked if one.alerts}
    return replace(
        incident,
        causes=causes,
        fault_tree=[graph.branch_to(one.name, alerting) for one in kept],
        symptoms=symptom_vector(
            [(c.name, a.kind.value, a.subject) for c in kept for a in c.alerts]
        ),
    )


def title(suspect: str, highest: Signal) -> str:
    what, where = _WHAT.get(highest.kind, highest.subject), highest.service
    return f"{suspect} is the likeliest cause of an alert on the {what} of {where}"


def _entity(name: str, graph: CallGraph) -> Entity:
    if name.startswith(NODE_PREFIX):
        return Entity(EntityKind.NODE, name.removeprefix(NODE_PREFIX))
    return Entity(EntityKind.SERVICE, name, graph.topology.namespace_of(name))


def _with_z(evidence: Evidence, alert: Signal) -> Evidence:
    if alert.kind is SignalKind.ERROR_RATE:
        return evidence
    return replace(evidence, text=f"{evidence.text}; z = {alert.z:.3g}")


def _reasons(candidate: Candidate) -> list[Evidence]:
    texts = [
        f"confidence {candidate.confidence:.2f} at depth {candidate.depth} of the walk, temporal "
        f"priority {candidate.priority:.2f}, causal strength {candidate.strength:.2f}"
    ]
    if candidate.absorbs:
        texts.append(
            f"silent bottleneck: a call to it takes {candidate.share:.0%} as long as a request to "
            f"{candidate.absorbs}"
        )
    return [Evidence("traces", text) for text in texts]
