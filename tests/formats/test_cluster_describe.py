"""What a real kubectl prints of each kind is in test_cluster_kubectl.py."""

from textwrap import indent

import pytest

from rootward.events.objects import Borrowed, HealthProbe, Ref, Taint
from tests.support.files import T0
from tests.support.kubectl import NODE, NOW, POD, POD_REF, UNIT, Look, deployment, service

S = 10**9


def test_a_pod(tmp_path):
    pod = Look(tmp_path, POD).objects[POD_REF]
    assert (pod.partial, pod.phase, pod.spec.node, pod.created_ns) == (
        True,
        "Running",
        "north-1",
        T0,
    )
    assert pod.owner == Ref("ReplicaSet", "shop", "cart-5d8f7c9b6d")
    assert pod.annotations == {"note": "a long: value", "owner": "sales"}
    (container,), (status,) = pod.spec.containers, pod.statuses
    assert (container.env, container.limits) == ({"DB": "db:5432"}, {"memory": 2**26})
    assert container.borrowed == [Borrowed("Secret", "keys", "pw", "PASSWORD")]
    assert container.liveness == HealthProbe("http", "http", "/up", 5)
    assert (status.state.reason, status.restarts) == ("CrashLoopBackOff", 4)
    assert (status.last.message, status.last.exit_code) == ("cannot start\nStatus: 7\n", 1)


@pytest.mark.parametrize(
    "pasted",
    [
        "me@box:~$ kubectl describe pod cart\n" + POD + "me@box:~$ kubectl logs cart\nhello\n",
        "It keeps crashing:\n\n```\n" + POD + "```\nAny idea?\n",
        indent(POD, "    "),
        indent(POD, "\t").lstrip(),
        "\ufeff" + POD.replace("\n", "  \r\n"),
        POD.encode("utf-16"),
        POD.rstrip(),
        POD.replace(" ", "\xa0").replace("Warning", "\x1b[33mWarning\x1b[0m"),
    ],
    ids=range(8),
)
def test_however_it_was_pasted(tmp_path, pasted):
    assert Look(tmp_path / "a", pasted).cluster == Look(tmp_path / "b", POD).cluster


def test_events_are_dated_from_the_pod_and_their_ages(tmp_path):
    look = Look(tmp_path, POD)
    scheduled, unhealthy, odd = look.all("Event")
    assert (look.cluster.time_ns, scheduled.last_ns, scheduled.warning) == (NOW, T0, False)
    assert (unhealthy.about, unhealthy.count, unhealthy.warning) == (POD_REF, 16, True)
    assert (unhealthy.first_ns, unhealthy.last_ns) == (NOW - 540 * S, NOW - 125 * S)
    assert unhealthy.message == "Probe failed: first line\nsecond line"
    assert (odd.reason, odd.last_ns) == ("Odd", 0)


def test_waiting_to_be_scheduled_does_not_put_the_time_forward(tmp_path):
    waited = POD + "  Warning  FailedScheduling  3h  default-scheduler  no room\n"
    assert Look(tmp_path, waited).cluster.time_ns == NOW


def test_a_terminating_pod(tmp_path):
    text = POD.replace("Status:           Running", "Status:  Terminating (lasts 3m)")
    assert Look(tmp_path, text).objects[POD_REF].deleting


def test_a_node_and_its_lease(tmp_path):
    look = Look(tmp_path, NODE)
    node, lease = look.only("Node"), look.only("Lease")
    assert (node.unschedulable, node.taints[0]) == (True, Taint("pool", "batch", "NoSchedule"))
    assert (node.allocatable["cpu"], node.requested) == (2, {"cpu": 1.5, "pods": 3})
    assert (lease.ref.namespace, lease.renewed_ns) == ("kube-node-lease", NOW)
    assert look.cluster.time_ns == NOW


def test_kinds_mix_and_unknown_ones_are_passed_over(tmp_path):
    custom = "Name: a\nNamespace: shop\nAPI Version: x/v1\nKind: Thing\nSelector: a\nType: b\n"
    look = Look(tmp_path, service("cart") + custom + deployment("cart") + UNIT)
    assert [ref.kind for ref in look.objects] == ["Service", "Deployment", "Unit"]
    assert look.problems == []


def test_a_description_that_is_cut_short_is_reported(tmp_path):
    look = Look(tmp_path, service("cart") + POD[: POD.index("Node:")])
    assert look.problems == ["line 5: begins a description that is cut short; paste all of it"]


@pytest.mark.parametrize("gap", ["\n", "\n\n"], ids=["older", "newer"])
def test_a_config_map_may_hold_anything(tmp_path, gap):
    data = {"a": "Type: x\nEvents:\n  none", "b": "1"}
    values = "".join(f"{key}:\n----\n{value}{gap}" for key, value in data.items())
    text = (
        f"Name: c\nNamespace: shop\n\nData\n====\n{values}\nBinaryData\n====\n\nEvents:  <none>\n"
    )
    assert Look(tmp_path, text).only("ConfigMap").data == data


def test_of_a_secret_only_the_name_is_kept(tmp_path):
    text = "Name: t\nNamespace: shop\nAnnotations: a: hush\n\nType: x\n\nData\n====\ntoken: hush\n"
    look = Look(tmp_path, text)
    assert look.only("Secret").ref.name == "t"
    assert "hush" not in repr(look.cluster)


def test_a_script_is_joined_but_not_offered_for_comparison(tmp_path):
    command = "    Command:\n      sh\n      -c\n    Args:\n      a\n        b\nEvents:"
    workload = Look(tmp_path, deployment("cart").replace("Events:", command)).only("Deployment")
    assert workload.template.containers[0].command == ["sh", "-c", "a\n  b"]
    assert workload.fields["/spec/template/spec/containers/[main]/command/[#1]"] == "-c"
    assert not any("/args/" in path for path in workload.fields)


@pytest.mark.parametrize(
    ("role", "ref"),
    [
        ("Role", Ref("RoleBinding", "shop", "b")),
        ("ClusterRole", Ref("ClusterRoleBinding", "", "b")),
    ],
)
def test_a_binding_is_placed_by_its_role(tmp_path, role, ref):
    text = f"Name: b\nLabels: <none>\nRole:\n  Kind: {role}\n  Name: r\nSubjects:\n"
    assert ref in Look(tmp_path, text, POD).objects


def test_a_unit_in_an_ambiguous_zone_is_dated_by_its_age(tmp_path):
    look = Look(tmp_path, UNIT, NODE)
    unit = look.objects[Ref("Unit", "north-1", "kubelet")]
    assert (unit.state, unit.since_ns, look.cluster.time_ns) == ("inactive", NOW - 110 * S, NOW)
    assert unit.journal == ["Feb 14 18:08:10 north-1 systemd[1]: Stopped Node agent."]
    assert look.recording.rows == 3  # the journal is no log


def test_several_units_alone_give_the_time(tmp_path):
    first = UNIT.replace("18:08:10 CST", "10:08:10 UTC")
    look = Look(tmp_path, first + "\n" + first.replace("○ kubelet", "* containerd"))
    assert [unit.ref.name for unit in look.all("Unit")] == ["kubelet", "containerd"]
    assert look.cluster.time_ns == NOW


@pytest.mark.parametrize(
    ("name", "text", "node"),
    [
        ("a.txt", UNIT.replace("north-1", "NORTH-1.example"), "north-1"),
        ("a.txt", "Node: north-1\nStatus: " + UNIT.replace("north-1", "ip-10"), "north-1"),
        ("north-1/a.txt", UNIT.partition("\n\n")[0], "north-1"),
        ("kubelet_north-1.txt", UNIT.partition("\n\n")[0], "north-1"),
        ("north-12/a.txt", UNIT.partition("\n\n")[0], ""),
    ],
    ids=range(5),
)
def test_the_node_of_a_unit(tmp_path, name, text, node):
    assert Look(tmp_path, NODE, **{name: text}).only("Unit").ref.namespace == node
