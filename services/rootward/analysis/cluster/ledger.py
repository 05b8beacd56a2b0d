"""Keeps a cluster's objects as they are, as they are declared, and as they last were when well."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from zlib import crc32

from rootward.analysis.cluster.picture import Picture
from rootward.analysis.cluster.view import Cluster
from rootward.events.cluster import MANIFEST, ClusterUpdate, Listing
from rootward.events.handler import Sealed
from rootward.events.objects import AnyObject, Ref
from rootward.times import DAY

_SHARDS = 1024
_DELETED_KEPT_NS = 7 * DAY
_MOST_DELETED = 2000


@dataclass(frozen=True)
class Tracked:
    """One object. `current` is null once it is deleted, and `changed_ns` 0 if it never changed.

    `good` is its last version that was seen healthy if `proven`, else only the first that was
    seen; null if it was created since and has not been healthy yet. That version came at
    `good_since_ns`, after `earlier`, which is kept because harm can take longer to show than
    health does. `services` are those that its last change may have affected.
    """

    ref: Ref
    current: AnyObject | None = None
    declared: AnyObject | None = None
    good: AnyObject | None = None
    proven: bool = False
    good_since_ns: int = 0
    earlier: AnyObject | None = None
    changed_ns: int = 0
    services: list[str] = field(default_factory=list)

    @property
    def is_proven_now(self) -> bool:
        """Whether the last good version is the present one."""
        return self.proven and _fields(self.good) == _fields(self.current)

    def accepted(self) -> "Tracked":
        if _fields(self.good) == _fields(self.current):
            return replace(self, proven=True)
        earlier = self.good if self.proven else None
        return replace(
            self, good=self.current, proven=True, good_since_ns=self.changed_ns, earlier=earlier
        )


def _fields(one: AnyObject | None) -> object:
    return one.fields if one else None


@dataclass(frozen=True)
class Step:
    """An object's settable fields went from `before` to `after`; null is not to exist."""

    ref: Ref
    time_ns: int
    before: AnyObject | None
    after: AnyObject | None


@dataclass(frozen=True)
class Shard(Sealed):
    """A share of one stream's objects, so that a change to one does not rewrite them all."""

    stream: str
    number: int
    tracked: list[Tracked]


@dataclass
class Coverage:
    """What has been listed, as kind/namespace, and the steps since the last settled update."""

    listed: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


class Ledger:
    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._tracked: dict[Ref, Tracked] = {}
        self._shards: dict[int, Shard] = {}
        self._touched: set[Ref] = set()
        self.view: Cluster | None = None  # kept between events, since it is costly to index

    def __iter__(self) -> Iterator[Tracked]:
        return iter(list(self._tracked.values()))

    def get(self, ref: Ref) -> Tracked:
        return self._tracked.get(ref) or Tracked(ref)

    def put(self, tracked: Tracked) -> None:
        self._touched.add(tracked.ref)
        if tracked.current or tracked.declared or tracked.good or tracked.earlier:
            self._tracked[tracked.ref] = tracked
        else:
            self._tracked.pop(tracked.ref, None)

    def apply(self, update: ClusterUpdate, coverage: Coverage) -> None:
        for one in update.objects:
            self._see(one.ref, one, update.time_ns, coverage)
        for one in update.declared:
            self.put(replace(self.get(one.ref), declared=one))
        for ref in update.deleted:
            self._see(ref, None, update.time_ns, coverage)
        for listing in update.listings:
            self._take_listing(listing, update.time_ns, coverage)

    def picture(self, now_ns: int, coverage: Coverage, only_look: bool = False) -> Picture:
        everything = self._tracked.values()
        return Picture(
            now_ns,
            [one.current for one in everything if one.current],
            [one.declared for one in everything if one.declared],
            {
                (kind, namespace)
                for kind, _, namespace in (k.partition("/") for k in coverage.listed)
            },
            only_look,
        )

    def forget_deleted(self, now_ns: int) -> None:
        gone = [one for one in self._tracked.values() if not one.current and one.changed_ns]
        gone.sort(key=lambda one: (-one.changed_ns, one.ref))
        for place, one in enumerate(gone):
            if place >= _MOST_DELETED or now_ns - one.changed_ns > _DELETED_KEPT_NS:
                self.put(Tracked(one.ref, declared=one.declared))

    def shards(self) -> list[Shard]:
        """One that has not changed is the very same object as before."""
        touched: dict[int, set[Ref]] = {}
        for ref in self._touched:
            touched.setdefault(crc32(str(ref).encode()) % _SHARDS, set()).add(ref)
        for number, refs in touched.items():
            if old := self._shards.pop(number, None):
                refs |= {one.ref for one in old.tracked}
            if tracked := [self._tracked[ref] for ref in sorted(refs) if ref in self._tracked]:
                self._shards[number] = Shard(self._stream, number, tracked)
        self._touched = set()
        return list(self._shards.values())

    def restore(self, shard: Shard) -> None:
        self._shards[shard.number] = shard
        self._tracked |= {one.ref: one for one in shard.tracked}

    def _see(self, ref: Ref, now: AnyObject | None, time_ns: int, coverage: Coverage) -> None:
        known = self.get(ref)
        before, tracked = known.current, replace(known, current=now)
        if before == now:
            return
        if (before and before.fields) or (now and now.fields):
            was_listed = {f"{ref.kind}/", f"{ref.kind}/{ref.namespace}"} & set(coverage.listed)
            if before is None and not was_listed:
                has_changed = known.good and _fields(known.good) != _fields(now)
                changed_ns = time_ns if has_changed else 0
                tracked = replace(tracked, good=known.good or now, changed_ns=changed_ns)
            elif _fields(before) != _fields(now):
                tracked = replace(tracked, changed_ns=time_ns)
                coverage.steps.append(Step(ref, time_ns, before, now))
        self.put(tracked)

    def _take_listing(self, listing: Listing, time_ns: int, coverage: Coverage) -> None:
        names, key = set(listing.names or ()), f"{listing.kind}/{listing.namespace}"
        for one in self:
            ref = one.ref
            if listing.kind == MANIFEST:
                if one.declared and f"{ref.kind}/{ref.namespace}/{ref.name}" not in names:
                    self.put(replace(one, declared=None))
            elif ref.kind == listing.kind and listing.namespace in ("", ref.namespace):
                if listing.names is None:  # no longer seen, which is not to have been deleted
                    self.put(replace(one, current=None, changed_ns=0, good_since_ns=0))
                elif f"{ref.namespace}/{ref.name}" not in names:
                    self._see(ref, None, time_ns, coverage)
        others = [one for one in coverage.listed if one != key]
        coverage.listed = others if listing.names is None else sorted([*others, key])
