"""Who calls whom, how much, and where each service runs."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rootward.analysis.pagerank import pagerank
from rootward.events.incidents import Branch
from rootward.events.windows import NODE_PREFIX, ServiceReport
from rootward.times import DAY, HOUR, SECOND

if TYPE_CHECKING:
    import networkx

_MAX_INSTANCES = 200
_RECENT_WINDOWS = 48
_LATELY_NS = 150 * SECOND
_A_MOMENT_NS = 20 * SECOND
_NEVER = -1


@dataclass
class Edge:
    """`calls` counts a call less the older it is: half after an hour."""

    calls: float
    last_ns: int


@dataclass
class Service:
    """`nodes` maps each instance to its node. `windows` and `latencies` are its recent ones.

    `measured` holds the last two windows with metrics, and `own_s` is its recent total of
    time not spent waiting for a traced callee, over `requests`.
    """

    last_ns: int
    namespace: str = ""
    callees: dict[str, Edge] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)
    windows: list[int] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    measured: list[int] = field(default_factory=list)
    begins_traces: bool = False
    has_status: bool = False
    has_client_spans: bool = False
    has_latency_metric: bool = False
    has_cpu_metric: bool = False
    own_s: float = 0.0
    requests: float = 0.0

    def learn_requests(self, report: ServiceReport) -> None:
        self.windows = [*self.windows, report.window_ns][-_RECENT_WINDOWS:]
        self.latencies = [*self.latencies, report.latency_s][-_RECENT_WINDOWS:]
        self.has_status = report.unknown < report.requests
        self.has_client_spans |= report.has_client_spans
        self.begins_traces |= report.roots > 0
        waiting_s = sum(s * report.calls[callee] for callee, s in report.call_latency_s.items())
        self.own_s = 0.9 * self.own_s + max(0.0, report.latency_s * report.requests - waiting_s)
        self.requests = 0.9 * self.requests + report.requests


@dataclass
class Layout:
    """What the cluster says of each service: whom it is set to call, and on which nodes it runs.

    `namesakes` are in more than one namespace, and telemetry cannot tell them apart.
    """

    calls: dict[str, list[str]] = field(default_factory=dict)
    placement: dict[str, list[str]] = field(default_factory=dict)
    namespaces: dict[str, str] = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)
    namesakes: list[str] = field(default_factory=list)


@dataclass
class Topology:
    """The services of one stream."""

    services: dict[str, Service] = field(default_factory=dict)
    pruned_ns: int = 0
    layout: Layout = field(default_factory=Layout)

    def learn(self, report: ServiceReport) -> None:
        now_ns = report.window_ns
        if now_ns - self.pruned_ns > HOUR:
            self._prune(now_ns)
        service = self.services.setdefault(report.service, Service(now_ns))
        service.last_ns, service.namespace = now_ns, report.namespace or service.namespace
        if report.requests:
            service.learn_requests(report)
        if report.measured:
            service.measured = [*service.measured[-1:], now_ns]
            service.has_latency_metric = report.has_latency_metric
            service.has_cpu_metric = report.has_cpu_metric
        if report.nodes:
            service.nodes = dict(list((service.nodes | report.nodes).items())[-_MAX_INSTANCES:])
        for callee, calls in report.calls.items():
            edge = service.callees.setdefault(callee, Edge(0.0, now_ns))
            edge.calls = edge.calls * 0.5 ** ((now_ns - edge.last_ns) / HOUR) + calls
            edge.last_ns = now_ns

    def namespace_of(self, name: str) -> str:
        in_telemetry = self.services.get(name, Service(0)).namespace
        in_cluster = "" if name in self.layout.namesakes else self.layout.namespaces.get(name)
        return in_cluster or in_telemetry

    def latencies(self, name: str) -> dict[int, float]:
        service = self.services.get(name, Service(0))
        return dict(zip(service.windows, service.latencies, strict=True))

    def stopped_serving(self, name: str, since_ns: int) -> bool:
        """Whether it served until about then, and not after."""
        windows = self.services.get(name, Service(0)).windows
        return bool(windows) and -_LATELY_NS <= windows[-1] - since_ns <= _A_MOMENT_NS

    def metrics_stopped(self, name: str, now_ns: int) -> bool | None:
        """None for a service that has had none."""
        if len(measured := self.services.get(name, Service(0)).measured) < 2:
            return None
        return now_ns - measured[1] > 2 * (measured[1] - measured[0]) + _A_MOMENT_NS // 2

    def node_of(self, name: str, instance: str) -> str:
        """Of that instance, else of them all if they share one."""
        if name.startswith(NODE_PREFIX):
            return name.removeprefix(NODE_PREFIX)
        nodes = self.services.get(name, Service(0)).nodes
        all_of_them = self.nodes_of(name)
        return nodes.get(instance) or (min(all_of_them) if len(all_of_them) == 1 else "")

    def nodes_of(self, name: str) -> set[str]:
        in_telemetry = self.services.get(name, Service(0)).nodes.values()
        return {*self.layout.placement.get(name, in_telemetry)}

    def serving_by_node(self, since_ns: int) -> dict[str, set[str]]:
        by_node: dict[str, set[str]] = {}
        for name, service in self.services.items():
            if service.windows and service.windows[-1] >= since_ns:
                for node in service.nodes.values():
                    by_node.setdefault(node, set()).add(name)
        return by_node

    def slowest(self) -> tuple[str, float, float]:
        """Who spends the most time of its own, how much on a request, and what share of all."""
        total_s = sum(service.own_s for service in self.services.values())
        if not total_s:
            return "", 0.0, 0.0
        name, service = max(sorted(self.services.items()), key=lambda item: item[1].own_s)
        return name, service.own_s / service.requests, service.own_s / total_s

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
        # Traces know better whom a service calls, but show nothing of one that never answered.
        for name, callees in sorted(self.topology.layout.calls.items()):
            for callee in callees:
                if not graph.has_edge(name, callee):
                    graph.add_edge(name, callee, weight=0.0, last_ns=_NEVER)
        return graph

    @cached_property
    def pagerank(self) -> dict[str, float]:
        edges = self._graph.edges(data="weight", default=0.0)
        return pagerank(list(self._graph), edges, self._damping)

    @cached_property
    def _callees(self) -> dict[str, set[str]]:
        return {name: set(callees) for name, callees in self._graph.adjacency()}

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        return {name: set(callers) for name, callers in self._graph.pred.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._graph

    def has_calls(self, name: str) -> bool:
        """Whether traces have shown any, to or from it."""
        graph = self._graph
        edges = (*graph.in_edges(name), *graph.out_edges(name)) if name in graph else ()
        return any(graph.edges[edge]["last_ns"] != _NEVER for edge in edges)

    def callees(self, name: str) -> set[str]:
        return set(self._graph.successors(name)) if name in self._graph else set()

    def below(self, name: str) -> set[str]:
        """All that `name` calls, directly or not."""
        if name not in self._below:
            self._below[name] = _reached(name, self._callees)
        return self._below[name]

    def above(self, name: str) -> set[str]:
        """All that call `name`, directly or not."""
        return _reached(name, self._callers)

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


def _reached(name: str, next_of: dict[str, set[str]]) -> set[str]:
    """A whole level at a time: a ranking asks this of every suspect."""
    reached, level = set[str](), next_of.get(name, set())
    while level:
        reached |= level
        level = set[str]().union(*map(next_of.__getitem__, level)) - reached
    return reached - {name}
