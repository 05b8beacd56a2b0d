"""One process that runs some of the services, with the HTTP server that all of them share."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from fastapi import APIRouter

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import Publisher
from rootward.adapters.store import Store
from rootward.console.pages.replies import refuse
from rootward.errors import RootwardError
from rootward.gateway import routes as gateway
from rootward.gateway.heartbeat import Heartbeat
from rootward.runtime.catalogue import RECORDS
from rootward.runtime.console import console_routers
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.lookout import Lookout
from rootward.runtime.loop import Loop
from rootward.runtime.services import Service
from rootward.settings.model import Settings
from rootward.web.app import create_app
from rootward.web.errors import Refuse, response_for
from rootward.web.server import Server

log = logging.getLogger(__name__)


class Process:
    """Add services, then `serve`."""

    def __init__(self, settings: Settings, bus: Bus, lifetime: Lifetime) -> None:
        self._settings, self._bus, self._lifetime = settings, bus, lifetime
        self._publisher = Publisher(bus)
        self._routers: list[APIRouter] = []
        self._services: list[Service] = []
        self._threads: dict[str, Callable[[], None]] = {}
        self._dependencies: list[Callable[[], None]] = [bus.check]
        self._stuck: Callable[[], str | None] = lambda: None
        self._refuse: Refuse = response_for

    def add_gateway(self, source: str) -> None:
        lookout = Lookout(self._bus, self._lifetime)
        publish = lookout.of_senders(self._publisher.publish)
        on_refusal = self.add_heartbeat(source).note_refusal
        self._routers.append(gateway.router(self._settings, publish, on_refusal=on_refusal))
        self.add_thread("senders", lookout.run)

    def add_heartbeat(self, source: str) -> Heartbeat:
        heartbeat = Heartbeat(source, self._settings.windows)
        self._threads["heartbeat"] = lambda: self._beat(heartbeat)
        return heartbeat

    def add_console(self, store: Store, key: bytes | None) -> None:
        """After the gateway, if this process has one."""
        has_gateway = bool(self._routers)
        self._routers += console_routers(store, self._bus, self._settings, key, has_gateway)
        self._refuse = refuse
        self.depend_on(store)

    def add_loops(self, services: Iterable[Service]) -> None:
        self._services += services

    def add_thread(
        self, name: str, work: Callable[[], None], stuck: Callable[[], str | None] | None = None
    ) -> None:
        self._threads[name], self._stuck = work, stuck or self._stuck

    def depend_on(self, store: Store) -> None:
        self.add_checks([store.check])

    def add_checks(self, checks: Iterable[Callable[[], None]]) -> None:
        """The process is not ready while one of them raises."""
        self._dependencies += checks

    def serve(self, port: int, on_ready: Callable[[str], None]) -> None:
        """Until the lifetime stops. It waits for a bus that is not up yet."""
        lifetime = self._lifetime
        app = create_app(self._settings, self._routers, self._stuck, self._not_ready, self._refuse)
        server = Server(app, self._settings, port)
        try:
            with suppress(Stopped):
                server.start()
                lifetime.persist(lambda: self._publisher.announce(RECORDS))
                loops = {one.name: lifetime.persist(self._loop_of(one)) for one in self._services}
                for name, work in (
                    self._threads | {n: one.run for n, one in loops.items()}
                ).items():
                    lifetime.spawn(name, work)
                on_ready(server.url)
                lifetime.wait()
        finally:
            server.stop()
            lifetime.end()

    def _loop_of(self, service: Service) -> Callable[[], Loop]:
        return lambda: Loop(service, self._settings, self._bus, self._lifetime)

    def _beat(self, heartbeat: Heartbeat) -> None:
        def send() -> None:
            self._publisher.publish([heartbeat.watermark(time.time_ns())])

        self._lifetime.persist(send)
        while not self._lifetime.stopping.wait(heartbeat.interval_s):
            self._lifetime.persist(send)

    def _not_ready(self) -> str | None:
        try:
            for check in self._dependencies:
                check()
        except RootwardError as error:
            return str(error)
        return None
