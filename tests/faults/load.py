"""Steady telemetry from a sender that tries until it is acknowledged, and remembers what was."""

import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count

import httpx

from rootward.times import SECOND
from tests.support.live_traffic import AHEAD_S, otlp_requests
from tests.support.traffic import CHAIN, START_NS, Fault, traffic

CULPRIT = "billing"
# Nothing connects these to the fault, so whatever Rootward held against them would be an incident.
_BYSTANDERS = {"reports": ["archive"]}
_RATE = 6


class Load:
    """`gateway` gives the URL, which changes with each restart."""

    def __init__(self, gateway):
        self.is_broken = False
        self.answers = Counter()  # by status
        self.through_ns = 0  # all that is older has been acknowledged
        self._gateway, self._acknowledged = gateway, []
        self._stopping = threading.Event()

    def acknowledged(self, until_ns):
        """The ids of the spans, and the number of log records, from before that time."""
        spans, logs = [], 0
        for second, made in self._acknowledged[:]:
            end_ns = until_ns - second * SECOND + START_NS
            spans += (one.span_id for one in made.spans if one.time_ns < end_ns)
            logs += sum(one.time_ns < end_ns for one in made.logs)
        return spans, logs

    @contextmanager
    def sending(self):
        thread = threading.Thread(target=self._send, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _send(self):
        with httpx.Client(trust_env=False, timeout=60) as http:
            for second in count(int(time.time()) + AHEAD_S):
                if self._stopping.wait(max(0, second - AHEAD_S - time.time())):
                    return
                made = self._traffic(second)
                for path, body in otlp_requests(made, second).items():
                    while not self._is_taken(http, path, body):
                        if self._stopping.wait(0.5):
                            return
                self._acknowledged.append((second, made))
                self.through_ns = (second + 1) * SECOND

    def _traffic(self, second):
        faults = [Fault(kind, CULPRIT, 0, size=1) for kind in ("errors", "logs")] * self.is_broken
        shop = traffic(1, *faults, rate=_RATE, seed=second, calls=CHAIN)
        return shop + traffic(1, rate=_RATE, seed=f"{second}b", calls=_BYSTANDERS)

    def _is_taken(self, http, path, body):
        try:
            status = http.post(self._gateway() + path, json=body).status_code
        except httpx.TransportError:
            return False
        self.answers[status] += 1
        return status == 200
