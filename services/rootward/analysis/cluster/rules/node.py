"""A node's runtime, kubelet, proxy or scheduler is down, or the node is overloaded."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rootward.analysis.cluster.rules import pressure, scheduler
from rootward.analysis.cluster.rules.components import (
    RESTART_S,
    Outage,
    has_run,
    is_down,
    is_up,
    pod_outages,
    system_pods,
    unit_outage,
    units,
)
from rootward.analysis.cluster.rules.placement import is_wanted
from rootward.analysis.cluster.rules.shortfall import (
    age_s,
    condition,
    is_finished,
    live_pods,
    scheduler_says,
    set_up_failures,
    unscheduled_pods,
)
from rootward.analysis.cluster.rules.stating import finding, quoted
from rootward.analysis.cluster.view import App, Cluster, is_ready
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import Condition, Lease, Node, Pod, Ref, Unit
from rootward.times import SECOND

# Each may follow from those after it.
_ROLES = ("contention", "proxy", "scheduler", "", "kubelet", "runtime")
_RUNTIME_DOWN = re.compile(r"container runtime (is down|not ready|status)|PLEG is not healthy")
_NO_SOCKET = re.compile(r"dial unix \S*(containerd|crio|docker)\S*\.sock|the Docker daemon")
_NEEDED = "it must run for pods on the node to be started and looked after"
_NO_ROUTES = "it must run to keep the node's routes to Services current"
_NOTICED_S = 600  # by when a node would long have stopped being ready
_JOINING_S = 300


def findings(cluster: Cluster) -> Iterator[Finding]:
    outages = [
        *_stopped_units(cluster),
        *_unready_nodes(cluster),
        *_told_by_pods(cluster),
        *_proxies(cluster),
        *scheduler.outages(cluster),
        *pressure.outages(cluster),
    ]
    unwell = _unwell(cluster) if outages else {}
    dead = {one.node for one in outages if one.role in ("runtime", "kubelet", "")}
    for one in outages:
        if one.role == "proxy" and one.node in dead:
            continue
        victims = one.victims
        if victims is None:
            victims = [*unwell.get(one.node, ()), *_kept_out(cluster, one.node)]
        count = len(set(victims))
        yield finding(
            Entity(EntityKind.NODE, one.node),
            f"node.{one.role}".removesuffix("."),
            Precedence.NODE,
            one.headline,
            object=one.object,
            path=one.path,
            found=one.found,
            conflict=one.conflict,
            advice=one.advice,
            evidence=one.evidence,
            victims=victims,
            weight=_ROLES.index(one.role) + count / (count + 1),
            harmful=one.harmful and not _is_out_of_service(cluster, one, victims),
            wait_s=one.wait_s,
        )


def _node(cluster: Cluster, name: str) -> Node | None:
    return cluster.get(Node, Ref("Node", "", name))


def _unwell(cluster: Cluster) -> dict[str, list[App]]:
    """By node. Pods that a dead node cannot finish deleting still count."""
    apps = defaultdict(list)
    for pod in cluster.all(Pod):
        is_unwell = not is_ready(pod) and pod.phase not in ("Succeeded", "Failed")
        if is_unwell and (app := cluster.app_of(pod)) and not is_finished(app):
            apps[pod.spec.node].append(app)
    return apps


def _kept_out(cluster: Cluster, name: str) -> list[App]:
    """By the taint that an unready node is given."""
    node = _node(cluster, name)
    if node is None or condition(node, "Ready").status == "True":
        return []
    return [
        app
        for app in cluster.apps
        for pod in unscheduled_pods(app)[:1]
        if is_wanted(node, pod.spec)
        and re.search(r"not-ready|unreachable|taint\(s\)", scheduler_says(cluster, pod))
    ]


def _is_out_of_service(cluster: Cluster, outage: Outage, victims: list[App]) -> bool:
    """It is joining, or was drained, and no app misses it."""
    node = _node(cluster, outage.node)
    if node is None or outage.role == "scheduler":
        return False
    is_retired = any(taint.key == "ToBeDeletedByClusterAutoscaler" for taint in node.taints)
    is_joining = age_s(cluster, node.created_ns) < _JOINING_S
    if not (node.unschedulable or node.deleting or is_retired or is_joining):
        return False
    residents = (a for a in cluster.apps if any(p.spec.node == outage.node for p in live_pods(a)))
    return all(app.ref.kind == "DaemonSet" for app in (*victims, *residents))


def _stopped_units(cluster: Cluster) -> Iterator[Outage]:
    for role in ("runtime", "kubelet"):
        # Of Docker and containerd, the one that has run is the one in use.
        for unit in sorted(units(cluster, role), key=has_run, reverse=True):
            if is_down(unit) and _is_missed(cluster, unit, role):
                yield unit_outage(unit, role, _NEEDED)


def _is_missed(cluster: Cluster, unit: Unit, role: str) -> bool:
    node = _node(cluster, unit.ref.namespace)
    ready = condition(node, "Ready") if node else Condition("Ready", "")
    has_stand_in = any(map(is_up, units(cluster, role, unit.ref.namespace)))
    if role == "runtime" and _RUNTIME_DOWN.search(ready.message):
        return has_run(unit) or not has_stand_in
    if has_stand_in:
        return False
    if ready.status == "True":
        is_long_off = bool(unit.since_ns) and age_s(cluster, unit.since_ns) > _NOTICED_S
        return has_run(unit) and not is_long_off
    return has_run(unit) or (role == "kubelet" and ready.status == "Unknown")


def _unready_nodes(cluster: Cluster) -> Iterator[Outage]:
    # A Lease is held against its peers, which `kubectl describe` reads at different times.
    leases = {one.ref.name: one for one in cluster.all(Lease, "kube-node-lease") if not one.partial}
    latest_ns = max((one.renewed_ns for one in leases.values()), default=0)
    for node in cluster.all(Node):
        name, ready, lease = node.ref.name, condition(node, "Ready"), leases.get(node.ref.name)
        outage = Outage(
            name,
            "kubelet",
            f"the kubelet on {name} has stopped reporting",
            node.ref,
            "/status/conditions/[Ready]",
            ready.status,
            "a running kubelet keeps it True",
            f"Check that {name} is up and can reach the API server, then restart its kubelet.",
            quoted(node.ref, ready.message.partition(": pleg was")[0]),
        )
        if ready.status == "Unknown":
            yield outage
        elif ready.status == "False":
            yield _not_ready(outage, ready.message)
        elif lease and 0 < lease.renewed_ns < latest_ns - max(lease.duration_s, 40) * SECOND:
            yield replace(
                outage,
                object=lease.ref,
                path="/spec/renewTime",
                found="past its term",
                conflict="other nodes renew theirs",
                evidence=[],
            )


def _not_ready(outage: Outage, message: str) -> Outage:
    """The kubelet runs, and says what it lacks."""
    if not _RUNTIME_DOWN.search(message):
        advice = "Put right what the kubelet names."
        outage = replace(outage, headline=f"{outage.node} is not ready", advice=advice)
        return replace(outage, role="", conflict="its pods need it True", wait_s=RESTART_S)
    return replace(
        outage,
        role="runtime",
        headline=f"the container runtime on {outage.node} is down",
        conflict="a working runtime keeps it True",
        advice=f"On {outage.node}, read the container runtime's journal and restart it.",
        # A kubelet that has just started says so until it has asked its runtime.
        wait_s=RESTART_S if "may not have completed" in message else 0,
    )


def _told_by_pods(cluster: Cluster) -> Iterator[Outage]:
    """For a node that is not in the picture."""
    for pod in (pod for app in cluster.apps for pod in live_pods(app)):
        name = pod.spec.node
        if not name or is_ready(pod) or _node(cluster, name):
            continue
        failures = [e.message for e in set_up_failures(cluster, pod)][:1]
        lost = [e.message for e in cluster.events_about(pod)[:1] if e.reason == "NodeNotReady"]
        if said := next(filter(_NO_SOCKET.search, failures), ""):
            role, conflict = "runtime", "the kubelet cannot reach its container runtime"
        elif said := pod.message if pod.reason == "NodeLost" else next(iter(lost), ""):
            role, conflict = "", "that node is not ready"
        if said and not cluster.is_absent(Ref("Node", "", name)):
            advice = f"See why with: kubectl describe node {name}"
            stated = (pod.ref, "/spec/nodeName", name, conflict, advice, quoted(pod.ref, said))
            yield Outage(name, role, f"{name} cannot run its pods", *stated)


def _proxies(cluster: Cluster) -> Iterator[Outage]:
    yield from pod_outages(cluster, "kube-proxy", "proxy", _NO_ROUTES)
    stand_ins = (*system_pods(cluster, "kube-proxy"), *system_pods(cluster, "cilium"))
    served = {pod.spec.node for pod in stand_ins if is_ready(pod)}
    for unit in units(cluster, "proxy"):
        if is_down(unit) and has_run(unit) and unit.ref.namespace not in served:
            yield unit_outage(unit, "proxy", _NO_ROUTES)
