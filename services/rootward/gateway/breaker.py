"""Keeps requests from queueing up behind a bus that takes long to fail."""

from collections.abc import Sequence
from contextlib import ExitStack
from threading import Lock

from rootward.errors import Unavailable
from rootward.events.handler import Publish


class Breaker:
    """After a failure one request at a time tries, and the others are refused at once."""

    def __init__(self, publish: Publish) -> None:
        self._publish, self._trying, self._problem = publish, Lock(), ""

    def publish(self, events: Sequence[object]) -> None:
        with ExitStack() as stack:
            if problem := self._problem:
                if not self._trying.acquire(blocking=False):
                    raise Unavailable(problem)
                stack.callback(self._trying.release)
            try:
                self._publish(events)
            except Unavailable as error:
                self._problem = str(error)
                raise
            self._problem = ""
