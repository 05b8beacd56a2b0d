"""Makes typed actions of wanted values, and shows them to people."""

from collections import defaultdict
from collections.abc import Iterable

from rootward.analysis.cluster.action_kinds import KINDS, WORKLOADS, narrowest_action
from rootward.analysis.cluster.diffs import shown
from rootward.analysis.cluster.fields import differing
from rootward.analysis.cluster.owners import owner_of
from rootward.analysis.cluster.reach import apps_under
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.actions import (
    Action,
    ActionKind,
    Patch,
    Restart,
    RunAction,
    RunbookOffer,
    digest_of,
    kind_of,
)
from rootward.events.cluster import Edit
from rootward.events.incidents import FieldChange, RepairStep
from rootward.events.objects import MAX_VALUE, AnyObject, ConfigMap, Object, Ref, Scalar


def restoring(
    current: AnyObject | None, wanted: AnyObject | None, paths: list[str]
) -> list[Action]:
    """Nothing is deleted, and nothing is put back from a version that is not known in full.

    Nor is what a controller managed made again: the executor could not see whose it was.
    """
    if wanted is None or wanted.partial or (current is None and owner_of(wanted)):
        return []
    after = {path: wanted.fields[path] for path in paths if path in wanted.fields}
    before = {p: current.fields[p] for p in paths if p in current.fields} if current else {}
    return _patch(wanted.ref, current, before, after)


def editing(edits: Iterable[Edit], cluster: Cluster) -> list[Action]:
    by_object = defaultdict(list)
    for edit in edits:
        by_object[edit.object].append(edit)
    steps = []
    for ref, own in by_object.items():
        if (current := cluster.get(Object, ref)) is None:
            return []
        fields = dict(current.fields)
        for edit in own:
            fields = {p: v for p, v in fields.items() if not f"{p}/".startswith(f"{edit.path}/")}
            fields |= {} if edit.remove else {edit.path: edit.value}
        paths = differing(current.fields, fields)
        before, after = ({p: one[p] for p in paths if p in one} for one in (current.fields, fields))
        steps += _patch(ref, current, before, after)
    return steps


def _patch(
    ref: Ref, current: Object | None, before: dict[str, Scalar], after: dict[str, Scalar]
) -> list[Action]:
    values = (*before.values(), *after.values())
    is_cut = any(isinstance(value, str) and len(value) > MAX_VALUE for value in values)
    if ref.kind not in KINDS or is_cut or before == after:
        return []
    kind = narrowest_action(ref.kind, {*before, *after}, creates=current is None)
    uid, digest = (current.uid, digest_of(current.fields)) if current else ("", "")
    return [Patch(kind, ref, uid, digest, before, after)]


def restarting(app: App) -> list[Action]:
    workload = app.workload
    if workload is None or app.ref.kind not in WORKLOADS:
        return []
    return [Restart(app.ref, workload.uid, digest_of(workload.fields))]


def replaces_pods(step: Action) -> bool:
    if isinstance(step, Patch):
        return any(path.startswith("/spec/template/") for path in (*step.before, *step.after))
    return isinstance(step, Restart)


def taking_effect(steps: list[Action], cluster: Cluster) -> list[Action]:
    """ConfigMaps first, then new pods for whoever reads them, since few do so more than once."""
    maps = [one for one in steps if kind_of(one) is ActionKind.RESTORE_CONFIG_MAP]
    rest = [one for one in steps if one not in maps]
    rolled = {subject_of(one) for one in rest if replaces_pods(one)}
    # Pods that wait for a missing one start by themselves.
    changed = (cluster.get(ConfigMap, one.object) for one in maps if isinstance(one, Patch))
    readers = {app: None for one in changed if one for app in apps_under(one, cluster)}
    restarts = (restarting(app) for app in readers if str(app.ref) not in rolled)
    return [*maps, *rest, *(step for steps in restarts for step in steps)]


def subject_of(step: Action) -> str:
    return step.name if isinstance(step, RunAction) else str(step.object)


def essence(step: Action) -> object:
    """What it would bring about, whichever incarnation of the object it meets."""
    if isinstance(step, Patch):
        return step.object, sorted(step.before.items()), sorted(step.after.items())
    return step.object if isinstance(step, Restart) else step


def shown_step(step: Action, runbooks: list[RunbookOffer]) -> RepairStep:
    kind, subject = kind_of(step).value, subject_of(step)
    if isinstance(step, Patch):
        paths = list({**step.before, **step.after})
        return RepairStep(
            kind, subject, shown(paths, step.before, step.after, most=len(paths)), True
        )
    if isinstance(step, Restart):
        return RepairStep(kind, subject, [], False)
    offer = next(one for one in runbooks if one.name == step.name)
    given = [FieldChange(f"{{{name}}}", None, str(one)) for name, one in step.parameters.items()]
    return RepairStep(kind, subject, [*offer.shown, *given], offer.reversible)
