"""What a reader of one kind of file hands back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rootward.events.alerts import Alert
from rootward.events.telemetry import Telemetry
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.decoded import Rejection

Content = Telemetry | Alert | Sighting
Piece = Content | Rejection


class Reading(NamedTuple):
    """`pieces` reads the file as it is iterated, and raises BadInput if it cannot go on."""

    read_as: str
    pieces: Iterator[Piece]
    notes: Sequence[str] = ()  # what had to be assumed; complete once `pieces` is spent
