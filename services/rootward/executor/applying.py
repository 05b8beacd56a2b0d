"""One step: wait for health, look, rehearse, checkpoint, write, and watch."""

from dataclasses import replace
from http import HTTPStatus

from rootward.analysis.cluster import owners
from rootward.events.actions import Action, RunAction, digest_of
from rootward.events.objects import AnyObject
from rootward.events.probes import Outcome, ProbeResult
from rootward.events.repairs import Health, Stage
from rootward.events.runbooks import Prepared
from rootward.executor import baselines, gate
from rootward.executor.admitting import is_allowed
from rootward.executor.effects import (
    Absent,
    Confirm,
    Declined,
    Landed,
    Rehearse,
    Rehearsed,
    Result,
    Unknown,
    Write,
    has_changed,
)
from rootward.executor.gate import Call
from rootward.executor.state import Applied, Edit, Ending, Phase, PlanRun
from rootward.executor.turn import Turn
from rootward.executor.wording import named
from rootward.times import SECOND

# From the last check of the stop switch and of health to the write.
_WRITE_WITHIN_NS = 10 * SECOND
# An API server gives up on a write after 34 s. Until then one that nobody waits for may land.
IN_FLIGHT_S = 40
_UNREACHABLE_S = 300
_PAUSE_NS = 2 * SECOND
_MOST_ATTEMPTS = 3
_MOST_CHECKPOINT_BYTES = 8 * 2**20  # half of what one message of the journal may hold


def note(turn: Turn, health: Health) -> None:
    run = turn.run
    stack = [
        replace(one, baseline=baselines.filled_in(one.baseline, health, turn.rules))
        for one in run.stack
    ]
    if stack and run.phase is Phase.WATCHING:
        stack[-1] = replace(stack[-1], settled_ns=gate.settled_ns(stack[-1], health, turn.rules))
    seen = [one for one in run.plan.cures if one in health.findings or one in run.symptoms]
    if (stack, seen) != (run.stack, run.symptoms):
        turn.set(stack=stack, symptoms=seen)


def prepare(turn: Turn) -> None:
    if not is_allowed(turn):
        return
    run, health, rules = turn.run, turn.health, turn.rules
    if (blind := baselines.blindness(run, health, rules, turn.now_ns)) or health is None:
        if turn.has_lasted(rules.repair.health_s):
            _give_up(turn, Stage.FAILED, f"Health cannot be measured: {blind}")
        return
    baseline = baselines.baseline_of(run, turn.others, health, rules, turn.now_ns)
    if not (run.stack or baselines.shows_the_fault(baseline, rules)):
        return
    if all(isinstance(one, RunAction) for one in run.plan.steps[len(run.stack) :]):
        _rehearse(turn)
    else:
        turn.enter(Phase.LOOKING)
        turn.look()


def await_look(turn: Turn) -> None:
    if turn.has_lasted(turn.rules.repair.health_s):
        _give_up(turn, Stage.FAILED, "The probe does not answer, so the cluster's state is unknown")


def looked(turn: Turn, result: ProbeResult) -> None:
    """Every step to come is checked, so that a plan does not begin what it cannot end."""
    run, is_due = turn.run, turn.run.phase is Phase.LOOKING
    unread = (
        one
        for one in result.steps
        if one.outcome is not Outcome.OK and one.status != HTTPStatus.NOT_FOUND
    )
    if failure := next(unread, None):
        if is_due:
            _give_up(turn, Stage.FAILED, f"The probe cannot read the cluster: {failure.text}")
        return
    objects = [one for step in result.steps for one in step.objects]
    for action in run.plan.steps[len(run.stack) :]:
        if obstacle := _obstacle(_expected(action, run), objects):
            _give_up(turn, obstacle.stage, obstacle.reason)
            return
    if is_due:
        _rehearse(turn)


def _expected(action: Action, run: PlanRun) -> Action:
    """An object that an earlier step has changed must be as that step left it."""
    if isinstance(action, RunAction):
        return action
    for edit in (one.change for one in run.stack if isinstance(one.change, Edit)):
        if (edit.object, edit.digest_before) == (action.object, action.digest):
            action = replace(action, digest=edit.digest_after)
    return action


def _obstacle(action: Action, objects: list[AnyObject]) -> Declined | None:
    if isinstance(action, RunAction):
        return None
    found = next((one for one in objects if one.ref == action.object), None)
    there = (found.uid, digest_of(found.fields)) if found else ("", action.digest)
    if there != (action.uid, action.digest) or (found and found.deleting):
        return has_changed(action.object)
    if owner := owners.autoscaler_of(action, objects) or (found and owners.owner_of(found)):
        return Declined(Stage.HANDED_OVER, _owned(action, owner))
    return None


def _owned(action: Action, owner: str) -> str:
    what = action.name if isinstance(action, RunAction) else action.object
    return f"{what} is managed by {owner}, which would put a change back: make it at the source"


def _rehearse(turn: Turn) -> None:
    run = turn.run
    stamp = f"{run.plan.digest[:16]}-{len(run.stack) + 1}"
    turn.enter(Phase.REHEARSING)
    turn.effects.append(Rehearse(turn.key, _expected(run.plan.steps[len(run.stack)], run), stamp))


def rehearsed(turn: Turn, result: Result) -> None:
    if isinstance(result, Declined):
        _give_up(turn, result.stage, result.reason)
    elif isinstance(result, Rehearsed) and result.owner:
        action = turn.run.plan.steps[len(turn.run.stack)]
        _give_up(turn, Stage.HANDED_OVER, _owned(action, result.owner))
    elif isinstance(result, Rehearsed) and is_allowed(turn):
        _checkpoint(turn, result.change)


def _checkpoint(turn: Turn, change: Edit | Prepared) -> None:
    run, health, now_ns = turn.run, turn.health, turn.now_ns
    if (blind := baselines.blindness(run, health, turn.rules, now_ns)) or health is None:
        if run.attempts + 1 < _MOST_ATTEMPTS:  # newer health may wait behind a slow runbook call
            turn.enter(Phase.PREPARING, attempts=run.attempts + 1)
        else:
            _give_up(turn, Stage.FAILED, f"Health cannot be measured: {blind}")
        return
    baseline = baselines.baseline_of(run, turn.others, health, turn.rules, now_ns)
    stack = [*run.stack, Applied(change, now_ns, baseline)]
    if len(ascii([one.change for one in stack])) > _MOST_CHECKPOINT_BYTES:
        _give_up(turn, Stage.FAILED, "Its objects are too large for a checkpoint")
        return
    turn.set(stack=stack, began_ns=run.began_ns if run.stack else now_ns)
    _write(turn)


def _write(turn: Turn) -> None:
    turn.enter(Phase.WRITING, attempts=turn.run.attempts + 1)
    turn.effects.append(Write(turn.key, turn.run.stack[-1].change, turn.now_ns + _WRITE_WITHIN_NS))


def written(turn: Turn, result: Result) -> None:
    """The answer to a Write or a Confirm."""
    run, is_confirming = turn.run, turn.run.phase is Phase.CONFIRMING
    *earlier, step = run.stack
    is_repeat = isinstance(step.change, Prepared) and run.due_ns > 0
    if isinstance(result, Landed):
        _landed(turn, result.change)
    elif isinstance(result, Declined) and result.stage is Stage.STUCK:
        _unknown(turn, result.reason)
    elif isinstance(result, Unknown) and is_confirming:
        if turn.has_lasted(_UNREACHABLE_S):
            _unknown(turn, result.reason)
    elif isinstance(result, Unknown | Absent | Declined) and (
        is_repeat or isinstance(result, Unknown)
    ):
        doubt(turn, result.reason)
    elif isinstance(result, Declined):
        turn.set(stack=earlier)
        _give_up(turn, result.stage, result.reason)
    elif isinstance(result, Absent) and (not is_confirming or turn.has_lasted(IN_FLIGHT_S)):
        turn.set(stack=earlier)
        if run.ending or run.attempts >= _MOST_ATTEMPTS:
            _give_up(turn, Stage.FAILED, f"It could not be written: {result.reason}")
        else:
            turn.enter(Phase.PREPARING, due_ns=0)


def _landed(turn: Turn, change: Edit | Prepared) -> None:
    run = turn.run
    # A runbook action may take long, and its effect is due only from its end.
    settled_ns = turn.now_ns + round(turn.rules.repair.settle_s * SECOND)
    step = replace(
        run.stack[-1], change=change, settled_ns=settled_ns if isinstance(change, Prepared) else 0
    )
    turn.enter(Phase.WATCHING, stack=[*run.stack[:-1], step], attempts=0, due_ns=0)
    turn.tell(
        Stage.APPLYING, f"Step {len(run.stack)} of {len(run.plan.steps)}: applied {named(change)}."
    )
    if run.ending:
        turn.end(run.ending)


def doubt(turn: Turn, reason: str) -> None:
    """Nobody knows whether the write on top of the stack has landed."""
    change = turn.run.stack[-1].change
    if isinstance(change, Edit) or (change.idempotent and turn.run.attempts < _MOST_ATTEMPTS):
        turn.enter(Phase.CONFIRMING, due_ns=turn.now_ns + _PAUSE_NS)
    elif change.idempotent and change.reversible:
        turn.end(turn.run.ending or Ending(Stage.FAILED, f"It could not be applied: {reason}"))
    else:
        _unknown(turn, reason)


def _unknown(turn: Turn, reason: str) -> None:
    """Nothing more is touched, since what it would rest on is not known."""
    *earlier, step = turn.run.stack
    left = [f"Still in effect is {named(one.change)}" for one in earlier]
    text = f"Nobody knows whether {named(step.change)} took effect: {reason}"
    turn.finish(Ending(Stage.STUCK, text, left=left))


def confirm(turn: Turn) -> None:
    run, change = turn.run, turn.run.stack[-1].change
    if turn.now_ns < run.due_ns:
        return
    if isinstance(change, Edit):
        turn.set(due_ns=turn.now_ns + _PAUSE_NS)
        turn.effects.append(Confirm(turn.key, change))
    elif not change.reversible and (run.ending or turn.stop):
        _unknown(turn, "it was stopped before it could be repeated")
    elif run.ending:
        turn.end(run.ending)
    elif is_allowed(turn):
        _write(turn)


def watch(turn: Turn) -> None:
    run, health, rules = turn.run, turn.health, turn.rules
    is_last = len(run.stack) == len(run.plan.steps)
    if turn.stop and not is_last:
        turn.end(Ending(Stage.HANDED_OVER, turn.stop))
        return
    if (blind := baselines.blindness(run, health, rules, turn.now_ns)) or health is None:
        # Just after a restart or a slow call, what is at hand is only what was sent before it.
        if turn.now_ns - turn.state.started_ns >= rules.repair.health_s * SECOND:
            reason = f"Health cannot be measured: {blind}"
            turn.end(Ending(Stage.ROLLED_BACK, reason, may_harm=True))
        return
    verdict = gate.judge(run, health, rules)
    ending = Ending(
        Stage.ROLLED_BACK, "", severity_before=verdict.before, severity_after=verdict.after
    )
    if verdict.call is Call.GO_ON:
        turn.enter(Phase.PREPARING)
        prepare(turn)
    elif verdict.call is Call.HARMFUL:
        turn.end(replace(ending, reason=f"It made things worse: {verdict.reason}", may_harm=True))
    elif verdict.call is Call.USELESS:
        turn.end(replace(ending, reason=f"It did not help: {verdict.reason}"))
    elif verdict.call is Call.COMMIT:
        how = "the scope has recovered" if verdict.recovered else f"it helped, but {verdict.reason}"
        kept = replace(ending, stage=Stage.COMMITTED, reason=f"Kept: {how}")
        turn.finish(kept, verdict.recovered)


def _give_up(turn: Turn, stage: Stage, reason: str) -> None:
    is_untrue = stage is Stage.STALE and turn.run.stack  # stale says that nothing was written
    turn.end(turn.run.ending or Ending(Stage.FAILED if is_untrue else stage, reason))
