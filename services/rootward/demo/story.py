"""The demo: break the shop, and see whether Rootward finds out where from telemetry alone."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from rootward.demo.faults import BY_NAME, FAULTS, Fault
from rootward.demo.launch import ROOTWARD, free_port, start_rootward, start_shop
from rootward.demo.processes import Children, Failed, Interrupted, supervised
from rootward.demo.shop.config import CALLS, LOAD, Tuning
from rootward.demo.shop.web import Json, fetch
from rootward.demo.verdict import judge
from rootward.errors import BadInput

_LEARN_S = 20
_DETECT_S = 45
# A ranking is revised as evidence arrives. The wait is the same whether it starts right or wrong.
_SETTLE_S = 6
_NARRATE_EVERY_S = 6


def run(*, keep: bool, fault: str, port: int, show: Callable[[Json], None]) -> int:
    """0 if Rootward names the broken service, else 1; 128 + the signal if stopped before that.

    Raises BadInput for an unknown fault or a port in use. Call it from the main thread.
    """
    if fault not in BY_NAME:
        raise BadInput(f"There is no fault {fault!r}. Choose from {', '.join(FAULTS)}.")
    port = free_port(port)
    with supervised(os.environ) as children:
        story = _Story(children, BY_NAME[fault])
        try:
            story.start(port)
            right = story.tell(show)
            if keep:
                story.linger()
        except Failed as failure:
            print(f"The demo failed: {failure}", file=sys.stderr)
            return 1
        except Interrupted as interruption:
            story.say("Interrupted. Cleaning up.")
            return interruption.exit_status
    return 0 if right else 1


class _Story:
    def __init__(self, children: Children, fault: Fault) -> None:
        self._children = children
        self._fault = fault
        self._urls: dict[str, str] = {}
        self._began = time.monotonic()

    def say(self, text: str) -> None:
        print(f"{time.monotonic() - self._began:3.0f} s  {text}", file=sys.stderr, flush=True)

    def start(self, port: int) -> None:
        self.say("Starting Rootward.")
        self._urls[ROOTWARD] = url = start_rootward(self._children, port)
        self.say(f"Starting a shop of {len(CALLS) - 1} services that send telemetry to {url}.")
        self._urls |= start_shop(self._children, url)
        self.say("Customers arrive. An order goes frontend > checkout > payments > ledger.")

    def tell(self, show: Callable[[Json], None]) -> bool:
        """Whether Rootward was right."""
        self.say(f"Rootward has {_LEARN_S} s to learn what is normal.")
        broken_at = None
        incidents = self._watch(_LEARN_S)
        if not incidents:
            broken_at = datetime.now(UTC)
            incidents = self._break_and_watch()
        for incident in incidents:
            show(incident)
        verdict = judge(incidents, broken=self._fault.service, broken_at=broken_at)
        print(f"{'Right' if verdict.right else 'Wrong'}: {verdict.reason}", flush=True)
        return verdict.right

    def linger(self) -> None:
        fault, rootward = self._fault, self._urls[ROOTWARD]
        repair = json.dumps({fault.setting: getattr(Tuning(), fault.setting)})
        print(
            f"""
Everything is still running. Try:

  rootward incidents --url {rootward}
  curl {rootward}/api/incidents
  curl {self._urls["frontend"]}/products    # the shop
  curl {self._urls[LOAD]}/results     # what its customers see

Repair {fault.service}, and watch the incident resolve:

  curl -X PATCH -d '{repair}' {self._urls[fault.service]}/admin/config

Ctrl-C stops it all and removes its files.""",
            file=sys.stderr,
            flush=True,
        )
        with suppress(Interrupted):
            self._children.pause(math.inf)

    def _break_and_watch(self) -> list[Json]:
        fault = self._fault
        self._ask(fault.service, "PATCH", "/admin/config", {fault.setting: fault.value})
        broken = time.monotonic()
        self.say(f"Breaking {fault.service}: {fault.description}. Rootward is not told.")
        if not self._watch(_DETECT_S):
            return []
        self.say(f"Rootward opened an incident {time.monotonic() - broken:.0f} s after the fault.")
        self.say(f"It has {_SETTLE_S} s more to weigh the evidence.")
        self._children.pause(_SETTLE_S)
        self._narrate_customers()
        return self._incidents()

    def _watch(self, seconds: float) -> list[Json]:
        """The incidents as soon as there are any, or none after that long."""
        began = narrated = time.monotonic()
        while not (incidents := self._incidents()) and time.monotonic() - began < seconds:
            if time.monotonic() - narrated >= _NARRATE_EVERY_S:
                narrated = time.monotonic()
                self._narrate_customers()
            self._children.pause(0.5)
        return incidents

    def _narrate_customers(self) -> None:
        results = self._ask(LOAD, "GET", "/results")
        orders = results["recent"].get("/checkout")
        seen = (
            f"{orders['failed']} of {orders['requests']} orders failed, "
            f"median {orders['median_ms']} ms"
            if orders
            else "no order finished"
        )
        self.say(f"  Customers, last {results['recent_s']} s: {seen}.")

    def _incidents(self) -> list[Json]:
        return list(self._ask(ROOTWARD, "GET", "/api/incidents")["incidents"])

    def _ask(self, name: str, method: str, path: str, body: Json | None = None) -> Json:
        try:
            status, answer = fetch(method, self._urls[name] + path, body, timeout_s=5)
        except OSError as error:
            # A signal or a dead child is the better explanation, if there is one.
            self._children.pause(0.5)
            raise self._children.failure(name, f"did not answer {path}: {error}") from error
        if status != 200:
            raise self._children.failure(name, f"answered {path} with {status}")
        return answer
