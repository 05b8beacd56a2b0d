"""Every service under load, with a fault in progress. One system goes through all of it."""

import signal
from base64 import b64decode
from contextlib import closing

import httpx
import pytest

from rootward.adapters.bus import Message
from rootward.adapters.kafka import KafkaBus
from rootward.cli.main import SERVICES
from rootward.events.topics import Topic
from rootward.settings.load import load
from tests.conftest import skipped_if_missing
from tests.faults.load import CULPRIT
from tests.faults.site import OUTAGE_S, Site, long_form
from tests.servers import kafka as brokers
from tests.servers.disks import small_disk
from tests.support.commands import frozen
from tests.support.groups import is_shared_by
from tests.support.receivers import receiving
from tests.support.wire import webhook

PREFIX = "faults"
SHARING = ["summarizer", "detector"]
if OUTAGE_S:
    SHARING += ["compressor", "observer", "indexer", "probe"]


class OnKafka(Site):
    """A process is named for its service, and a further one as in "notifier 2"."""

    def command(self, name):
        return "run", name.split()[0]

    @property
    def gateway(self):
        return self.processes["gateway"]

    @property
    def console(self):
        return self.processes["console"]

    def span_batches(self):
        url, prefix = (self.environment[f"ROOTWARD_SEARCH_{one}"] for one in ("URL", "PREFIX"))
        query = {"query": {"exists": {"field": "trace_keys"}}, "size": 10_000}
        reply = httpx.post(
            f"{url}/{prefix}.batches.*/_search", json=query, trust_env=False, timeout=60
        )
        hits = reply.json()["hits"]["hits"] if reply.is_success else []
        return [b64decode(one["_source"]["payload"]) for one in hits]


@pytest.fixture(scope="module")
def disk():
    with small_disk(256) as disk:
        yield disk


@pytest.fixture(scope="module")
def broker(disk):
    """Its own, since one with the topics of all other tests would be slow to start again."""
    with skipped_if_missing("Kafka"), brokers.native(disk.folder / "kafka") as (broker, _):
        yield broker


@pytest.fixture(scope="module")
def site(broker, elasticsearch, tmp_path_factory):
    with elasticsearch.own_prefix() as prefix, receiving(lambda _: (503, {}, b"")) as dead_source:
        environment = {
            "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": broker.bootstrap_servers,
            "ROOTWARD_KAFKA_PREFIX": PREFIX,
            "ROOTWARD_KAFKA_PARTITIONS": "2",
            "ROOTWARD_KAFKA_SESSION_TIMEOUT_S": "6",
            "ROOTWARD_SEARCH_URL": elasticsearch.url,
            "ROOTWARD_SEARCH_PREFIX": prefix,
            "ROOTWARD_PROMETHEUS_URL": dead_source.url,
        }
        with OnKafka(tmp_path_factory.mktemp("site"), environment) as site:
            site.begin(*SERVICES, "notifier 2")
            yield site


def test_a_dead_source_and_a_stalled_model_hold_up_no_diagnosis(site):
    site.admits("Rootward cannot read prometheus")
    site.wait("the model is asked", lambda: site.model.requests)

    (incident,) = site.incidents()
    assert incident["causes"][0]["entity"]["name"] == CULPRIT
    assert incident["repairs"]


def test_an_alert_and_an_approval_pass_a_backlog_which_is_named(site):
    alert = webhook({"alertname": "Paging", "service": CULPRIT}, startsAt="")
    with frozen(site.processes["summarizer"], site.processes["compressor"]):
        site.admits("Rootward's own summarizer is")
        site.gateway.http.post("/webhooks/alertmanager", json=alert).raise_for_status()
        site.wait("the alert is in the incident", lambda: site.incidents()[0]["alerts"])
        site.approve()
        site.hold()
    site.check()


@pytest.mark.parametrize(
    "victims", [[one] for one in SERVICES] if OUTAGE_S else [SERVICES], ids=" ".join
)
def test_kill(site, victims):
    with site.surviving(), site.killed(*victims):
        site.hold()


def test_workers_join_and_leave(site, broker):
    def have(members):
        return all(is_shared_by(broker, f"{PREFIX}.{one}", members) for one in SHARING)

    with site.surviving():
        site.start(*(f"{one} 2" for one in SHARING))
        site.wait("they share the partitions", lambda: have(2))
        site.hold()
        for name in SHARING:
            assert site.processes[name].end(signal.SIGTERM) == 0, site.report()
            site.processes[name] = site.processes.pop(f"{name} 2")


def test_poison_on_every_topic(site):
    topics = [one for one in Topic if not one.compacted]
    with site.surviving(), closing(KafkaBus(load(site.environment))) as bus:
        bus.send([Message(topic, 0, b"poison") for topic in topics])

        def kept():
            return {one["topic"] for one in site.get("/api/dead-letters")["dead_letters"]}

        site.wait("each is a dead letter", lambda: kept() == {one.value for one in topics})
        site.admits("Rootward could not handle")


def test_the_search_server_stops(site, elasticsearch):
    if not elasticsearch.process:
        pytest.skip("the search server is not the tests' own")
    with site.surviving(), elasticsearch.process.down():
        through_ns = site.load.through_ns
        site.admits("Rootward cannot use its own store")
        site.wait("telemetry is still taken", lambda: site.load.through_ns > through_ns)
        site.hold()


def test_the_broker_is_killed(site, broker):
    with site.surviving(), broker.process.down():
        site.refuses()
        site.admits("Rootward cannot use its own bus")
        site.hold()


@long_form
def test_the_brokers_disk_is_full(site, broker, disk):
    with site.surviving():
        try:
            with skipped_if_missing("disk to fill"):
                disk.fill()
            site.refuses()
            site.hold()
        finally:
            with broker.process.down():  # it gives up when it cannot write
                disk.free()


def test_the_incident_ends_and_every_service_stops_cleanly(site):
    site.end_well()
    site.stop_cleanly()
