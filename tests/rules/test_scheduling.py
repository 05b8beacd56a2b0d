import pytest

from rootward.analysis.cluster.rules import scheduling
from rootward.events.cluster import Edit
from tests.support.clusters import app, cluster, event, node, terminating, unscheduled

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
MISMATCH = "node(s) didn't match Pod's node affinity/selector"
CORDONED = "node(s) were unschedulable"
AVOIDED = "node(s) didn't match pod anti-affinity rules"
TAINTED = "node(s) had untolerated taint {team: ml}"
MASTER = node("master", labels={"node-role.kubernetes.io/control-plane": ""}, unschedulable=True)
TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}
SSD = {"nodeSelector": {"disk": "ssd"}}
ZONE = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["z9"]}]}
IN_ZONE = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [ZONE]}}}}
TERM = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
APART = {"affinity": {"podAntiAffinity": {REQUIRED: [TERM]}}}


def pending(said, *, spec=None, replicas=1, age_s=3600, **requests):
    container = {"resources": {"requests": requests}}
    web = app("web", spec=spec, replicas=replicas, container=container, age_s=age_s)
    preemption = "preemption: 0/2 nodes are available: 2 Insufficient memory."
    unscheduled(web.pods[0], f"0/2 nodes are available: 1 {CORDONED}, {said}. {preemption}")
    return web


def found(*parts, **options):
    return list(scheduling.findings(cluster(MASTER, *parts, **options)))


def test_a_selector_that_no_node_has_is_removed():
    spec = {"nodeSelector": {"disk": "ssd", "os": "linux"}}
    [one] = found(pending(f"1 {MISMATCH}", spec=spec), node(labels={"disk": "hdd", "os": "linux"}))
    assert (one.entity.name, one.kind) == ("web", "scheduling.node_selector")
    assert "disk=hdd" in one.conflict
    assert one.edits == [Edit(one.object, "/spec/template/spec/nodeSelector/disk", remove=True)]


def test_affinity_is_blamed_where_the_selector_is_met():
    [one] = found(pending(f"1 {MISMATCH}", spec=SSD | IN_ZONE), node(labels={"disk": "ssd"}))
    assert (one.kind, one.found, one.edits) == ("scheduling.node_affinity", "zone=z9", [])


def test_the_one_node_that_the_selector_allows_gives_the_reason():
    others = [node("n2"), node("n3")]
    cordoned = node(labels={"disk": "ssd"}, unschedulable=True)
    [one] = found(pending(f"2 {MISMATCH}", spec=SSD), cordoned, others)
    assert (one.entity.name, one.kind, one.object.name) == ("web", "scheduling.cordon", "n1")
    tainted = node(labels={"disk": "ssd"}, taints=[TAINT])
    [one] = found(pending(f"1 {TAINTED}, 2 {MISMATCH}", spec=SSD), tainted, others)
    assert (one.kind, one.conflict) == ("scheduling.taint", "the taint team=ml is on n1")


def test_the_control_plane_is_the_reason_only_for_a_pod_that_asks_for_it():
    shunning = {"matchExpressions": [{"key": "pool", "operator": "DoesNotExist"}]}
    affinity = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [shunning]}}}}
    pinned = {"nodeSelector": {"kubernetes.io/hostname": "master"}}
    for spec, kind in ((affinity, "scheduling.node_affinity"), (pinned, "scheduling.cordon")):
        [one] = found(pending(f"1 {MISMATCH}", spec=spec), node(labels={"pool": "a"}))
        assert one.kind == kind


def test_a_request_larger_than_any_node_will_not_pass():
    [one] = found(pending("1 Insufficient memory", memory="64Gi"), node())
    assert (one.kind, one.found, one.wait_s) == ("scheduling.memory", "64Gi", 0)
    assert one.conflict == "the largest node has 8Gi in all"


def test_full_nodes_outrank_more_that_are_set_aside():
    hog = app("hog", container={"resources": {"limits": {"cpu": "3"}}})
    aside = [node(name, taints=[TAINT]) for name in ("n2", "n3")]
    [one] = found(pending(f"1 Insufficient cpu, 2 {TAINTED}", cpu="2"), hog, node(), aside)
    assert one.kind == "scheduling.cpu"
    assert one.conflict == "no node that it may use has more than 1 free"


def test_the_scheduler_sees_load_that_the_picture_lacks():
    [one] = found(pending("1 Insufficient cpu", cpu="2"), node())
    assert one.kind == "scheduling.cpu"


def test_replicas_that_avoid_each_other_run_out_of_nodes():
    web = pending(f"1 {AVOIDED}", spec=APART, replicas=2)
    [one] = found(web, node())
    assert (one.kind, one.found) == (
        "scheduling.anti_affinity",
        "app=web by kubernetes.io/hostname",
    )
    assert [one.kind for one in found(web, node(), node("n2", unschedulable=True))] == [
        "scheduling.cordon"
    ]


def test_another_pods_anti_affinity_is_named():
    said = "1 node(s) didn't satisfy existing pods anti-affinity rules"
    [one] = found(pending(said), app("loner", spec=APART), node())
    assert (one.entity.name, one.object.name) == ("web", "loner-5d8f7-0")


@pytest.mark.parametrize(
    ("said", "spec", "kind"),
    [
        (f"3 {MISMATCH}", SSD, "scheduling.node_selector"),
        (f"3 {MISMATCH}", {}, "scheduling.node_affinity"),
        (f"1 {TAINTED}", {}, "scheduling.taint"),
        (f"2 {CORDONED}", {}, "scheduling.cordon"),
        (f"1 Insufficient cpu, 2 {TAINTED}", {}, "scheduling.cpu"),
        (f"3 {AVOIDED}", {}, "scheduling.anti_affinity"),
        ("3 Too many pods", {}, "scheduling"),
    ],
)
def test_a_pasted_pod_goes_by_the_schedulers_message(said, spec, kind):
    [one] = scheduling.findings(cluster(pending(said, spec=spec).pods, listed=()))
    assert (one.entity.name, one.kind, one.edits) == ("web", kind, [])


def test_nothing_is_said_once_a_node_would_take_the_pod():
    tolerant = pending(
        f"1 {TAINTED}", spec={"tolerations": [{"key": "team", "operator": "Exists"}]}
    )
    assert found(tolerant, node(taints=[TAINT])) == []
    assert found(pending(f"1 {MISMATCH}", spec=SSD), node(labels={"disk": "ssd"})) == []


def test_claims_gates_and_the_past_are_not_scheduling_faults():
    running, gated, bound = app("api"), app("batch", spec=SSD), app("db")
    unscheduled(gated.pods[0], "blocked")["status"]["conditions"][0]["reason"] = "SchedulingGated"
    unscheduled(bound.pods[0], "0/2 nodes are available: pod has unbound PersistentVolumeClaims.")
    stale = event(
        running.pods[0], "FailedScheduling", "0/2 nodes are available: 2 Insufficient cpu"
    )
    assert found(running, stale, gated, bound, node()) == []


def test_a_wait_for_room_is_given_time_while_a_replica_serves():
    alone, backed = (pending("1 Insufficient cpu", cpu="3", replicas=n, age_s=20) for n in (1, 2))
    assert found(alone, node())[0].wait_s < found(backed, node())[0].wait_s
    old = terminating(app("web", replicas=3).pods[2])
    assert found(backed, node(), only_look=True)[0].harmful
    assert not found(backed, old, node(), only_look=True)[0].harmful


def test_a_pod_may_wait_for_a_scheduler_that_does_not_exist():
    web = app("web", spec={"schedulerName": "batch"})
    unscheduled(web.pods[0])
    [one] = found(web, node())
    assert (one.kind, one.found) == ("scheduling", "batch")
