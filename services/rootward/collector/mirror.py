"""The cluster as last heard, and what of it the observer has yet to be told.

Changes are noted by name, so however long the bus is away, this is no larger than the cluster.
"""

import threading
from collections.abc import Iterable

from rootward.adapters.kubernetes_reads import Scope
from rootward.collector.pods import KINDS_NEEDED, WatchedPod, watched_pods
from rootward.collector.scopes import listed_name
from rootward.events.cluster import MANIFEST, ClusterUpdate, Listing
from rootward.events.objects import AnyObject, Ref
from rootward.events.telemetry import LIVE
from rootward.settings.cluster import KubernetesSettings

TAILS = Scope("LogTail")
_CONNECTING = "still listing the cluster"


class Mirror:
    """Safe to share between threads."""

    def __init__(self, scopes: Iterable[Scope], settings: KubernetesSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._problems = dict.fromkeys(scopes, _CONNECTING)
        self._objects: dict[Scope, dict[Ref, AnyObject]] = {
            scope: {} for scope in (*self._problems, TAILS)
        }
        self._changed: dict[Ref, AnyObject] = {}
        self._deleted: set[Ref] = set()
        self._told: set[Ref] = set()
        # Whether each could be read. Tails are listed once, to drop those of an earlier run.
        self._listed: dict[Scope, bool] = {TAILS: True}
        self._declared: list[AnyObject] | None = None
        self._pods: list[WatchedPod] | None = None

    def replace(self, scope: Scope, objects: Iterable[AnyObject] | None) -> None:
        """With all that there is now, or None if it may not be read. Either way it is current."""
        fresh = {one.ref: one for one in objects or ()}
        with self._lock:
            for ref in self._objects[scope].keys() - fresh.keys():
                self._forget(scope, ref)  # the listing will say so
            for one in fresh.values():
                self._put(scope, one)
            self._listed[scope] = objects is not None
            self._problems.pop(scope, None)

    def put(self, scope: Scope, one: AnyObject) -> None:
        with self._lock:
            self._put(scope, one)

    def delete(self, scope: Scope, ref: Ref) -> None:
        with self._lock:
            if ref in self._told:
                self._deleted.add(ref)
            if ref in self._objects[scope]:
                self._forget(scope, ref)

    def lose(self, scope: Scope, problem: str) -> None:
        """What is held of it may be out of date, until it is replaced."""
        with self._lock:
            self._problems[scope] = problem

    def declare(self, objects: list[AnyObject]) -> None:
        with self._lock:
            self._declared = objects

    def problem(self) -> str | None:
        """Why the picture is not whole and current, if it is not."""
        with self._lock:
            return min(self._problems.values(), key=_CONNECTING.__eq__, default=None)

    def pods(self) -> list[WatchedPod]:
        """The same list, which must not be changed, for as long as nothing in it has."""
        with self._lock:
            if self._pods is None:
                needed = (all_ for s, all_ in self._objects.items() if s.kind in KINDS_NEEDED)
                objects = [one for all_ in needed for one in all_.values()]
                self._pods = watched_pods(objects, self._settings)
            return self._pods

    def take_update(self, now_ns: int) -> ClusterUpdate:
        """All that has changed since the last one, which the caller must deliver."""
        with self._lock:
            listings = [
                Listing(s.kind, s.namespace, self._names(s) if is_readable else None)
                for s, is_readable in self._listed.items()
            ]
            if self._declared is not None:
                names = [f"{one.ref.kind}/{listed_name(one.ref)}" for one in self._declared]
                listings.append(Listing(MANIFEST, "", names))
            update = ClusterUpdate(
                LIVE,
                now_ns,
                objects=list(self._changed.values()),
                declared=self._declared or [],
                deleted=sorted(self._deleted),
                listings=listings,
                settled=not self._problems,
            )
            self._told.update(self._changed)
            self._changed, self._deleted, self._listed, self._declared = {}, set(), {}, None
            return update

    def _names(self, scope: Scope) -> list[str]:
        return [listed_name(ref) for ref in self._objects[scope]]

    def _put(self, scope: Scope, one: AnyObject) -> None:
        if self._objects[scope].get(one.ref) != one:
            self._objects[scope][one.ref] = self._changed[one.ref] = one
            if one.ref in self._deleted:
                self._deleted.remove(one.ref)
                self._told.add(one.ref)
            self._touch(scope)

    def _forget(self, scope: Scope, ref: Ref) -> None:
        del self._objects[scope][ref]
        self._changed.pop(ref, None)
        self._told.discard(ref)
        self._touch(scope)

    def _touch(self, scope: Scope) -> None:
        if scope.kind in KINDS_NEEDED:
            self._pods = None
