"""Records that the runtimes keep for themselves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeadLetter:
    """A message that a service could not decode or handle, whole, with the reason."""

    service: str
    topic: str
    partition: int
    offset: int
    reason: str
    failed_ns: int
    payload: bytes

    @property
    def id(self) -> str:
        return f"{self.service}-{self.topic}-{self.partition}-{self.offset}"


@dataclass(frozen=True)
class Checkpoint:
    """Names the entries that make up a partition's state after the message at `offset`.

    It is written after them, so a crash in between leaves the previous checkpoint whole.
    Messages from `reread_from` on are read again to refill buffers that are not saved.
    """

    format_version: int
    offset: int
    reread_from: int
    entries: dict[str, int]


@dataclass(frozen=True)
class Searchable:
    """The store can find all of a stream that came by one partition and is older than this."""

    stream: str
    partition: int
    partitions: int
    through_ns: int
