"""Sets aside a message that cannot be read or handled, and says so."""

import logging

from prometheus_client import Counter

from rootward.adapters.bus import Delivery
from rootward.errors import RootwardError
from rootward.events.plumbing import DeadLetter
from rootward.events.topics import Topic

log = logging.getLogger(__name__)

_LONGEST_REASON = 2000
_COUNT = Counter("rootward_dead_letters", "Events that a service could not handle.", ["service"])


def dead_letter(
    service: str, topic: Topic, delivery: Delivery, error: Exception, now_ns: int
) -> DeadLetter:
    """Logs and counts it. The caller publishes it."""
    expected = isinstance(error, RootwardError)
    reason = (str(error) if expected else repr(error))[:_LONGEST_REASON]
    where = service, topic.value, delivery.partition, delivery.offset
    letter = DeadLetter(*where, reason, now_ns, delivery.payload)
    log.error("dead letter %s: %s", letter.id, reason, exc_info=None if expected else error)
    _COUNT.labels(service).inc()
    return letter
