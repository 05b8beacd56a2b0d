"""Steps in words, and as the commands that a person would run instead."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from rootward.analysis.cluster.diffs import hidden
from rootward.analysis.cluster.fields import Fields, differing, nest, readable
from rootward.analysis.redaction import REDACTED
from rootward.events.actions import Action, Patch, Plan, Restart, RunAction
from rootward.events.objects import AnyObject, Ref
from rootward.events.runbooks import Prepared
from rootward.executor.edits import edited, holds, json_patch
from rootward.executor.state import Edit

_MOST_NAMED = 4
_VERSIONS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Ingress", "NetworkPolicy"), "networking.k8s.io/v1"),
}


def manifest(ref: Ref, fields: Fields) -> dict[str, Any]:
    metadata = {"name": ref.name, "namespace": ref.namespace}
    head = {"apiVersion": _VERSIONS.get(ref.kind, "v1"), "kind": ref.kind, "metadata": metadata}
    return head | nest(fields)


def listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(map(readable, paths[:_MOST_NAMED])) + more


def named(change: Edit | Prepared) -> str:
    """Never with values, which may be credentials."""
    if isinstance(change, Prepared):
        return f"the runbook action {change.name}"
    if not change.reversible:
        return f"the restart of {change.object}"
    if not change.uid_before:
        return f"the creation of {change.object}"
    return f"the change of {listed(differing(change.before, change.after))} in {change.object}"


def needs_objects(plan: Plan) -> bool:
    """A command finds an item of a list by its position, which only the whole object shows."""
    return any(isinstance(step, Patch) and _reaches_into_list(step) for step in plan.steps)


def _reaches_into_list(patch: Patch) -> bool:
    return bool(patch.uid) and any("/[" in path for path in differing(patch.before, patch.after))


def by_hand(plan: Plan, objects: Iterable[AnyObject]) -> str:
    known, lines = {one.ref: one.fields for one in objects}, []
    for step in plan.steps:
        lines.append(_command(step, known))
        if isinstance(step, Patch) and step.object in known:
            known[step.object] = edited(known[step.object], step.before, step.after)
    note = f"\nFill in each {REDACTED} first." if any(REDACTED in one for one in lines) else ""
    return "\n".join(("To do it by hand:", *lines)) + note


def _command(action: Action, known: Mapping[Ref, Fields]) -> str:
    if isinstance(action, RunAction):
        return f"# run the runbook action {_json(action.name)}"
    ref = action.object
    kubectl, which = ["kubectl", "-n", ref.namespace], f"{ref.kind.lower()}/{ref.name}"
    if isinstance(action, Restart):
        return shlex.join([*kubectl, "rollout", "restart", which])
    paths = differing(action.before, action.after)
    before = {path: value for path, value in action.before.items() if path in paths}
    after = {
        path: hidden(path, value, action.after) if isinstance(value, str) and value else value
        for path, value in action.after.items()
        if path in paths
    }
    if not action.uid:
        document = shlex.quote(_json(manifest(ref, after)))
        return f"printf %s {document} | {shlex.join([*kubectl, 'create', '-f', '-'])}"
    if not _reaches_into_list(action):
        return shlex.join([*kubectl, "patch", which, "--type=merge", "-p", _merging(before, after)])
    if ref in known and holds(known[ref], action.before, action.after):
        steps = json_patch(known[ref], edited(known[ref], before, after))
        return shlex.join([*kubectl, "patch", which, "--type=json", "-p", _json(steps)])
    return f"{shlex.join([*kubectl, 'edit', which])}  # {_json(listed(paths))}"


def _merging(before: Fields, after: Fields) -> str:
    """Removes field by field: the rest of their parents is not known here, and must stay."""

    def with_nulls(wanted: dict[str, Any], gone: dict[str, Any]) -> dict[str, Any]:
        for key, value in gone.items():
            if isinstance(value, dict) and isinstance(wanted.get(key, {}), dict) and value:
                wanted[key] = with_nulls(wanted.get(key, {}), value)
            else:
                wanted.setdefault(key, None)
        return wanted

    return _json(with_nulls(nest(after), nest(before)))


def _json(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))
