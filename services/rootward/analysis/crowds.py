"""Finds neighbours that suffer together on one node, and the pod that hogs it if there is one."""

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from rootward.analysis.blame import blamed
from rootward.analysis.topology import CallGraph
from rootward.events.windows import NODE_PREFIX, Signal, SignalKind
from rootward.times import SECOND

_STRAINED = {
    SignalKind.GAP,
    SignalKind.SELF_TIME,
    SignalKind.SLOW_DEPENDENCY,
    SignalKind.THROTTLING,
    SignalKind.CPU,
}
_GREEDY = {SignalKind.CPU, SignalKind.CPU_USE}
_LEAST_SCORE = 8.0
_TOGETHER_NS = 90 * SECOND
_MOST = 0.6
_MANY = 4


class Crowd(NamedTuple):
    node: str  # with NODE_PREFIX
    signals: list[Signal]
    sufferers: set[str]
    hog: str
    is_network: bool

    @property
    def members(self) -> set[str]:
        return {self.node, *self.sufferers, *filter(None, [self.hog])}


def crowds(signals: Collection[Signal], graph: CallGraph) -> list[Crowd]:
    if not any(service.nodes for service in graph.topology.services.values()):
        return []
    by_node: defaultdict[str, list[tuple[str, Signal]]] = defaultdict(list)
    for signal in signals:
        if signal.kind in _STRAINED | _GREEDY and signal.score >= _LEAST_SCORE:
            name = blamed(signal, signals, graph)
            instance = signal.instance if name in (signal.subject, signal.service) else ""
            if node := graph.topology.node_of(name, instance):
                by_node[node].append((name, signal))
    found = (_crowd(node, by_node, graph) for node in sorted(by_node))
    return [crowd for crowd in found if crowd]


def _crowd(
    node: str, by_node: dict[str, list[tuple[str, Signal]]], graph: CallGraph
) -> Crowd | None:
    onset_ns = max(by_node[node], key=lambda pair: pair[1].score)[1].since_ns
    near = [pair for pair in by_node[node] if abs(pair[1].since_ns - onset_ns) <= _TOGETHER_NS]
    greedy = {name for name, one in near if one.kind in _GREEDY} - {NODE_PREFIX + node}
    hog = min(greedy) if len(greedy) == 1 else ""
    kinds: defaultdict[SignalKind, set[str]] = defaultdict(set)
    for name, signal in near:
        if signal.kind in _STRAINED and name not in (hog, NODE_PREFIX + node):
            kinds[signal.kind].add(name)
    sufferers = set[str]().union(*kinds.values())
    if hog and sufferers and all(graph.on_one_path(name, hog) for name in sufferers):
        return None  # its callers and callees would suffer wherever they ran
    # Two in the same way, since one service's fault can show in its caller in another way.
    is_shared = any(len(names) >= 2 for names in kinds.values())
    serving = graph.topology.serving_by_node(onset_ns)
    here = serving.get(node, set()) - {hog}
    elsewhere = [
        (other, name) for other, names in serving.items() if other != node for name in names
    ]
    # With no other node to compare, it takes many services, and some that share nothing else.
    is_everything = not elsewhere and len(sufferers) >= _MANY and _are_apart(sufferers, graph)
    ends = {end for _, one in near for end in (one.service, one.subject)}
    touched = sufferers | ends if is_everything else sufferers
    if not is_shared or len(touched & here) < _MOST * len(here):
        return None
    ailing = {(other, name) for other, pairs in by_node.items() for name, _ in pairs}
    others_are_well = sum(pair in ailing for pair in elsewhere) < _MOST * len(elsewhere)
    says_so_itself = any(name == NODE_PREFIX + node for name, _ in near)
    if not (others_are_well or hog or says_so_itself or is_everything):
        return None
    evidence = [signal for name, signal in near if name != hog]
    is_network = not hog and _is_on_the_wire(evidence, graph)
    return Crowd(NODE_PREFIX + node, evidence, sufferers, hog, is_network)


def _are_apart(names: set[str], graph: CallGraph) -> bool:
    return any(not graph.on_one_path(one, other) for one, other in combinations(names, 2))


def _is_on_the_wire(signals: list[Signal], graph: CallGraph) -> bool:
    """Waiting for a core widens gaps too, but a network takes no time inside a service."""
    timing_calls = {name for name, one in graph.topology.services.items() if one.has_client_spans}
    inside = {one.service for one in signals if one.kind is SignalKind.SELF_TIME} & timing_calls
    return len(inside) < 2 and sum(one.kind is SignalKind.GAP for one in signals) > len(signals) / 2
