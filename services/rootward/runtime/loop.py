"""Runs a service on a bus: read, decide, send, and only then record how far it got."""

from functools import partial

from rootward.adapters.bus import Bus, Message
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.services import Service
from rootward.runtime.worker import Worker
from rootward.settings.model import Settings

_POLL_S = 0.2


class Loop:
    def __init__(self, service: Service, settings: Settings, bus: Bus, lifetime: Lifetime) -> None:
        self._service, self._settings, self._bus, self._lifetime = service, settings, bus, lifetime
        self._workers: dict[int, Worker] = {}
        self._subscription = bus.subscribe(service.name, service.topic, self._assign, self._revoke)

    def run(self) -> None:
        try:
            while not self._lifetime.stopping.is_set():
                self.step()
            self.checkpoint(now=True)
        finally:
            self._subscription.close()

    def step(self) -> int:
        """Returns how many messages were read."""
        persist, outgoing = self._lifetime.persist, list[Message]()
        deliveries = persist(partial(self._subscription.poll, _POLL_S))
        for delivery in deliveries:
            if worker := self._workers.get(delivery.partition):
                outgoing += persist(partial(worker.process, delivery))
        self._send(outgoing)
        self.checkpoint()
        return len(deliveries)

    def checkpoint(self, now: bool = False) -> None:
        topic = self._service.state_topic
        for partition, worker in self._workers.items():
            if save := worker.checkpoint(now):
                if topic:
                    for step in save.steps:
                        self._send([Message(topic, partition, step[key], key) for key in step])
                commit = partial(self._subscription.commit, partition, save.next_offset)
                self._lifetime.persist(commit)

    def _send(self, messages: list[Message]) -> None:
        if messages:
            self._lifetime.persist(partial(self._bus.send, messages))

    def _assign(self, partition: int) -> int | None:
        topic = self._service.state_topic
        saved = self._bus.latest(topic, partition) if topic else {}
        worker = Worker(self._service, partition, self._settings, self._bus, saved)
        self._workers[partition] = worker
        return worker.next_offset

    def _revoke(self, partition: int) -> None:
        # Not saved: the partition may be another's by now, who repeats what was done since.
        self._workers.pop(partition, None)
