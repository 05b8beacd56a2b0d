"""The journal in Avro, the fence on each real bus, and what a restart must get right."""

import secrets
from contextlib import ExitStack, closing

import pytest

from rootward.adapters.bus import Message
from rootward.adapters.journal import Journal as SqliteBus
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.kubernetes_writer import writer_for
from rootward.adapters.publisher import Publisher
from rootward.errors import BadInput, IncompatibleData
from rootward.events.codec import Decoder
from rootward.events.plumbing import DeadLetter
from rootward.events.repairs import AuditEntry, Stage
from rootward.events.topics import Topic
from rootward.executor.journal import Deposed, Journal
from rootward.executor.state import ExecutorHead, Phase, PlanRun, State
from rootward.settings.model import Settings
from rootward.settings.repair import RepairSettings
from rootward.times import SECOND
from tests.executor.world import Crash, auto
from tests.support.commands import eventually, running


@pytest.fixture(params=["journal", pytest.param("kafka", marks=pytest.mark.stack)])
def bus(request, tmp_path):
    if request.param == "journal":
        opened = SqliteBus(tmp_path / "journal.db")
    else:
        servers = request.getfixturevalue("kafka").bootstrap_servers
        opened = KafkaBus(
            Settings(kafka={"bootstrap_servers": servers, "prefix": secrets.token_hex(4)})
        )
    with closing(opened):
        yield opened


def state_in(phase):
    return State(runs={"live/plan-1": PlanRun(auto().plan(), phase, 1, 1)})


def test_a_successor_finds_the_checkpoint_and_the_deposed_can_change_nothing(bus):
    first = Journal(bus, "z")
    first.save(first.take_over(), state_in(Phase.WRITING))
    first.check()

    second = Journal(bus, "a")
    assert second.take_over() == state_in(Phase.WRITING)
    first.save(None, state_in(Phase.FINISHED))
    with pytest.raises(Deposed):
        first.check()
    second.check()
    assert Journal(bus, "b").take_over() == state_in(Phase.WRITING)
    assert len(bus.latest(Topic.EXECUTOR_STATE, 0)) == 3


def test_a_newer_journal_is_refused_and_its_owner_keeps_it(bus):
    newer = Journal(bus, "a")
    newer.save(newer.take_over(), State(ExecutorHead(format_version=2)))
    with pytest.raises(IncompatibleData, match="upgrade"):
        Journal(bus, "b").take_over()
    newer.check()


@pytest.mark.parametrize("where", ["deployment", "missing", "runbook"])
def test_all_that_an_undo_needs_survives_a_restart_at_every_tick(where):
    world = auto(where)
    before = dict(world.objects.documents)
    world.plan("awful")
    while world.stage() is not Stage.ROLLED_BACK:
        assert world.instances < 50
        world.tick()
        world.driver = None
    assert (world.mode(), world.objects.documents.keys()) == ("bad", before.keys())
    assert len(world.writes) == 2


def test_an_instance_that_was_paused_for_long_does_not_write_after_its_successors_undo():
    def pause(name):
        if name == "write" and world.instances == 1:
            world.start()
            world.finish()

    world = auto()
    world.moment = pause
    world.plan("awful")
    world.finish()
    assert (world.stage(), world.mode(), len(world.writes)) == (Stage.ROLLED_BACK, "bad", 2)


def test_a_write_that_lands_after_its_sender_has_died_is_found_and_judged(monkeypatch):
    def in_flight(*arguments):
        if arguments[-1]:
            return patch(*arguments)
        sent.append(arguments)
        raise Crash

    world, sent = auto(), []
    patch = world.patch
    monkeypatch.setattr(world, "patch", in_flight)
    world.plan("awful")
    world.run(30)
    monkeypatch.undo()
    world.patch(*sent[0])
    assert (world.finish().stage, world.mode(), len(sent)) == (Stage.ROLLED_BACK, "bad", 1)


@pytest.mark.parametrize(("idempotent", "stage"), [(False, Stage.STUCK), (True, Stage.COMMITTED)])
def test_a_runbook_action_of_unknown_outcome_is_repeated_only_if_idempotent(idempotent, stage):
    def die(name):
        if name == "written" and world.instances == 1:
            raise Crash

    world = auto("runbook", idempotent=idempotent)
    world.moment = die
    world.plan()
    assert (world.finish().stage, len(world.writes)) == (stage, 1 + idempotent)


def test_an_entry_is_sent_again_after_a_crash_with_its_number(monkeypatch):
    def dying(messages):
        send(messages)
        if messages[-1].topic is Topic.OBSERVATIONS and world.instances == 1:
            raise Crash

    world = auto()
    send = world.bus.send
    monkeypatch.setattr(world.bus, "send", dying)
    world.plan()
    world.finish()
    assert [one.number for one in world.entries] == [1, 1, 2, 3]
    assert world.entries[0] == world.entries[1]


def test_an_undecodable_event_becomes_a_dead_letter_and_stops_nothing():
    world = auto()
    world.bus.send([Message(Topic.ACTIONS, 0, b"not Avro")])
    world.plan()
    assert world.finish().stage is Stage.COMMITTED
    [letter] = map(Decoder([DeadLetter]).decode, world.bus.logs[Topic.DEAD_LETTERS])
    assert (letter.service, letter.payload) == ("executor", b"not Avro")


def test_it_offers_itself_at_the_start_and_every_half_minute():
    world = auto()
    world.run(65)
    assert [(one.time_ns - world.offered[0].time_ns) // SECOND for one in world.offered] == [
        0,
        30,
        60,
    ]


def test_kubectls_own_configuration_is_never_used(tmp_path, monkeypatch):
    config = tmp_path / "config"
    config.write_text(
        "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
        "clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]\n"
    )
    monkeypatch.setenv("KUBECONFIG", str(config))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert writer_for(RepairSettings(kubeconfig=config))
    assert writer_for(RepairSettings()) is None
    with pytest.raises(BadInput, match="not a pod"):
        writer_for(RepairSettings(pod_identity=True))
    with pytest.raises(BadInput, match=r"repair\.kubeconfig: there is no kubeconfig"):
        writer_for(RepairSettings(kubeconfig=tmp_path / "none"))


def test_on_kafka_one_of_two_executors_works_and_the_other_takes_over(kafka):
    own = {"bootstrap_servers": kafka.bootstrap_servers, "prefix": secrets.token_hex(4)}
    environment = {f"ROOTWARD_KAFKA_{name.upper()}": value for name, value in own.items()}
    environment |= {"ROOTWARD_KAFKA_SESSION_TIMEOUT_S": "6", "ROOTWARD_REPAIR_MODE": "observe"}
    one, two = (auto("runbook").plan(id=id) for id in ("one", "two"))
    decode, entries = Decoder([AuditEntry]).decode, []

    def heard(plan):
        entries.extend(decode(each.payload) for each in reader.poll(0.1))
        return entries and entries[-1].plan_id == plan.id

    def handed_over(executor):
        return executor.metric("rootward_repairs_total", "handed_over")

    with ExitStack() as stack:
        bus = stack.enter_context(closing(KafkaBus(Settings(kafka=own))))
        reader = bus.subscribe("test", Topic.INCIDENTS, lambda _: None, lambda _: None)
        stack.callback(reader.close)
        both = [
            stack.enter_context(running("run", "executor", environment=environment)) for _ in "ab"
        ]
        Publisher(bus).publish([one])
        eventually(lambda: heard(one))
        [worked] = eventually(lambda: list(filter(handed_over, both)))
        worked.process.kill()
        Publisher(bus).publish([one, two])
        eventually(lambda: heard(two))

    told = [(entry.plan_id, entry.number, entry.stage) for entry in dict.fromkeys(entries)]
    assert told == [("one", 1, Stage.HANDED_OVER), ("two", 1, Stage.HANDED_OVER)]
