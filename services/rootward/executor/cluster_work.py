"""Rehearses, writes, confirms and reverts one edit, each against the object as it is just then."""

from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Protocol

from rootward.adapters.kubernetes import Json, Refused
from rootward.analysis.cluster import owners
from rootward.analysis.cluster.diffs import changed_paths
from rootward.analysis.cluster.fields import Fields, differing, flatten, step
from rootward.errors import Unavailable
from rootward.events.actions import Patch, Restart, digest_of
from rootward.events.objects import AnyObject, Ref, Scalar
from rootward.events.repairs import Stage
from rootward.executor import edits
from rootward.executor.effects import (
    Absent,
    Declined,
    Landed,
    Rehearsed,
    Result,
    Reverted,
    Unknown,
    has_changed,
)
from rootward.executor.state import Edit
from rootward.executor.wording import listed, manifest
from rootward.formats.cluster import values as v
from rootward.formats.cluster.objects import typed
from rootward.times import iso

STAMP = "rootward/action"
LATE = Absent("too long passed between its checks and its write")
_RESTARTED = f"/spec/template/metadata/annotations/{step('kubectl.kubernetes.io/restartedAt')}"
_CONFLICTS = 5  # a busy workload's status may change between any read and write


class Objects(Protocol):
    """tests/executor/test_writer.py holds every implementation to it.

    Each raises Refused if it had no effect, with 409 for a version or uid that is not the
    object's, and Unavailable if it may have had.
    """

    def get(self, ref: Ref) -> Json | None: ...

    def patch(self, ref: Ref, version: str, patch: Json, dry_run: bool = False) -> Json: ...

    def create(self, ref: Ref, document: Json, dry_run: bool = False) -> Json: ...

    def delete(self, ref: Ref, uid: str, version: str) -> None: ...


class Found:
    """An object as the server gave it. Unlike in the typed model, long values are whole."""

    def __init__(self, document: Json) -> None:
        model = typed(document)
        if model is None:
            raise Unavailable("Kubernetes answers with something other than the object")
        self.model: AnyObject = model
        self.uid, self.digest = model.uid, digest_of(model.fields)
        self.fields = flatten({key: document.get(key) for key in ("spec", "data")})
        self.version = v.text(document, "metadata.resourceVersion")
        self.revision = v.text(document, "metadata.generation") or self.version
        self.stamp = model.annotations.get(STAMP, "")
        self.managers = [
            v.text(one, "manager") for one in v.items(document, "metadata.managedFields")
        ]


def rehearse(objects: Objects, action: Patch | Restart, stamp: str, now_ns: int) -> Result:
    ref = action.object
    for _ in range(_CONFLICTS):
        try:
            found = _find(objects, ref)
            if not _is(found, action.uid, action.digest):
                return has_changed(ref)
            if (wanted := _wanted(action, found, now_ns)) is None:
                return Declined(Stage.STALE, f"{ref} does not hold what the plan says it does")
            after = _send(objects, ref, found, wanted, stamp, dry_run=True)
        except Refused as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                return Declined(Stage.FAILED, f"Kubernetes refuses its dry run: {refusal}")
        except Unavailable as error:
            return Declined(Stage.FAILED, f"Its dry run failed: {error}")
        else:
            revision, before = (found.revision, found.fields) if found else ("", {})
            known = action.uid, action.digest, revision, before, wanted, after.fields
            edit = Edit(ref, stamp, *known, after.uid, after.digest, isinstance(action, Patch))
            return Rehearsed(edit, owners.owner_of(found.model, found.managers) if found else "")
    return Declined(Stage.FAILED, f"{ref} is written too often for a dry run")


def _wanted(action: Patch | Restart, found: Found | None, now_ns: int) -> dict[str, Scalar] | None:
    if isinstance(action, Restart):
        return {**(found.fields if found else {}), _RESTARTED: iso(now_ns)}
    if found is None:
        return action.after
    is_true = edits.holds(found.model.fields, action.before, action.after)
    return edits.edited(found.fields, action.before, action.after) if is_true else None


def write(objects: Objects, edit: Edit, is_late: Callable[[], bool]) -> Result:
    """`is_late` is asked after each read, so that an instance that was paused does not go on."""
    for _ in range(_CONFLICTS):
        try:
            found = _find(objects, edit.object)
        except (Refused, Unavailable) as error:
            return Absent(str(error))
        if found and found.stamp == edit.stamp:
            return _landed(edit, found)
        if not _is(found, edit.uid_before, edit.digest_before):
            return has_changed(edit.object)
        if is_late():
            return LATE
        try:
            after = _send(objects, edit.object, found, edit.wanted, edit.stamp)
        except Refused as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                return Declined(Stage.FAILED, f"Kubernetes refuses it: {refusal}")
        except Unavailable as error:
            return Unknown(str(error))
        else:
            return _as_written(edit, after)
    return Absent(f"{edit.object} is written too often")


def confirm(objects: Objects, edit: Edit) -> Result:
    try:
        found = _find(objects, edit.object)
    except (Refused, Unavailable) as error:
        return Unknown(str(error))
    if found and found.stamp == edit.stamp:
        return _landed(edit, found)
    if ((found.uid, found.revision) if found else ("", "")) == (edit.uid_before, edit.revision):
        return Absent("Kubernetes did not answer")
    # Someone has edited it, and may have wiped the stamp. Equal values may be theirs or ours.
    if found and _still_written(edit, found):
        return Declined(Stage.STUCK, "it holds the new values, but someone else has edited it")
    return Declined(Stage.FAILED, f"Someone has edited {edit.object}; it holds none of the change")


def _still_written(edit: Edit, found: Found) -> bool:
    return edits.reverted(found.fields, edit.before, edit.after)[0] != found.fields


def _landed(edit: Edit, found: Found) -> Landed:
    """`found` may hold someone's later change. If not, it has what the server really assigned."""
    if changed_paths(*(replace(found.model, fields=one) for one in (edit.after, found.fields))):
        return Landed(replace(edit, uid_after=found.uid))
    return _as_written(edit, found)


def _as_written(edit: Edit, found: Found) -> Landed:
    return Landed(replace(edit, after=found.fields, uid_after=found.uid, digest_after=found.digest))


def revert(objects: Objects, edit: Edit) -> Result:
    for _ in range(_CONFLICTS):
        try:
            found = _find(objects, edit.object)
            return Reverted((_restore if edit.uid_before else _remove)(objects, edit, found))
        except Refused as refusal:
            if refusal.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                return Reverted([f"Kubernetes refuses to put {edit.object} back: {refusal}"])
        except Unavailable as error:
            return Unknown(str(error))
    return Absent(f"{edit.object} is written too often")


def _restore(objects: Objects, edit: Edit, found: Found | None) -> list[str]:
    if found is None or found.uid != edit.uid_after:
        return [f"Someone has since {'replaced' if found else 'deleted'} {edit.object}"]
    stamp = f"{edit.stamp}-undone"
    wanted, left = edits.reverted(found.fields, edit.before, edit.after)
    if differing(found.fields, wanted):
        if found.stamp == stamp:  # so someone has set them again since an earlier attempt
            left += differing(found.fields, wanted)
        else:
            _send(objects, edit.object, found, wanted, stamp)
    return (
        [f"Someone has since changed {listed(left)} in {edit.object}, which stays"] if left else []
    )


def _remove(objects: Objects, edit: Edit, found: Found | None) -> list[str]:
    if found and found.uid == edit.uid_after and not found.model.deleting:
        if found.digest != edit.digest_after:
            return [f"Someone has since changed {edit.object}, so it is not deleted again"]
        objects.delete(edit.object, found.uid, found.version)
    return []


def _find(objects: Objects, ref: Ref) -> Found | None:
    document = objects.get(ref)
    return None if document is None else Found(document)


def _is(found: Found | None, uid: str, digest: str) -> bool:
    if found is None:
        return not uid
    return (found.uid, found.digest) == (uid, digest) and not found.model.deleting


def _send(
    objects: Objects,
    ref: Ref,
    found: Found | None,
    wanted: Fields,
    stamp: str,
    dry_run: bool = False,
) -> Found:
    stamped = {"annotations": {STAMP: stamp}}
    if found:
        patch = edits.merge_patch(found.fields, wanted) | {"metadata": stamped}
        return Found(objects.patch(ref, found.version, patch, dry_run))
    document = manifest(ref, wanted)
    document["metadata"] |= stamped
    return Found(objects.create(ref, document, dry_run))
