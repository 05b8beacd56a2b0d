"""Of which kinds the files evidently hold every object. Only then can one be called absent."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rootward.events.cluster import Listing
from rootward.events.objects import AnyObject

# Often there is just one, so one is all, if the files are a survey of the namespace.
_OFTEN_ALONE = (
    *("ResourceQuota", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "Node"),
    *("NetworkPolicy", "HorizontalPodAutoscaler", "Ingress", "StatefulSet", "DaemonSet", "Job"),
)
_KINDS_IN_A_SURVEY = 3
# A description of these does not say where they are, and events expire.
_NEVER_DESCRIBED_WHOLE = ("RoleBinding", "ClusterRoleBinding", "Lease", "Event")


class Group(NamedTuple):
    """The objects that one command printed."""

    objects: list[AnyObject]
    is_list: bool


def listings(groups: Iterable[Group], objects: Iterable[AnyObject]) -> list[Listing]:
    whole, alone = set[tuple[str, str]](), set[tuple[str, str]]()
    for group in groups:
        by_place = _by_place(group.objects)
        kinds = Counter(one.ref.kind for one in group.objects)
        for (kind, namespace), members in by_place.items():
            if members[0].partial and kind in _NEVER_DESCRIBED_WHOLE:
                continue
            # `kubectl describe pod cart` prints all whose names begin so.
            owners = {one.owner for one in members}
            is_one_family = members[0].partial and len(owners) == 1 and None not in owners
            if (kinds[kind] > 1 and not is_one_family) or (group.is_list and len(kinds) == 1):
                whole.add((kind, namespace))
            elif kind in _OFTEN_ALONE:
                alone.add((kind, namespace))
    breadth = Counter(namespace for _, namespace in whole if namespace)
    surveyed = {namespace for namespace, count in breadth.items() if count >= _KINDS_IN_A_SURVEY}
    whole |= {
        (kind, place) for kind, place in alone if place in surveyed or (surveyed and not place)
    }
    everything = _by_place(objects)
    return [
        Listing(kind, place, sorted(f"{place}/{one.ref.name}" for one in everything[kind, place]))
        for kind, place in sorted(whole)
    ]


def _by_place(objects: Iterable[AnyObject]) -> defaultdict[tuple[str, str], list[AnyObject]]:
    places = defaultdict(list)
    for one in objects:
        places[one.ref.kind, one.ref.namespace].append(one)
    return places
