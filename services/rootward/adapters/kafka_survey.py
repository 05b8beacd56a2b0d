"""What Kafka says of itself. Unlike the bus, this creates no topic."""

import re
import time
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from rootward.adapters.kafka_config import client_config, topic_name
from rootward.adapters.reachability import Address, why_unreachable
from rootward.errors import BadInput, Unavailable
from rootward.events.topics import Topic
from rootward.settings.model import KafkaSettings

_TRY_S, _PATIENCE_S = 1.0, 8.0
_DEFAULT_PORT = 9092
_REMEDIES = {
    KafkaError._AUTHENTICATION: "kafka.sasl_mechanism, kafka.sasl_username and kafka.sasl_password",
    KafkaError._SSL: "kafka.tls and kafka.ca_file",
}
# A listener that wants SASL, or a client's certificate, only hangs up.
_OTHERWISE = "that this port is Kafka's, and whether it needs kafka.sasl_mechanism or a certificate"
# How the client's errors name a broker that Kafka told it of. A configured one ends in /bootstrap.
_ADVERTISED = re.compile(r"(?:\w+://)?\[?(\S+?)\]?:(\d+)/\d+: ")


class Survey(NamedTuple):
    brokers: list[Address]  # as they advertise themselves
    missing_topics: list[str]


def bootstrap_addresses(settings: KafkaSettings) -> list[Address]:
    addresses = []
    for entry in filter(None, settings.bootstrap_servers.replace(",", " ").split()):
        host, colon, port = (named := entry.rpartition("://")[2]).rpartition(":")
        if not colon or named.endswith("]"):
            host, port = named, str(_DEFAULT_PORT)
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise BadInput(f"kafka.bootstrap_servers has {entry!r}, which is not HOST:PORT")
        addresses.append(Address(host.strip("[]"), int(port), settings.tls))
    return addresses


def survey(settings: KafkaSettings) -> Survey:
    """Raises BadInput or Unavailable."""
    problems: list[KafkaError] = []
    quiet: dict[str, Any] = {"error_cb": problems.append, "log_level": 0}
    try:
        admin = AdminClient(client_config(settings) | quiet)
    except KafkaException as error:
        raise BadInput(f"the Kafka settings cannot be used: {error.args[0].str()}") from error
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            found = admin.list_topics(timeout=_TRY_S)
            break
        except KafkaException as error:
            admin.poll(0)  # the reason comes as a callback
            reasons = [one for one in problems if one.code() != KafkaError._ALL_BROKERS_DOWN]
            if reasons or time.monotonic() > deadline:
                # The client may move on to an advertised address before it has asked.
                for named in filter(None, (_ADVERTISED.match(one.str()) for one in reasons)):
                    _check_advertised(Address(named[1], int(named[2]), settings.tls))
                reason = reasons[0] if reasons else error.args[0]
                remedy = _REMEDIES.get(reason.code(), _OTHERWISE)
                raise Unavailable(f"{reason.str()}; check {remedy}") from error
    brokers = [Address(str(one.host), one.port, settings.tls) for one in found.brokers.values()]
    for broker in brokers:
        _check_advertised(broker)
    names = (topic_name(settings, topic) for topic in Topic)
    return Survey(brokers, [name for name in names if name not in found.topics])


def _check_advertised(broker: Address) -> None:
    if problem := why_unreachable(broker):
        raise Unavailable(
            f"Kafka answers, but sends clients on to {broker}, and {problem};"
            " correct the broker's advertised.listeners"
        )
