"""What the settings mean for Kafka's clients and topics."""

import logging
from typing import Any

from rootward.adapters.bus import MAX_MESSAGE_BYTES
from rootward.events.topics import Topic
from rootward.settings.model import KafkaSettings, Settings

log = logging.getLogger("librdkafka")

# Room for a dead letter that holds a message of the largest size.
BROKER_MESSAGE_BYTES = MAX_MESSAGE_BYTES + 2**20
TIMEOUT_S = 10.0
_HOUR_MS = 3_600_000
SAME_PARTITIONS = {
    Topic.SUMMARIZER_STATE: Topic.TELEMETRY,
    Topic.COMPRESSOR_STATE: Topic.TELEMETRY,
    Topic.DETECTOR_STATE: Topic.SUMMARIES,
    Topic.OBSERVER_STATE: Topic.OBSERVATIONS,
}


def topic_name(settings: KafkaSettings, topic: Topic) -> str:
    return f"{settings.prefix}.{topic.value}"


def client_config(settings: KafkaSettings) -> dict[str, Any]:
    password = settings.sasl_password
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    config = {
        "bootstrap.servers": settings.bootstrap_servers,
        "client.id": settings.prefix,
        "security.protocol": f"SASL_{protocol}" if settings.sasl_mechanism else protocol,
        "ssl.ca.location": settings.ca_file,
        "ssl.certificate.location": settings.cert_file,
        "ssl.key.location": settings.key_file,
        "sasl.mechanism": settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": password and password.get_secret_value(),
        "message.max.bytes": BROKER_MESSAGE_BYTES,
    }
    return {key: str(value) for key, value in config.items() if value} | {"logger": log}


def topic_config(topic: Topic, settings: Settings) -> dict[str, str]:
    config = {"max.message.bytes": str(BROKER_MESSAGE_BYTES)}
    if topic.compacted:
        # A worker reads its state whole when it starts, so old versions must go soon.
        return config | {"cleanup.policy": "compact", "segment.ms": str(_HOUR_MS // 6)}
    hours = settings.retention.raw_hours if topic in (Topic.TELEMETRY, Topic.FIGURES) else 7 * 24
    return config | {"retention.ms": str(round(hours * _HOUR_MS)), "segment.ms": str(_HOUR_MS)}
