"""The write-ahead journal, and the fence that lets only one executor act.

An instance takes over by writing a term higher than any before, and keeps all its
records under that term. So what a deposed one still writes replaces nothing. An instance acts only
if, after writing its checkpoint, it finds no higher term: then any successor finds the checkpoint.
"""

from collections.abc import Mapping

from rootward.adapters.bus import Bus, Message
from rootward.adapters.publisher import decoder_for
from rootward.errors import IncompatibleData
from rootward.events.codec import Undecodable, encode
from rootward.events.topics import Topic
from rootward.executor.state import ExecutorHead, PlanRun, State

FORMAT_VERSION = ExecutorHead().format_version
_HEAD = "head"


class Deposed(Exception):
    """Another instance has taken over."""


class Journal:
    """Every method may raise Unavailable, and may then be called again."""

    def __init__(self, bus: Bus, instance: str) -> None:
        self._bus, self._instance = bus, instance
        self._decoder = decoder_for([ExecutorHead, PlanRun], bus)
        self._term = ""

    def take_over(self) -> State:
        """Raises Deposed if another is doing the same, and IncompatibleData."""
        saved = self._read()
        self._state_in(saved)  # what cannot be read is not taken from one who can
        number = int(_last_term(saved).partition("-")[0] or 0) + 1
        self._term = f"{number:012}-{self._instance}"
        self._send({f"{self._term}/": b"term"})
        saved = self._read()
        if _last_term(saved) != self._term:
            raise Deposed
        state = self._state_in(saved)
        self.save(None, state)
        self._send(dict.fromkeys(key for key in saved if not key.startswith(f"{self._term}/")))
        return state

    def save(self, old: State | None, new: State) -> None:
        """The head goes first: it must tell of a run that is forgotten before the run is gone."""
        records: dict[str, bytes | None] = {}
        if old is None or new.head is not old.head:
            records[_HEAD] = encode(new.head)
        known = old.runs if old else {}
        if new.runs is not known:
            records |= {k: encode(run) for k, run in new.runs.items() if known.get(k) is not run}
            records |= dict.fromkeys(known.keys() - new.runs.keys())
        self._send({f"{self._term}/{name}": record for name, record in records.items()})

    def check(self) -> None:
        """Raises Deposed."""
        if _last_term(self._read()) != self._term:
            raise Deposed

    def _state_in(self, saved: Mapping[str, bytes]) -> State:
        latest = {key.partition("/")[2]: saved[key] for key in sorted(saved)}
        latest.pop("", None)
        try:
            head = self._decoder.decode(latest.pop(_HEAD)) if _HEAD in latest else ExecutorHead()
            if head.format_version > FORMAT_VERSION:
                raise IncompatibleData(
                    f"the executor's journal has format version {head.format_version}, and this "
                    f"Rootward reads up to {FORMAT_VERSION}: upgrade Rootward"
                )
            return State(head, {key: self._decoder.decode(one) for key, one in latest.items()})
        except Undecodable as error:
            raise IncompatibleData(f"the executor's journal cannot be read: {error}") from error

    def _read(self) -> dict[str, bytes]:
        return self._bus.latest(Topic.EXECUTOR_STATE, 0)

    def _send(self, records: Mapping[str, bytes | None]) -> None:
        if records:
            self._bus.send([Message(Topic.EXECUTOR_STATE, 0, records[key], key) for key in records])


def _last_term(saved: Mapping[str, bytes]) -> str:
    return max((key.partition("/")[0] for key in saved), default="")
