"""What a file, or a part of one, tells of a cluster. `bundle` puts these together."""

from dataclasses import dataclass, field

from rootward.events.objects import AnyObject
from rootward.formats.cluster.describe.reader import Described
from rootward.formats.cluster.units import UnitStatus
from rootward.formats.cluster.values import Json


@dataclass
class Sighting:
    """What is not yet typed needs the other files: for the time, its namespace or its node.

    `is_list` says that `observed` came as one list, and `is_narrowed` that a selector or a page's
    end left some objects out.
    """

    observed: list[AnyObject] = field(default_factory=list)
    described: list[Described] = field(default_factory=list)
    declared: list[Json] = field(default_factory=list)
    units: list[UnitStatus] = field(default_factory=list)
    is_list: bool = False
    is_narrowed: bool = False

    def __len__(self) -> int:
        return len(self.observed) + len(self.described) + len(self.declared) + len(self.units)
