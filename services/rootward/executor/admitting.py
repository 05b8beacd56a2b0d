"""From a plan's arrival until it may begin: the policy, people's decisions and the queue."""

from hashlib import blake2b

from rootward.events.actions import RunAction
from rootward.events.repairs import Choice, Decision, Stage
from rootward.executor import policy
from rootward.executor.effects import Rehearse
from rootward.executor.state import UNBEGUN, Ending, Phase
from rootward.executor.turn import Turn

_MOST_REFUSALS_TOLD = 10


def vet(turn: Turn) -> None:
    run = turn.run
    actions = (one for one in run.plan.steps if isinstance(one, RunAction))
    if refusal := policy.refusal(run.plan, run.namespaces, turn.rules):
        turn.end(Ending(refusal.stage, refusal.reason))
    elif turn.stop:
        turn.end(Ending(Stage.HANDED_OVER, turn.stop))
    elif unread := next((one for one in actions if one.name not in run.namespaces), None):
        turn.effects.append(Rehearse(turn.key, unread, ""))
    elif is_allowed(turn):
        turn.enter(Phase.QUEUED)
        queue(turn)


def is_allowed(turn: Turn) -> bool:
    """If not, the run has been sent on its way: to wait for approval, or to its end.

    Asked again before every write, since the settings may have changed with a restart.
    """
    run, rules = turn.run, turn.rules
    if refusal := policy.refusal(run.plan, run.namespaces, rules):
        turn.end(Ending(refusal.stage, refusal.reason))
        return False
    if turn.stop:
        turn.end(Ending(Stage.HANDED_OVER, turn.stop))
        return False
    if not (why := policy.why_ask(run.plan, run.namespaces, rules)):
        return True
    if run.approval:
        # One that was good for the first write is good for the others.
        void = policy.why_void(
            run.approval, run.plan, rules, run.began_ns if run.stack else turn.now_ns
        )
        if not void:
            return True
        why = f"the one that it had no longer counts: {void}"
    if run.stack or rules.key is None:
        lack = "" if rules.key else ", and without repair.approval_key none can be checked"
        turn.end(Ending(Stage.HANDED_OVER, f"It needs approval, since {why}{lack}"))
    else:
        turn.enter(Phase.AWAITING, approval=None, waits_for="")
        turn.tell(Stage.AWAITING_APPROVAL, f"It needs approval, since {why}.")
        if policy.objects_of(run.plan):  # so that nobody approves what would be handed over
            turn.look()
    return False


def wait(turn: Turn) -> None:
    if turn.stop:
        turn.end(Ending(Stage.HANDED_OVER, turn.stop))
    elif turn.has_lasted(turn.rules.repair.keep_s):
        turn.end(Ending(Stage.HANDED_OVER, "Nobody approved it"))


def queue(turn: Turn) -> None:
    if not is_allowed(turn):
        return
    run, repair = turn.run, turn.rules.repair
    if not (reason := policy.why_wait(run.plan, turn.others, repair, turn.now_ns)):
        leave = f"approved by {run.approval.person}" if run.approval else "allowed by repair.auto"
        turn.enter(Phase.PREPARING, waits_for="")
        turn.tell(
            Stage.APPLYING, f"Beginning, as {leave}.", run.approval.person if run.approval else ""
        )
    elif turn.has_lasted(repair.queue_s):
        turn.end(Ending(Stage.HANDED_OVER, f"It has waited too long for {reason}"))
    elif reason != run.waits_for:
        turn.set(waits_for=reason)
        turn.tell(
            Stage.QUEUED, f"Waiting for {reason}.", run.approval.person if run.approval else ""
        )


def withdraw(turn: Turn, reason: str) -> None:
    if not turn.run.began_ns and turn.run.ending is None:
        turn.end(Ending(Stage.STALE, f"Withdrawn: {reason}"))


def hear(turn: Turn, decision: Decision) -> None:
    run, person = turn.run, decision.person
    mark = blake2b(repr(decision).encode(), digest_size=8).hexdigest()
    if mark in run.heard:
        return
    if void := policy.why_void(decision, run.plan, turn.rules, turn.now_ns):
        if run.phase is Phase.AWAITING and len(run.heard) < _MOST_REFUSALS_TOLD:
            turn.set(heard=[*run.heard, mark])
            turn.tell(
                Stage.AWAITING_APPROVAL, f"A decision to {decision.choice} is ignored: {void}."
            )
        return
    turn.set(heard=[*run.heard, mark])
    if decision.choice is Choice.APPROVE:
        if run.phase in UNBEGUN:
            phase = Phase.QUEUED if run.phase is Phase.AWAITING else run.phase
            turn.enter(phase, approval=decision)
    elif run.ending is None:
        is_undo = decision.choice is Choice.UNDO and run.stack
        stage, done = (Stage.UNDONE, "Called back") if is_undo else (Stage.REJECTED, "Rejected")
        ending = Ending(stage, f"{done} by {person}", person)
        if run.phase in (Phase.WRITING, Phase.CONFIRMING):  # first it must know what to undo
            turn.set(ending=ending)
        else:
            turn.end(ending)
    elif decision.choice is Choice.UNDO and run.ending.stage is Stage.COMMITTED:
        ending = Ending(Stage.UNDONE, f"Called back by {person}", person)
        turn.enter(Phase.UNDO_QUEUED, ending=ending)
        blocker = policy.blocker(run.plan, turn.others)
        turn.tell(Stage.UNDOING, f"Undoing it{blocker and ', after '}{blocker}.", person)
