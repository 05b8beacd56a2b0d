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
    by_service: dict[str, list[Signal]] = {}
    # The highest percentile first: a median leaps or not by the mix of requests.
    for signal in sorted(filter(is_slow_metric, signals), key=lambda one: (-one.after, one.key)):
        by_service.setdefault(signal.service, []).append(signal)
    slow = dict(sorted(by_service.items(), key=lambda item: (-rise(item[1][0]), item[0])))
    if not slow:
        return None
    largest = max(rise(own[0]) for own in slow.values())
    onsets = {name: own[0].since_ns for name, own in slow.items()}
    first_ns = min(onsets[n] for n, own in slow.items() if rise(own[0]) >= largest / _NOTABLE)
    early = {name for name in slow if abs(onsets[name] - first_ns) <= _TOGETHER_NS}
    early -= {name for name in early if _only_looks_slow(name, slow, graph)}
    deepest = [n for n in slow if n in early and not early & graph.below(n) - {n}] or list(slow)
    if len(deepest) > 1:
        caller_fit, caller = _common_caller(deepest, slow.keys(), graph)
        node_fit, node = _common_node(deepest, slow.keys(), graph)
        if node_fit > caller_fit:
            there = [own[0] for name, own in slow.items() if node in graph.topology.nodes_of(name)]
            return Origin(NODE_PREFIX + node, there, set(slow))
        if caller:
            return Origin(caller, slow[caller], set(slow))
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


def _common_caller(
    deepest: list[str], slow: Collection[str], graph: CallGraph
) -> tuple[float, str]:
    """One that calls them all, with the share of its callees that are slow, if that is most."""
    found = [
        (fit, name)
        for name in sorted(slow, key=lambda name: (len(graph.below(name)), name))
        if (callees := _measured(graph.callees(name), graph)) >= set(deepest)
        and (fit := len(callees.intersection(slow)) / len(callees)) > 0.5
    ]
    return max(found, key=lambda pair: pair[0], default=(0.0, ""))


def _common_node(deepest: list[str], slow: Collection[str], graph: CallGraph) -> tuple[float, str]:
    """One that accounts for them all, with the share of its services that are slow, likewise."""
    topology, found = graph.topology, []
    measured = _measured(topology.services, graph)
    for node in sorted({node for name in deepest for node in topology.nodes_of(name)}):
        there = {name for name in measured if node in topology.nodes_of(name)}
        # Calls within a node do not pass through its network.
        spared = set[str]().union(*map(graph.callees, there))
        spared -= set[str]().union(*map(graph.callees, measured - there), slow)
        ailing, exposed = there.intersection(slow), there - spared
        reached = ailing.union(*map(graph.callees, ailing))
        is_most = len(ailing) >= max(2, len(exposed) / 2)
        if is_most and len(there) < len(measured) and reached >= set(deepest):
            found.append((len(ailing) / len(exposed), node))
    return max(found, default=(0.0, ""))
