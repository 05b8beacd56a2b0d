"""Puts events on a bus, with the schemas that they are written in."""

from collections.abc import Iterable, Sequence

from rootward.adapters.bus import MAX_MESSAGE_BYTES, Bus, Message
from rootward.errors import TooLarge
from rootward.events.codec import Decoder, encode, versions
from rootward.events.routing import route
from rootward.events.telemetry import Watermark
from rootward.events.topics import Topic


class Publisher:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    def publish(self, events: Sequence[object]) -> None:
        """Blocks until they are durable. Raises Unavailable or TooLarge."""
        self._bus.send(self.messages(events))

    def messages(self, events: Sequence[object]) -> list[Message]:
        messages = []
        for event in events:
            for topic, partition, part, key in route(event, self._bus.partitions):
                payload = encode(part)
                if len(payload) > MAX_MESSAGE_BYTES and topic is not Topic.DEAD_LETTERS:
                    raise TooLarge(
                        f"one record takes {len(payload)} bytes; shorten it to {MAX_MESSAGE_BYTES}"
                    )
                messages.append(
                    Message(topic, partition, payload, key, isinstance(part, Watermark))
                )
        return messages

    def announce(self, kinds: Iterable[type]) -> None:
        """Lets a reader of an older version learn the schemas that this one writes."""
        schemas = [versions(kind.__name__)[-1] for kind in kinds]
        self._bus.send(
            [Message(Topic.SCHEMAS, 0, one.text.encode(), one.fingerprint.hex()) for one in schemas]
        )


def decoder_for(kinds: Iterable[type], bus: Bus) -> Decoder:
    def published() -> list[str]:
        return [text.decode() for text in bus.latest(Topic.SCHEMAS, 0).values()]

    return Decoder(kinds, published)
