import json
import secrets

import pytest

from tests.support.commands import Running, comparable, eventually, rootward
from tests.support.groups import is_shared_by
from tests.support.traffic import Fault, traffic, write_csv


class Cluster:
    """Services of one installation, each a process of its own."""

    def __init__(self, kafka, search, prefix=None):
        self.prefix = prefix or f"test-{secrets.token_hex(4)}"
        self.environment = {
            "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
            "ROOTWARD_KAFKA_PREFIX": self.prefix,
            "ROOTWARD_KAFKA_PARTITIONS": "4",
            "ROOTWARD_KAFKA_SESSION_TIMEOUT_S": "6",
            "ROOTWARD_SEARCH_URL": search.url,
            "ROOTWARD_SEARCH_PREFIX": self.prefix,
        }
        self.started = []
        self._kafka = kafka

    def start(self, *names):
        services = [Running("run", name, environment=self.environment) for name in names]
        self.started += services
        for service in services:
            eventually(service.is_ready)
        return services

    def wait_for_members(self, service, count):
        eventually(lambda: is_shared_by(self._kafka, f"{self.prefix}.{service}", count))


@pytest.fixture
def cluster(kafka, elasticsearch):
    with elasticsearch.own_prefix() as prefix:
        cluster = Cluster(kafka, elasticsearch, prefix)
        yield cluster
        for service in cluster.started:
            service.end()


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Three faults: the folder, the traffic in it, and what `analyze` makes of it."""
    faults = (
        Fault("slow", "vault", 100, 220),
        Fault("errors", "index", 150, 260),
        Fault("cpu", "stock", 480),
    )
    made = traffic(620, *faults)
    folder = write_csv(made, tmp_path_factory.mktemp("recording"))
    expected = comparable(json.loads(rootward("analyze", folder, "--json").stdout)["incidents"])
    causes = [(one["causes"][0]["entity"]["name"], one["status"]) for one in expected]
    assert causes == [("vault", "resolved"), ("index", "resolved"), ("stock", "open")]
    return folder, made, expected
