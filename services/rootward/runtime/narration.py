"""Runs the narrator on a thread and in a consumer group of its own, so nothing waits for it."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from rootward.adapters.bus import Bus, Delivery
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.adapters.store import Store
from rootward.errors import Unavailable
from rootward.events.codec import Undecodable
from rootward.events.handler import Publish
from rootward.events.incidents import Incident
from rootward.events.topics import Topic
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.process import Process
from rootward.runtime.services import ABOUT_INCIDENTS
from rootward.settings.model import Settings

if TYPE_CHECKING:
    from rootward.adapters.llm import Model
    from rootward.compressor.narrator import Narrator

_GROUP = "narrator"
_PAUSE_S = 0.5


def add_narrator(
    process: Process, settings: Settings, bus: Bus, store: Store, lifetime: Lifetime
) -> None:
    """Does nothing without llm.url. Raises BadInput if the llm settings cannot work."""
    if not settings.llm.url:
        return
    from rootward.compressor.narrator import Narrator

    model, publish = model_and_publisher(settings, bus, store, lifetime)
    narrator = Narrator(settings, store, model, publish, time.time_ns)
    process.add_thread(_GROUP, partial(_narrate, narrator, bus, lifetime))


def model_and_publisher(
    settings: Settings, bus: Bus, store: Store, lifetime: Lifetime
) -> tuple["Model", Publish]:
    """The model's ledger is in the store. The publisher waits for the bus until it is stopped."""
    from rootward.adapters.llm import Model

    def publish(events: Sequence[object]) -> None:
        try:
            lifetime.persist(partial(Publisher(bus).publish, events))
        except Stopped:  # which the caller would take for a fault of its own
            raise Unavailable("stopping before the last events about a model were sent") from None

    model = Model(settings.llm, store.model_calls, lambda call: publish([call]), lifetime.stopping)
    return model, publish


def _narrate(narrator: "Narrator", bus: Bus, lifetime: Lifetime) -> None:
    """The topic has one partition, so of several replicas only the one that holds it works."""
    persist, held = lifetime.persist, set[int]()
    decoder = decoder_for(ABOUT_INCIDENTS, bus)

    def notice(delivery: Delivery) -> None:
        try:
            event = decoder.decode(delivery.payload)
        except Undecodable:  # the indexer makes a dead letter of it
            return
        if isinstance(event, Incident):
            narrator.notice(event)

    subscribe = partial(bus.subscribe, _GROUP, Topic.INCIDENTS, held.add, held.discard)
    with closing(persist(subscribe)) as subscription:
        while not lifetime.stopping.wait(_PAUSE_S):
            deliveries = persist(partial(subscription.poll, 0))
            for delivery in deliveries:
                persist(partial(notice, delivery))
            if deliveries:
                last = deliveries[-1]
                persist(partial(subscription.commit, last.partition, last.offset + 1))
            if held:
                persist(narrator.work)
