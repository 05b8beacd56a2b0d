import pytest

from rootward.analysis.cluster.rules import volume
from tests.support.clusters import app, cluster, document, event, terminating, unscheduled, waiting

UNBOUND = "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims."
MOUNTS = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "db-data"}}]}
ELSEWHERE = {"namespace": "shop", "name": "other"}
MULTI_ATTACH = 'Multi-Attach error for volume "pv-1" Volume is already exclusively attached'


def claim(phase="Pending", size="1Gi", age_s=3600, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    body = {"spec": spec, "status": {"phase": phase}}
    return document("PersistentVolumeClaim", "db-data", age_s=age_s, **body)


def disk(name="pv-1", phase="Available", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, **spec}
    return document("PersistentVolume", name, spec=spec, status={"phase": phase})


def storage_class(provisioner="csi.example", mode="Immediate"):
    return document("StorageClass", "fast", provisioner=provisioner, volumeBindingMode=mode)


def pending(said=UNBOUND):
    db = app("db", spec=MOUNTS)
    unscheduled(db.pods[0], said)
    return db


def found(*parts, **options):
    return list(volume.findings(cluster(*parts, **options)))


def kinds(*parts, **options):
    return [one.kind for one in found(*parts, **options)]


@pytest.mark.parametrize(
    ("kind", "asked", "offered", "value", "conflict"),
    [
        ("already_bound", {}, {"claimRef": ELSEWHERE}, "empty", "shop/other"),
        ("already_bound", {}, {"phase": "Released"}, "empty", "was deleted"),
        ("access_mode", {"accessModes": ["ReadWriteMany"]}, {}, "ReadWriteMany", "ReadWriteOnce"),
        ("capacity", {"size": "2Gi"}, {}, "2Gi", "only 1Gi"),
        ("selector", {"selector": {"matchLabels": {"tier": "a"}}}, {}, "tier=a", "no labels"),
        ("storage_class", {"storageClassName": "fsat"}, {}, "fsat", "there is fast"),
        ("storage_class", {}, {"storageClassName": "fast"}, "empty", "the class fast"),
    ],
)
def test_the_claim_is_compared_with_the_volume(kind, asked, offered, value, conflict):
    [one] = found(pending(), claim(**asked), disk(**offered), storage_class())
    assert (one.entity.name, one.object.name, one.kind) == ("db", "db-data", f"volume.{kind}")
    assert one.found == value
    assert conflict in one.conflict


def test_the_nearest_volume_gives_the_reason():
    busy = disk("a", claimRef=ELSEWHERE, capacity={"storage": "9Gi"})
    assert kinds(pending(), claim(size="2Gi"), busy, disk("b")) == ["volume.capacity"]
    assert kinds(pending(), claim(size="2Gi", volumeName="a"), busy, disk("b")) == [
        "volume.already_bound"
    ]


def test_a_claim_that_is_bound_or_about_to_be_is_no_fault():
    assert found(pending(), claim(), disk()) == []
    assert found(pending(), claim(storageClassName="manual"), disk(storageClassName="manual")) == []
    assert found(pending(), claim("Bound")) == []


def test_waiting_for_the_first_consumer_is_no_fault_until_no_volume_suits():
    lazy = storage_class("kubernetes.io/no-provisioner", "WaitForFirstConsumer")
    parts = (claim(size="2Gi", storageClassName="fast"), disk(storageClassName="fast"), lazy)
    assert found(pending("0/2 nodes are available: 2 Insufficient cpu."), *parts) == []
    said = "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind."
    assert kinds(pending(said), *parts) == ["volume.capacity"]


def test_provisioning_is_given_time():
    parts = (pending(), claim(storageClassName="fast", age_s=10), storage_class())
    [one] = found(*parts)
    assert (one.kind, one.wait_s) == ("volume.storage_class", 120)
    assert found(*parts, only_look=True) == []


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("rpc error: Volume capabilities MULTI_NODE_MULTI_WRITER not supported", "access_mode"),
        ("rpc error: code = ResourceExhausted desc = pool is full", "capacity"),
        ("claim Selector is not supported", "selector"),
    ],
)
def test_a_provisioners_refusal_gives_the_kind(said, kind):
    asked = claim(storageClassName="fast")
    refusal = event(asked, "ProvisioningFailed", said)
    assert kinds(pending(), asked, storage_class(), refusal) == [f"volume.{kind}"]


def test_an_absent_or_unseen_claim_gives_the_bare_family():
    [absent], [pasted] = found(pending()), found(pending().pods, listed=())
    assert (absent.kind, absent.conflict) == ("volume", "there is no such claim")
    assert (pasted.kind, pasted.entity.name, pasted.found) == ("volume", "db", "db-data")


def test_multi_attach_goes_by_who_holds_the_volume():
    alone, replicated = app("db", spec=MOUNTS), app("db", spec=MOUNTS, replicas=2)
    for db in (alone, replicated):
        failure = event(
            waiting(db.pods[0], "ContainerCreating"), "FailedAttachVolume", MULTI_ATTACH
        )
    parts = (claim("Bound"), failure)
    assert kinds(replicated, *parts) == ["volume.access_mode"]
    [one] = found(alone, app("backup", spec=MOUNTS, on="n2"), *parts)
    assert (one.kind, one.conflict) == ("volume.already_bound", "backup has that volume to itself")
    attached = event(alone.pods[0], "SuccessfulAttachVolume", "attached", age_s=1, warning=False)
    assert found(alone, attached, *parts) == []
    terminating(replicated.pods[1])
    assert found(replicated, *parts, only_look=True) == []


def test_a_failed_mount_counts_only_for_storage_and_only_while_the_pod_waits():
    db = app("db", spec=MOUNTS)
    failed = 'MountVolume.SetUp failed for volume "pv-1" : '
    refused = event(db.pods[0], "FailedMount", failed + "mount.nfs: Connection refused")
    assert found(db, refused) == []
    waiting(db.pods[0], "ContainerCreating")
    assert kinds(db, refused) == ["volume"]
    assert found(db, event(db.pods[0], "FailedMount", failed + 'secret "a" not found')) == []
