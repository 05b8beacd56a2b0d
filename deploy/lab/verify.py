"""Shows, with no Rootward, that a fault does lasting harm and that its revert heals."""

import time

from .commands import LabError
from .faults.fault import Fault
from .shop import Shop

# Longer than a pod takes to be replaced, which alone may fail some requests.
_LASTING_S = 8


def verify(fault: Fault, shop: Shop) -> tuple[bool, str]:
    """Whether the fault is sound, and what was seen. The shop must be healthy."""
    try:
        return _try(fault, shop)
    except LabError as error:
        return False, str(error)


def _try(fault: Fault, shop: Shop) -> tuple[bool, str]:
    if (before := fault.wait_for_health(shop)).harm:
        return False, f"unhealthy before: {before.text}"
    injected = time.monotonic()
    try:
        fault.inject(shop)
        during = fault.wait_for_harm(shop)
        harm_s = time.monotonic() - injected
        if during.harm:
            time.sleep(_LASTING_S)
            during = fault.check(shop)
    finally:
        reverted = time.monotonic()
        fault.revert(shop)
    after = fault.wait_for_health(shop)
    if not during.harm:
        return False, f"no lasting harm: {during.text}"
    if after.harm:
        return False, f"not healed: {after.text}"
    healed_s = time.monotonic() - reverted
    return True, f"harm seen in {harm_s:.0f} s, health in {healed_s:.0f} s; {during.text}"
