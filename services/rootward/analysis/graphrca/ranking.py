"""Stages 5 and 6: walk up from the highest alert, score each service, and re-rank the best."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rootward.analysis.graphrca import causality, formulas
from rootward.analysis.graphrca.activity import Activity
from rootward.analysis.graphrca.alerts import height
from rootward.analysis.topology import Topology
from rootward.events.windows import Signal
from rootward.settings.graphrca import GraphRcaSettings
from rootward.settings.model import Settings


@dataclass(frozen=True)
class Candidate:
    """`absorbs` is the caller of which it is a silent bottleneck, and `share` how much."""

    name: str
    depth: int
    alerts: list[Signal]  # the highest first
    confidence: float  # Eq. 4, with the boost of a silent bottleneck
    absorbs: str = ""
    share: float = 0.0
    priority: float = 0.0
    strength: float = 0.0
    score: float = 0.0  # Eq. 5


def rank(
    alerts: Sequence[Signal],
    activities: Mapping[str, Activity],
    topology: Topology,
    settings: Settings,
) -> list[Candidate]:
    """There must be an alert."""
    paper, callers = settings.graphrca, callers_in(topology)
    highest_first = sorted(alerts, key=lambda one: (height(one), one.key), reverse=True)
    busiest = max([1, *(one.requests for one in activities.values())])
    candidates = []
    for name, depth in walk(highest_first[0].service, callers, paper).items():
        own = [alert for alert in highest_first if alert.service == name]
        activity = activities.get(name, Activity())
        unusual = activity.most_unusual(settings)
        z, peak = unusual.z if unusual else 0.0, own[0].score if own else 0.0
        volume = activity.requests / busiest
        confidence = formulas.confidence(activity.error_rate, z, peak, volume, depth, paper)
        candidate = Candidate(name, depth, own, confidence)
        if activity.error_rate < paper.silent_error_rate:
            candidate = _boosted_if_absorbing(candidate, callers.get(name, []), activities, paper)
        candidates.append(candidate)
    candidates.sort(key=lambda one: (-one.confidence, one.name))
    return _reranked(candidates[: paper.causal_candidates], topology, settings)


def callers_in(topology: Topology) -> dict[str, list[str]]:
    """The busiest first, which matters when the walk runs out of paths."""
    edges = (
        (-edge.calls, caller, callee)
        for caller, service in topology.services.items()
        for callee, edge in service.callees.items()
        if caller != callee
    )
    callers = defaultdict(list)
    for _, caller, callee in sorted(edges):
        callers[callee].append(caller)
    return callers


def walk(start: str, callers: Mapping[str, list[str]], paper: GraphRcaSettings) -> dict[str, int]:
    """The services on the shortest `max_paths` paths of calls that end at `start`, with depths."""
    depths, paths, followed = {start: 0}, deque([[start]]), 0
    while paths and len(path := paths.popleft()) <= paper.max_depth:
        for caller in callers.get(path[-1], []):
            if caller not in path and followed < paper.max_paths:
                followed += 1
                depths.setdefault(caller, len(path))
                paths.append([*path, caller])
    return depths


def _boosted_if_absorbing(
    candidate: Candidate,
    callers: list[str],
    activities: Mapping[str, Activity],
    paper: GraphRcaSettings,
) -> Candidate:
    shares = [(activities[c].absorbed_by(candidate.name), c) for c in callers if c in activities]
    share, caller = max(shares, default=(0.0, ""))
    if share < paper.absorption_ratio:
        return candidate
    confidence = min(1.0, candidate.confidence * paper.silent_boost)
    return replace(candidate, confidence=confidence, absorbs=caller, share=share)


def _reranked(
    candidates: list[Candidate], topology: Topology, settings: Settings
) -> list[Candidate]:
    onsets = {c.name: min(one.since_ns for one in c.alerts) for c in candidates if c.alerts}
    latencies = {one.name: topology.latencies(one.name) for one in candidates}
    scored = []
    for one in candidates:
        priority = causality.priority(one.name, onsets)
        strength = causality.strength(one.name, latencies, settings)
        score = formulas.fused(one.confidence, priority, strength, settings.graphrca)
        scored.append(replace(one, priority=priority, strength=strength, score=score))
    return sorted(scored, key=lambda one: -one.score)
