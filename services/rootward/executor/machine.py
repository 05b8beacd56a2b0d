"""The executor's decisions: (state, input) -> (state, effects), with no I/O and no clock.

Whoever drives it makes the state durable, then sends the audit entries, and only then acts.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

from rootward.analysis.signing import is_signed
from rootward.events.actions import Plan
from rootward.events.probes import ProbeResult
from rootward.events.repairs import Decision, Health, StopSwitch, Withdrawal
from rootward.events.runbooks import Prepared
from rootward.executor import admitting, applying, undoing
from rootward.executor.effects import (
    Answer,
    Declined,
    Effect,
    Rehearsed,
    Result,
    Sent,
    Started,
    Tick,
    Unknown,
)
from rootward.executor.policy import Rules
from rootward.executor.state import Ending, ExecutorHead, Phase, PlanRun, State, key_of
from rootward.executor.turn import Turn
from rootward.times import HOUR, nanoseconds

Event = Plan | Health | Decision | Withdrawal | StopSwitch | ProbeResult
Input = Event | Answer | Started | Tick | Sent

MOST_KEPT = 200
_SWITCHES_KEPT = 100
_HAND_OVER_WITHIN_S = 5
_INTERRUPTED = "the executor stopped while it was under way"


class Now(NamedTuple):
    """What the driver has just read: the wall clock, and whether the stop file is there."""

    time_ns: int
    stop_file: bool = False


def step(state: State, given: Input, now: Now, rules: Rules) -> tuple[State, list[Effect]]:
    if isinstance(given, StopSwitch):
        return replace(state, head=_switched(state.head, given, now, rules)), []
    if isinstance(given, Started):
        state = replace(state, started_ns=now.time_ns)
    elif isinstance(given, Plan):
        state = _admitted(state, given, now)
    elif isinstance(given, Tick):
        state = _pruned(state, now, rules)
    elif isinstance(given, Health):
        state = _with_health(state, given)
    effects, stop = list[Effect](), _why_stopped(state.head, now, rules)
    keys, act = _addressed(state, given)
    for key in keys:
        if run := state.runs.get(key):
            turn = Turn(key, run, state, rules, now.time_ns, stop, effects)
            act(turn)
            if turn.run is not run:
                state = replace(state, runs=state.runs | {key: turn.run})
    return state, effects


def _addressed(state: State, given: Input) -> tuple[list[str], Callable[[Turn], None]]:
    """The runs that an input is for, and what it does to each."""
    match given:
        case Tick():
            live = [key for key, run in state.runs.items() if run.phase is not Phase.FINISHED]
            return sorted(live, key=lambda key: state.runs[key].arrived_ns), _tick
        case Started():
            return list(state.runs), _resume
        case Sent():
            return [k for k, run in state.runs.items() if run.unsent], lambda t: t.set(unsent=[])
        case Answer():
            return [given.key], partial(_answered, result=given.result)
        case ProbeResult():
            key = key_of(given.stream, given.id.rpartition("-look-")[0])
            return [key], partial(_looked, result=given)
        case Health():
            key = key_of(given.stream, given.plan_id)
            return [key] * (state.health.get(key) is given), partial(applying.note, health=given)
        case Decision():
            return [key_of(given.stream, given.plan_id)], partial(admitting.hear, decision=given)
        case Withdrawal():
            return [key_of(given.stream, given.plan_id)], partial(
                admitting.withdraw, reason=given.reason
            )
    return [], _tick


def _hand_over(turn: Turn) -> None:
    if turn.run.ending and turn.has_lasted(_HAND_OVER_WITHIN_S):
        turn.finish(turn.run.ending)


_ON_TICK: dict[Phase, Callable[[Turn], None]] = {
    Phase.VETTING: admitting.vet,
    Phase.AWAITING: admitting.wait,
    Phase.QUEUED: admitting.queue,
    Phase.PREPARING: applying.prepare,
    Phase.LOOKING: applying.await_look,
    Phase.CONFIRMING: applying.confirm,
    Phase.WATCHING: applying.watch,
    Phase.UNDO_QUEUED: undoing.queue,
    Phase.UNDOING: undoing.undo,
    Phase.HANDING_OVER: _hand_over,
}


def _tick(turn: Turn) -> None:
    if act := _ON_TICK.get(turn.run.phase):
        act(turn)


def _resume(turn: Turn) -> None:
    phase = turn.run.phase
    if phase in (Phase.LOOKING, Phase.REHEARSING):
        turn.enter(Phase.PREPARING)
    elif phase is Phase.WRITING:
        applying.doubt(turn, _INTERRUPTED)
    elif phase is Phase.REVERTING:
        undoing.reverted(turn, Unknown(_INTERRUPTED))


def _answered(turn: Turn, result: Result) -> None:
    match turn.run.phase, result:
        case Phase.VETTING, Rehearsed(Prepared(name=name, namespace=namespace)):
            turn.set(namespaces=turn.run.namespaces | {name: namespace})
        case Phase.VETTING, Declined(stage, reason):
            turn.end(Ending(stage, reason))
        case Phase.REHEARSING, _:
            applying.rehearsed(turn, result)
        case Phase.WRITING | Phase.CONFIRMING, _:
            applying.written(turn, result)
        case Phase.REVERTING, _:
            undoing.reverted(turn, result)


def _looked(turn: Turn, result: ProbeResult) -> None:
    run = turn.run
    if result.id != turn.look_id:
        return
    if run.phase is Phase.HANDING_OVER and run.ending:
        turn.finish(run.ending, objects=[one for read in result.steps for one in read.objects])
    elif run.phase in (Phase.AWAITING, Phase.LOOKING):
        applying.looked(turn, result)


def _admitted(state: State, plan: Plan, now: Now) -> State:
    key = key_of(plan.stream, plan.id)
    if key in state.runs or 0 < state.head.forgotten_ns >= plan.time_ns:
        return state
    run = PlanRun(plan, Phase.VETTING, now.time_ns, now.time_ns)
    return replace(state, runs=state.runs | {key: run})


def _with_health(state: State, health: Health) -> State:
    key = key_of(health.stream, health.plan_id)
    run, last = state.runs.get(key), state.health.get(key)
    if run is None or run.ending or (last and last.time_ns > health.time_ns):
        return state
    return replace(state, health=state.health | {key: health})


def _switched(head: ExecutorHead, switch: StopSwitch, now: Now, rules: Rules) -> ExecutorHead:
    """Anyone may stop. To go on takes a signature, made after the stop."""
    mark = blake2b(repr(switch).encode(), digest_size=8).hexdigest()
    is_genuine = rules.key is not None and is_signed(switch, rules.key)
    may_go_on = is_genuine and switch.time_ns > head.switched_ns
    if mark in head.switches or not (switch.stopped or may_go_on):
        return head
    return replace(
        head,
        stopped=switch.stopped,
        stopped_by=switch.person,
        switched_ns=max(head.switched_ns, min(switch.time_ns, now.time_ns)),
        switches=[*head.switches, mark][-_SWITCHES_KEPT:],
    )


def _why_stopped(head: ExecutorHead, now: Now, rules: Rules) -> str:
    if rules.repair.stopped or now.stop_file:
        return f"Repairs are stopped by repair.{'stop_file' if now.stop_file else 'stopped'}"
    return f"Repairs were stopped by {head.stopped_by or 'someone'}" if head.stopped else ""


def _pruned(state: State, now: Now, rules: Rules) -> State:
    """Forgets old runs; first those that changed nothing, and none that a limit still counts."""
    repair = rules.repair
    counted_ns = now.time_ns - max(HOUR, nanoseconds(repair.cool_down_s))
    done = sorted(
        (bool(run.stack), run.since_ns, key)
        for key, run in state.runs.items()
        if run.phase is Phase.FINISHED
        and not run.unsent
        and not (run.began_ns and run.since_ns > counted_ns)
    )
    gone = {key for _, _, key in done[:-MOST_KEPT]}
    gone |= {
        key for _, ended_ns, key in done if now.time_ns - ended_ns > nanoseconds(repair.keep_s)
    }
    if not gone:
        return state
    made_ns = max(min(state.runs[key].plan.time_ns, state.runs[key].arrived_ns) for key in gone)
    return replace(
        state,
        head=replace(state.head, forgotten_ns=max(state.head.forgotten_ns, made_ns)),
        runs={key: run for key, run in state.runs.items() if key not in gone},
        health={key: one for key, one in state.health.items() if key not in gone},
    )
