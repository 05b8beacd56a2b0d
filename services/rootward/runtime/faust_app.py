"""Runs a service as a Faust app, with its state in a table.

Faust is at-least-once and does not tie a table's changelog to its commits. So offsets are
committed by hand, after the checkpoint that covers them is in the changelog.
"""

import asyncio
import logging
import ssl
import tempfile
import time
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any

import faust
from aiokafka.errors import IllegalStateError  # type: ignore[import-untyped]

from rootward.adapters.bus import Delivery
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.kafka_config import BROKER_MESSAGE_BYTES, topic_name
from rootward.adapters.kafka_survey import bootstrap_addresses
from rootward.errors import RootwardError, Unavailable
from rootward.runtime.checkpoints import Save
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.services import Service
from rootward.runtime.worker import Worker
from rootward.settings.model import KafkaSettings, Settings

log = logging.getLogger(__name__)

_STUCK_AFTER_S = 120.0
_IDLE_AFTER_S = 3.0
_STOP_WITHIN_S = 20.0
_RESTART_AFTER_S = 2.0
# Raised if the consumer's own thread has just lost the partition.
_JUST_LOST = (AssertionError, IllegalStateError)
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

    def partition_for_key(self, key: bytes) -> int:
        """Faust would take that of the current event, and an idle worker has none."""
        return int(key.partition(b"/")[0])


class FaustService:
    def __init__(
        self, service: Service, settings: Settings, bus: KafkaBus, lifetime: Lifetime
    ) -> None:
        self._service, self._settings, self._bus, self._lifetime = service, settings, bus, lifetime
        self._workers: dict[int, Worker] = {}
        self._to_commit: dict[int, int] = {}
        self._sought: dict[int, tuple[float, int]] = {}  # when, and which offset
        self._assigned: list[Any] = []
        self._idle_since: float | None = time.monotonic()
        self._failure: BaseException | None = None
        self._progress = 0
        # The progress and the topic's size at which it last moved, and since when it has not.
        self._watched: tuple[int, int, float | None] = (-1, 0, None)

    def run(self) -> None:
        """Faust gives up on some errors of a broker that was away. Then a new app is made."""
        while not self._lifetime.stopping.is_set():
            self._failure = None
            self._reassign([])
            with tempfile.TemporaryDirectory(prefix="rootward-faust-") as folder:
                has_stopped = asyncio.run(self._serve(folder))
            if isinstance(self._failure, RootwardError | Stopped):
                raise self._failure
            if self._lifetime.stopping.is_set():
                return
            if not has_stopped:  # its threads may still hold the partitions
                raise Unavailable(f"Faust hangs after {self._failure!r}; start it again")
            log.warning("Faust has stopped (%r), and is started again", self._failure)
            self._lifetime.stopping.wait(_RESTART_AFTER_S)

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

    async def _serve(self, folder: str) -> bool:
        """Returns whether the app has stopped in time."""
        app, self._working = self._app(folder), asyncio.Lock()
        tasks = [asyncio.ensure_future(one) for one in (app.start(), self._tend(app))]
        while not (self._lifetime.stopping.is_set() or app.should_stop or self._failure):
            await asyncio.sleep(0.2)
            errors = (one.exception() for one in tasks if one.done() and not one.cancelled())
            self._failure = self._failure or next(filter(None, errors), app.crash_reason)
        for one in tasks:
            one.cancel()
        done, _ = await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_WITHIN_S)
        return bool(done)

    def _app(self, folder: str) -> Any:
        kafka, service = self._settings.kafka, self._service
        assert service.state_topic
        app: Any = faust.App(
            f"{kafka.prefix}.{service.name}",
            broker=[f"kafka://{one}" for one in bootstrap_addresses(kafka)],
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
                    async with self._working:
                        await self._process(app, table, event)
                    self._idle_since = time.monotonic()
                except Exception as error:  # Faust would restart the agent and lose the event
                    self._failure = error
                    await asyncio.Event().wait()

        async def assigned(_: Any, partitions: Any, **__: Any) -> None:
            self._reassign([one for one in partitions if one.topic == source])

        app.agent(app.topic(source, **_RAW), name=service.name)(consume)
        app.on_partitions_assigned.connect(assigned)
        return app

    def _reassign(self, sources: list[Any]) -> None:
        self._workers.clear()
        self._to_commit.clear()
        self._sought.clear()
        self._assigned = sources

    async def _process(self, app: Any, table: Any, event: Any) -> None:
        message, persist = event.message, self._lifetime.persist
        partition, generation = message.partition, app.consumer_generation_id
        worker = self._worker(table, partition)
        if message.offset > (expected := worker.next_offset or 0):
            with suppress(*_JUST_LOST):
                expected = await self._go_back(app, message.tp, expected)
            if message.offset > expected:
                return
        delivery = Delivery(partition, message.offset, message.value or b"")
        outgoing = await asyncio.to_thread(persist, partial(worker.process, delivery))
        if outgoing:
            await asyncio.to_thread(persist, partial(self._bus.send, outgoing))
        self._progress += 1
        if app.consumer_generation_id == generation and self._workers.get(partition) is worker:
            caught_up = message.offset + 1 >= (app.consumer.highwater(message.tp) or 0)
            await self._checkpoint(table, partition, now=caught_up and bool(outgoing))

    def _worker(self, table: Any, partition: int) -> Worker:
        if partition not in self._workers:
            saved = {key.decode(): value for key, value in table.items() if value}
            build = partial(Worker, self._service, partition, self._settings, self._bus, saved)
            worker = self._workers[partition] = self._lifetime.persist(build)
            if worker.next_offset:  # its last owner may have died before committing
                self._to_commit[partition] = worker.next_offset
        return self._workers[partition]

    async def _checkpoint(self, table: Any, partition: int, now: bool) -> None:
        if save := self._workers[partition].checkpoint(now):
            await _write(table, save)
            self._to_commit[partition] = save.next_offset

    async def _tend(self, app: Any) -> None:
        """What no message brings about."""
        while True:
            await asyncio.sleep(1)
            for source in self._assigned:
                with suppress(*_JUST_LOST):
                    await self._tend_if_idle(app, source)
            offsets = {
                source: self._to_commit.pop(source.partition)
                for source in self._assigned
                if source.partition in self._to_commit and not app.rebalancing
            }
            if offsets:
                # Faust's own commits stop for good at the first message that it has dropped.
                await app.consumer._commit(offsets)

    async def _tend_if_idle(self, app: Any, source: Any) -> None:
        async with self._working:
            since, table = self._idle_since, app.tables["state"]
            if app.rebalancing or since is None or time.monotonic() - since < _IDLE_AFTER_S:
                return
            # Unknown until the partition is fetched, which is after its table's recovery.
            if source in self._assigned and (end := app.consumer.highwater(source)):
                expected = self._worker(table, source.partition).next_offset or 0
                await self._checkpoint(table, source.partition, now=True)
                if end > expected:  # no later message shows that the last ones were dropped
                    await self._go_back(app, source, expected)

    async def _go_back(self, app: Any, source: Any, expected: int) -> int:
        """Faust can drop what it had queued. Returns the offset from which it is read again."""
        sought_s, offset = self._sought.get(source.partition, (-inf, 0))
        # What is on its way still comes first. And a seek can be lost, so it is repeated.
        if offset < expected or time.monotonic() - sought_s > _IDLE_AFTER_S:
            earliest = await app.consumer.earliest_offsets(source)
            offset = max(expected, *earliest.values())  # the rest is past the topic's retention
            await app.consumer.seek(source, offset)
            self._sought[source.partition] = time.monotonic(), offset
        return offset


async def _write(table: Any, save: Save) -> None:
    for step in save.steps:
        for key, value in step.items():
            if value is None:
                table.pop(key.encode(), None)
            else:
                table[key.encode()] = value
        writes, table.writes = table.writes, []
        await asyncio.gather(*writes)
