"""Makes a bounded graph for people from a topology, and cuts out an incident's part of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rootward.analysis.recent_traffic import Totals
from rootward.analysis.topology import Topology
from rootward.events.figures import GraphCall, GraphService, ServiceGraph
from rootward.events.incidents import EntityKind, Incident
from rootward.events.windows import NODE_PREFIX

# Together they keep a graph within one message.
MOST_SERVICES, MOST_CALLS, _MOST_NODES, _LONGEST_NAME = 1000, 4000, 10, 253
MOST_AROUND = 30


def shape_of(topology: Topology) -> tuple[set[str], dict[tuple[str, str], bool]]:
    """The names, and for each call whether traces have shown it."""
    layout = topology.layout
    calls = {(name, one): False for name, callees in layout.calls.items() for one in callees}
    calls |= {(name, to): True for name, one in topology.services.items() for to in one.callees}
    names = {*topology.services, *layout.namespaces, *(name for call in calls for name in call)}
    names = {name for name in names if 0 < len(name) <= _LONGEST_NAME}
    names = {name for name in names if not name.startswith(NODE_PREFIX)}
    return names, {call: traced for call, traced in calls.items() if names.issuperset(call)}


def describe(
    topology: Topology, traffic: Mapping[str, Totals], seconds: float
) -> tuple[list[GraphService], list[GraphCall]]:
    names, edges = shape_of(topology)
    called: Counter[str] = Counter()
    for totals in traffic.values():
        called.update(totals.calls)

    def service(name: str) -> GraphService:
        known, totals = topology.services.get(name), traffic.get(name, Totals())
        is_external = known is None and name not in topology.layout.namespaces
        serves = bool(known and known.windows)
        requests = totals.requests if serves else called[name]
        return GraphService(
            name,
            topology.namespace_of(name)[:_LONGEST_NAME],
            [node[:_LONGEST_NAME] for node in sorted(topology.nodes_of(name))[:_MOST_NODES]],
            is_external,
            _short(requests / seconds) if serves or is_external or requests else None,
            _short(totals.failures / totals.judged) if totals.judged > 0 else None,
            _short(totals.p95_s / totals.requests) if totals.requests else None,
        )

    def rate(caller: str, callee: str) -> float:
        return _short(traffic.get(caller, Totals()).calls.get(callee, 0) / seconds)

    calls = [GraphCall(*call, rate(*call) if edges[call] else None) for call in sorted(edges)]
    return list(map(service, sorted(names))), calls


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def services_in(incident: Incident) -> list[str]:
    """Those that it is about, the most important first."""
    blamed = [one.entity.name for one in incident.causes if one.entity.kind is EntityKind.SERVICE]
    paths = [name for branch in incident.fault_tree for name in reversed(branch.path)]
    first_path = paths[: len(incident.fault_tree[0].path)] if paths else []
    return list(dict.fromkeys([*blamed[:1], *first_path, *blamed, *incident.affected, *paths]))


def bounded(graph: ServiceGraph, first: Iterable[str]) -> ServiceGraph:
    """Beyond the limits, the busiest are kept."""
    return _only(graph, [*first, *_busiest_first(graph.services)], MOST_SERVICES)


def around(graph: ServiceGraph, incident: Incident) -> ServiceGraph:
    """Its own services, those on a node or in a namespace that it blames, and their neighbours."""
    blamed = {(one.entity.kind, one.entity.name) for one in incident.causes[:1]}
    within = (
        one
        for one in graph.services
        if (EntityKind.NAMESPACE, one.namespace) in blamed
        or any((EntityKind.NODE, node) in blamed for node in one.nodes)
    )
    own = [*services_in(incident), *_busiest_first(within)]
    neighbours = defaultdict(list)
    for call in sorted(graph.calls, key=lambda one: -(one.rate or 0)):
        neighbours[call.caller].append(call.callee)
        neighbours[call.callee].append(call.caller)
    wanted = [*own, *(other for name in own for other in neighbours[name])]
    return replace(_only(graph, wanted, MOST_AROUND), incident_id=incident.id)


def _busiest_first(services: Iterable[GraphService]) -> list[str]:
    return [one.name for one in sorted(services, key=lambda one: -(one.rate or 0))]


def _only(graph: ServiceGraph, wanted: Iterable[str], most: int) -> ServiceGraph:
    known = {one.name for one in graph.services}
    names = [name for name in dict.fromkeys(wanted) if name in known]
    kept = set(names[:most])
    calls = [one for one in graph.calls if one.caller in kept and one.callee in kept]
    if len(calls) > MOST_CALLS:
        calls = sorted(calls, key=lambda one: -(one.rate or 0))[:MOST_CALLS]
    services = [one for one in graph.services if one.name in kept]
    return replace(graph, services=services, calls=calls, left_out=len(names) - len(kept))
