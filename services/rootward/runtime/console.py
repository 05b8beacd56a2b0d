"""Wires the console: its API, and the pages that show it."""

import time
from collections.abc import Callable

from fastapi import APIRouter

from rootward.adapters.bus import Bus
from rootward.adapters.store import Store
from rootward.console import routes as api
from rootward.console.pages import routes as pages
from rootward.console.readings import Readings
from rootward.settings.model import Settings


def console_routers(
    store: Store,
    bus: Bus,
    settings: Settings,
    key: bytes | None,
    has_gateway: bool,
    now_ns: Callable[[], int] = time.time_ns,
) -> list[APIRouter]:
    readings = Readings(store, bus, settings, now_ns)
    return [api.router(readings, key), pages.router(readings, has_gateway)]
