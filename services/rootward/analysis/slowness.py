"""Finds where a slowdown begins when there are latency metrics, but no traces.

A delayed service slows all its callers. Where latency is measured by the caller's proxy, as in a
mesh, it also makes its own callees look slow, for that share of their requests.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from rootward.analysis.topology import CallGraph
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.times import SECOND

_TOGETHER_NS = 25 * SECOND
_NOTABLE = 20  # a rise this many times less than the largest does not date the onset
_TYPICAL = re.compile(r"p50|median|mean|avg|0\.5\b", re.IGNORECASE)


class Origin(NamedTuple):
    name: str  # a service, or a node with NODE_PREFIX
    signals: list[Signal]
    slowed: set[str]


def is_slow_metric(signal: Signal) -> bool:
    return signal.kind is SignalKind.LATENCY and bool(signal.subject and signal.before)


def rise(signal: Signal) -> float:
    return signal.after / (signal.before or signal.after)


def origin_of_slowness(signals: Collection[Signal], graph: CallGraph) -> Origin | None:
    slow: dict[str, list[Signal]] = {}
    for signal in sorted(filter(is_slow_metric, signals), key=lambda one: (-rise(one), one.key)):
        slow.setdefault(signal.service, []).append(signal)
    if not slow:
        return None
    largest = max(rise(own[0]) for own in slow.values())
    onsets = {name: min(one.since_ns for one in own) for name, own in slow.items()}
    first_ns = min(onsets[n] for n, own in slow.items() if rise(own[0]) >= largest / _NOTABLE)
    early = {name for name in slow if abs(onsets[name] - first_ns) <= _TOGETHER_NS}
    early -= {name for name in early if _only_looks_slow(name, slow, graph)}
    deepest = [n for n in slow if n in early and not early & graph.below(n) - {n}] or list(slow)
    if len(deepest) > 1:
        if caller := _common_caller(deepest, slow.keys(), graph):
            return Origin(caller, slow[caller], set(slow))
        if node := _common_node(deepest, slow.keys(), graph):
            there = [own[0] for name, own in slow.items() if node in graph.topology.nodes_of(name)]
            return Origin(NODE_PREFIX + node, there, set(slow))
    # The same delay is a larger part of a callee's time than of its caller's.
    return Origin(deepest[0], slow[deepest[0]], set(slow))


def _measured(names: Collection[str], graph: CallGraph) -> set[str]:
    services = graph.topology.services
    return {name for name in names if name in services and services[name].has_latency_metric}


def _only_looks_slow(name: str, slow: dict[str, list[Signal]], graph: CallGraph) -> bool:
    """To one caller, and not to another, nor in its typical request."""
    callers = {n for n in _measured(graph.topology.services, graph) if name in graph.callees(n)}
    is_typical = any(_TYPICAL.search(one.subject) for one in slow[name])
    return not is_typical and bool(callers & slow.keys()) and bool(callers - slow.keys())


def _common_caller(deepest: list[str], slow: Collection[str], graph: CallGraph) -> str:
    """One that calls them all, and most of whose callees are slow."""
    found = [
        name
        for name in slow
        if (callees := _measured(graph.callees(name), graph)) >= set(deepest)
        and len(callees.intersection(slow)) > len(callees) / 2
    ]
    return min(found, key=lambda name: (len(graph.below(name)), name), default="")


def _common_node(deepest: list[str], slow: Collection[str], graph: CallGraph) -> str:
    """One on which most services are slow, and which accounts for all the deepest."""
    topology = graph.topology
    measured = _measured(topology.services, graph)
    for node in sorted({node for name in deepest for node in topology.nodes_of(name)}):
        there = {name for name in measured if node in topology.nodes_of(name)}
        ailing = there.intersection(slow)
        reached = ailing.union(*map(graph.callees, ailing))
        has_elsewhere = len(there) < len(measured)
        is_most = len(ailing) >= max(2, len(there) / 2)
        if has_elsewhere and is_most and reached >= set(deepest):
            return node
    return ""
