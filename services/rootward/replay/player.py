"""Sends a recording's steps, at its own pace or faster."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rootward.errors import RootwardError, Unavailable
from rootward.events.handler import Publish
from rootward.events.telemetry import Watermark
from rootward.replay.recording import SOURCE, Recording, Step
from rootward.times import SECOND

_PATIENCE_S = 120.0  # with a receiver that has taken something, and is now behind or restarting
_HEARTBEAT_S = 60.0


def play(recording: Recording, stream: str, send: Publish, speed: float | None) -> Iterator[Step]:
    """Yields each step once it is durable. `speed` is how many times faster than real time."""
    began = time.monotonic()
    sent_ns: int | None = None
    # A step covers a quarter of a second of waiting, so that a paced replay flows evenly.
    max_span_ns = None if speed is None else round(speed * SECOND / 4)
    try:
        for step in recording.steps(stream, time.time_ns, max_span_ns):
            due = 0.0 if speed is None else (step.time_ns - recording.first_ns) / SECOND / speed
            while (wait_s := began + due - time.monotonic()) > 0:
                time.sleep(min(wait_s, _HEARTBEAT_S))
                if wait_s > _HEARTBEAT_S and sent_ns is not None:  # lest it seem abandoned
                    _insist(send, [Watermark(stream, SOURCE, sent_ns, time.time_ns())], _PATIENCE_S)
            _insist(send, step.events, 0 if sent_ns is None else _PATIENCE_S)
            sent_ns = step.time_ns
            yield step
    except KeyboardInterrupt:
        if sent_ns is not None:
            with suppress(RootwardError):
                send([Watermark(stream, SOURCE, sent_ns, time.time_ns(), final=True)])
        raise


def _insist(send: Publish, events: Sequence[object], patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return send(events)
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(1)
