"""Puts together what several files tell of a cluster, as one look at it."""

from collections import defaultdict
from collections.abc import Iterable

from rootward.events.cluster import ClusterUpdate
from rootward.events.objects import AnyObject, KubeEvent, Pod, Ref
from rootward.formats.cluster import values as v
from rootward.formats.cluster.clock import latest_ns
from rootward.formats.cluster.describe.model import typed_description, typed_events
from rootward.formats.cluster.describe.reader import Described
from rootward.formats.cluster.documents import in_namespace
from rootward.formats.cluster.filling import filled
from rootward.formats.cluster.listings import Group, listings
from rootward.formats.cluster.objects import NOT_NAMESPACED, WORKLOADS, typed
from rootward.formats.cluster.sighting import Sighting


def assembled(sightings: list[Sighting], otherwise_ns: int) -> ClusterUpdate:
    """Its time is `otherwise_ns` if the files give none. Whoever sends it names the stream."""
    places = _Places(sightings)
    full = {one.ref: one for sighting in sightings for one in sighting.observed}
    described: dict[Ref, tuple[AnyObject, Described]] = {}
    groups = []
    for sighting in sightings:
        members = list(sighting.observed)
        for description in sighting.described:
            if one := typed_description(places.described(description.document, sighting)):
                described[one.ref] = one, description
                members.append(one)
        if not sighting.is_narrowed and (sighting.is_list or sighting.described):
            groups.append(Group(members, sighting.is_list))
    objects = {ref: one for ref, (one, _) in described.items()} | full
    units = [unit for sighting in sightings for unit in sighting.units]
    shown = (*full.values(), *(one for one, _ in described.values()))
    now_ns = latest_ns(shown, (one for _, one in described.values()), units) or otherwise_ns

    events = (typed_events(ref, one.events, now_ns) for ref, (_, one) in described.items())
    told = {
        (e.about, e.reason, e.message.strip()) for e in full.values() if isinstance(e, KubeEvent)
    }
    objects |= {
        e.ref: e for some in events for e in some if (e.about, e.reason, e.message) not in told
    }
    nodes = _nodes(objects.values())
    objects |= {one.ref: one for one in (status.unit(nodes, now_ns) for status in units)}
    written = (typed(places.placed(one)) for sighting in sightings for one in sighting.declared)
    declared = {one.ref: one for one in written if one}
    return ClusterUpdate(
        stream="",
        time_ns=now_ns,
        objects=filled(objects, declared),
        declared=list(declared.values()),
        listings=listings(groups, objects.values()),
        only_look=True,
    )


def _nodes(objects: Iterable[AnyObject]) -> set[str]:
    names = (one.ref.name if one.ref.kind == "Node" else _node_of(one) for one in objects)
    return set(filter(None, names))


def _node_of(one: AnyObject) -> str:
    return one.spec.node if isinstance(one, Pod) else ""


class _Places:
    """Finds the namespace of an object that names none."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self._seen: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._declared: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for sighting in sightings:
            for one in sighting.observed:
                for ref in filter(None, (one.ref, one.owner)):
                    self._seen[ref.kind, ref.name].add(ref.namespace)
            for document, _ in sighting.described:
                owners = v.items(document, "metadata.ownerReferences")
                for key in (_key(document), *((one["kind"], one["name"]) for one in owners)):
                    self._seen[key].add(v.text(document, "metadata.namespace"))
            for document in sighting.declared:
                self._declared[_key(document)].add(v.text(document, "metadata.namespace"))
        # What is declared and was not seen belongs with the declared objects that were.
        beside = [self._seen[key] for key, named in self._declared.items() if "" in named]
        running = (
            places for (kind, _), places in self._seen.items() if kind in ("Pod", *WORKLOADS)
        )
        self._usual = _only(*beside) or _only(*running) or "default"

    def placed(self, document: v.Json) -> v.Json:
        if document["kind"] in NOT_NAMESPACED:
            return document
        key = _key(document)
        place = _only(self._seen[key]) or _only(self._declared[key]) or self._usual
        return in_namespace(document, place)

    def described(self, document: v.Json, sighting: Sighting) -> v.Json:
        """Both kinds of binding look alike, but only a RoleBinding can refer to a Role."""
        key = _key(document)
        if key[0] == "RoleBinding" and not (self._declared[key] or self._seen[key] - {""}):
            roles = (v.text(one.document, "roleRef.kind") for one in sighting.described)
            if "Role" not in roles:
                return document | {"kind": "ClusterRoleBinding"}
        return self.placed(document)


def _key(document: v.Json) -> tuple[str, str]:
    return document["kind"], v.text(document, "metadata.name")


def _only(*namespaces: set[str]) -> str:
    named = set[str]().union(*namespaces) - {""}
    return named.pop() if len(named) == 1 else ""
