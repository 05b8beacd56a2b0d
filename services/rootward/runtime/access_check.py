"""Says at the start what Kafka would deny later: else a repair would be the first to find out."""

import logging

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.kafka_denials import denial
from rootward.errors import Unavailable
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.permissions import grants
from rootward.settings.model import KafkaSettings

log = logging.getLogger(__name__)

_AGAIN_S = 60


def lacking(role: str, settings: KafkaSettings, bus: KafkaBus) -> list[str]:
    """Such as "write rootward.actions". Raises Unavailable."""
    wanted = (one for one in grants(role, settings.prefix) if not one.prefixed)
    return [
        f"{one.operation.lower()} {name}"
        for one in wanted
        for name in bus.denied(one.operation, one.topics, one.groups)
    ]


def warn_of_denials(role: str, settings: KafkaSettings, bus: KafkaBus, lifetime: Lifetime) -> None:
    """Only warns, since a server with an authorizer of its own may not answer this truly."""
    pause_s = 1
    while not lifetime.stopping.is_set():
        try:
            if not (missing := lacking(role, settings, bus)):
                break
            log.error("%s", denial(settings, ", ".join(missing)))
            pause_s = _AGAIN_S
        except Unavailable as error:
            log.debug("cannot ask Kafka for this user's permissions: %s", error)
        lifetime.stopping.wait(pause_s)
        pause_s = min(2 * pause_s, _AGAIN_S)
    lifetime.stopping.wait()  # a thread that ends stops its process
