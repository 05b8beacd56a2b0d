"""A node is short of memory, disk or process ids. Part of the family `node`."""

from collections import defaultdict
from collections.abc import Iterator

from rootward.analysis.cluster.rules.components import Outage
from rootward.analysis.cluster.rules.shortfall import condition, scheduler_says, unscheduled_pods
from rootward.analysis.cluster.rules.stating import quoted
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.objects import Node, Pod
from rootward.times import SECOND

# By condition: what is short, and the end of the taint that it brings.
_PRESSURES = {
    "MemoryPressure": ("memory", "memory-pressure"),
    "DiskPressure": ("disk space", "disk-pressure"),
    "PIDPressure": ("process ids", "pid-pressure"),
}
_LAG_NS = 60 * SECOND  # the first eviction may come before the condition is posted
_ADVICE = "Find the pod that uses most and give it a limit, or move load to another node."


def outages(cluster: Cluster) -> Iterator[Outage]:
    evicted: dict[str, list[tuple[App, Pod, str]]] = defaultdict(list)
    for pod in cluster.all(Pod):
        if (said := _eviction(cluster, pod)) and (app := cluster.app_of(pod)):
            evicted[pod.spec.node].append((app, pod, said))
    for node in cluster.all(Node):
        yield from _under_pressure(cluster, node, evicted.pop(node.ref.name, []))
    for name, evictions in evicted.items():
        # Without the node, only an app that has not recovered shows that it still matters.
        if down := [one for one in evictions if name and not one[0].ready_pods]:
            _, pod, said = down[0]
            yield Outage(
                name,
                "contention",
                f"{name} has evicted pods for want of resources",
                pod.ref,
                "/status/reason",
                "Evicted",
                "its node should have room for it",
                _ADVICE,
                quoted("the kubelet", said),
                [app for app, _, _ in down],
            )


def _eviction(cluster: Cluster, pod: Pod) -> str:
    """The kubelet also evicts a pod that outgrows its own limits, which is not the node's fault."""
    said = pod.message if pod.reason == "Evicted" else ""
    if pod.deleting or pod.phase == "Failed":
        said = said or next(
            (e.message for e in cluster.events_about(pod) if e.reason == "Evicted"), ""
        )
    is_for_node = "node was low on" in said or "node had condition" in said
    return said.partition(". ")[0] if is_for_node else ""


def _under_pressure(
    cluster: Cluster, node: Node, evictions: list[tuple[App, Pod, str]]
) -> Iterator[Outage]:
    for type, (resource, taint) in _PRESSURES.items():
        pressure = condition(node, type)
        if pressure.status != "True":
            continue
        recent = [
            (app, said)
            for app, pod, said in evictions
            if not 0 < _ended_ns(pod) < pressure.since_ns - _LAG_NS
        ]
        victims = [app for app, _ in recent] + [
            app
            for app in cluster.apps
            if any(taint in scheduler_says(cluster, pod) for pod in unscheduled_pods(app))
        ]
        yield Outage(
            node.ref.name,
            "contention",
            f"{node.ref.name} is running out of {resource}",
            node.ref,
            f"/status/conditions/[{type}]",
            "True",
            "the kubelet evicts pods and refuses new ones while it is",
            _ADVICE,
            quoted("the kubelet", recent[0][1] if recent else pressure.message),
            victims,
            harmful=bool(victims),
        )


def _ended_ns(pod: Pod) -> int:
    ends = (*(c.since_ns for c in pod.conditions), *(s.state.finished_ns for s in pod.statuses))
    # One that was refused on arrival has neither.
    return max(ends, default=pod.created_ns)
