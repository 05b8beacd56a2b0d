"""Runs the executor on a thread of its own. Of several, only the one that holds its topic works."""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from rootward.adapters.bus import Bus
from rootward.adapters.kubernetes_writer import writer_for
from rootward.adapters.runbook_actions import RunbookActions
from rootward.events.topics import Topic
from rootward.executor.driver import NAME, Driver
from rootward.executor.journal import Deposed
from rootward.executor.policy import Rules
from rootward.executor.work import Worker
from rootward.runtime.keys import approval_key
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.process import Process
from rootward.settings.model import Settings

log = logging.getLogger(__name__)

STOP_FILE = "STOP"
_POLL_S = 0.2
_AFTER_DEPOSED_S = 5


def add_executor(
    process: Process, settings: Settings, bus: Bus, lifetime: Lifetime, data: Path | None = None
) -> None:
    """Raises BadInput if the repair settings cannot work."""
    repair = settings.repair
    if data and not repair.stop_file:
        repair = repair.model_copy(update={"stop_file": data / STOP_FILE})
    writer = writer_for(repair)
    rules = Rules(repair, settings.windows, approval_key(settings, data), writer is not None)
    worker = Worker(writer, RunbookActions(repair.actions), time.time_ns)

    def new_driver() -> Driver:
        return Driver(rules, bus, worker, time.time_ns, lifetime.persist, secrets.token_hex(4))

    process.add_thread(NAME, partial(execute, new_driver, bus, lifetime))


def execute(new_driver: Callable[[], Driver], bus: Bus, lifetime: Lifetime) -> None:
    while not lifetime.stopping.is_set():
        try:
            _while_in_group(new_driver, bus, lifetime)
        except Deposed:
            log.warning("another executor has taken over; this one stands by")
            lifetime.stopping.wait(_AFTER_DEPOSED_S)


def _while_in_group(new_driver: Callable[[], Driver], bus: Bus, lifetime: Lifetime) -> None:
    persist, drivers = lifetime.persist, dict[int, Driver]()

    def assign(partition: int) -> None:
        drivers[partition] = new_driver()
        drivers[partition].start()

    def revoke(partition: int) -> None:
        drivers.pop(partition, None)

    with closing(persist(partial(bus.subscribe, NAME, Topic.ACTIONS, assign, revoke))) as member:
        while not lifetime.stopping.is_set():
            deliveries = persist(partial(member.poll, _POLL_S))
            if driver := drivers.get(0):
                for delivery in deliveries:
                    driver.handle(delivery)
                if deliveries:
                    persist(partial(member.commit, 0, deliveries[-1].offset + 1))
                driver.tick()
