"""rootward replay"""

import os
import secrets
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from rich.console import Console
from rich.progress import Progress

from rootward.cli.reading import report_files
from rootward.cli.text import notice
from rootward.events.alerts import Alert
from rootward.events.cluster import ClusterUpdate
from rootward.events.codec import encode, frame
from rootward.events.handler import Publish
from rootward.events.routing import route
from rootward.events.telemetry import Batch, Watermark
from rootward.replay.player import play
from rootward.replay.recording import Recording, Step
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.texts import counted

_NOTICE_EVERY_S = 5.0
_BODY_BYTES = 2**20  # what proxies commonly allow


def run(options: Namespace) -> None:
    settings = load(os.environ)
    stream = f"replay-{secrets.token_hex(4)}"
    receiver = _gateway(options.to, settings) if options.to else _kafka(settings)
    with receiver as send, Recording(options.paths, settings) as recording:
        report_files(recording)
        _show_progress(play(recording, stream, send, options.speed), recording.rows)
    notice(f"sent {counted(recording.rows, 'record')}; see `rootward incidents --stream {stream}`")
    print(stream)


@contextmanager
def _gateway(url: str, settings: Settings) -> Iterator[Publish]:
    from rootward.adapters.api import Api

    token = settings.ingest_token or settings.token
    with closing(Api(url, token.get_secret_value() if token else None)) as api:

        def send(events: Sequence[object]) -> None:
            for body in _bodies(map(encode, _in_parts(events))):
                api.request("POST", "/api/replays/events", content=body)

        yield send


def _in_parts(events: Sequence[object]) -> Iterator[object]:
    """A large cluster would not fit in one request."""
    for event in events:
        if isinstance(event, ClusterUpdate):
            yield from (part.event for part in route(event, lambda _: 1))
        else:
            yield event


def _bodies(payloads: Iterable[bytes]) -> Iterator[bytes]:
    body = b""
    for payload in payloads:
        if body and len(body) + len(payload) > _BODY_BYTES:
            yield body
            body = b""
        body += frame([payload])
    yield body


@contextmanager
def _kafka(settings: Settings) -> Iterator[Publish]:
    from rootward.adapters.kafka import KafkaBus
    from rootward.adapters.publisher import Publisher

    with closing(KafkaBus(settings)) as bus:
        publisher, announced = Publisher(bus), False

        def send(events: Sequence[object]) -> None:
            nonlocal announced
            if not announced:
                publisher.announce([Batch, Watermark, Alert, ClusterUpdate])
                announced = True
            publisher.publish(events)

        yield send


def _show_progress(steps: Iterable[Step], total: int) -> None:
    """A bar on a terminal; elsewhere, a line now and then."""
    on_terminal = sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=not on_terminal) as bar:
        task, sent, noticed = bar.add_task("replaying", total=total), 0, time.monotonic()
        for step in steps:
            sent += step.rows
            bar.update(task, completed=sent)
            if not on_terminal and time.monotonic() - noticed >= _NOTICE_EVERY_S:
                noticed = time.monotonic()
                notice(f"{sent / total:.0%} sent ({sent:,} of {total:,})")
