"""Runs a service as a Faust app, with its state in a table.

Faust is at-least-once and does not tie a table's changelog to its commits. So events are
acknowledged by hand, after the checkpoint that covers them is in the changelog.
"""

import asyncio
import logging
import ssl
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

import faust
from aiokafka.errors import IllegalStateError  # type: ignore[import-untyped]

from rootward.adapters.bus import Delivery
from rootward.adapters.kafka import BROKER_MESSAGE_BYTES, KafkaBus, topic_name
from rootward.errors import Unavailable
from rootward.runtime.checkpoints import Save
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.services import Service
from rootward.runtime.worker import Worker
from rootward.settings.model import KafkaSettings, Settings

log = logging.getLogger(__name__)

_STUCK_AFTER_S = 120.0
_IDLE_AFTER_S = 3.0
_STOP_WITHIN_S = 20.0
_RAW: dict[str, Any] = {"key_type": bytes, "value_type": bytes}


def credentials(settings: KafkaSettings) -> Any:
    context = None
    if settings.tls:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
    if not settings.sasl_mechanism:
        return context
    password = settings.sasl_password
    return faust.SASLCredentials(
        username=settings.sasl_username,
        password=password.get_secret_value() if password else "",
        ssl_context=context,
        mechanism=settings.sasl_mechanism,
    )


class _AwaitableTable(faust.Table[bytes, bytes]):
    """Keeps the promises of its changelog writes, which Faust itself drops."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.writes: list[Any] = []

    def send_changelog(self, *arguments: Any, **options: Any) -> Any:
        self.writes.append(super().send_changelog(*arguments, **options))
        return self.writes[-1]


class FaustService:
    def __init__(
        self, service: Service, settings: Settings, bus: KafkaBus, lifetime: Lifetime
    ) -> None:
        self._service, self._settings, self._bus, self._lifetime = service, settings, bus, lifetime
        self._workers: dict[int, Worker] = {}
        self._unacknowledged: defaultdict[int, list[Any]] = defaultdict(list)
        self._first_early: dict[int, int] = {}
        self._asked_again: dict[int, int] = {}
        self._assigned: list[Any] = []
        self._idle_since: float | None = time.monotonic()
        self._failure: BaseException | None = None
        self._progress = 0
        # The progress and the topic's size at which it last moved, and since when it has not.
        self._watched: tuple[int, int, float | None] = (-1, 0, None)

    def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="rootward-faust-") as folder:
            asyncio.run(self._serve(folder))
        if self._failure:
            raise self._failure

    def stuck(self) -> str | None:
        """A failed rebalance can leave Faust alive and idle; only a restart cures that."""
        try:
            written = self._bus.written(self._service.topic, [p.partition for p in self._assigned])
        except Unavailable:
            return None  # a restart would not help, and /readyz says so
        progress, known, since = self._watched
        if progress != self._progress or written <= known:
            self._watched = self._progress, written, None
        elif since is None:
            self._watched = progress, known, time.monotonic()
        elif time.monotonic() - since > _STUCK_AFTER_S:
            return f"{written - known} messages have come and none was handled; restart this worker"
        return None

    async def _serve(self, folder: str) -> None:
        app = self._app(folder)
        starting = asyncio.ensure_future(app.start())
        try:
            while not self._lifetime.stopping.is_set() and not app.should_stop:
                if starting.done():
                    starting.result()
                await self._reread_tails(app)
                await asyncio.sleep(0.2)
        finally:
            starting.cancel()
            await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_WITHIN_S)
        if app.crash_reason and not self._failure:
            self._failure = Unavailable(f"Faust stopped: {app.crash_reason!r}; start it again")

    def _app(self, folder: str) -> Any:
        kafka, service = self._settings.kafka, self._service
        assert service.state_topic
        app: Any = faust.App(
            f"{kafka.prefix}.{service.name}",
            broker=[f"kafka://{one.strip()}" for one in kafka.bootstrap_servers.split(",")],
            broker_credentials=credentials(kafka),
            broker_session_timeout=kafka.session_timeout_s,
            broker_heartbeat_interval=kafka.session_timeout_s / 6,
            broker_request_timeout=max(90, 2 * kafka.session_timeout_s),
            consumer_max_fetch_size=BROKER_MESSAGE_BYTES,
            producer_max_request_size=BROKER_MESSAGE_BYTES,
            datadir=folder,
            store="memory://",
            key_serializer="raw",
            value_serializer="raw",
            stream_buffer_maxsize=64,
            stream_wait_empty=False,  # what waits for a checkpoint is simply read again
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            Table=_AwaitableTable,
        )
        partitions = self._bus.partitions(service.topic)
        changelog = app.topic(
            topic_name(kafka, service.state_topic), partitions=partitions, acks=False, **_RAW
        )
        table = app.Table("state", changelog_topic=changelog, partitions=partitions, **_RAW)
        source = topic_name(kafka, service.topic)

        async def consume(stream: Any) -> None:
            async for event in stream.noack().events():
                try:
                    self._idle_since = None
                    await self._process(app, table, event)
                    self._idle_since = time.monotonic()
                except Exception as error:  # Faust would restart the agent and lose the event
                    self._failure = error
                    self._lifetime.stopping.set()
                    await asyncio.Event().wait()

        async def assigned(_: Any, partitions: Any, **__: Any) -> None:
            self._workers.clear()
            self._unacknowledged.clear()
            self._first_early.clear()
            self._asked_again.clear()
            self._assigned = [one for one in partitions if one.topic == source]

        app.agent(app.topic(source, **_RAW), name=service.name)(consume)
        app.on_partitions_assigned.connect(assigned)
        return app

    async def _process(self, app: Any, table: Any, event: Any) -> None:
        message, persist = event.message, self._lifetime.persist
        partition, generation = message.partition, app.consumer_generation_id
        worker = self._worker(table, partition)
        if await self._went_back(app, message, worker.next_offset or 0):
            return
        delivery = Delivery(partition, message.offset, message.value or b"")
        outgoing = await asyncio.to_thread(persist, partial(worker.process, delivery))
        if outgoing:
            await asyncio.to_thread(persist, partial(self._bus.send, outgoing))
        self._progress += 1
        if app.consumer_generation_id != generation or self._workers.get(partition) is not worker:
            return
        self._unacknowledged[partition].append(event)
        caught_up = message.offset + 1 >= (app.consumer.highwater(message.tp) or 0)
        if save := worker.checkpoint(now=caught_up and bool(outgoing)):
            await _write(table, save)
            for covered in self._unacknowledged.pop(partition, []):
                covered.ack()

    def _worker(self, table: Any, partition: int) -> Worker:
        if partition not in self._workers:
            saved = {key.decode(): value for key, value in table.items() if value}
            build = partial(Worker, self._service, partition, self._settings, self._bus, saved)
            self._workers[partition] = self._lifetime.persist(build)
        return self._workers[partition]

    async def _reread_tails(self, app: Any) -> None:
        """When Faust drops a partition's last messages, no later one shows the gap."""
        for source in self._assigned:
            since = self._idle_since
            if app.rebalancing or since is None or time.monotonic() - since < _IDLE_AFTER_S:
                return
            # These raise if the consumer's own thread has just lost the partition.
            with suppress(AssertionError, IllegalStateError):
                # Unknown until the partition is fetched, which is after its table's recovery.
                if not (end := app.consumer.highwater(source)):
                    continue
                partition = source.partition
                expected = self._worker(app.tables["state"], partition).next_offset or 0
                # Only once, since the messages may be past the topic's retention.
                if end > expected and self._asked_again.get(partition) != expected:
                    self._asked_again[partition] = expected
                    self._first_early.pop(partition, None)
                    await app.consumer.seek(source, expected)

    async def _went_back(self, app: Any, message: Any, expected: int) -> bool:
        """Faust can drop what it had queued. After a gap, read again and skip what came early."""
        first_early = self._first_early.get(message.partition)
        if message.offset > expected and first_early is None:
            self._first_early[message.partition] = message.offset
            await app.consumer.seek(message.tp, expected)
            return True
        if first_early is not None and message.offset > first_early:
            return True
        # If the gap is still there, its messages are past the topic's retention.
        self._first_early.pop(message.partition, None)
        return False


async def _write(table: Any, save: Save) -> None:
    for step in save.steps:
        for key, value in step.items():
            if value is None:
                table.pop(key.encode(), None)
            else:
                table[key.encode()] = value
        writes, table.writes = table.writes, []
        await asyncio.gather(*writes)
