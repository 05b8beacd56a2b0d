"""All that is known of a cluster at one moment."""

from collections.abc import Collection
from dataclasses import dataclass

from rootward.events.objects import AnyObject


@dataclass(frozen=True)
class Picture:
    """`listed` holds each (kind, namespace) of which `objects` has all; namespace "" is all.

    Nothing else may be said to be absent. With `only_look` no later picture will come, so nothing
    can be left to see whether it passes.
    """

    now_ns: int
    objects: Collection[AnyObject]
    declared: Collection[AnyObject] = ()
    listed: Collection[tuple[str, str]] = ()
    only_look: bool = False

    def has_all(self, kind: str, namespace: str) -> bool:
        return (kind, namespace) in self.listed or (kind, "") in self.listed
