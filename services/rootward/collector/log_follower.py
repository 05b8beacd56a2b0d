"""Follows one container: a thread takes its lines, and they are parsed a second's worth at once."""

import logging
import threading
import time
from http import HTTPStatus

from prometheus_client import Counter

from rootward.adapters.kubernetes import Api, Refused
from rootward.collector.log_choice import Candidate
from rootward.collector.log_lines import Allowance, Line
from rootward.collector.log_reader import CATCH_UP_LINES, HISTORY_LINES, Reader
from rootward.collector.log_records import Transcript
from rootward.errors import Unavailable
from rootward.formats.logs.record import Record
from rootward.times import SECOND

log = logging.getLogger(__name__)

_LINES = Counter("rootward_kubernetes_log_lines", "Lines of pods' logs.", ["outcome"])
_TAKEN, _DROPPED = _LINES.labels("taken"), _LINES.labels("dropped")

# A quiet stream is opened anew, since some kubelets fall silent when they rotate a log.
_SILENCE_S = 60
_LONGEST_PAUSE_S = 8.0
_FORBIDDEN_PAUSE_S = 60.0
_MAX_WAITING_CHARACTERS = 2**19
_LINE_OVERHEAD = 100


class Follower:
    """For one thread's use. `refusal` says why the log may not be read, if it may not."""

    def __init__(self, api: Api, candidate: Candidate, lines_per_s: float, since_ns: int) -> None:
        pod, container = candidate.watched.pod, candidate.status.name
        self.candidate = candidate
        self.transcript = Transcript(container)
        self.refusal: str | None = None
        self._reader = Reader(api, pod.ref, container, self._take)
        self._allowance = Allowance(lines_per_s)
        self._last_lines = CATCH_UP_LINES if pod.created_ns + SECOND > since_ns else HISTORY_LINES
        self._thread: threading.Thread | None = None
        self._room = threading.Condition()
        self._waiting: list[Line] = []
        self._characters = 0
        self._has_ended = False
        self._read_run: int | None = None  # the run that ended and was read in full
        self._tried_run = -1
        self._pause_s = self._not_before = 0.0

    @property
    def is_reading(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def is_done(self) -> bool:
        """Until the container is started again."""
        return not self.candidate.is_running and self._read_run == self.candidate.status.restarts

    def keep_reading(self) -> None:
        is_new_run = self.candidate.status.restarts != self._tried_run and not self.refusal
        if not self.is_reading and (is_new_run or time.monotonic() >= self._not_before):
            self._tried_run = self.candidate.status.restarts
            self._reader.interrupted.clear()
            self._thread = threading.Thread(target=self._read, args=[self.candidate], daemon=True)
            self._thread.start()

    def stop_reading(self) -> None:
        self._reader.interrupt()

    def records(self) -> list[Record]:
        """Those that are whole and new since the last call."""
        with self._room:
            lines, has_ended = self._waiting, self._has_ended
            self._waiting, self._characters, self._has_ended = [], 0, False
            self._room.notify()
        try:
            records = self.transcript.add(lines) if lines else []
        except Exception:  # nothing that a pod prints may end the process
            log.exception("cannot parse the log of %s", self.candidate.watched.pod.ref)
            _DROPPED.inc(len(lines))
            records = []
        if has_ended or not lines:
            records += self.transcript.flush()
        self.transcript.has_news |= has_ended  # even routine last words tell where it stopped
        return records

    def _read(self, candidate: Candidate) -> None:
        before_ns, has_ended, refusal = self._reader.cursor.newest_ns, False, None
        began = time.monotonic()
        try:
            self._reader.read_previous(self._last_lines, _SILENCE_S)
            self._hand_over(self._allowance.last_words())
            self._reader.read_current(self._last_lines, _SILENCE_S, follow=True)
            has_ended = True
        except Refused as error:
            # Otherwise the pod has gone, or the container has left no log.
            has_ended = error.status != HTTPStatus.FORBIDDEN
            refusal = None if has_ended else str(error)
        except Unavailable as error:
            log.debug("the log of %s broke off: %s", candidate.watched.pod.ref, error)
        self._hand_over(self._allowance.last_words(), has_ended)
        if has_ended and not candidate.is_running:
            self._read_run = candidate.status.restarts
        if self._reader.cursor.newest_ns > before_ns or time.monotonic() - began >= _SILENCE_S:
            self._pause_s, self._last_lines = 0, CATCH_UP_LINES
        else:
            self._pause_s = min(2 * self._pause_s or 1, _LONGEST_PAUSE_S)
        self.refusal = refusal
        self._not_before = time.monotonic() + (_FORBIDDEN_PAUSE_S if refusal else self._pause_s)

    def _take(self, lines: list[Line]) -> None:
        admitted, dropped = self._allowance.admit(lines)
        if dropped:
            _DROPPED.inc(dropped)
        if admitted:
            self._hand_over(admitted)

    def _hand_over(self, lines: list[Line], has_ended: bool = False) -> None:
        """While the bus is away this waits, and the lines stay on their node."""
        _TAKEN.inc(len(lines))
        with self._room:
            self._waiting += lines
            self._characters += sum(len(line.text) + _LINE_OVERHEAD for line in lines)
            self._has_ended |= has_ended
            while self._characters > _MAX_WAITING_CHARACTERS:
                if self._reader.interrupted.is_set():
                    break
                self._room.wait(1)
