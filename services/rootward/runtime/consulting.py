"""Runs the consultant on a thread and in a consumer group of its own, so nothing waits for it."""

import logging
import time
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from rootward.adapters.bus import Bus, Delivery
from rootward.adapters.dead_letters import dead_letter
from rootward.adapters.publisher import decoder_for
from rootward.adapters.store import Store
from rootward.events.codec import Undecodable
from rootward.events.handler import Publish
from rootward.events.inquiries import Advice, Consultation
from rootward.events.probes import ProbeResult
from rootward.events.topics import Topic
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.narration import model_and_publisher
from rootward.runtime.process import Process
from rootward.settings.model import Settings

if TYPE_CHECKING:
    from rootward.consultant.desk import Desk

log = logging.getLogger(__name__)

_GROUP = "consultant"
_POLL_S = 0.2


def add_consultant(
    process: Process, settings: Settings, bus: Bus, store: Store, lifetime: Lifetime
) -> None:
    """Does nothing without llm.url. Raises BadInput if the llm settings cannot work."""
    if not settings.llm.url:
        return
    from rootward.consultant.desk import Desk

    model, publish = model_and_publisher(settings, bus, store, lifetime)
    desk = Desk(settings.agent, model, publish, time.time_ns, lifetime.stopping.is_set)
    process.add_thread(_GROUP, partial(_consult, desk, bus, publish, lifetime))


def _consult(desk: "Desk", bus: Bus, publish: Publish, lifetime: Lifetime) -> None:
    """The topic has one partition, so of several replicas only the one that holds it works."""
    persist, topic = lifetime.persist, Topic.CONSULTATIONS
    decoder = decoder_for((Consultation, ProbeResult, Advice), bus)
    read_to: int | None = None
    committed: int | None = None

    def receive(delivery: Delivery) -> None:
        try:
            desk.receive(decoder.decode(delivery.payload), delivery.offset)
        except Undecodable as error:
            publish([dead_letter(_GROUP, topic, delivery, error, time.time_ns())])

    def let_go(_partition: int) -> None:
        nonlocal read_to
        read_to = None
        desk.forget()

    subscribe = partial(bus.subscribe, _GROUP, topic, lambda _: None, let_go)
    with closing(persist(subscribe)) as subscription:
        while not lifetime.stopping.is_set():
            deliveries = persist(partial(subscription.poll, _POLL_S))
            for delivery in deliveries:
                persist(partial(receive, delivery))
                read_to = delivery.offset + 1
            if deliveries or read_to is None:
                continue  # what is still to be read may hold the advice for what was read
            persist(desk.work)
            oldest = desk.oldest_needed()
            if (needed := read_to if oldest is None else oldest) != committed:
                persist(partial(subscription.commit, 0, needed))
                committed = needed
