"""How far a stage may go: the least watermark among the partitions that feed it."""

from dataclasses import dataclass, field

from rootward.events.gaps import Gaps
from rootward.events.windows import Progress
from rootward.times import HOUR, LATEST, SECOND

# Live data from further ahead than this has a wrong clock, and no watermark will reach it.
FURTHEST_AHEAD_NS = 120 * SECOND
ABANDONED_AFTER_NS = HOUR  # a replay of which nothing is heard
_REMEMBERED_STREAMS = 1000


@dataclass
class Frontier:
    """The last part that came from each sender, and what that sender has promised."""

    latest: dict[str, Progress] = field(default_factory=dict)
    promised: dict[str, int] = field(default_factory=dict)
    gaps: Gaps = field(default_factory=Gaps)  # of all senders

    def admit(self, progress: Progress) -> int | None:
        """Returns the time from which the part's windows are new, or None for a redelivery."""
        sender = str(progress.sender)
        if sender in self.latest and _order(progress) <= _order(self.latest[sender]):
            return None
        new_from_ns = self.promised.get(sender, 0)
        self.gaps = self.gaps.since(self.through_ns)
        for service, until_ns in progress.gaps.until_ns.items():
            self.gaps.note(service, until_ns)
        self.latest[sender] = progress
        if progress.part == progress.parts - 1:
            self.promised[sender] = progress.through_ns
        return new_from_ns

    @property
    def final(self) -> bool:
        return self._heard_all and all(map(_ended, self.latest.values()))

    @property
    def through_ns(self) -> int:
        if not self._heard_all:
            return 0
        if self.final:
            return max(self.promised.values())
        return min(
            LATEST if _ended(self.latest[sender]) else promised
            for sender, promised in self.promised.items()
        )

    @property
    def _heard_all(self) -> bool:
        senders = max((progress.senders for progress in self.latest.values()), default=1)
        return len(self.promised) >= senders


def _order(progress: Progress) -> tuple[int, bool, int]:
    return progress.through_ns, progress.final, progress.part


def _ended(progress: Progress) -> bool:
    return progress.final and progress.part == progress.parts - 1


@dataclass
class EndedStreams:
    """Streams whose state is gone. Their redeliveries must not start them again."""

    names: list[str] = field(default_factory=list)

    def add(self, stream: str) -> None:
        self.names = [*self.names, stream][-_REMEMBERED_STREAMS:]

    def __contains__(self, stream: str) -> bool:
        return stream in self.names
