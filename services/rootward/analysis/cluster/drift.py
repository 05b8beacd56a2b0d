"""How objects have left the version that last worked, or the one that is declared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

from rootward.analysis.cluster.diffs import changed_paths, drifted_paths, shown
from rootward.analysis.cluster.ledger import Tracked
from rootward.analysis.cluster.quantities import amount
from rootward.analysis.cluster.reach import apps_under
from rootward.analysis.cluster.view import Cluster
from rootward.events.actions import digest_of
from rootward.events.incidents import FieldChange
from rootward.events.objects import AnyObject, Autoscaler, Ref
from rootward.times import nanoseconds

REPLICAS = "/spec/replicas"
REVISION = "deployment.kubernetes.io/revision"
# These come with a restart or a release, and change nothing in themselves.
_INERT = re.compile(r"/spec/template/metadata/annotations/|/spec/revisionHistoryLimit$")
_RELEASE = re.compile(r"/(?:containers|initContainers)/[^/]+/(?:image$|command/|args/)")
_NO_CAUSE = ("Node", "RoleBinding", "ClusterRoleBinding")


class Basis(StrEnum):
    LAST_GOOD = "last_good"
    DECLARED = "declared"


@dataclass(frozen=True)
class Departure:
    """`object` differs from `basis` in `paths`, since `since_ns` if that is known.

    `action` is created, changed or deleted. `on_trial`: it has not been seen healthy since.
    `digest` is of its values there.
    """

    object: Ref
    basis: Basis
    action: str
    since_ns: int
    on_trial: bool
    paths: list[str]
    diff: list[FieldChange]
    services: list[str]
    digest: str

    @property
    def is_release(self) -> bool:
        return self.action == "changed" and any(map(_RELEASE.search, self.paths))

    @property
    def cuts_cpu(self) -> bool:
        limits = (one for one in self.diff if one.field.endswith(".limits.cpu"))
        return any((amount(one.after) or inf) < (amount(one.before) or inf) for one in limits)


def action_of(before: AnyObject | None, after: AnyObject | None) -> str:
    return "changed" if before and after else "created" if after else "deleted"


def last_good(tracked: Tracked) -> AnyObject | None:
    """The version before its latest departure."""
    return tracked.earlier if tracked.is_proven_now else tracked.good


def after_a_rollback(tracked: Tracked, cluster: Cluster) -> Tracked:
    """A version that is taken back soon after it passed its trial was not good after all."""
    earlier, current = tracked.earlier, tracked.current
    is_back = earlier and current and not changed_paths(earlier, current)
    if is_back and _is_recent(tracked.good_since_ns, cluster):
        return replace(tracked, good=current, good_since_ns=0, earlier=None)
    return tracked


def _is_recent(time_ns: int, cluster: Cluster) -> bool:
    """Twice the lookback, since that counts from an onset which may itself be a while ago."""
    return cluster.now_ns - time_ns < 2 * nanoseconds(cluster.settings.change_lookback_s)


def departure(tracked: Tracked, cluster: Cluster) -> Departure | None:
    if tracked.ref.kind in _NO_CAUSE:
        return None
    return next((one for one in _departures(tracked, cluster) if one.paths and one.services), None)


def _departures(tracked: Tracked, cluster: Cluster) -> Iterator[Departure]:
    current, declared = tracked.current, tracked.declared

    def departing(basis: Basis, before: AnyObject | None, paths: list[str]) -> Departure:
        paths = [path for path in paths if _may_hurt(path, before, current, cluster)]
        apps = (
            app for one in (before, current) if one and paths for app in apps_under(one, cluster)
        )
        return Departure(
            tracked.ref,
            basis,
            action_of(before, current),
            since_ns,
            bool(tracked.changed_ns) and not tracked.is_proven_now,
            paths,
            shown(paths, *(one.fields if one else {} for one in (before, current))),
            sorted({app.name for app in apps} | set(tracked.services)),
            digest_of({path: current.fields.get(path) for path in paths} if current else {}),
        )

    since_ns = tracked.good_since_ns if tracked.is_proven_now else tracked.changed_ns
    is_recent = _is_recent(since_ns, cluster)
    if since_ns and (is_recent or not tracked.is_proven_now):
        before = last_good(tracked)
        yield departing(Basis.LAST_GOOD, before, changed_paths(before, current))
    if declared and current:
        yield departing(Basis.DECLARED, declared, drifted_paths(declared, current))
    elif declared and cluster.is_absent(tracked.ref):
        yield departing(Basis.DECLARED, declared, changed_paths(declared, None))


def _may_hurt(path: str, before: AnyObject | None, now: AnyObject | None, cluster: Cluster) -> bool:
    if path != REPLICAS or not (before and now):
        return not _INERT.match(path)
    if any(one.target == now.ref for one in cluster.all(Autoscaler, now.ref.namespace)):
        return now.fields.get(path) == 0  # the rest is the autoscaler's doing
    was, is_now = before.fields.get(path, 1), now.fields.get(path, 1)
    return isinstance(was, int) and isinstance(is_now, int) and is_now < was
