"""Putting things back: after the gate, at a person's word, and beside others' changes."""

import pytest
from prometheus_client import REGISTRY

from rootward.analysis.cluster.fields import flatten, nest
from rootward.errors import Unavailable
from rootward.events.actions import ActionKind
from rootward.events.repairs import Choice, Stage
from rootward.executor.edits import edited, reverted
from rootward.times import SECOND
from tests.executor.objects import edit, patch_to, restart_of
from tests.executor.world import API, auto


def env(**variables):
    return flatten({"env": [{"name": name, "value": value} for name, value in variables.items()]})


def test_a_person_undoes_a_committed_repair_once_even_while_repairs_are_stopped(tmp_path):
    world = auto(stop_file=tmp_path / "STOP")
    original = world.objects.get(API)["spec"]
    world.plan()
    world.finish()
    (tmp_path / "STOP").touch()
    world.driver = None
    world.decide(Choice.UNDO, key=b"another")
    assert world.finish().stage is Stage.COMMITTED

    world.decide(Choice.UNDO)
    assert (world.finish().stage, world.last().person) == (Stage.UNDONE, "ops")
    world.decide(Choice.UNDO)
    world.run(20)
    assert (world.objects.get(API)["spec"], len(world.writes)) == (original, 2)


def test_a_person_calls_back_a_repair_that_is_still_being_watched():
    world = auto()
    original = world.objects.get(API)["spec"]
    world.plan()
    world.until(lambda: world.writes)
    world.decide(Choice.UNDO)

    assert (world.finish().stage, world.last().person) == (Stage.UNDONE, "ops")
    assert (world.objects.get(API)["spec"], len(world.writes)) == (original, 2)


def test_it_undoes_with_no_other_service_up():
    world = auto()
    world.plan()
    world.until(lambda: world.writes)
    world.observer_is_up = world.probe_is_up = False
    world.driver = None
    assert "Health cannot be measured" in world.finish().text
    assert (world.stage(), world.mode()) == (Stage.ROLLED_BACK, "bad")


def test_an_undo_that_keeps_failing_is_stuck_logged_and_counted(caplog, monkeypatch):
    def unreachable(ref):
        attempts.append(ref)
        raise Unavailable("cannot reach Kubernetes")

    def stuck():
        return REGISTRY.get_sample_value("rootward_repairs_total", {"stage": "stuck"})

    world, attempts, before = auto(), [], stuck()
    world.plan("awful")
    world.until(lambda: world.writes)
    monkeypatch.setattr(world, "get", unreachable)
    assert "Could not undo the change of" in world.finish().text
    assert (world.stage(), len(attempts), stuck()) == (Stage.STUCK, 7, before + 1)
    assert [one.levelname for one in caplog.records if "stuck" in one.message] == ["ERROR"]


@pytest.mark.parametrize(("mode", "stage"), [("idle", Stage.ROLLED_BACK), ("awful", Stage.STUCK)])
def test_it_says_what_a_restart_leaves_behind(mode, stage):
    world = auto("config")
    world.plan(mode)
    ending = world.finish()
    assert ending.stage is stage
    assert "no undoing the restart of Deployment farm/api" in ending.text
    assert "keep the undone values of ConfigMap farm/api-config" in ending.text


def test_steps_on_one_object_follow_each_other_and_are_undone_last_first():
    world = auto()
    api = world.objects.get(API)
    scale = patch_to(ActionKind.SCALE, api, {"spec": {"replicas": 2}})
    world.plan(steps=[scale, *world.steps("idle"), restart_of(api)])
    assert world.finish().stage is Stage.ROLLED_BACK
    assert [one.partition("-")[2] for one in world.writes] == [
        "1",
        "2",
        "3",
        "2-undone",
        "1-undone",
    ]
    assert (world.objects.get(API)["spec"]["replicas"], world.mode()) == (1, "bad")


def test_a_later_change_stays_and_the_rest_is_put_back():
    world = auto()
    change = {"spec": {"replicas": 2, "minReadySeconds": 5}}
    world.plan(steps=[patch_to(ActionKind.RESTORE, world.objects.get(API), change)])
    world.until(lambda: world.writes)
    edit(world.objects, API, {"spec": {"replicas": 7}})
    assert "Someone has since changed spec.replicas" in world.finish().text
    spec = world.objects.get(API)["spec"]
    assert (world.stage(), spec["replicas"], "minReadySeconds" in spec) == (Stage.STUCK, 7, False)


def test_the_harm_of_an_undone_repair_excuses_nothing_in_the_next():
    world = auto()
    for id in ("plan-1", "plan-2"):
        world.plan("awful", id=id)
        assert "made things worse" in world.finish(id).text


def test_a_first_write_waits_until_a_window_has_held_a_new_fault():
    world = auto()
    since_ns = world.now + 7 * SECOND
    world.run(10)
    world.plan(since_ns=since_ns)
    world.until(lambda: world.writes)
    assert world.last().time_ns - since_ns == 13 * SECOND


def test_an_item_returns_to_its_place_and_before_whoever_uses_it():
    whole, without = env(A="1", B="2", C="3"), env(A="1", C="3")
    back, left = reverted(env(Z="0", A="1", C="3"), whole, without)
    assert (nest(back), left) == (nest(env(Z="0", A="1", B="2", C="3")), [])

    restored = edited(env(A="1", URL="http://$(HOST)/"), {}, env(HOST="db"))
    assert nest(restored) == nest(env(A="1", HOST="db", URL="http://$(HOST)/"))


def test_no_half_of_an_item_or_of_a_list_is_put_back():
    theirs = env(A="1", NEW="theirs")
    assert reverted(theirs, env(A="1"), env(A="1", NEW="ours")) == (theirs, ["/env/[NEW]"])

    old, new, theirs = (flatten({"args": list(one)}) for one in ("ab", "ac", "xca"))
    assert reverted(theirs, old, new) == (theirs, ["/args"])

    old, new = ({"/c/[app]/name": "app"} | more for more in ({"/c/[app]/tty": True}, {}))
    assert reverted({"/c/[b]/name": "b"}, old, new) == ({"/c/[b]/name": "b"}, ["/c/[app]/tty"])
