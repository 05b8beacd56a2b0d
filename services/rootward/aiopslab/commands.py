"""Typed actions as kubectl commands, and the commands that take them back."""

from collections.abc import Mapping, Sequence

from rootward.aiopslab import shell
from rootward.analysis.cluster.fields import Fields
from rootward.events.actions import Patch, Restart
from rootward.events.objects import Ref
from rootward.executor.edits import edited, json_patch, reverted

Step = Patch | Restart


def applying(steps: Sequence[Step], fields: Mapping[Ref, Fields]) -> str:
    """One command, which stops at the first step that fails."""

    def command(step: Step) -> str:
        if isinstance(step, Restart):
            return _restarting(step.object)
        now = fields[step.object]
        return _patching(step, now, edited(now, step.before, step.after))

    return " && ".join(map(command, steps))


def applied(steps: Sequence[Step], fields: Mapping[Ref, Fields]) -> dict[Ref, Fields]:
    """The objects as they should be afterwards."""
    patches = (step for step in steps if isinstance(step, Patch))
    return {one.object: edited(fields[one.object], one.before, one.after) for one in patches}


def undoing(steps: Sequence[Step], fields: Mapping[Ref, Fields]) -> list[str]:
    """Puts back only what still holds what was written. Whoever read that is restarted again."""
    commands = []
    for step in reversed(steps):
        if isinstance(step, Patch) and (now := fields.get(step.object)) is not None:
            back, _ = reverted(now, step.before, step.after)
            commands += [_patching(step, now, back)] if back != now else []
    restarts = [_restarting(step.object) for step in steps if isinstance(step, Restart)]
    return [*commands, *restarts] if commands else []


def _patching(step: Patch, now: Fields, wanted: Fields) -> str:
    ref = step.object
    operations = [{"op": "test", "path": "/metadata/uid", "value": step.uid}]
    operations += json_patch(now, wanted)
    words = "patch", f"{ref.kind}/{ref.name}", "--type=json", "--patch-file=/dev/stdin"
    return f"{shell.printing(operations)} | {shell.kubectl(ref.namespace, *words)}"


def _restarting(ref: Ref) -> str:
    return shell.kubectl(ref.namespace, "rollout", "restart", f"{ref.kind}/{ref.name}")
