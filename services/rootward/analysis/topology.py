"""Who calls whom, how much, and where each service runs."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rootward.events.incidents import Branch
from rootward.events.windows import ServiceReport
from rootward.times import DAY, HOUR

if TYPE_CHECKING:
    import networkx

_MAX_INSTANCES = 200


@dataclass
class Edge:
    """`calls` counts a call less the older it is: half after an hour."""

    calls: float
    last_ns: int


@dataclass
class Service:
    """`nodes` maps each instance to its node."""

    last_ns: int
    namespace: str = ""
    callees: dict[str, Edge] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)


@dataclass
class Topology:
    """The services of one stream."""

    services: dict[str, Service] = field(default_factory=dict)
    pruned_ns: int = 0

    def learn(self, report: ServiceReport) -> None:
        now_ns = report.window_ns
        if now_ns - self.pruned_ns > HOUR:
            self._prune(now_ns)
        service = self.services.setdefault(report.service, Service(now_ns))
        service.last_ns, service.namespace = now_ns, report.namespace or service.namespace
        if report.nodes:
            service.nodes = dict(list((service.nodes | report.nodes).items())[-_MAX_INSTANCES:])
        for callee, calls in report.calls.items():
            edge = service.callees.setdefault(callee, Edge(0.0, now_ns))
            edge.calls = edge.calls * 0.5 ** ((now_ns - edge.last_ns) / HOUR) + calls
            edge.last_ns = now_ns

    def namespace_of(self, name: str) -> str:
        return self.services[name].namespace if name in self.services else ""

    def _prune(self, now_ns: int) -> None:
        self.pruned_ns, oldest_ns = now_ns, now_ns - DAY
        self.services = {n: one for n, one in self.services.items() if one.last_ns >= oldest_ns}
        for one in self.services.values():
            one.callees = {n: edge for n, edge in one.callees.items() if edge.last_ns >= oldest_ns}


class CallGraph:
    """A topology as it stands at one moment, for asking questions of."""

    def __init__(self, topology: Topology, damping: float) -> None:
        self.topology, self._damping = topology, damping
        self._below: dict[str, set[str]] = {}

    @cached_property
    def _graph(self) -> "networkx.DiGraph[str]":
        import networkx  # slow to import, and not needed while nothing is wrong

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for name, service in sorted(self.topology.services.items()):
            graph.add_node(name)
            for callee, edge in sorted(service.callees.items()):
                graph.add_edge(name, callee, weight=edge.calls, last_ns=edge.last_ns)
        return graph

    @cached_property
    def pagerank(self) -> dict[str, float]:
        import networkx

        if not self._graph.number_of_edges():
            return dict.fromkeys(self._graph, 1 / max(1, len(self._graph)))
        return dict(networkx.pagerank(self._graph, alpha=self._damping, max_iter=1000))

    def __contains__(self, name: str) -> bool:
        return name in self._graph

    def below(self, name: str) -> set[str]:
        """All that `name` calls, directly or not."""
        import networkx

        if name not in self._below:
            known = name in self._graph
            self._below[name] = networkx.descendants(self._graph, name) if known else set()
        return self._below[name]

    def on_one_path(self, one: str, other: str) -> bool:
        return one == other or one in self.below(other) or other in self.below(one)

    def edges_of(self, name: str, used_since_ns: int) -> set[tuple[str, str]]:
        """To and from other instrumented services."""
        if name not in self._graph:
            return set()
        graph = self._graph
        return {
            (caller, callee)
            for caller, callee in (*graph.in_edges(name), *graph.out_edges(name))
            if graph[caller][callee]["last_ns"] >= used_since_ns
            and callee in self.topology.services
        }

    def branch_to(self, name: str, suffering: Collection[str]) -> Branch:
        """Climbs from `name` to an entry point, by suffering callers first, then the busiest."""
        graph, path, calls = self._graph, [name], list[int]()
        while path[0] in graph:
            callers = [
                (caller in suffering, graph[caller][path[0]]["weight"], caller)
                for caller in graph.predecessors(path[0])
                if caller not in path
            ]
            if not callers:
                break
            _, weight, caller = max(callers)
            path.insert(0, caller)
            calls.insert(0, round(weight))
        return Branch(path, calls, round(self.pagerank.get(name, 0.0), 4))
