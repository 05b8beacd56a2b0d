"""When the files were made. They never say, but it cannot be before anything that they show."""

from collections.abc import Iterable, Iterator

from rootward.events.objects import AnyObject, KubeEvent, Lease, Node, Pod, Workload
from rootward.formats.cluster import values as v
from rootward.formats.cluster.describe.reader import Described
from rootward.formats.cluster.units import UnitStatus
from rootward.times import LATEST


def latest_ns(
    objects: Iterable[AnyObject], described: Iterable[Described], units: Iterable[UnitStatus]
) -> int:
    """0 if nothing has a time."""
    times = [time_ns for one in objects for time_ns in _times(one)]
    times += (time_ns for one in described for time_ns in _implied(one))
    # A zone that was guessed may be hours out, so it counts only when nothing else does.
    is_dated = any(times)
    times += (
        one.since_ns + (one.age_ns or 0)
        for one in units
        if one.since_ns and (one.is_exact or not is_dated)
    )
    return max((time_ns for time_ns in times if time_ns < LATEST), default=0)


def _times(one: AnyObject) -> Iterator[int]:
    yield one.created_ns
    if isinstance(one, Pod | Node | Workload):
        yield from (condition.since_ns for condition in one.conditions)
    if isinstance(one, Pod):
        for state in (state for status in one.statuses for state in (status.state, status.last)):
            yield from (state.started_ns, state.finished_ns)
    elif isinstance(one, Lease):
        yield one.renewed_ns
    elif isinstance(one, KubeEvent):
        yield one.last_ns


def _implied(one: Described) -> Iterator[int]:
    """An object is at least as old as its events."""
    document, kind = one.document, one.document["kind"]
    yield from (v.moment(c, "lastHeartbeatTime") for c in v.items(document, "status.conditions"))
    # Events of a node outlive it, and a pod's time is that of its scheduling.
    if kind != "Node" and (created_ns := v.moment(document, "metadata.creationTimestamp")):
        for event in one.events:
            if kind not in ("Pod", "Job") or event.reason == "Scheduled":
                yield created_ns + (event.last_age_ns or 0)
