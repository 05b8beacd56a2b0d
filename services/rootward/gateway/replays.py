"""The events that `rootward replay --to` sends."""

import re
from dataclasses import replace

from rootward.errors import BadInput
from rootward.events import codec
from rootward.events.alerts import Alert
from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import LIVE, Batch, Watermark
from rootward.gateway.items import check_counts

Event = Batch | Watermark | Alert | ClusterUpdate

_STREAM = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def read(body: bytes, now_ns: int) -> list[Event]:
    """All of the body's events or none, stamped with this gateway's clock, not the sender's."""
    decoder = codec.Decoder([Batch, Watermark, Alert, ClusterUpdate])
    check_counts(1 for _ in codec.unframe(body))
    events = [_arrived(decoder.decode(payload), now_ns) for payload in codec.unframe(body)]
    check_counts(len(event.rows) for event in events if isinstance(event, Batch))
    return events


def _arrived(event: Event, now_ns: int) -> Event:
    if event.stream == LIVE:
        raise BadInput(f'a replay cannot write to the stream "{LIVE}"; give it another name')
    if not _STREAM.fullmatch(event.stream):
        raise BadInput("a stream's name is 1 to 64 letters, digits, dots, dashes or underscores")
    if isinstance(event, Batch):
        return replace(event, received_ns=now_ns)
    if isinstance(event, Watermark):
        return replace(event, sent_ns=now_ns)
    return event
