"""Several files of a cluster as one look at it."""

import json

import pytest

from rootward.cli.main import main
from rootward.cli.reading import report_files
from rootward.errors import BadInput
from rootward.events.cluster import ClusterUpdate, Listing
from rootward.events.objects import LogLine, Ref
from rootward.events.telemetry import Batch
from tests.support.files import T0
from tests.support.kubectl import (
    MANIFEST,
    NODE,
    NOW,
    POD,
    POD_REF,
    Look,
    deployment,
    listed,
    observed,
    service,
    written,
)
from tests.support.serving import gateway

QUOTA = "Name: cap\nNamespace: shop\nResource Used Hard\n-------- ---- ----\npods 1 2\n"
SERVICES = service("cart") + service("pay")
SECOND_POD = POD.replace("x2x7k", "b4b4b")
DATED = "2024-02-14T10:00:00Z INFO ready\n2024-02-14T10:00:01Z ERROR out of stock\n"


def test_what_describe_leaves_out_comes_from_the_manifest(tmp_path):
    look = Look(tmp_path / "a", POD, deployment("cart"), MANIFEST)
    workload, pod = look.only("Deployment"), look.only("Pod")
    assert look.cluster.declared[0].ref == workload.ref
    for spec in (workload.template, pod.spec):
        assert (spec.dns_policy, spec.pull_secrets) == ("Default", ["registry"])
        assert (spec.containers[0].image, spec.containers[0].privileged) == ("cart:2", True)
    assert pod.spec.containers[0].ports[0].name == "http"
    assert workload.fields == Look(tmp_path / "b", deployment("cart")).only("Deployment").fields


def test_a_pending_claim_gets_its_size(tmp_path):
    seen = "Name: data\nNamespace: shop\nStorageClass:\nStatus: Pending\nVolume:\nCapacity:\n"
    asked = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec:\n"
    asked += "  storageClassName: ''\n  accessModes: [ReadWriteMany]\n"
    asked += "  resources: {requests: {storage: 1Ki}}\n"
    claim = Look(tmp_path, seen, asked).only("PersistentVolumeClaim")
    assert (claim.size, claim.access_modes, claim.storage_class) == (1024, ["ReadWriteMany"], "")


def test_a_replica_set_is_as_ready_as_its_pods(tmp_path):
    text = "Name: cart-5d8f7c9b6d\nNamespace: shop\nReplicas: 1 current / 1 desired\n"
    text += "Pods Status: 1 Running / 0 Waiting\n"
    assert Look(tmp_path / "a", text).only("ReplicaSet").available == 1
    assert Look(tmp_path / "b", text, POD).only("ReplicaSet").available == 0


def test_a_manifest_that_matches_two_objects_is_given_to_neither(tmp_path):
    look = Look(tmp_path, deployment("cart") + deployment("cart", "test"), MANIFEST)
    assert look.cluster.declared[0].ref.namespace == "default"


def test_a_manifest_of_something_absent_goes_with_the_others(tmp_path):
    manifests = f"{MANIFEST}---\n{MANIFEST.replace('cart', 'gone')}"
    look = Look(tmp_path, deployment("cart") + deployment("dns", "system"), manifests)
    assert look.cluster.declared[1].ref == Ref("Deployment", "shop", "gone")


@pytest.mark.parametrize("order", [1, -1])
def test_a_full_object_beats_its_description_whose_events_stay(tmp_path, order):
    look = Look(tmp_path, *[POD, listed(observed("Pod", POD_REF.name))][::order])
    assert not look.only("Pod").partial
    assert len(look.all("Event")) == 3


@pytest.mark.parametrize(
    ("texts", "kinds"),
    [
        ([POD], []),
        ([service("cart"), service("pay")], []),
        ([SERVICES, QUOTA, NODE], ["Service"]),
        ([POD + SECOND_POD], []),
        (["$ kubectl describe svc -l tier=web\n" + SERVICES], []),
        ([listed(observed("Secret", "a"))], ["Secret"]),
        ([listed(observed("Secret", "a"), metadata={"continue": "x"})], []),
        ([listed(observed("Secret", "a"), observed("Service", "a"))], []),
        ([json.dumps(observed("Secret", "a"))], []),
        ([listed(*({"kind": "Secret", "metadata": {"name": name}} for name in "ab"))], []),
        (
            [
                SERVICES,
                deployment("a") + deployment("b"),
                listed(observed("Pod", "a")),
                QUOTA,
                NODE,
            ],
            ["Deployment", "Node", "Pod", "ResourceQuota", "Service"],
        ),
    ],
    ids=range(11),
)
def test_of_which_kinds_all_are_there(tmp_path, texts, kinds):
    assert [one.kind for one in Look(tmp_path, *texts).cluster.listings] == kinds


def test_a_listing_names_what_any_file_holds(tmp_path):
    listings = Look(tmp_path, SERVICES, service("new")).cluster.listings
    assert listings == [Listing("Service", "shop", ["shop/cart", "shop/new", "shop/pay"])]


def test_a_cluster_alone_is_one_step(tmp_path):
    look = Look(tmp_path, POD)
    ((_, rows, (update, watermark)),) = look.steps
    assert (update.stream, update.settled, update.only_look) == ("s", True, True)
    assert (look.recording.first_ns, look.recording.last_ns) == (NOW, NOW)
    assert (rows, look.recording.rows, watermark.final) == (1, 1, True)


def test_manifests_alone_have_a_fixed_time(tmp_path):
    look = Look(tmp_path, MANIFEST)
    assert look.recording.first_ns == look.cluster.time_ns == 978_307_200 * 10**9


def test_the_cluster_comes_first_and_does_not_widen_the_range(tmp_path):
    look = Look(tmp_path, POD, **{"cart.log": DATED})
    events = [event for step in look.steps for event in step.events]
    assert [at for at, event in enumerate(events) if isinstance(event, ClusterUpdate)] == [0]
    assert (look.recording.first_ns, look.recording.last_ns) == (T0, T0 + 10**9)
    assert sum(step.rows for step in look.steps) == look.recording.rows == 3


def test_undated_logs_end_with_dated_telemetry(tmp_path):
    metrics = f"time,service,cpu\n{NOW // 10**9},cart,1\n"
    look = Look(tmp_path, **{"cart.log": "ERROR starting\nERROR no db\n", "m.csv": metrics})
    assert (look.recording.first_ns, look.recording.last_ns) == (NOW - 10**8, NOW)


def test_undated_logs_end_at_the_time_of_the_cluster(tmp_path):
    look = Look(tmp_path, POD, **{"cart.log": "starting\ncannot reach db\n"})
    (batch,) = (one for step in look.steps for one in step.events if isinstance(one, Batch))
    assert batch.rows.time_ns.tolist() == [NOW - 10**8, NOW]
    assert (look.recording.first_ns, look.recording.last_ns) == (NOW - 10**8, NOW)
    assert look.only("LogTail").lines == [LogLine("starting"), LogLine("cannot reach db")]


@pytest.mark.parametrize(
    ("name", "whose"),
    [
        ("cart.log", ("cart", "", "")),
        ("cart.main.log", ("cart", "", "main")),
        (f"{POD_REF.name}.log", ("cart", POD_REF.name, "")),
        (f"{POD_REF.name}.main.previous.log", ("cart", POD_REF.name, "main")),
        ("cart-5d8f7c9b6d-b4b4b.log", ("cart", "", "")),
    ],
)
def test_whose_log_it_is(tmp_path, name, whose):
    tail = Look(tmp_path, POD, **{name: DATED}).only("LogTail")
    assert (tail.service, tail.pod, tail.container) == whose
    assert tail.lines[-1] == LogLine("ERROR out of stock", T0 + 10**9)


def test_the_previous_run_comes_first_and_long_logs_keep_their_ends(tmp_path):
    long = "listening on 80\n" + "served it\n" * 1000 + "the end\n"
    look = Look(tmp_path, POD, **{"cart.log": long, "cart.previous.log": "panic: early\n"})
    texts = [line.text for line in look.only("LogTail").lines]
    assert texts == ["panic: early", "listening on 80", "served it", "the end"]


@pytest.mark.parametrize("quoted", [DATED, DATED.splitlines()], ids=["string", "array"])
def test_a_log_may_be_quoted_as_json(tmp_path, quoted):
    tail = Look(tmp_path, POD, **{"cart.json": json.dumps(quoted, indent=1)}).only("LogTail")
    assert [line.time_ns for line in tail.lines] == [T0, T0 + 10**9]


def test_logs_alone_make_no_cluster(tmp_path):
    assert Look(tmp_path, listed(), **{"cart.log": DATED}).cluster is None


def test_what_kubectl_says_instead_is_neither_a_log_nor_an_error(tmp_path):
    waiting = 'Error from server (BadRequest): container "main" in pod "a" is waiting to start\n'
    files = {"cart.log": waiting, "quotas.txt": "No resources found in shop namespace.\n"}
    look = Look(tmp_path, POD, **files)
    assert (look.recording.rows, look.all("LogTail")) == (1, [])
    assert not any(file.failure or file.notes for file in look.recording.files)


def test_a_refusal_is_passed_on(tmp_path):
    look = Look(tmp_path, POD, "Error from server (Forbidden): secrets is forbidden\n")
    assert "secrets is forbidden" in look.recording.files[1].notes[0]
    with pytest.raises(BadInput, match="was read as a message from kubectl"):
        Look(tmp_path / "alone", "No resources found\n")


def test_the_notices_of_many_files_are_few(tmp_path, capsys):
    logs = {f"logs/app{chr(97 + n)}.log": "starting\n" for n in range(20)}
    report_files(Look(tmp_path, POD, SERVICES, **logs).recording)
    alike, summary = capsys.readouterr().err.splitlines()
    assert "and 19 more files, each: has lines without a date, which were put just before" in alike
    assert (
        "read 3 Kubernetes objects as of 2024-02-14T10:10:00Z and 20 records from 22 files"
        in summary
    )


def test_replay_takes_a_large_cluster_through_the_gateway_in_parts(tmp_path, capsys):
    maps = (observed("ConfigMap", f"c{n}", data={"a": "x" * 15_000}) for n in range(80))
    written(tmp_path, {"a.json": listed(*maps), "b.txt": POD})
    with gateway(NOW) as (client, published):
        assert main(["replay", str(tmp_path), "--to", str(client.base_url)]) == 0
    *first, last, watermark = published
    assert {one.stream for one in published} == {capsys.readouterr().out.strip()}
    assert [one for part in (*first, last) for one in part.objects] == Look(
        tmp_path
    ).cluster.objects
    assert ({part.settled for part in first}, last.settled, watermark.final) == (
        {False},
        True,
        True,
    )
