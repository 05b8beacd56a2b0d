"""What is done, by whose leave and when, whatever a plan says."""

from dataclasses import replace

import pytest

from rootward.analysis.signing import signed
from rootward.events.actions import ActionKind, Author, Patch, RunAction
from rootward.events.objects import Ref
from rootward.events.repairs import Choice, Stage, StopSwitch, Withdrawal
from rootward.events.telemetry import LIVE
from rootward.executor import machine, patches
from rootward.executor.wording import manifest
from rootward.times import SECOND
from tests.executor.objects import edit, patch_to
from tests.executor.world import API, CONFIG, KEY, World, auto

POD = "/spec/template/spec"
APP = f"{POD}/containers/[app]"


def patch(after, before=None, kind=ActionKind.RESTORE, ref=API):
    return Patch(kind, ref, "uid", "digest", before or {}, after)


def scaling(world):
    return [patch_to(ActionKind.SCALE, world.objects.get(API), {"spec": {"replicas": 3}})]


def test_by_default_nothing_is_written_until_a_person_approves():
    world = World()
    world.plan()
    world.run(600)
    assert (world.stage(), world.writes) == (Stage.AWAITING_APPROVAL, [])

    world.decide()
    assert world.finish().recovered
    assert [one.person for one in world.entries if "approved" in one.text] == ["ops"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"key": b"another"}, "not signed"),
        ({"plan_digest": "other"}, "another version"),
        ({"incident_id": "inc-2"}, "another version"),
        ({"expires_ns": 1}, "expired"),
        ({"time_ns": 1}, "expired"),
    ],
)
def test_a_void_approval_is_ignored(changes, said):
    world = World()
    world.plan()
    world.tick()
    world.decide(**changes)
    world.run(60)
    assert (world.stage(), world.writes) == (Stage.AWAITING_APPROVAL, [])
    assert said in world.last().text


def test_an_approval_is_void_once_the_object_has_changed():
    world = World()
    world.plan()
    world.run(10)
    edit(world.objects, API, {"spec": {"replicas": 2}})
    world.decide()
    assert (world.finish().stage, world.writes) == (Stage.STALE, [])


def test_an_approval_that_expires_in_the_queue_is_asked_for_again():
    world = World()
    world.plan()
    world.decide()
    world.finish()
    world.plan("idle", id="plan-2")
    world.decide(id="plan-2", expires_ns=world.now + 60 * SECOND)
    world.run(600)
    assert (world.stage("plan-2"), len(world.writes)) == (Stage.AWAITING_APPROVAL, 1)


@pytest.mark.parametrize(
    ("allowed", "more", "stage"),
    [
        ({"f*": ["rest*"]}, {}, Stage.COMMITTED),
        ({"farm": ["restore_config_map"]}, {}, Stage.AWAITING_APPROVAL),
        ({"farm": ["restore_config_map"], "*": ["restart"]}, {}, Stage.COMMITTED),
        ({"barn": ["*"]}, {}, Stage.AWAITING_APPROVAL),
        ({"*": ["*"]}, {"author": Author.MODEL}, Stage.AWAITING_APPROVAL),
        ({"*": ["*"]}, {"stream": "replay-1"}, Stage.HANDED_OVER),
    ],
)
def test_auto_mode_needs_every_step_allowed_in_its_namespace(allowed, more, stage):
    world = auto("config", auto=allowed)
    world.plan(**more)
    world.run(150)
    assert (world.stage(), bool(world.writes)) == (stage, stage is Stage.COMMITTED)


@pytest.mark.parametrize(
    ("namespace", "stage"), [("kube-system", Stage.HANDED_OVER), ("barn", Stage.AWAITING_APPROVAL)]
)
def test_a_runbook_action_is_held_to_the_namespace_that_it_is_given(namespace, stage):
    world = auto("runbook", auto={"*": ["*"]})
    world.plan(steps=[RunAction("set-mode", "digest", {"mode": "good", "namespace": namespace})])
    world.run(30)
    assert (world.stage(), world.writes) == (stage, [])


@pytest.mark.parametrize(
    "settings", [{"mode": "observe"}, {"protected": ["fa*"]}, {"stopped": True}]
)
@pytest.mark.parametrize("where", ["deployment", "runbook"])
def test_no_approval_overrides_the_mode_a_protected_namespace_or_the_stop(settings, where):
    world = World(where, **settings)
    world.plan()
    world.decide()
    assert (world.finish().stage, world.writes) == (Stage.HANDED_OVER, [])


@pytest.mark.parametrize(
    "step",
    [
        patch({f"{APP}/image": "other"}, kind=ActionKind.SCALE),
        patch({"/spec/replicas": 2, "/spec/replicasX": 1}, kind=ActionKind.SCALE),
        patch(
            {"/spec/type": "NodePort"}, {}, ActionKind.REPAIR_SERVICE, Ref("Service", "farm", "a")
        ),
        patch({"/spec/replicas": 2}, kind=ActionKind.RESTART),
        patch({"/metadata/labels/app": "other"}),
        patch({"/data/PASSWORD": "hunter2"}, ref=Ref("Secret", "farm", "keys")),
        patch({"/spec/unschedulable": False}, ref=Ref("Node", "", "node1")),
        patch({"/spec/replicas": 2}, ref=Ref("Deployment", "", "api")),
        patch({"/spec/replicas": 2}, ref=Ref("Deployment", "farm", "--all")),
        patch({"/data/cut": "x" * 16_400}, ref=CONFIG),
        patch({"/spec/a": 1, "/spec/a/b": 2}),
        patch({}),
    ],
)
def test_a_patch_that_is_not_what_it_says_is_refused_and_not_shown(step):
    world = auto()
    world.plan(steps=[step])
    ending = world.finish()
    assert (ending.stage, ending.number, world.writes) == (Stage.FAILED, 1, [])
    assert ending.text.startswith("The plan is refused")
    assert "hunter2" not in ending.text


@pytest.mark.parametrize(
    ("path", "safer", "stronger"),
    [
        (f"{APP}/securityContext/privileged", None, True),
        (f"{APP}/securityContext/capabilities/add/[#0]", None, "SYS_ADMIN"),
        (f"{APP}/securityContext/capabilities/drop/[#0]", "ALL", None),
        (f"{APP}/securityContext/allowPrivilegeEscalation", False, None),
        (f"{POD}/securityContext/runAsNonRoot", True, None),
        (f"{POD}/securityContext/runAsUser", 1000, 0),
        (f"{POD}/hostPID", None, True),
        (f"{POD}/volumes/[root]/hostPath/path", None, "/"),
        (f"{POD}/serviceAccountName", "api", "deployer"),
        (f"{APP}/volumeMounts/[host]/readOnly", True, None),
        ("/spec/type", "ClusterIP", "LoadBalancer"),
        ("/spec/loadBalancerSourceRanges/[#0]", "10.0.0.0/8", None),
    ],
)
def test_granting_a_privilege_needs_approval_and_taking_it_away_does_not(path, safer, stronger):
    less, more = ({} if value is None else {path: value} for value in (safer, stronger))
    world = auto()
    world.plan(steps=[patch(more, less)])
    world.tick()
    assert "may grant privileges" in world.entries[0].text
    assert not patches.grant(patch(less, more))


def test_making_an_ingress_again_needs_approval():
    fields = {"/spec/defaultBackend/service/name": "admin"}
    assert patches.grant(Patch(ActionKind.RESTORE, Ref("Ingress", "farm", "x"), "", "", {}, fields))


@pytest.mark.parametrize(
    ("metadata", "owner"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "x"}}, "Argo CD"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "x"}}, "Flux"),
        ({"managedFields": [{"manager": "helm-controller"}]}, "Flux"),
        ({"ownerReferences": [{"kind": "Barn", "name": "b", "controller": True}]}, "Barn b"),
    ],
)
def test_what_a_controller_owns_is_handed_over(metadata, owner):
    world = auto()
    edit(world.objects, API, {"metadata": metadata})
    world.plan()
    ending = world.finish()
    assert (ending.stage, world.writes) == (Stage.HANDED_OVER, [])
    assert f"managed by {owner}" in ending.text
    assert "kubectl -n farm patch deployment/api --type=json" in ending.text


def test_an_autoscaler_keeps_the_replicas_and_nobody_is_asked_to_approve_them():
    world, ref = World(), Ref("HorizontalPodAutoscaler", "farm", "api")
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "api"}}
    world.objects.create(ref, manifest(ref, {}) | {"spec": spec})
    world.plan(steps=scaling(world))
    assert """--type=merge -p '{"spec":{"replicas":3}}'""" in world.finish().text

    world.plan(id="plan-2")
    world.decide(id="plan-2")
    assert world.finish("plan-2").stage is Stage.COMMITTED


def test_a_plan_does_not_begin_if_its_last_step_is_not_the_executors_to_do():
    world = auto("config")
    edit(world.objects, API, {"metadata": {"labels": {"argocd.argoproj.io/instance": "x"}}})
    world.plan()
    assert (world.finish().stage, world.writes) == (Stage.HANDED_OVER, [])


def test_a_command_hides_credentials():
    world = World(mode="observe")
    data = {"DB_PASSWORD": "hunter2", "URL": "postgres://cow:moomoo42@db/farm"}
    world.plan(steps=[patch_to(ActionKind.RESTORE, world.objects.get(CONFIG), {"data": data})])
    text = world.finish().text
    assert "@db/farm" in text
    assert "hunter2" not in text
    assert "moomoo42" not in text


@pytest.mark.parametrize("absent", ["probe_is_up", "observer_is_up"])
def test_nothing_is_written_without_fresh_state_and_health(absent):
    world = World()
    setattr(world, absent, False)
    world.plan()
    world.run(60)
    world.decide()
    assert (world.finish().stage, world.writes) == (Stage.FAILED, [])


def test_repairs_that_share_a_caller_take_turns_and_others_do_not():
    world = auto()
    world.plan(scope=["api", "web"])
    for id, mode, scope in (("shared", "a", ["db", "web"]), ("apart", "b", ["mail"])):
        ref = replace(CONFIG, name=id)
        document = world.objects.create(ref, manifest(ref, {}))
        steps = [patch_to(ActionKind.RESTORE, document, {"data": {"MODE": mode}})]
        world.plan(id=id, steps=steps, target=scope[0], scope=scope)
    world.run(15)
    assert [world.stage(id) for id in world.plans] == [Stage.APPLYING, Stage.QUEUED, Stage.APPLYING]
    world.finish()
    world.tick()
    assert world.stage("shared") is Stage.APPLYING


def test_a_target_cools_down_after_a_commit_but_not_after_a_rollback():
    world = auto()
    world.plan("awful")
    assert world.finish().stage is Stage.ROLLED_BACK
    world.plan(id="plan-2")
    kept = world.finish("plan-2")
    assert kept.recovered
    assert Stage.QUEUED not in {one.stage for one in world.entries}

    world.plan("idle", id="plan-3")
    world.until(lambda: world.stage("plan-3") is Stage.APPLYING)
    assert world.now - kept.time_ns >= 300 * SECOND


def test_beyond_the_rate_limit_a_plan_waits_and_is_then_handed_over():
    world = auto(most_per_hour=1)
    world.plan("awful")
    world.finish()
    world.plan(id="plan-2")
    ending = world.finish("plan-2")
    assert ending.stage is Stage.HANDED_OVER
    assert "limit of 1 repairs an hour" in ending.text


def test_anyone_can_stop_and_only_a_later_signed_word_goes_on():
    world = auto()
    early = signed(StopSwitch(LIVE, False, "ops", world.now), KEY)
    world.tick()
    stop = StopSwitch(LIVE, True, "anyone", world.now)
    world.send(stop, early, StopSwitch(LIVE, False, "anyone", world.now + SECOND))
    world.tick()
    world.driver = None
    world.plan()
    assert "stopped by anyone" in world.finish().text

    world.send(signed(StopSwitch(LIVE, False, "ops", world.now), KEY), stop)
    world.plan(id="plan-2")
    assert world.finish("plan-2").stage is Stage.COMMITTED


def test_the_stop_file_ends_a_plan_halfway_and_does_not_prevent_its_undo(tmp_path):
    world = auto("config", stop_file=tmp_path / "STOP")
    world.plan()
    world.until(lambda: world.writes)
    (tmp_path / "STOP").touch()
    assert world.finish().stage is Stage.HANDED_OVER
    assert world.objects.get(CONFIG)["data"]["MODE"] == "bad"
    assert len(world.writes) == 2


def test_a_plan_is_withdrawn_or_rejected_before_it_begins_and_seen_through_after():
    world = World()
    for id in ("withdrawn", "rejected", "begun"):
        world.plan(id=id)
    world.send(Withdrawal(LIVE, "withdrawn", "it is over"))
    world.decide(Choice.REJECT, "rejected")
    world.decide(id="begun")
    world.until(lambda: world.writes)
    world.send(Withdrawal(LIVE, "begun", "it is over"))
    stages = [world.finish(id).stage for id in world.plans]
    assert stages == [Stage.STALE, Stage.REJECTED, Stage.COMMITTED]


def test_a_forgotten_plan_is_not_run_again(monkeypatch):
    monkeypatch.setattr(machine, "MOST_KEPT", 2)
    world = World(mode="observe")
    plans = [world.plan(id=f"plan-{number}") for number in range(5)]
    world.run(20)
    assert len(world.driver.state.runs) == 2
    world.driver = None
    world.send(*plans)
    world.run(20)
    assert len(world.entries) == 5
