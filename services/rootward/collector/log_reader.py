"""Reads one container's log, from where it was left, for as long as the stream lasts."""

import threading
from collections.abc import Callable
from http import HTTPStatus

from rootward.adapters.kubernetes import Api, Refused, Stream
from rootward.adapters.kubernetes_reads import container_log
from rootward.collector.log_lines import LONGEST_LINE_BYTES, Cursor, Line
from rootward.events.objects import Ref

HISTORY_LINES = 500
CATCH_UP_LINES = 20_000


class Reader:
    """One thread reads at a time, and any may interrupt it. Raises Refused or Unavailable."""

    def __init__(
        self, api: Api, pod: Ref, container: str, take: Callable[[list[Line]], object]
    ) -> None:
        self.cursor = Cursor()
        self.interrupted = threading.Event()
        self._api, self._pod, self._container, self._take = api, pod, container, take
        self._stream: Stream | None = None

    def read_previous(self, last_lines: int, silence_s: float) -> None:
        """Do this first, whatever the pod's status says: that is late in telling of a crash."""
        try:
            self._read(last_lines, silence_s, previous=True, follow=False)
        except Refused as refusal:
            if refusal.status != HTTPStatus.BAD_REQUEST:  # which says that there was no such run
                raise

    def read_current(self, last_lines: int, silence_s: float, *, follow: bool) -> None:
        self._read(last_lines, silence_s, previous=False, follow=follow)

    def interrupt(self) -> None:
        self.interrupted.set()
        if stream := self._stream:
            stream.cut()

    def _read(self, last_lines: int, silence_s: float, *, previous: bool, follow: bool) -> None:
        self.cursor.resume()
        with container_log(
            self._api,
            self._pod.namespace,
            self._pod.name,
            self._container,
            last_lines=last_lines,
            silence_s=silence_s,
            since_ns=self.cursor.newest_ns,
            previous=previous,
            follow=follow,
        ) as stream:
            self._stream = stream
            try:
                if self.interrupted.is_set():
                    stream.cut()
                for raw in stream.lines(LONGEST_LINE_BYTES):
                    self._take(self.cursor.new(raw))
            finally:
                self._stream = None
