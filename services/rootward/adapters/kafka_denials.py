"""What to say when Kafka's authorizer says no."""

from collections.abc import Iterator

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import AdminClient

from rootward.settings.model import KafkaSettings

_TIMEOUT_S = 5.0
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
    options = {"include_authorized_operations": True, "request_timeout": _TIMEOUT_S}
    replies = dict(admin.describe_topics(TopicCollection(topics), **options))
    if groups:
        described = admin.describe_consumer_groups(groups, **options)
        replies |= {f"as the group {name}": reply for name, reply in described.items()}
    for name, reply in replies.items():
        if (error := reply.exception()) and is_denial(error.args[0]):
            yield name
            continue
        allowed = reply.result().authorized_operations  # none at all if the broker does not tell
        if allowed and operation.upper() not in (one.name for one in allowed):
            yield name
