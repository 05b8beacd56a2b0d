"""No scheduler is at work. Part of the family `node`."""

from collections.abc import Iterator
from dataclasses import replace

from rootward.analysis.cluster.action_kinds import POD
from rootward.analysis.cluster.rules.components import (
    Outage,
    has_run,
    is_down,
    is_up,
    pod_outages,
    system_pods,
    unit_outage,
    units,
)
from rootward.analysis.cluster.rules.placement import is_control_plane
from rootward.analysis.cluster.rules.shortfall import age_s, condition, unscheduled_pods
from rootward.analysis.cluster.view import App, Cluster, is_ready
from rootward.events.objects import Lease, Node, Pod, Ref
from rootward.times import SECOND

_NAME = "kube-scheduler"
_LEASE = Ref("Lease", "kube-system", _NAME)
_IGNORED_S = 15  # a standby takes about so long to take over


def ignored_pods(cluster: Cluster) -> dict[App, Pod]:
    """Of each app, the pod that has waited longest for a scheduler to look at it."""
    return {
        app: pod
        for app in cluster.apps
        for pod in unscheduled_pods(app)
        if not condition(pod, "PodScheduled").status
        and not any(event.reason == "FailedScheduling" for event in cluster.events_about(pod))
        and age_s(cluster, pod.created_ns) >= _IGNORED_S
    }


def passed_over(cluster: Cluster, ignored: dict[App, Pod]) -> dict[App, Pod]:
    """Those that a working scheduler has left alone, since they ask for another."""
    lease = cluster.get(Lease, _LEASE)
    placed = (p.created_ns for p in cluster.all(Pod) if _was_scheduled(p)) if ignored else ()
    alive_ns = max((lease.renewed_ns if lease else 0, *placed))
    is_running = any(map(is_up, units(cluster, "scheduler")))
    return {
        app: pod
        for app, pod in ignored.items()
        if is_running
        or scheduler_name(app) not in ("", "default-scheduler")
        or 0 < pod.created_ns < alive_ns - _IGNORED_S * SECOND
    }


def scheduler_name(app: App) -> str:
    fields = app.workload.fields if app.workload else {}
    return str(fields.get(f"{POD}/schedulerName", ""))


def _was_scheduled(pod: Pod) -> bool:
    """A kubelet's own static pods need no scheduler."""
    return bool(pod.spec.node) and not (pod.owner and pod.owner.kind == "Node")


def outages(cluster: Cluster) -> Iterator[Outage]:
    ignored = ignored_pods(cluster)
    elsewhere = passed_over(cluster, ignored)
    victims = [app for app in ignored if app not in elsewhere]
    lease = cluster.get(Lease, _LEASE)
    is_expired = bool(lease and age_s(cluster, lease.renewed_ns) > 2 * max(lease.duration_s, 15))
    own_units, pods = units(cluster, "scheduler"), system_pods(cluster, _NAME)
    is_covered = any(map(is_up, own_units)) or any(map(is_ready, pods))
    is_covered = is_covered or (lease is not None and not is_expired)
    masters = [node.ref.name for node in cluster.all(Node) if is_control_plane(node)]
    conflict = "it must run for pods to be given a node"
    found = pod_outages(cluster, _NAME, "scheduler", conflict) + [
        unit_outage(unit, "scheduler", conflict)
        for unit in own_units
        if is_down(unit) and (has_run(unit) or (victims and unit.ref.namespace in masters))
    ]
    for one in found:
        yield replace(one, victims=victims, harmful=bool(victims) or not is_covered)
    if found or not (victims or is_expired):
        return
    # A managed cluster does not show its control plane.
    hosts = [
        lease.holder.partition("_")[0] if lease else "",
        *(p.spec.node for p in pods),
        *masters,
    ]
    node = next(filter(None, hosts), "control-plane")
    if lease and is_expired:
        stated = (lease.ref, "/spec/renewTime", "past its term", "a working scheduler renews it")
    else:
        pod = ignored[victims[0]]
        stated = (pod.ref, "/spec/nodeName", "empty", "no scheduler has given a reason")
    yield Outage(
        node,
        "scheduler",
        f"the scheduler on {node} is not placing pods",
        *stated,
        f"Check that {_NAME} runs and can reach the API server.",
        victims=victims,
        # A dump takes a while, so its Lease may only look old.
        harmful=bool(victims),
    )
