"""Drives one partition's handler: decodes, skips redeliveries, dead-letters and checkpoints."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from prometheus_client import Counter

from rootward.adapters.bus import Bus, Delivery, Message
from rootward.adapters.dead_letters import dead_letter
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.errors import IncompatibleData, Unavailable
from rootward.events.codec import Undecodable
from rootward.events.plumbing import Checkpoint
from rootward.runtime.checkpoints import Checkpoints, Save
from rootward.runtime.milestones import Milestones
from rootward.runtime.services import Service
from rootward.settings.model import Settings

log = logging.getLogger(__name__)

_REST_FACTOR = 20
_LONGEST_REST_S = 40  # well within the lag at which a service counts as behind

_HANDLED = Counter("rootward_events_handled", "Events that a service has handled.", ["service"])
_LEFT_OUT = Counter("rootward_left_out", "What a service did not count.", ["service", "what"])


class Worker:
    def __init__(
        self,
        service: Service,
        partition: int,
        settings: Settings,
        bus: Bus,
        saved: Mapping[str, bytes],
    ) -> None:
        self._service, self._partition = service, partition
        self._publisher, self._decoder = Publisher(bus), decoder_for(service.reads, bus)
        self._handler = service.handler(settings, partition, bus.partitions(service.topic))
        state_decoder = decoder_for([Checkpoint, *service.keeps], bus)
        self._checkpoints = Checkpoints(partition, saved, state_decoder)
        self._handler.restore(self._checkpoints.state)
        last = self._checkpoints.last
        # Where reading must go on; None if only the group's commit knows.
        self.next_offset = last.reread_from if last else None
        self._handled = self._saved = last.offset if last else -1
        self._milestones = Milestones()
        self._interval_s = settings.windows.length_s
        self._due_at = time.monotonic() + self._interval_s

    def process(self, delivery: Delivery) -> list[Message]:
        """Send the result before the next `checkpoint`. After Unavailable, call again."""
        offset, messages = delivery.offset, []
        if self.next_offset is not None and offset < self.next_offset:
            return []
        if offset <= self._handled:
            with suppress(Undecodable):  # it is a dead letter already
                self._handler.rebuffer(self._decoder.decode(delivery.payload), offset)
        else:
            messages = self._handle(delivery)
            self._handled = offset
        self.next_offset = offset + 1
        return messages

    def _handle(self, delivery: Delivery) -> list[Message]:
        name = self._service.name
        try:
            event = self._decoder.decode(delivery.payload)
            events = self._handler.handle(event, delivery.offset)
            messages = self._publisher.messages(events)
        except (Unavailable, IncompatibleData):
            raise  # not this event's fault
        except Exception as error:
            return self._dead_letter(delivery, error)
        _HANDLED.labels(name).inc()
        self._milestones.note(events)
        for what, number in self._handler.counts.items():
            _LEFT_OUT.labels(name, what).inc(number)
        self._handler.counts.clear()
        return messages

    def _dead_letter(self, delivery: Delivery, error: Exception) -> list[Message]:
        service = self._service
        letter = dead_letter(service.name, service.topic, delivery, error, time.time_ns())
        return self._publisher.messages([letter])

    def checkpoint(self, now: bool = False) -> Save | None:
        """Once a window, or `now`, if anything has been handled since the last one.

        A state that takes long to encode is saved less often, or that would be all that is done.
        """
        if not (now or time.monotonic() >= self._due_at) or self._handled == self._saved:
            return None
        self._saved, began_s = self._handled, time.thread_time()
        save = self._save()
        rest_s = min(_REST_FACTOR * (time.thread_time() - began_s), _LONGEST_REST_S)
        self._due_at = time.monotonic() + max(self._interval_s, rest_s)
        return save

    def _save(self) -> Save:
        if not self._service.keeps:
            return Save([], self._handled + 1)
        oldest = self._handler.oldest_buffered()
        reread_from = self._handled + 1 if oldest is None else oldest
        return self._checkpoints.save(self._handler.state(), self._handled, reread_from)
