"""The catalogue. Each injection is an edit that a person or a bad release could have made."""

from collections.abc import Sequence

from ..commands import LabError
from . import drift, failure, performance, security
from .fault import Fault

BY_CATEGORY = {
    "service failure": failure.FAULTS,
    "performance": performance.FAULTS,
    "configuration drift": drift.FAULTS,
    "security": security.FAULTS,
}
CATALOGUE = {fault.name: fault for faults in BY_CATEGORY.values() for fault in faults}


def chosen(names: Sequence[str], *, own_cluster: bool) -> list[Fault]:
    """The named faults. With no name, all that the cluster can have."""
    for name in names:
        if name not in CATALOGUE:
            raise LabError(f"there is no fault {name!r}: `python -m deploy.lab list` names them")
        if CATALOGUE[name].needs_own_cluster and not own_cluster:
            raise LabError(f"{name} runs only in the lab's own cluster")
    faults = [CATALOGUE[name] for name in names or CATALOGUE]
    return [fault for fault in faults if own_cluster or not fault.needs_own_cluster]
