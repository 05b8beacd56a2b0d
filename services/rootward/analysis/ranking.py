"""Ranks suspects: the deepest service whose signals explain those of the others comes first."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import exp

from rootward.analysis.topology import CallGraph
from rootward.events.windows import Signal, SignalKind
from rootward.times import SECOND

# These say that a service suffers, but not that the trouble begins there.
SYMPTOMS = frozenset({SignalKind.LATENCY, SignalKind.ERROR_RATE})
_SATURATION = frozenset({SignalKind.CPU, SignalKind.MEMORY})
_ABOUT_CALLEE = frozenset({SignalKind.GAP, SignalKind.LOST_CALLS, SignalKind.SLOW_DEPENDENCY})

_CAUSE_KINDS = {
    SignalKind.CPU: "resource.cpu",
    SignalKind.MEMORY: "resource.memory",
    SignalKind.GAP: "network.delay",
    SignalKind.SELF_TIME: "code.slow",
    SignalKind.OWN_ERRORS: "code.exception",
    SignalKind.SLOW_DEPENDENCY: "dependency",
    SignalKind.ENDS_EARLY: "code.wrong_result",
    SignalKind.STEP_FAILS: "code.exception",
    SignalKind.LOG_ERRORS: "code.exception",
    SignalKind.LOG_BURST: "code.exception",
    SignalKind.BRUTE_FORCE: "security.brute_force",
}
UNKNOWN = "unknown"

_WEAK = 0.1  # weight of a signal that does not locate a fault
_EXPLAINED = 0.25  # weight of a suspect when a deeper one scores at least a third as much
_CONVINCING_SCORE = 10.0
_SLACK_NS = 20 * SECOND


@dataclass(frozen=True)
class Suspect:
    name: str
    strength: float
    signals: list[Signal]  # the one that says most about the kind of fault comes first
    explained_by: str = ""
    confidence: float = 0.0

    @property
    def kind(self) -> str:
        lead = self.signals[0]
        return UNKNOWN if self.explained_by else _CAUSE_KINDS.get(lead.kind, UNKNOWN)


def overlap(one: Signal, other: Signal) -> bool:
    return max(one.since_ns, other.since_ns) <= min(one.last_ns, other.last_ns) + _SLACK_NS


def blamed(signal: Signal, others: Collection[Signal], graph: CallGraph) -> str:
    """A bad edge is the callee's fault, unless two or more, and most, of the caller's are bad."""
    if signal.kind not in _ABOUT_CALLEE:
        return signal.service
    if signal.kind is SignalKind.SLOW_DEPENDENCY:
        return signal.subject
    bad = {(one.service, one.subject) for one in (signal, *others) if one.kind is signal.kind}

    def bad_edges(name: str) -> tuple[int, int]:
        edges = graph.edges_of(name, signal.since_ns)
        return len(edges & bad), len(edges)

    of_caller, all_of_caller = bad_edges(signal.service)
    of_callee, all_of_callee = bad_edges(signal.subject)
    is_common = of_caller >= 2 and of_caller > all_of_caller / 2
    callee_explains_more = of_callee > of_caller and of_callee > all_of_callee / 2
    return signal.service if is_common and not callee_explains_more else signal.subject


def rank(signals: Sequence[Signal], graph: CallGraph) -> list[Suspect]:
    by_suspect: defaultdict[str, list[Signal]] = defaultdict(list)
    for signal in sorted(signals, key=lambda one: (-_weight(one), one.key)):
        by_suspect[blamed(signal, signals, graph)].append(signal)
    strongest = max(map(_weight, signals), default=0.0)
    alone = [_suspect(name, own, strongest) for name, own in by_suspect.items()]
    suspects = sorted(
        (_explain(suspect, alone, graph) for suspect in alone),
        key=lambda one: (-one.strength, -round(graph.pagerank.get(one.name, 0.0), 6), one.name),
    )
    return [_with_confidence(suspect, suspects) for suspect in suspects]


def _is_saturated(signal: Signal) -> bool:
    return signal.kind in _SATURATION and signal.confirmed


def _weight(signal: Signal) -> float:
    weak = signal.kind in SYMPTOMS or signal.kind is SignalKind.METRIC
    unsure = signal.kind in _SATURATION and not signal.confirmed
    return signal.score * (_WEAK if weak or unsure else 1.0)


def _suspect(name: str, signals: list[Signal], strongest: float) -> Suspect:
    strength = _weight(signals[0])
    if saturated := [signal for signal in signals if _is_saturated(signal)]:
        # Starvation also widens gaps and slows operations, so it outranks them however strong.
        return Suspect(name, 2 * strongest + strength, _leading(saturated[0], signals))
    if attacks := [signal for signal in signals if signal.kind is SignalKind.BRUTE_FORCE]:
        return Suspect(name, strength, _leading(attacks[0], signals))  # it causes other errors
    # That calls to a service fail says less about why than the service's own signals do.
    telling = (one for one in signals if one.kind in _CAUSE_KINDS and _weight(one) >= strength / 10)
    return Suspect(name, strength, _leading(next(telling, signals[0]), signals))


def _leading(lead: Signal, signals: list[Signal]) -> list[Signal]:
    return [lead, *(signal for signal in signals if signal is not lead)]


def _explain(suspect: Suspect, suspects: list[Suspect], graph: CallGraph) -> Suspect:
    lead = suspect.signals[0]
    if _is_saturated(lead) or lead.kind is SignalKind.BRUTE_FORCE:
        return suspect
    deeper = [
        other
        for other in suspects
        if other.strength >= suspect.strength / 3
        and any(overlap(lead, signal) for signal in other.signals)
        and other.name in graph.below(suspect.name)
        and suspect.name not in graph.below(other.name)
    ]
    if not deeper:
        return suspect
    deepest = max(deeper, key=lambda one: (one.strength, -len(graph.below(one.name)), one.name))
    return replace(suspect, strength=suspect.strength * _EXPLAINED, explained_by=deepest.name)


def _with_confidence(suspect: Suspect, suspects: list[Suspect]) -> Suspect:
    """High when the evidence is strong and no other suspect comes close."""
    share = suspect.strength**2 / (sum(one.strength**2 for one in suspects) or 1.0)
    certainty = 1 - exp(-suspect.strength / _CONVINCING_SCORE)
    return replace(suspect, confidence=max(0.01, round(0.99 * share * certainty, 2)))
