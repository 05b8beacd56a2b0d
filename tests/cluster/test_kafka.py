"""What only the Kafka bus does."""

import secrets
from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from rootward.adapters import kafka as adapter
from rootward.adapters.bus import Message, Reader
from rootward.adapters.kafka import KafkaBus
from rootward.errors import BadInput, Unavailable
from rootward.events.codec import encode
from rootward.events.plumbing import Checkpoint
from rootward.events.telemetry import Metrics
from rootward.events.topics import Topic
from rootward.events.windows import Progress, Summary, Tallies
from rootward.runtime.faust_app import FaustService
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.services import DETECTOR
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.times import SECOND
from tests.servers.processes import free_ports
from tests.support.commands import eventually, rootward


def test_topics_are_created_with_their_partitions_and_retention(kafka):
    prefix = secrets.token_hex(4)
    options = {"bootstrap_servers": kafka.bootstrap_servers, "prefix": prefix, "partitions": 3}
    with closing(KafkaBus(Settings(kafka=options, retention={"raw_hours": 2}))) as bus:
        assert bus.partitions(Topic.TELEMETRY) == bus.partitions(Topic.DETECTOR_STATE) == 3
        assert bus.partitions(Topic.SCHEMAS) == 1
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})

    def setting(topic, name):
        (reply,) = admin.describe_configs([ConfigResource("topic", f"{prefix}.{topic}")]).values()
        return reply.result()[name].value

    assert setting("telemetry", "retention.ms") == "7200000"
    assert setting("detector-state", "cleanup.policy") == "compact"
    with closing(KafkaBus(Settings(kafka=options | {"partitions": 9}))) as later:
        assert later.partitions(Topic.TELEMETRY) == 3


def secured(server):
    return {
        "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": server.bootstrap_servers,
        "ROOTWARD_KAFKA_TLS": "true",
        "ROOTWARD_KAFKA_CA_FILE": str(server.ca_file),
        "ROOTWARD_KAFKA_SASL_MECHANISM": "PLAIN",
        "ROOTWARD_KAFKA_SASL_USERNAME": server.username,
        "ROOTWARD_KAFKA_SASL_PASSWORD": server.password,
    }


def test_tls_and_sasl_reach_both_clients(cluster, secure_kafka, recording):
    cluster.environment |= secured(secure_kafka) | {
        "ROOTWARD_KAFKA_SASL_MECHANISM": "SCRAM-SHA-256"
    }
    *_, observer = cluster.start("summarizer", "detector", "observer")
    rootward("replay", recording[0], environment=cluster.environment)
    # Only Faust, reading summaries and writing its table, can bring these about.
    eventually(lambda: observer.metric("rootward_events_handled_total"))
    with closing(KafkaBus(load(cluster.environment))) as bus:
        eventually(lambda: "0/checkpoint" in bus.latest(Topic.DETECTOR_STATE, 0))


def test_a_wrong_password_is_named(secure_kafka, monkeypatch):
    monkeypatch.setattr(adapter, "TIMEOUT_S", 3)
    settings = load(secured(secure_kafka) | {"ROOTWARD_KAFKA_SASL_PASSWORD": "wrong"})
    with closing(KafkaBus(settings)) as bus, pytest.raises(Unavailable, match="uthentication"):
        bus.check()


def test_faust_dead_letters_a_poison_message_and_goes_on(cluster, recording):
    console, _, _, observer = cluster.start("console", "summarizer", "detector", "observer")
    with closing(KafkaBus(load(cluster.environment))) as bus:
        bus.send([Message(Topic.SUMMARIES, one, b"poison") for one in range(4)])
    rootward("replay", recording[0], environment=cluster.environment)
    eventually(lambda: observer.metric("rootward_events_handled_total"))
    eventually(lambda: len(console.http.get("/api/dead-letters").json()["dead_letters"]) == 4)


def test_faust_starts_again_rereads_what_it_dropped_and_is_not_behind_when_idle(cluster):
    mishaps = ["drop", "crash"]

    class Unlucky(FaustService):
        """Faust drops messages when it clears its queues, and gives up on some errors."""

        async def _process(self, app, *arguments):
            if not mishaps:
                await super()._process(app, *arguments)
            elif mishaps.pop() == "crash":
                await app.crash(ConnectionError())

    settings, lifetime = load(cluster.environment), Lifetime()
    # One of two senders has spoken, so nothing comes of it.
    quiet = Summary("s", Progress(0, 2, SECOND), Tallies.of([]), Metrics.of([]))
    with closing(KafkaBus(settings)) as bus:
        bus.send([Message(Topic.SUMMARIES, 0, b"poison")])
        lifetime.spawn("detector", Unlucky(DETECTOR, settings, bus, lifetime).run)
        try:
            eventually(lambda: bus.latest(Topic.DEAD_LETTERS, 0))
            bus.send([Message(Topic.SUMMARIES, 0, encode(quiet))])
            eventually(lambda: bus.lags([Reader("detector", Topic.SUMMARIES)])[0].messages == 0)
        finally:
            lifetime.end()


def test_faust_refuses_state_of_a_newer_format(cluster):
    with closing(KafkaBus(load(cluster.environment))) as bus:
        newer = encode(Checkpoint(format_version=99, offset=0, reread_from=0, entries={}))
        bus.send([Message(Topic.DETECTOR_STATE, 0, newer, "0/checkpoint")])
        bus.send([Message(Topic.SUMMARIES, 0, b"anything")])
    done = rootward("run", "detector", environment=cluster.environment, status=2)
    assert "format version 99" in done.stderr


def test_a_broker_that_is_down_is_unavailable(monkeypatch):
    monkeypatch.setattr(adapter, "TIMEOUT_S", 0.5)
    address = f"127.0.0.1:{free_ports(1)[0]}"
    bus = KafkaBus(Settings(kafka={"bootstrap_servers": address}))
    with closing(bus), pytest.raises(Unavailable, match=address):
        bus.send([Message(Topic.TELEMETRY, 0, b"lost")])


def test_a_missing_certificate_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"ssl\.ca\.location"):
        KafkaBus(Settings(kafka={"tls": True, "ca_file": tmp_path / "absent.pem"}))
