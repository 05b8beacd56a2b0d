"""What a fault is made of."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..checks import Check, Customers, Seen, any_customer
from ..commands import LabError
from ..shop import Shop

Edit = Callable[[Shop], object]


@dataclass(frozen=True)
class Cause:
    """In the vocabulary of an incident's causes."""

    name: str | None
    """None stands for any node: the lab has one, whatever it is called."""
    kind: str
    entity: str = "service"

    def __str__(self) -> str:
        return f"{self.name or self.entity} {self.kind}"


@dataclass(frozen=True)
class Fault:
    name: str
    story: str
    causes: tuple[Cause, ...]
    """More than one only where several things are broken at once."""
    inject: Edit
    revert: Edit
    """Also safe when the fault has been repaired, or was never injected."""
    check: Check = field(default=Customers())
    repairable: bool = True
    """Whether a machine should repair it. If not, it should go to a person."""
    needs_own_cluster: bool = False

    def wait_for_harm(self, shop: Shop, timeout_s: float = 120) -> Seen:
        return _until(lambda: self.check(shop), True, timeout_s)

    def wait_for_health(self, shop: Shop, timeout_s: float = 180) -> Seen:
        return _until(lambda: self.remains(shop), False, timeout_s)

    def remains(self, shop: Shop) -> Seen:
        """No harm means: all pods are ready, this fault's check passes, and no request fails."""
        if unsettled := shop.unsettled():
            return Seen(True, f"not ready: {', '.join(unsettled)}")
        if self.check == Customers():
            return any_customer(shop)
        seen = self.check(shop)
        return seen if seen.harm else any_customer(shop)


def restoring(*references: str) -> Edit:
    return lambda shop: shop.restore(*references)


def restoring_settings(name: str) -> Edit:
    """The Deployment loses its restart annotation, and so its pods start anew."""
    return restoring(f"configmap/{name}-config", f"deployment/{name}")


def _until(look: Callable[[], Seen], harm: bool, timeout_s: float) -> Seen:
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            seen = look()
        except LabError:
            # The pod that a check asks may be in the middle of being replaced.
            if time.monotonic() > deadline:
                raise
        else:
            if seen.harm == harm or time.monotonic() > deadline:
                return seen
        time.sleep(1)
