"""A process's threads: they stop together, on a signal or when one of them fails."""

import logging
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

from rootward.errors import Unavailable

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_LONGEST_PAUSE_S = 5.0


class Stopped(Exception):
    """The process is stopping while something is still unavailable."""


class Lifetime:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None

    def stop_on_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())

    def spawn(self, name: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Stopped:
                pass
            except BaseException as error:
                self._failure = self._failure or error
            finally:
                self.stopping.set()

        self._threads.append(threading.Thread(target=guarded, name=name, daemon=True))
        self._threads[-1].start()

    def persist(self, attempt: Callable[[], Result]) -> Result:
        """Tries until it is no longer Unavailable. Raises Stopped if the process stops first."""
        pause_s, reported = 0.1, ""
        while True:
            try:
                return attempt()
            except Unavailable as error:
                if str(error) != reported:
                    log.warning("%s (trying again)", reported := str(error))
            if self.stopping.wait(pause_s):
                raise Stopped
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def wait(self) -> None:
        # With a timeout, because on some systems a bare wait does not let signal handlers run.
        while not self.stopping.wait(0.5):
            pass

    def end(self) -> None:
        """Waits for every thread, and raises what the first to fail raised."""
        self.stopping.set()
        for thread in self._threads:
            thread.join()
        if self._failure:
            raise self._failure
