"""Reads the status topic."""

from contextlib import suppress
from typing import NamedTuple

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import decoder_for
from rootward.events.codec import Undecodable
from rootward.events.status import RepairStatus, Source
from rootward.events.topics import Topic


class Statuses(NamedTuple):
    sources: list[Source]
    repairs: RepairStatus | None


def read_statuses(bus: Bus) -> Statuses:
    decoder, said = decoder_for([Source, RepairStatus], bus), []
    for _, payload in sorted(bus.latest(Topic.STATUS, 0).items()):
        with suppress(Undecodable):  # a kind that only a newer version knows
            said.append(decoder.decode(payload))
    repairs = next((one for one in said if isinstance(one, RepairStatus)), None)
    return Statuses([one for one in said if isinstance(one, Source)], repairs)
