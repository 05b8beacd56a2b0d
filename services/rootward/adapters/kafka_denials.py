"""What to say when Kafka's authorizer says no."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import AdminClient

from rootward.settings.model import KafkaSettings

_TIMEOUT_S, _PAUSE_S = 5.0, 0.25
_OPTIONS: dict[str, Any] = {"include_authorized_operations": True, "request_timeout": _TIMEOUT_S}
_NOT_READY = (
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)
_DENIED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


def is_denial(error: KafkaError) -> bool:
    return error.code() in _DENIED


def denial(settings: KafkaSettings, action: str) -> str:
    who = f"the user {settings.sasl_username}" if settings.sasl_mechanism else "this client"
    return f"Kafka does not let {who} {action}; `rootward acls` prints what each service needs"


def denied(
    admin: AdminClient, operation: str, topics: list[str], groups: list[str]
) -> Iterator[str]:
    """Those on which the broker says that `operation` is not allowed. Raises KafkaException."""
    replies = dict(admin.describe_topics(TopicCollection(topics), **_OPTIONS))
    if groups:
        described = _described_groups(admin, groups)
        replies |= {f"as the group {name}": reply for name, reply in described.items()}
    for name, reply in replies.items():
        if (error := reply.exception()) and is_denial(error.args[0]):
            yield name
            continue
        allowed = reply.result().authorized_operations  # none at all if the broker does not tell
        if allowed and operation.upper() not in (one.name for one in allowed):
            yield name


def _described_groups(admin: AdminClient, groups: list[str]) -> dict[str, Future[Any]]:
    """A new broker sets up its coordinator only when it is first asked about a group."""
    deadline = time.monotonic() + _TIMEOUT_S
    while True:
        replies = admin.describe_consumer_groups(groups, **_OPTIONS)
        errors = filter(None, (reply.exception() for reply in replies.values()))
        is_ready = all(one.args[0].code() not in _NOT_READY for one in errors)
        if is_ready or time.monotonic() > deadline:
            return replies
        time.sleep(_PAUSE_S)
