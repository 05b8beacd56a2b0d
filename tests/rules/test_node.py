import pytest

from rootward.analysis.cluster import inspection
from rootward.analysis.cluster.rules import node as rule
from tests.support.clusters import (
    ago,
    app,
    cluster,
    condition,
    crashing,
    document,
    event,
    node,
    terminating,
    unit,
    unready,
    unscheduled,
    waiting,
)

STOPPED = "inactive (dead) since Fri 2027-01-15 07:58:00 UTC; 2min ago"
NEVER_RAN = "inactive (dead)"
SILENT = condition("Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
PRESSED = condition("MemoryPressure", True, age_s=100)
MASTER = node("master", labels={"node-role.kubernetes.io/control-plane": ""})


def found(*parts, **options):
    return sorted(rule.findings(cluster(*parts, **options)), key=inspection.order)


def blamed(*parts, **options):
    harmful = (one for one in found(*parts, **options) if one.harmful)
    return list(dict.fromkeys((one.entity.name, one.kind) for one in harmful))


def not_ready(message):
    return node(conditions=[condition("Ready", False, "KubeletNotReady", message)])


def lease(name, namespace, age_s):
    spec = {"holderIdentity": "cp1_4f2a", "renewTime": ago(age_s), "leaseDurationSeconds": 15}
    return document("Lease", name, namespace, spec=spec)


def ignored(age_s=60):
    web = app("web", age_s=age_s)
    unscheduled(web.pods[0])
    return web


def evicted(message="The node was low on resource: memory. Container main used 3Gi.", since_s=50):
    web = app("web")
    pod = unready(web.pods[0], since_s, state={})
    pod["status"].update(phase="Failed", reason="Evicted", message=message)
    return web


@pytest.mark.parametrize("runtime", ["containerd", "docker", "crio"])
def test_the_runtime_outranks_the_kubelet_that_it_took_down(runtime):
    units = [unit("n1", runtime, STOPPED), unit("n1", "kubelet", "activating (auto-restart)")]
    assert blamed(node(conditions=[SILENT]), units) == [
        ("n1", "node.runtime"),
        ("n1", "node.kubelet"),
    ]


def test_a_finding_does_not_age_with_the_unit():
    [one] = found(node(), unit("n1", "kube-proxy", STOPPED))
    assert (one.kind, one.found) == ("node.proxy", "inactive (dead)")


def test_units_that_are_rightly_off_are_no_fault():
    unused = [
        unit("n1", name, NEVER_RAN) for name in ("crio", "kube-proxy", "kube-scheduler", "kubelet")
    ]
    assert found(node(), unused) == []
    assert found(node(), unit("n1", "docker", STOPPED), unit("n1", "containerd")) == []
    proxy = app("kube-proxy", "kube-system", kind="DaemonSet")
    assert found(node(), proxy, unit("n1", "kube-proxy", STOPPED)) == []


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("container runtime is down", "node.runtime"),
        ("PLEG is not healthy: pleg was last seen active 3m ago", "node.runtime"),
        ("container runtime network not ready: cni plugin not initialized", "node"),
    ],
)
def test_an_unready_node_says_what_it_lacks(message, kind):
    assert blamed(not_ready(message)) == [("n1", kind)]


def test_the_victims_are_the_apps_that_are_unwell_there_or_kept_out():
    here, moved, elsewhere, pinned = app("here"), app("moved"), app("far", on="n2"), app("pinned")
    unready(here.pods[0])
    terminating(unready(moved.pods[0]))
    crashing(elsewhere.pods[0])
    unscheduled(
        pinned.pods[0], "1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }"
    )
    [one] = found(node(conditions=[SILENT]), node("n2"), here, moved, elsewhere, pinned)
    assert (one.entity.kind, one.kind) == ("node", "node.kubelet")
    assert one.victims == ["here", "moved", "pinned"]


def test_a_node_that_was_drained_or_is_joining_hurts_nobody():
    agent = app("agent", kind="DaemonSet")
    unready(agent.pods[0])
    drained, joining = node(conditions=[SILENT], unschedulable=True), not_ready("no network")
    joining["metadata"]["creationTimestamp"] = ago(20)
    assert blamed(drained, agent) == blamed(joining, agent) == []
    assert blamed(drained, app("web")) == [("n1", "node.kubelet")]


def test_a_nodes_lease_is_held_against_its_peers():
    def leases(*ages):
        return [lease(f"n{n}", "kube-node-lease", age_s) for n, age_s in enumerate(ages, 1)]

    assert blamed(node(), node("n2"), leases(90, 2)) == [("n1", "node.kubelet")]
    assert found(node(), node("n2"), leases(90, 95)) == []


@pytest.mark.parametrize(
    ("name", "kind"), [("kube-proxy", "proxy"), ("kube-scheduler", "scheduler")]
)
def test_a_component_may_be_a_pod(name, kind):
    failing, new = (app(name, "kube-system", kind="DaemonSet", age_s=s) for s in (3600, 5))
    crashing(failing.pods[0])
    waiting(new.pods[0], "ContainerCreating")
    assert blamed(node(), failing) == [("n1", f"node.{kind}")]
    assert found(node(), new) == []


def test_a_pod_that_no_scheduler_has_looked_at_blames_the_schedulers_node():
    [one] = found(MASTER, node(), ignored())
    assert (one.entity.name, one.kind, one.victims) == ("master", "node.scheduler", ["web"])
    assert blamed(ignored(), lease("kube-scheduler", "kube-system", 70)) == [
        ("cp1", "node.scheduler")
    ]
    assert found(MASTER, ignored(age_s=3)) == []


def test_a_scheduler_that_has_worked_since_is_not_blamed():
    assert found(ignored(), lease("kube-scheduler", "kube-system", 2)) == []
    assert found(ignored(), app("newer", age_s=10)) == []


def test_a_dead_scheduler_is_harmless_beside_one_that_works():
    dead = unit("master", "kube-scheduler", STOPPED)
    assert blamed(MASTER, dead) == [("master", "node.scheduler")]
    assert blamed(MASTER, dead, unit("master2", "kube-scheduler")) == []


def test_pressure_is_harmful_once_it_evicts():
    [one] = found(node(conditions=[PRESSED]), evicted())
    assert (one.kind, one.victims, one.harmful) == ("node.contention", ["web"], True)
    assert [one.harmful for one in found(node(conditions=[PRESSED]), evicted(since_s=500))] == [
        False
    ]
    assert found(node(), evicted()) == []


def test_a_pasted_pod_may_tell_of_its_node():
    assert blamed(evicted().pods, listed=()) == [("n1", "node.contention")]
    assert found(evicted("Pod ephemeral local storage usage exceeds its limit").pods) == []
    pod = waiting(app("web").pods[0], "ContainerCreating")
    said = "dial unix /run/containerd/containerd.sock: connect: no such file or directory"
    assert blamed(pod, event(pod, "FailedCreatePodSandBox", said), listed=()) == [
        ("n1", "node.runtime")
    ]
    assert blamed(pod, event(pod, "NodeNotReady", "Node is not ready"), listed=()) == [
        ("n1", "node")
    ]
