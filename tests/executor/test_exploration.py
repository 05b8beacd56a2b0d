"""Every small plan, with every mishap at every moment at which the executor touches the world.

It runs the real driver, state machine, gate, journal and writes. Only Avro is left out, for speed;
test_restarts.py has it. `pytest -s` prints the number of runs.
"""

import json
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import pytest

from rootward.adapters import publisher
from rootward.errors import OutcomeUnknown, Unavailable
from rootward.events.codec import Decoder
from rootward.events.repairs import Stage, StopSwitch
from rootward.events.telemetry import LIVE
from rootward.events.topics import Topic
from rootward.executor import applying, cluster_work, edits, journal, policy
from rootward.executor.state import Phase
from rootward.formats.cluster.objects import typed
from rootward.times import SECOND
from tests.executor import world as worlds
from tests.executor.objects import config_map, edit, pod
from tests.executor.world import API, CONFIG, FAILING, Crash, World

PLANS = {
    "patch": {"where": "deployment"},
    "config and restart": {"where": "config"},
    "create": {"where": "missing"},
    "runbook": {"where": "runbook"},
    "idempotent runbook": {"where": "runbook", "idempotent": True},
}
UNDISTURBED = {"good": Stage.COMMITTED, "awful": Stage.ROLLED_BACK, "idle": Stage.ROLLED_BACK}
ANY_TIME = ("crash", "outage", "redeliver", "take_over", "stop", "edit_and_redeliver_and_crash")
# An edit shows only when the executor next reads or writes, so other moments add nothing.
EDITS = ("edit_same", "edit_other", "update_status", "replace_whole", "make_anew")
AT_THE_OBJECT = ("get", "got", "rehearse", "rehearsed", "write", "written")


@pytest.fixture(autouse=True)
def quickly(monkeypatch, caplog):
    caplog.set_level("CRITICAL")
    for module in (publisher, journal):
        monkeypatch.setattr(module, "encode", lambda record: (record,))
    read = cache(lambda text: typed(json.loads(text)))
    for module in (cluster_work, worlds):
        monkeypatch.setattr(module, "typed", lambda document: read(json.dumps(document)))
    monkeypatch.setattr(Decoder, "decode", lambda _, payload: payload[0])


class Explored(World):
    """`mishaps` are methods' names, by the number of the moment at which they happen."""

    def __init__(self, mishaps, **plan):
        self.mishaps, self.moments, self.happened = mishaps, [], []
        self.is_approved, self.theirs, self.violations = False, {}, []
        super().__init__(**plan)
        self.step_ns = 10 * SECOND

    def moment(self, name):
        self.moments.append(name)
        if mishap := self.mishaps.get(len(self.moments)):
            self.happened.append(mishap)
            getattr(self, mishap)()

    def act(self, stamp, effect):
        if stamp:
            try:
                self.check_write(stamp)
            except AssertionError as error:  # raised here, the executor would catch it
                self.violations.append(error)
        return super().act(stamp, effect)

    def check_write(self, stamp):
        is_undo = stamp.endswith("-undone")
        records = sorted(self.bus.latest(Topic.EXECUTOR_STATE, 0).items())
        saved = {key.partition("/")[2]: payload[0] for key, payload in records}
        run = saved["live/plan-1"]
        is_deposed = self.instances > 1 and "take_over" in self.happened
        assert is_deposed or run.phase is (Phase.REVERTING if is_undo else Phase.WRITING), (
            "no checkpoint"
        )
        assert is_deposed or is_undo or not saved["head"].stopped, "a write after the stop"
        assert self.is_approved, "a write without permission"

    def play(self, mode):
        self.plan(mode)
        self.decide(key=b"not the key")
        self.run(20)  # long enough for a write, had that counted
        self.is_approved = True
        self.decide()
        ending = self.finish()
        self.redeliver()
        self.tick()
        return ending

    # The mishaps.

    def crash(self):
        raise Crash

    def outage(self):
        self.now += 300 * SECOND
        raise Crash

    def redeliver(self):
        """Everything so far."""
        self.bus.logs[Topic.ACTIONS] *= 2

    def take_over(self):
        """This instance is paused, another works for a while, and then this one goes on."""
        self.start()
        self.tick()

    def stop(self):
        self.send(StopSwitch(LIVE, True, "ops", self.now))

    def lose_answer(self):
        raise OutcomeUnknown("timed out") if self.where == "runbook" else Unavailable("timed out")

    def edit_same(self):
        self._set(MODE="theirs")

    def edit_other(self):
        self._set(COLOUR="theirs")

    def update_status(self):
        edit(self.objects, API, {"status": {"replicas": len(self.moments)}})

    def replace_whole(self):
        """As `kubectl replace` with the first version does: the stamp goes too."""
        if self.objects.get(self.subject):
            edit(self.objects, self.subject, {"metadata": {"annotations": None}})
            self._set(MODE="bad")

    def make_anew(self):
        if document := self.objects.documents.pop(self.subject, None):
            self.objects.create(
                self.subject,
                document | {"metadata": {"name": self.subject.name, "namespace": "farm"}},
            )
            self._set(MODE="theirs")

    def edit_and_redeliver_and_crash(self):
        self.edit_other()
        self.redeliver()
        self.crash()

    @property
    def subject(self):
        return API if self.where == "deployment" else CONFIG

    def _set(self, **values):
        self.theirs |= dict(values.items() - self.values().items())
        if self.where == "deployment":
            edit(
                self.objects, API, {"spec": {"template": pod("api:1", **self.variables() | values)}}
            )
        elif self.objects.get(CONFIG):
            edit(self.objects, CONFIG, {"data": values})
        else:
            self.objects.create(CONFIG, config_map(CONFIG, **{"MODE": "bad"} | values))
        self.changed()

    def values(self):
        if self.where == "runbook":
            return {"MODE": self.flag} | self.theirs
        config = self.objects.get(CONFIG) or {"data": {"MODE": "bad"}}
        return self.variables() if self.where == "deployment" else config["data"]


def check(world, ending, mode):
    if world.violations:
        raise world.violations[0]
    trail = list(dict.fromkeys(world.entries))
    assert [one.number for one in trail] == list(range(1, len(trail) + 1)), "the trail differs"
    assert [one for one in trail if not one.stage.is_passing] == [ending], "not one final stage"
    assert world.idempotent or len(world.writes) == len(set(world.writes)), "written twice"
    assert world.theirs.items() <= world.values().items(), "someone's change was overwritten"
    if ending.stage is Stage.COMMITTED:
        assert FAILING[world.mode()] <= FAILING["bad"], "committed, and worse"
        assert mode == "good" or world.theirs, "committed, and no better"
    elif ending.stage is not Stage.STUCK:
        assert world.values()["MODE"] == world.theirs.get("MODE", "bad"), "not restored"
        assert ending.stage is not Stage.STALE or not world.writes, "stale, yet written"
        assert FAILING[world.mode()] <= FAILING["bad"], "left worse, and not escalated"


def explore(plan, mode, pairs=False):
    """Yields each run's mishaps and final stage."""

    def run(mishaps):
        world = Explored(mishaps, **PLANS[plan])
        try:
            ending = world.play(mode)
            check(world, ending, mode)
        except AssertionError as error:
            error.add_note(f"{plan}, {mode}, {mishaps}")
            raise
        return world, ending.stage

    def possible(moments, after=0):
        for number, name in enumerate(moments[after:], after + 1):
            # Between two writes to the journal, only the first moment is kept.
            if name == "journal" and moments[number - 2] == "journaled" and number > 1:
                continue
            yield from ({number: one} for one in ANY_TIME)
            if name in AT_THE_OBJECT and PLANS[plan]["where"] != "runbook":
                yield from ({number: one} for one in EDITS)
            if name in ("write", "written"):
                yield {number: "lose_answer"}

    calm, stage = run({})
    yield (), stage
    for first in possible(calm.moments):
        world, stage = run(first)
        yield tuple(world.happened), stage
        [(number, mishap)] = first.items()
        if pairs and mishap == "crash" and calm.moments[number - 1] in ("write", "written"):
            for second in possible(world.moments, number):
                again, stage = run(first | second)
                yield tuple(again.happened), stage


# A useless plan is undone as a harmful one is, unless it holds a restart.
@pytest.mark.parametrize(
    ("plan", "mode"),
    [*product(PLANS, ("good", "awful")), ("patch", "idle"), ("config and restart", "idle")],
)
def test_every_run_ends_committed_and_no_worse_or_restored_or_escalated(plan, mode):
    runs = list(explore(plan, mode, pairs=(plan, mode) == ("patch", "awful")))
    print(f"\n{len(runs)} runs:", dict(Counter(stage.value for _, stage in runs)))

    # A restart that has spread harmful values cannot be taken back.
    expected = Stage.STUCK if (plan, mode) == ("config and restart", "awful") else UNDISTURBED[mode]
    harmless = {"redeliver", "update_status"}
    harmless |= set() if plan == "runbook" else {"crash", "take_over", "lose_answer"}
    assert {stage for mishaps, stage in runs if set(mishaps) <= harmless} == {expected}


def test_it_notices_an_undo_that_overwrites(monkeypatch):
    monkeypatch.setattr(edits, "reverted", lambda now, old, new: (edits.edited(now, new, old), []))
    with pytest.raises(AssertionError, match="overwritten"):
        list(explore("patch", "awful"))


def test_it_notices_a_write_that_is_repeated_after_a_crash(monkeypatch):
    monkeypatch.setattr(applying, "doubt", lambda turn, _: applying._write(turn))
    with pytest.raises(AssertionError, match="twice"):
        list(explore("runbook", "good"))


def test_it_notices_an_approval_that_is_not_verified(monkeypatch):
    monkeypatch.setattr(policy, "is_signed", lambda *_: True)
    with pytest.raises(AssertionError, match="without permission"):
        list(explore("patch", "good"))


def test_it_notices_a_checkpoint_that_is_not_saved(monkeypatch):
    save = journal.Journal.save

    def careless(self, old, new):
        runs = {key: one for key, one in new.runs.items() if one.phase is not Phase.WRITING}
        save(self, old, replace(new, runs=(old.runs if old else {}) | runs))

    monkeypatch.setattr(journal.Journal, "save", careless)
    with pytest.raises(AssertionError, match="no checkpoint"):
        list(explore("patch", "good"))
