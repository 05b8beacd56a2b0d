"""Asks a server that may hang, without making anyone wait for long or piling up threads."""

import logging
import time
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Generic, TypeVar

from rootward.errors import RootwardError, Unavailable

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

FRESH_S, _USABLE_S = 0.5, 15.0


class Asking(Generic[Answer]):
    """`start`, and then `answer`. Only one question is ever under way."""

    def __init__(self, whom: str, ask: Callable[[], Answer]) -> None:
        self._whom, self._ask = whom, ask
        self._lock, self._done = Lock(), Event()
        self._done.set()
        self._last: tuple[float, Answer | Unavailable] | None = None

    def start(self) -> None:
        with self._lock:
            if self._done.is_set() and self._age_s() >= FRESH_S:
                self._done.clear()
                # Not a pool's thread: those are joined at exit.
                Thread(target=self._work, name="status", daemon=True).start()

    def answer(self, deadline_s: float) -> Answer:
        """By `time.monotonic`. If the server is slow, a recent answer does. Raises Unavailable."""
        self._done.wait(max(0.0, deadline_s - time.monotonic()))
        if self._last is None or self._age_s() > _USABLE_S:
            raise Unavailable(f"{self._whom} does not answer")
        if isinstance(outcome := self._last[1], Unavailable):
            raise Unavailable(str(outcome))
        return outcome

    def _age_s(self) -> float:
        return time.monotonic() - self._last[0] if self._last else float("inf")

    def _work(self) -> None:
        outcome: Answer | Unavailable
        try:
            outcome = self._ask()
        except RootwardError as error:
            outcome = Unavailable(str(error))
        except Exception:
            log.exception("cannot ask %s", self._whom)
            outcome = Unavailable(f"{self._whom} could not be asked; see the console's log")
        self._last = time.monotonic(), outcome
        self._done.set()
