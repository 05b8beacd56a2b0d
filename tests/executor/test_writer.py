"""What the real writer and the exploration's model of it must both do, and edits on each.

The real one acts with the documented Role and nothing more.
"""

import os
import secrets
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
import yaml

from deploy.lab.commands import tools
from rootward.adapters.kubernetes import Refused
from rootward.adapters.kubernetes_writer import writer_for
from rootward.events.actions import ActionKind, Patch, Plan
from rootward.events.objects import Ref
from rootward.events.repairs import Stage
from rootward.executor import cluster_work, wording
from rootward.executor.effects import Absent, Landed, Reverted
from rootward.formats.cluster.objects import typed
from rootward.settings.repair import RepairSettings
from tests.executor.objects import (
    ModelObjects,
    config_map,
    deployment,
    patch_to,
    pod,
    restart_of,
)
from tests.support.commands import eventually

NAMESPACE = f"farm-{secrets.token_hex(4)}"


@pytest.fixture(scope="module")
def real(kubernetes, tmp_path_factory, pytestconfig):
    def kubectl(*arguments):
        kubernetes.kubectl("--namespace", NAMESPACE, *arguments)

    role = yaml.safe_load(
        (pytestconfig.rootpath / "deploy/kubernetes/repairs/executor-role.yaml").read_text()
    )
    kubectl("create", "namespace", NAMESPACE)
    kubernetes.apply(role | {"metadata": {"name": "executor", "namespace": NAMESPACE}})
    kubectl("create", "serviceaccount", "executor")
    account = f"--serviceaccount={NAMESPACE}:executor"
    kubectl("create", "rolebinding", "executor", "--role=executor", account)
    file = kubernetes.kubeconfig_for(
        "executor", NAMESPACE, tmp_path_factory.mktemp("own") / "config"
    )
    with closing(writer_for(RepairSettings(kubeconfig=file))) as writer:
        eventually(lambda: status_of(writer.get, named("ConfigMap")) is None)
        writer.kubeconfig = file
        yield writer
    kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.fixture(params=["model", pytest.param("real", marks=pytest.mark.stack)])
def objects(request):
    return ModelObjects() if request.param == "model" else request.getfixturevalue("real")


def named(kind):
    return Ref(kind, NAMESPACE, f"one-{secrets.token_hex(4)}")


def status_of(call, *arguments):
    try:
        call(*arguments)
    except Refused as refusal:
        return refusal.status


def edit(objects, ref, patch):
    """Again, if a controller has just written the status."""

    def version():
        return objects.get(ref)["metadata"]["resourceVersion"]

    eventually(lambda: status_of(objects.patch, ref, version(), patch) is None, 30)


def idle_deployment(objects, **variables):
    ref = named("Deployment")
    return ref, objects.create(ref, deployment(ref, replicas=0, **variables))


def setting(document, **variables):
    return patch_to(ActionKind.RESTORE, document, {"spec": {"template": pod("api:1", **variables)}})


def variables_of(objects, ref):
    return list(typed(objects.get(ref)).template.containers[0].env.items())


def applied(objects, action):
    result = cluster_work.write(objects, rehearsed(objects, action), lambda: False)
    assert isinstance(result, Landed), result
    return result.change


def rehearsed(objects, action):
    return cluster_work.rehearse(objects, action, "stamp", 1).change


def test_a_patch_merges_and_needs_the_current_version(objects):
    ref = named("ConfigMap")
    first = objects.create(ref, config_map(ref, a="1", b="2"))["metadata"]
    change = {"data": {"a": None, "c": "3"}}
    for dry_run, kept in ((True, {"a": "1", "b": "2"}), (False, {"b": "2", "c": "3"})):
        answer = objects.patch(ref, first["resourceVersion"], change, dry_run)
        assert (answer["data"], objects.get(ref)["data"]) == ({"b": "2", "c": "3"}, kept)
    assert objects.get(ref)["metadata"]["uid"] == first["uid"]
    assert status_of(objects.patch, ref, first["resourceVersion"], {"data": {"b": "9"}}) == 409
    assert status_of(objects.patch, named("ConfigMap"), "1", change) == 404


def test_an_object_is_made_once_and_deleted_only_as_it_was_seen(objects):
    ref = named("ConfigMap")
    objects.create(ref, config_map(ref, a="1"), True)
    assert objects.get(ref) is None
    old = objects.create(ref, config_map(ref, a="1"))["metadata"]
    assert status_of(objects.create, ref, config_map(ref, a="2")) == 409
    objects.delete(ref, old["uid"], old["resourceVersion"])
    assert status_of(objects.delete, ref, old["uid"], old["resourceVersion"]) == 404

    new = objects.create(ref, config_map(ref, a="1"))["metadata"]
    assert status_of(objects.delete, ref, old["uid"], new["resourceVersion"]) == 409
    assert status_of(objects.delete, ref, new["uid"], old["resourceVersion"]) == 409


def test_an_edit_is_known_by_its_stamp_and_undone_in_order_beside_anothers(objects):
    ref, document = idle_deployment(objects, A="1", B="2", C="3")
    change = rehearsed(objects, setting(document, A="9", C="3"))
    assert isinstance(cluster_work.confirm(objects, change), Absent)
    assert cluster_work.write(objects, change, lambda: False) == Landed(change)
    assert cluster_work.confirm(objects, change) == Landed(change)
    assert variables_of(objects, ref) == [("A", "9"), ("C", "3")]

    edit(objects, ref, {"spec": {"template": pod("api:1", A="9", C="theirs")}})
    for _ in range(2):
        assert cluster_work.revert(objects, change) == Reverted()
        assert variables_of(objects, ref) == [("A", "1"), ("B", "2"), ("C", "theirs")]


@pytest.mark.parametrize(
    ("theirs", "is_written"),
    [({"metadata": {"labels": {"a": "b"}}}, True), ({"spec": {"minReadySeconds": 1}}, False)],
)
def test_a_conflict_is_retried_only_if_the_spec_is_as_it_was(objects, theirs, is_written):
    def meanwhile():
        if pending:
            edit(objects, ref, pending.pop())

    ref, document = idle_deployment(objects, A="1")
    pending = [theirs]
    cluster_work.write(objects, rehearsed(objects, setting(document, A="2")), meanwhile)
    assert variables_of(objects, ref) == [("A", "2" if is_written else "1")]


def test_a_deleted_object_is_made_again_and_its_undo_spares_a_namesake(objects):
    ref = named("Service")
    fields = {"/spec/selector/app": "api", "/spec/ports/[#0]/port": 80}
    action = Patch(ActionKind.RESTORE, ref, "", "", {}, fields)
    change = rehearsed(objects, action)
    first = cluster_work.write(objects, change, lambda: False).change
    assert cluster_work.confirm(objects, change) == Landed(first)  # with its real address
    assert (cluster_work.revert(objects, first), objects.get(ref)) == (Reverted(), None)

    applied(objects, action)
    cluster_work.revert(objects, first)
    assert typed(objects.get(ref)).selector == {"app": "api"}


def test_a_long_value_is_kept_whole_through_an_edit_and_its_undo(objects):
    ref, data = named("ConfigMap"), {"long": "x" * 20_000, "other": "y" * 20_000}
    document = objects.create(ref, config_map(ref, **data))
    change = applied(objects, patch_to(ActionKind.RESTORE, document, {"data": {"long": "short"}}))
    assert objects.get(ref)["data"] == data | {"long": "short"}
    cluster_work.revert(objects, change)
    assert objects.get(ref)["data"] == data


def test_a_restart_changes_the_template_and_nothing_else(objects):
    ref, document = idle_deployment(objects, A="1")
    assert not applied(objects, restart_of(document)).reversible
    added = typed(objects.get(ref)).fields.items() ^ typed(document).fields.items()
    assert [path.rpartition("~1")[2] for path, _ in added] == ["restartedAt"]


def test_the_dry_run_refuses_what_the_server_would(real):
    ref, document = idle_deployment(real, A="1")
    for change in ({"replicas": -1}, {"replicaz": 1}):
        action = patch_to(ActionKind.RESTORE, document, {"spec": change})
        assert cluster_work.rehearse(real, action, "stamp", 1).stage is Stage.FAILED
    assert status_of(real.get, replace(ref, namespace="default")) == 403


def test_the_commands_that_are_handed_over_make_the_same_changes(real, tmp_path):
    odd = f'it\'s "$(touch {tmp_path}/ran)" `x`\n\\n'
    ref, document = idle_deployment(real, A="1", B="2", C="3")
    old, new = named("ConfigMap"), named("ConfigMap")
    config = real.create(old, config_map(old, a="1", b="2", c="3"))
    steps = [
        setting(document, A=odd, C="3", D="4"),
        patch_to(ActionKind.RESTORE, config, {"data": {"a": odd, "b": None}}),
        Patch(ActionKind.RESTORE, new, "", "", {}, {"/data/a": odd}),
        restart_of(document),
    ]
    plan = Plan("live", "plan", "inc", 1, "", steps, "api", [], 1)
    script = wording.by_hand(plan, [typed(document)]).partition("\n")[2]
    own = {"KUBECONFIG": str(real.kubeconfig), "HOME": str(tmp_path)}
    own["PATH"] = f"{tools() / 'bin'}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], env=own, check=True)

    assert variables_of(real, ref) == [("A", odd), ("C", "3"), ("D", "4")]
    assert [real.get(one)["data"] for one in (old, new)] == [{"a": odd, "c": "3"}, {"a": odd}]
    assert not (tmp_path / "ran").exists()
