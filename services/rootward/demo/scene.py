"""The running Rootward and shop, as the demo asks them and tells of them."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

from rootward.demo.launch import DEMO_SETTINGS, ROOTWARD, start_rootward, start_shop
from rootward.demo.processes import Children
from rootward.demo.runbook import write_runbook
from rootward.demo.shop.config import CALLS, LOAD
from rootward.demo.shop.web import Json, fetch

T = TypeVar("T")

_NARRATE_EVERY_S = 6


class Scene:
    def __init__(self, children: Children) -> None:
        self.children = children
        self.urls: dict[str, str] = {}
        self.actions = children.folder / "actions"
        self._began = time.monotonic()

    def say(self, text: str) -> None:
        print(f"{time.monotonic() - self._began:3.0f} s  {text}", file=sys.stderr, flush=True)

    def start(self, port: int) -> None:
        self.say("Starting Rootward.")
        self.actions.mkdir()
        settings = {**DEMO_SETTINGS, "ROOTWARD_REPAIR_ACTIONS": str(self.actions)}
        url = start_rootward(self.children, port, settings)
        self.say(f"Starting a shop of {len(CALLS) - 1} services that send telemetry to {url}.")
        shop = start_shop(self.children, url)
        write_runbook(self.actions, shop)
        self.urls = {ROOTWARD: url, **shop}
        self.say("Customers arrive. An order goes frontend > checkout > payments > ledger.")

    def watch(self, look: Callable[[], T], seconds: float) -> T:
        """The first thing that `look` finds, or its last answer after that long."""
        began = narrated = time.monotonic()
        while not (found := look()) and time.monotonic() - began < seconds:
            if time.monotonic() - narrated >= _NARRATE_EVERY_S:
                narrated = time.monotonic()
                self.say(f"  Customers, just now: {in_words(self.orders())}.")
            self.children.pause(0.5)
        return found

    def orders(self) -> Json | None:
        """Those of the last few seconds, as the customers count them. None if none finished."""
        orders: Json | None = self.ask(LOAD, "GET", "/results")["recent"].get("/checkout")
        return orders

    def incidents(self) -> list[Json]:
        return list(self.ask(ROOTWARD, "GET", "/api/incidents")["incidents"])

    def ask(self, name: str, method: str, path: str, body: Json | None = None) -> Json:
        try:
            status, answer = fetch(method, self.urls[name] + path, body, timeout_s=5)
        except OSError as error:
            # A signal or a dead child is the better explanation, if there is one.
            self.children.pause(0.5)
            raise self.children.failure(name, f"did not answer {path}: {error}") from error
        if status != 200:
            said = answer.get("message", "no message")
            raise self.children.failure(name, f"answered {path} with {status} ({said})")
        return answer


def in_words(orders: Json | None) -> str:
    if not orders:
        return "no order finished"
    failed = f"{orders['failed']} of {orders['requests']} orders failed"
    return f"{failed}, median {orders['median_ms']} ms"
