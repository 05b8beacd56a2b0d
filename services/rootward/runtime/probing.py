"""Runs the probe: requests are answered side by side, and committed in order once they are."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial

from rootward.adapters.bus import Bus, Delivery, Subscription
from rootward.adapters.dead_letters import dead_letter
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.adapters.store import Store
from rootward.errors import BadInput
from rootward.events.probes import Asker, ProbeRequest, ProbeResult
from rootward.events.topics import Topic
from rootward.probe.prober import Prober
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.process import Process
from rootward.settings.model import Settings

log = logging.getLogger(__name__)

_GROUP = "probe"
_POLL_S = 0.2
_OFFER_EVERY_S = 30
THREADS = 3  # for each asker, so that the executor never waits behind the others
MAX_WAITING = 500


def add_probe(
    process: Process, settings: Settings, bus: Bus, store: Store, lifetime: Lifetime
) -> None:
    """Raises BadInput if the probe's settings cannot work."""
    prober = Prober(settings, store, lifetime.stopping)
    process.add_thread(_GROUP, Probing(prober, bus, lifetime).run)


class Probing:
    def __init__(self, prober: Prober, bus: Bus, lifetime: Lifetime) -> None:
        self._prober, self._bus, self._lifetime = prober, bus, lifetime
        self._publisher, self._decoder = Publisher(bus), decoder_for([ProbeRequest], bus)
        self._pools = {asker: ThreadPoolExecutor(THREADS, f"probe-{asker}") for asker in Asker}
        self._waiting: dict[Asker, list[Future[None]]] = {asker: [] for asker in Asker}
        # By partition and in order of offsets. None is one that was dealt with at once.
        self._uncommitted: dict[int, deque[tuple[int, Future[None] | None]]] = {}

    def run(self) -> None:
        persist, offer_at = self._lifetime.persist, 0.0
        subscribe = partial(self._bus.subscribe, _GROUP, Topic.PROBES, self._assign, self._revoke)
        with closing(self._prober.tools), closing(persist(subscribe)) as subscription:
            try:
                while not self._lifetime.stopping.is_set():
                    if time.monotonic() >= offer_at:
                        self._publish(self._prober.tools.offer(time.time_ns()))
                        offer_at = time.monotonic() + _OFFER_EVERY_S
                    for delivery in persist(partial(subscription.poll, _POLL_S)):
                        if (pending := self._uncommitted.get(delivery.partition)) is not None:
                            pending.append((delivery.offset, self._take(delivery)))
                    self._commit(subscription)
            finally:
                for pool in self._pools.values():
                    pool.shutdown(cancel_futures=True)
            self._commit(subscription)

    def _take(self, delivery: Delivery) -> Future[None] | None:
        try:
            request = self._lifetime.persist(partial(self._decoder.decode, delivery.payload))
        except BadInput as error:
            self._dead_letter(delivery, error)
            return None
        waiting = self._waiting[request.asker]
        waiting[:] = (one for one in waiting if not one.done())
        if len(waiting) >= MAX_WAITING:
            self._answer(delivery, partial(self._prober.decline, request, "the probe is too busy"))
            return None
        answer = partial(self._prober.answer, request)
        waiting.append(self._pools[request.asker].submit(self._answer, delivery, answer))
        return waiting[-1]

    def _answer(self, delivery: Delivery, answer: Callable[[], ProbeResult]) -> None:
        result = answer()
        if self._lifetime.stopping.is_set():  # it may have been cut short, and will be read again
            raise Stopped
        try:
            self._publish(result)
        except BadInput as error:
            self._dead_letter(delivery, error)

    def _commit(self, subscription: Subscription) -> None:
        for partition, pending in self._uncommitted.items():
            next_offset = None
            while pending and _is_finished(pending[0][1]):
                next_offset = pending.popleft()[0] + 1
            if next_offset is not None:
                self._lifetime.persist(partial(subscription.commit, partition, next_offset))

    def _dead_letter(self, delivery: Delivery, error: BadInput) -> None:
        self._publish(dead_letter(_GROUP, Topic.PROBES, delivery, error, time.time_ns()))

    def _publish(self, event: object) -> None:
        self._lifetime.persist(partial(self._publisher.publish, [event]))

    def _assign(self, partition: int) -> None:
        self._uncommitted[partition] = deque()

    def _revoke(self, partition: int) -> None:
        # Its next owner reads them again.
        for _, work in self._uncommitted.pop(partition, ()):
            if work:
                work.cancel()


def _is_finished(work: Future[None] | None) -> bool:
    """Raises what the work raised, unless that was the order to stop."""
    if work is None:
        return True
    if not work.done() or work.cancelled() or isinstance(work.exception(), Stopped):
        return False
    work.result()
    return True
