"""What `rootward acls` grants, and what Kafka's authorizer then refuses."""

import os
import subprocess
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient

from rootward.adapters.bus import Message
from rootward.adapters.kafka import KafkaBus
from rootward.cli.main import SERVICES
from rootward.doctor import own
from rootward.errors import Unavailable
from rootward.events.topics import Topic
from rootward.runtime.permissions import NEEDS
from rootward.runtime.services import STATEFUL, indexers
from rootward.settings.load import load
from rootward.settings.model import Settings
from tests.deploy.kafka_users import Users, bindings
from tests.support.commands import Running, eventually, rootward
from tests.support.doctoring import finding


def writers_of(topic):
    return {role for role, needs in NEEDS.items() if topic in (*needs.writes, *needs.keeps)}


def test_every_service_topic_and_group_is_in_the_table():
    assert NEEDS.keys() == {*SERVICES, "replay"}
    assert [one for one in Topic if not writers_of(one) - {"console"}] == [Topic.SCHEMAS]
    assert NEEDS["indexer"].groups == {one.name: one.topic for one in indexers(None)}
    for service in STATEFUL:
        assert NEEDS[service.name].groups[service.name] is service.topic
        assert NEEDS[service.name].keeps == (service.state_topic,)


def test_few_can_reach_the_executor():
    assert writers_of(Topic.EXECUTOR_STATE) == {"executor"}
    assert writers_of(Topic.ACTIONS) == {"observer", "probe", "console"}


def test_the_script_passes_on_its_arguments_and_keeps_a_name_whole(tmp_path):
    program = tmp_path / "kafka-acls"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    script = rootward("acls", "gateway", "--user", "CN={role},O=Ann's $shop").stdout

    done = subprocess.run(
        ["sh", "-s", "--", "--command-config", "my file"],
        input=script,
        env=os.environ | {"KAFKA_ACLS": str(program)},
        capture_output=True,
        text=True,
    )

    first = ["--command-config", "my file", "--add", "--allow-principal"]
    assert done.stdout.splitlines()[:5] == [*first, "User:CN=gateway,O=Ann's $shop"]
    assert "executor" in rootward("acls", "executer", status=2).stderr


@pytest.fixture(scope="module")
def users(native_kafka, secure_kafka):
    users = Users(*native_kafka)
    early = rootward("topics", environment=users.of("gateway"), status=1).stderr
    assert f"{users.prefix}-gateway find or create {users.prefix}.telemetry" in early
    assert f"{users.prefix}.actions" in rootward("topics", environment=users.of("setup")).stdout
    return users


def bus_of(users, role):
    return closing(KafkaBus(load(users.of(role))))


@pytest.mark.parametrize(
    ("role", "topic"),
    [
        ("gateway", Topic.ACTIONS),
        ("collector", Topic.ACTIONS),
        ("console", Topic.EXECUTOR_STATE),
        ("observer", Topic.EXECUTOR_STATE),
        ("notifier", Topic.INCIDENTS),
    ],
)
def test_a_denied_write_names_the_user_the_topic_and_the_remedy(users, role, topic):
    said = f"{users.prefix}-{role} write to {users.prefix}.{topic.value}; `rootward acls`"
    with bus_of(users, role) as bus:
        for _ in range(2):  # the second time, the client remembers
            with pytest.raises(Unavailable, match=said):
                bus.send([Message(Topic.SCHEMAS, 0, None, "none"), Message(topic, 0, b"no", "k")])
        assert bus.written(topic, [0]) == 0


def test_a_denied_read_is_named_too(users, caplog):
    with bus_of(users, "gateway") as bus:
        with pytest.raises(Unavailable, match=f"read {users.prefix}.executor-state"):
            bus.latest(Topic.EXECUTOR_STATE, 0)
        with closing(bus.subscribe("executor", Topic.ACTIONS, print, print)) as member:
            said = f"read {users.prefix}.actions in the group {users.prefix}.executor"
            eventually(lambda: not member.poll(0.1) and said in caplog.text)


def test_a_service_says_at_its_start_all_that_it_lacks(users, capfd):
    def written():
        said.append(capfd.readouterr().err)
        return "".join(said)

    said, prefix = [], users.prefix
    detector = Running("run", "detector", environment=users.of("gateway"))
    try:
        eventually(lambda: f"read {prefix}.summaries, read as the group {prefix}.det" in written())
    finally:
        detector.end()

    assert f"write {prefix}.dead-letters, write {prefix}.detector-state; `rootward a" in written()


@pytest.mark.parametrize(
    ("service", "wrong", "said"),
    [
        ("gateway", {}, "has every topic, which the gateway may use"),
        ("executor", {}, ".actions"),
        ("gateway", {"SASL_PASSWORD": "wrong"}, "kafka.sasl_password"),
        ("gateway", {"CA_FILE": ""}, "kafka.ca_file"),
        ("gateway", {"TLS": "false", "CA_FILE": ""}, "speaks only TLS; change kafka.tls"),
        ("gateway", {"PREFIX": "other"}, "are missing or hidden from this user"),
    ],
)
def test_the_doctor_explains_what_the_broker_refuses(users, service, wrong, said):
    environment = users.of("gateway") | {f"ROOTWARD_KAFKA_{k}": v for k, v in wrong.items()}

    found = finding("kafka", environment, service)

    assert said in found
    assert found.startswith("ok") == (service == "gateway" and not wrong)


def test_the_doctor_explains_a_listener_that_is_advertised_wrongly(native_kafka):
    found = finding("kafka", {"ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": native_kafka[0].misadvertised})

    assert "Kafka answers, but sends clients on to 127.0.0.1:" in found
    assert "correct the broker's advertised.listeners" in found


@pytest.mark.parametrize("delay_s", [0.002, 0.005, 0.01, 0.02])
def test_a_wrong_listener_is_explained_when_the_client_asks_late(
    native_kafka, monkeypatch, delay_s
):
    class Late(AdminClient):
        def list_topics(self, **arguments):
            time.sleep(delay_s)  # as on a busy machine
            return super().list_topics(**arguments)

    monkeypatch.setattr("rootward.adapters.kafka_survey.AdminClient", Late)
    settings = Settings(kafka={"bootstrap_servers": native_kafka[0].misadvertised})

    with pytest.raises(Unavailable, match="correct the broker's advertised"):
        own.kafka(settings, None)


def test_a_user_who_may_write_nowhere_is_told_so(users):
    nobody = f"{users.prefix}-reader"
    users.add(nobody)
    script = rootward("acls", "setup", "--user", nobody, environment=users.of("setup")).stdout
    users.grant([one for one in bindings(script) if one.operation.name == "DESCRIBE"])

    done = rootward("run", "summarizer", environment=users.of("reader"), status=2)

    assert f"{nobody} write to any topic; `rootward acls`" in done.stderr


def test_a_grant_takes_effect_without_a_restart(users):
    def is_sent():
        try:
            bus.send([Message(Topic.PROBES, 0, b"at last")])
        except Unavailable:
            return False
        return True

    environment = users.of("replay")
    script = rootward(
        "acls", "executor", "--user", f"{users.prefix}-replay", environment=environment
    )
    with bus_of(users, "replay") as bus:
        assert not is_sent()
        users.grant(list(bindings(script.stdout)))
        eventually(is_sent)
