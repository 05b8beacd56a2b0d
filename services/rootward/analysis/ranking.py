"""Ranks suspects: the one whose signals explain those of the others comes first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp

from rootward.analysis.blame import (
    ERRORS,
    SATURATION,
    SYMPTOMS,
    UNKNOWN,
    blamed,
    cause_kind,
    mentioned_by,
    overlap,
    retransmits,
    weight,
)
from rootward.analysis.crowds import Crowd, crowds
from rootward.analysis.lead_lag import leads
from rootward.analysis.slowness import Origin, is_slow_metric, origin_of_slowness, rise
from rootward.analysis.topology import CallGraph
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.settings.model import Settings
from rootward.times import SECOND

_EXPLAINED = 0.25  # what a victim's signals still count
_CONVINCING = 10.0
_THIN = 5.0
_INFERRED = 0.7  # for one that is blamed by its caller's errors, or by latency metrics alone
_WAITING = 10  # times slower with CPU to spare, it is not computing
_COMPARED = 8  # the strongest so many are tested for lead and lag
_ONSET_SLACK_NS = 60 * SECOND
_BROKEN = ERRORS | {SignalKind.ENDS_EARLY, SignalKind.LOST_CALLS, SignalKind.SILENCE}
# These say that something is wrong with a service, but less about what than its other signals.
_VAGUE = SYMPTOMS | {
    SignalKind.LOST_CALLS,
    SignalKind.SILENCE,
    SignalKind.METRIC,
    SignalKind.RETRANSMITS,
}
_METRIC_SYMPTOMS = SYMPTOMS | {SignalKind.METRIC, SignalKind.RETRANSMITS}


@dataclass(frozen=True)
class Suspect:
    name: str
    strength: float
    signals: list[Signal]  # the one that says most about the kind of fault comes first
    kind: str = UNKNOWN
    explained_by: str = ""
    confidence: float = 0.0

    @property
    def is_root(self) -> bool:
        """Nothing that happens in another service brings these about."""
        lead = self.signals[0]
        return lead.kind is SignalKind.BRUTE_FORCE or (lead.kind in SATURATION and lead.confirmed)


def rank(signals: Sequence[Signal], graph: CallGraph, settings: Settings) -> list[Suspect]:
    by_suspect: defaultdict[str, list[Signal]] = defaultdict(list)
    for signal in sorted(signals, key=lambda one: (-weight(one, graph), one.key)):
        by_suspect[blamed(signal, signals, graph)].append(signal)
    strongest = max((weight(signal, graph) for signal in signals), default=0.0)
    alone = [_suspect(name, own, strongest, graph) for name, own in by_suspect.items()]
    following = _following(alone, graph) if settings.incidents.lead_lag else set()
    likeliest = sorted(
        alone, key=lambda one: (one.strength, -len(graph.below(one.name)), one.name), reverse=True
    )
    suspects = {one.name: _explain(one, likeliest, following, graph) for one in alone}
    for crowd in crowds(signals, graph):
        _blame_the_neighbourhood(crowd, suspects)
    if origin := origin_of_slowness(signals, graph):
        _blame_the_origin(origin, suspects, signals, graph)
    ranked = sorted(
        suspects.values(),
        key=lambda one: (-one.strength, -round(graph.pagerank.get(one.name, 0.0), 6), one.name),
    )
    squares = sum(one.strength**2 for one in ranked)
    return [_with_confidence(suspect, squares) for suspect in ranked]


def _suspect(name: str, signals: list[Signal], strongest: float, graph: CallGraph) -> Suspect:
    strength = weight(signals[0], graph)
    telling = [
        *(one for one in signals if one.kind in SATURATION and one.confirmed),
        *(one for one in signals if one.kind is SignalKind.BRUTE_FORCE),
        *(one for one in signals if one.kind not in _VAGUE and weight(one, graph) >= strength / 5),
        *signals,
    ]
    lead = telling[0]
    if lead.kind in SATURATION and lead.confirmed:
        strength += 2 * strongest  # starvation also widens gaps and slows operations
    kind = cause_kind(name, lead, signals, graph)
    if name.startswith(NODE_PREFIX):
        kind = "node.contention" if lead.kind in SATURATION else "node"
    return Suspect(name, strength, [lead, *(one for one in signals if one is not lead)], kind)


def _following(suspects: list[Suspect], graph: CallGraph) -> set[tuple[str, str]]:
    """Pairs (a, b) on one call path in which the latency of b follows that of a."""
    slow = [one.name for one in suspects if one.signals[0].unit == "s"][:_COMPARED]
    latency = {name: graph.topology.latencies(name) for name in slow}
    return {
        (first, second)
        for first in slow
        for second in slow
        if first != second and graph.on_one_path(first, second)
        if leads(latency[first], latency[second])
    }


def _explain(
    suspect: Suspect, suspects: list[Suspect], following: set[tuple[str, str]], graph: CallGraph
) -> Suspect:
    """By the first of `suspects` that can."""
    if suspect.is_root:
        return suspect
    below, is_mentioned = graph.below(suspect.name), mentioned_by(suspect.signals[0], graph)

    def depends_on(other: Suspect) -> bool:
        is_below = other.name in below and suspect.name not in graph.below(other.name)
        return (is_below or is_mentioned(other.name)) and _accounts_for(suspect, other, graph)

    causes = (
        other
        for other in suspects
        if other is not suspect and (suspect.name, other.name) not in following
        if ((other.name, suspect.name) in following and other.strength >= suspect.strength / 4)
        or depends_on(other)
    )
    if (cause := next(causes, None)) is None:
        return suspect
    strength = min(suspect.strength * _EXPLAINED, cause.strength * 0.9)
    return replace(suspect, strength=strength, kind=UNKNOWN, explained_by=cause.name)


def _accounts_for(suspect: Suspect, other: Suspect, graph: CallGraph) -> bool:
    """Whether `other`, which is deeper, began no later and is in enough trouble."""
    lead, deeper = suspect.signals[0], other.signals[0]
    in_time = (one for one in other.signals if overlap(lead, one))
    if not any(one.since_ns <= lead.since_ns + _ONSET_SLACK_NS for one in in_time):
        return False
    forsaken = sum(one.kind is SignalKind.SILENCE for one in other.signals)
    if forsaken > 1 or (forsaken and graph.topology.metrics_stopped(other.name, deeper.last_ns)):
        return True  # it is gone altogether
    # Failures and symptoms travel upward by nature. Time that was measured in a service, or on
    # the way to it, is its own unless what lies below is as bad.
    gives_up = any(
        one.kind is SignalKind.LOST_CALLS and one.service == suspect.name for one in other.signals
    )
    fails_below = deeper.kind in _BROKEN or gives_up
    travels = lead.kind in SYMPTOMS or (lead.kind in _BROKEN and fails_below)
    return other.strength >= suspect.strength * (1 / 3 if travels else 1.0)


def _blame_the_neighbourhood(crowd: Crowd, suspects: dict[str, Suspect]) -> None:
    strength = 2 * max(suspects[name].strength for name in crowd.members if name in suspects)
    signals = sorted(
        crowd.signals, key=lambda one: (one.service != crowd.node, -one.score, one.key)
    )
    kind = "node.contention"
    if crowd.is_network:
        there = (one for n in crowd.members if n in suspects for one in suspects[n].signals)
        is_lossy = any(retransmits(one, one.service) for one in there)
        kind = "node.packet_loss" if is_lossy else "node.network_delay"
    suspects[crowd.node] = Suspect(crowd.node, strength, signals, kind)
    if crowd.hog:
        hog = suspects[crowd.hog]
        greed = sorted(
            hog.signals, key=lambda one: one.kind not in (SignalKind.CPU, SignalKind.CPU_USE)
        )
        suspects[crowd.hog] = Suspect(crowd.hog, 3 * strength, greed, "resource.cpu")
    for name in crowd.sufferers:
        victim = suspects[name]
        weaker = victim.strength * _EXPLAINED
        suspects[name] = replace(victim, strength=weaker, kind=UNKNOWN, explained_by=crowd.node)


def _blame_the_origin(
    origin: Origin, suspects: dict[str, Suspect], signals: Sequence[Signal], graph: CallGraph
) -> None:
    """Unless traces, logs or a starved service account for the slowness."""
    lead = origin.signals[0]
    strongest = max(suspects.values(), key=lambda one: one.strength)
    is_idle_talk = strongest.is_root and _slows_nobody(strongest, origin, graph)
    if not (strongest.signals[0].kind in _METRIC_SYMPTOMS or is_idle_talk) or any(
        graph.has_calls(name) for name in origin.slowed
    ):
        return
    kind, own = UNKNOWN, origin.signals
    losses = [one for one in signals if retransmits(one, one.service)]
    worst = max(losses, key=lambda one: one.after * one.events, default=None)
    is_lossy = worst is not None and worst.service == origin.name
    if origin.name.startswith(NODE_PREFIX):
        kind = "node.packet_loss" if is_lossy else "node.network_delay"
    elif is_lossy:
        kind = "network.loss"
    elif graph.topology.services[origin.name].has_cpu_metric and rise(lead) >= _WAITING:
        kind = "network.delay"
    own = [*own, worst] if worst and is_lossy else own
    strength = max(_CONVINCING, 1.5 * strongest.strength)
    suspects[origin.name] = Suspect(origin.name, strength, own, kind)
    for name in (origin.slowed - {origin.name}) & suspects.keys():
        weaker = min(suspects[name].strength, strength * _EXPLAINED)
        suspects[name] = replace(
            suspects[name], strength=weaker, kind=UNKNOWN, explained_by=origin.name
        )


def _slows_nobody(starved: Suspect, origin: Origin, graph: CallGraph) -> bool:
    """Its own latency is measured and has not leapt, and it began at another time."""
    known = graph.topology.services.get(starved.name)  # a node may have no metrics of its own
    is_timed = known is not None and known.has_latency_metric
    apart_ns = abs(starved.signals[0].since_ns - origin.signals[0].since_ns)
    return is_timed and starved.name not in origin.slowed and apart_ns > _ONSET_SLACK_NS / 2


def _with_confidence(suspect: Suspect, all_squares: float) -> Suspect:
    """High when the evidence is strong and no other suspect comes close."""
    share = suspect.strength**2 / (all_squares or 1.0)
    certainty = 1 - exp(-suspect.strength / _CONVINCING)
    lead = suspect.signals[0]
    if (lead.kind in ERRORS and lead.service != suspect.name) or is_slow_metric(lead):
        certainty *= _INFERRED
    kind = suspect.kind if suspect.strength >= _THIN else UNKNOWN
    return replace(suspect, kind=kind, confidence=max(0.01, round(0.99 * share * certainty, 2)))
