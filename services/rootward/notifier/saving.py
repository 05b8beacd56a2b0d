"""Keeps the state on a compacted topic, a record for each incident, silence and receiver."""

from rootward.adapters.bus import Bus, Message
from rootward.adapters.publisher import decoder_for
from rootward.errors import IncompatibleData
from rootward.events.codec import Undecodable, encode
from rootward.events.silences import Silence
from rootward.events.topics import Topic
from rootward.notifier.state import Followed, Outbox, State


class Saved:
    """Loads the state. It and `save` may raise Unavailable, and may then be called again."""

    def __init__(self, bus: Bus) -> None:
        self._bus, self.state = bus, State()
        decoder = decoder_for([Followed, Silence, Outbox], bus)
        for key, payload in bus.latest(Topic.NOTIFIER_STATE, 0).items():
            part, _, name = key.partition("/")
            try:
                vars(self.state)[part][name] = decoder.decode(payload)
            except Undecodable as error:
                raise IncompatibleData(f"the notifier's state cannot be read: {error}") from error
        self._written = self._records()

    def save(self) -> None:
        """Deletes first: an incident that outlived the note of its telling would be told anew."""
        records, written = self._records(), self._written
        changes: dict[str, bytes | None] = dict.fromkeys(sorted(written.keys() - records.keys()))
        changes |= {key: encode(one) for key, one in records.items() if written.get(key) is not one}
        if changes:
            self._bus.send([Message(Topic.NOTIFIER_STATE, 0, changes[key], key) for key in changes])
        self._written = records

    def _records(self) -> dict[str, object]:
        parts = vars(self.state).items()
        return {f"{part}/{name}": one for part, records in parts for name, one in records.items()}
