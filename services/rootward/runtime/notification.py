"""Runs the notifier on a thread and in a consumer group of its own, so nothing waits for it."""

import logging
import threading
import time
from contextlib import closing
from functools import partial

from rootward.adapters.bus import Bus, Delivery
from rootward.adapters.publisher import decoder_for
from rootward.addresses import is_loopback
from rootward.events.codec import Undecodable
from rootward.events.topics import Topic
from rootward.notifier.dispatcher import Dispatcher, Try
from rootward.notifier.integrations import attempt
from rootward.notifier.saving import Saved
from rootward.notifier.state import Notice
from rootward.runtime.lease import Lapsed, Lease
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.process import Process
from rootward.runtime.services import ABOUT_INCIDENTS
from rootward.settings.model import Settings
from rootward.settings.notify import NotifySettings, Receiver

log = logging.getLogger(__name__)

_GROUP = "notifier"
_PAUSE_S = 0.25
_LAST_TRIES_S = 0.5
# A bus does not say how much is unread. After a start or a full read, more may be on its way.
_FULL_MESSAGES, _FULL_BYTES, _CATCH_UP_S = 200, 2**20, 2.0


def add_notifier(
    process: Process, settings: Settings, bus: Bus, lifetime: Lifetime, console_port: int = 0
) -> None:
    """Also with no receiver, so that one added later learns what is open, and what is silenced.

    `console_port` is this process's, if it serves the console.
    """
    notify = settings.notify
    if console_port and not notify.console_url and is_loopback(settings.host):
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        notify = notify.model_copy(update={"console_url": f"http://{host}:{console_port}"})
    process.add_thread(_GROUP, partial(notify_from, bus, notify, lifetime))


def notify_from(bus: Bus, settings: NotifySettings, lifetime: Lifetime) -> None:
    """The topic has one partition, so of several replicas only the one that holds it works."""
    while not lifetime.stopping.is_set():
        try:
            _while_in_group(bus, settings, lifetime)
        except Lapsed:
            log.warning("another notifier may have taken over; this one joins its group again")


def _while_in_group(bus: Bus, settings: NotifySettings, lifetime: Lifetime) -> None:
    persist, decoder = lifetime.persist, decoder_for(ABOUT_INCIDENTS, bus)
    dispatcher: Dispatcher | None = None
    behind_until = 0.0

    def assign(partition: int) -> None:
        nonlocal dispatcher, behind_until
        saved = Saved(bus)
        save = partial(persist, partial(_save, saved, Lease(member, partition)))
        start = partial(_start, settings)
        dispatcher = Dispatcher(settings, saved.state, save, start, time.time_ns)
        behind_until = time.monotonic() + _CATCH_UP_S

    def revoke(_partition: int) -> None:
        nonlocal dispatcher
        dispatcher = None

    def decode(delivery: Delivery) -> object:
        try:
            return decoder.decode(delivery.payload)
        except Undecodable:  # the indexer makes a dead letter of it
            return None

    with closing(
        persist(partial(bus.subscribe, _GROUP, Topic.INCIDENTS, assign, revoke))
    ) as member:
        is_full = False
        while not lifetime.stopping.wait(0 if is_full else _PAUSE_S):
            deliveries = persist(partial(member.poll, 0))
            size = sum(len(one.payload) for one in deliveries)
            is_full = len(deliveries) >= _FULL_MESSAGES or size >= _FULL_BYTES
            if not dispatcher:
                continue
            for delivery in deliveries:
                dispatcher.take(persist(partial(decode, delivery)))
            if is_full:
                behind_until = time.monotonic() + _CATCH_UP_S
            dispatcher.work(is_behind=time.monotonic() < behind_until)
            if deliveries:
                persist(partial(member.commit, 0, deliveries[-1].offset + 1))
        if dispatcher:
            dispatcher.finish(_LAST_TRIES_S)


def _save(saved: Saved, lease: Lease) -> None:
    """Every try follows a save, which may itself have taken long."""
    lease.check()
    saved.save()
    lease.check()


def _start(settings: NotifySettings, notice: Notice, receiver: Receiver) -> Try:
    """On a daemon thread: a pool's are joined at exit, so a hanging receiver would delay that."""
    outcome = Try()

    def work() -> None:
        outcome.set_result(attempt(notice, receiver, settings))

    threading.Thread(target=work, name="notice", daemon=True).start()
    return outcome
