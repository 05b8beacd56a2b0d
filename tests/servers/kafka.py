"""One Apache Kafka node in KRaft mode."""

import logging
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers.downloads import cached, maven_artifacts, tool
from tests.servers.processes import (
    Server,
    container,
    free_ports,
    prepare,
    reserved_ports,
    running,
    scratch_folder,
    self_signed_certificate,
)

VERSION = "4.4.0"
SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_CLUSTER_ID = "cm9vdHdhcmQtdGVzdHMtMQ"
_ONE_NODE = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": (
        "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT"
    ),
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "log.index.size.max.bytes": 2**20,
}


@dataclass(frozen=True)
class Kafka:
    bootstrap_servers: str
    process: Server | None = None  # if it was started natively
    misadvertised: str = ""  # likewise: a listener that sends its clients on to a closed port


@dataclass(frozen=True)
class SecureKafka:
    """A SASL_SSL listener. The one user may sign in with any of SASL_MECHANISMS."""

    bootstrap_servers: str
    ca_file: Path
    username: str
    password: str


@contextmanager
def native(data=None):
    """Yields a Kafka and a SecureKafka: two listeners of one broker, whose logs go in `data`."""
    java = [tool("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    java += ["-cp", f"{cached(f'kafka-{VERSION}', _fetch)}/*"]
    with scratch_folder("kafka") as folder, reserved_ports(5) as ports:
        plain, tls, controller, astray, closed = (f"127.0.0.1:{port}" for port in ports)
        secure = SecureKafka(tls, folder / "ca.pem", "rootward", secrets.token_hex(12))
        listeners = f"PLAINTEXT://{plain},SASL_SSL://{tls},CONTROLLER://{controller}"
        properties = {
            **_ONE_NODE,
            **_security(folder, secure),
            "listeners": f"{listeners},HOST://{astray}",
            "advertised.listeners": f"{listeners},HOST://{closed}",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": data or folder / "data",
        }
        config = folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        users = [
            f"--add-scram={mechanism}=[name={secure.username},password={secure.password}]"
            for mechanism in SASL_MECHANISMS
            if mechanism != "PLAIN"
        ]
        prepare(*java, "kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", config, *users)
        with running([*java, "kafka.Kafka", config], folder, lambda: _answers(plain)) as process:
            yield Kafka(plain, process, astray), secure


@contextmanager
def in_container():
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    properties = {
        **_ONE_NODE,
        "listeners": "HOST://:9094,PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093",
        "advertised.listeners": f"HOST://{address},PLAINTEXT://localhost:9092",
        "controller.quorum.voters": "1@localhost:9093",
    }
    environment = {f"KAFKA_{k.upper().replace('.', '_')}": str(v) for k, v in properties.items()}
    with container(f"apache/kafka:{VERSION}", {9094: port}, environment, lambda: _answers(address)):
        yield Kafka(address)


def _fetch(folder):
    maven_artifacts(
        folder, f"org.apache.kafka:kafka_2.13:{VERSION}:jar", "org.slf4j:slf4j-simple:1.7.36:jar"
    )


def _security(folder, secure):
    """Makes a self-signed certificate, and returns the properties of the listener."""
    keys = folder / "broker.p12"
    self_signed_certificate(keys, secure.password, secure.ca_file)
    modules = "org.apache.kafka.common.security"
    scram = f"{modules}.scram.ScramLoginModule required;"
    return {
        # Only the users that a test makes are held to ACLs.
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:{secure.username}",
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": keys,
        "ssl.keystore.password": secure.password,
        "sasl.enabled.mechanisms": ",".join(SASL_MECHANISMS),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_{secure.username}="{secure.password}";'
        ),
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
    }


def _answers(address):
    from confluent_kafka import KafkaException
    from confluent_kafka.admin import AdminClient

    # With a logger, refused connections are not printed while the broker starts.
    admin = AdminClient({"bootstrap.servers": address, "logger": logging.getLogger(__name__)})
    try:
        return bool(admin.list_topics(timeout=1).brokers)
    except KafkaException:
        return False
