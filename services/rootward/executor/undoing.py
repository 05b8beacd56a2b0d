"""Takes the stack back, last step first, and says what could not be."""

from dataclasses import replace

from rootward.events.repairs import Stage
from rootward.events.runbooks import Prepared
from rootward.executor import policy
from rootward.executor.effects import Absent, Result, Revert, Reverted, Unknown
from rootward.executor.state import Edit, Ending, Phase
from rootward.executor.turn import Turn
from rootward.executor.wording import named
from rootward.times import SECOND

_MOST_ATTEMPTS = 7  # with pauses that double from 2 s, about two minutes


def queue(turn: Turn) -> None:
    if not policy.blocker(turn.run.plan, turn.others):
        turn.enter(Phase.UNDOING, attempts=0, due_ns=0)
        undo(turn)


def undo(turn: Turn) -> None:
    """Asks no leave: neither the mode nor the stop switch holds an undo back."""
    while turn.run.stack and not (change := turn.run.stack[-1].change).reversible:
        _pass_over(turn, change)
    if not turn.run.stack:
        ending = _ending(turn)
        turn.end(replace(ending, stage=Stage.STUCK) if ending.left else ending)
    elif turn.now_ns >= turn.run.due_ns:
        turn.enter(Phase.REVERTING, attempts=turn.run.attempts + 1)
        turn.effects.append(Revert(turn.key, turn.run.stack[-1].change))


def _pass_over(turn: Turn, change: Edit | Prepared) -> None:
    """If it may have done harm, that is still there, and for a person to see to."""
    lines = [f"There is no undoing {named(change)}"]
    for earlier in (one.change for one in turn.run.stack[:-1]):
        if (
            isinstance(change, Edit)
            and isinstance(earlier, Edit)
            and earlier.object.kind == "ConfigMap"
        ):
            lines.append(
                f"The pods of {change.object} keep the undone values of {earlier.object}"
                " until they are restarted"
            )
    _pop(turn, *((lines, []) if _ending(turn).may_harm else ([], lines)))


def reverted(turn: Turn, result: Result) -> None:
    run, change = turn.run, turn.run.stack[-1].change
    if isinstance(result, Reverted):
        turn.enter(Phase.UNDOING)
        _pop(turn, result.left, [] if result.left else [f"Undid {named(change)}"])
    elif isinstance(result, Absent | Unknown):
        may_repeat = isinstance(result, Absent) or isinstance(change, Edit) or change.idempotent
        turn.enter(Phase.UNDOING, due_ns=turn.now_ns + 2**run.attempts * SECOND)
        if not may_repeat:
            _pop(turn, [f"Nobody knows whether {named(change)} was undone: {result.reason}"], [])
        elif run.attempts >= _MOST_ATTEMPTS:
            _pop(turn, [f"Could not undo {named(change)}: {result.reason}"], [])


def _pop(turn: Turn, left: list[str], notes: list[str]) -> None:
    ending = _ending(turn)
    ending = replace(ending, left=[*ending.left, *left], notes=[*ending.notes, *notes])
    turn.set(stack=turn.run.stack[:-1], ending=ending, attempts=0, due_ns=0)


def _ending(turn: Turn) -> Ending:
    assert turn.run.ending is not None  # it is set on every way into an undo
    return turn.run.ending
