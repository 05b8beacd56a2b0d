"""One fault against a lab in which Rootward may repair, judged by the lab's own requests."""

from dataclasses import dataclass, field
from datetime import datetime

from benchmarks import lab_trials as trials
from benchmarks.lab_judging import judge
from deploy.lab.checks import next_visits
from deploy.lab.cluster import Json
from deploy.lab.commands import LabError
from deploy.lab.faults.fault import Fault
from deploy.lab.launch import Lab
from deploy.lab.shop import Shop

PATIENCE_S = 360
_AFTER_RESTART_S = 45
_HARM_S = 60
_TELEMETRY_LAG_S = 25
_REQUESTS = 40
_WORSE = 0.15  # more of the requests; two samples of 40 differ by about 0.1 by chance
_WROTE = ("applying", "undoing", "committed", "rolled_back", "undone", "stuck")
_ENDED = ("resolved", "escalated")


@dataclass
class Trial:
    fault: str
    repairable: bool
    harm_seen: bool = False
    repair_s: float | None = None
    """From the injection to the first request of a check that passed, if the last did too."""
    ended_s: float | None = None
    """Until every incident was resolved or escalated."""
    decision_s: float | None = None
    """From the opening of the first incident to the first write: the agents' part of the time."""
    probes: int = 0
    """Scripts that the observer had asked for by then."""
    actions: int = 0
    false_actions: int = 0
    """Plans that were written and did not repair it, or were more than one for each cause."""
    cause_right: bool = False
    escalated: bool = False
    left_worse: bool = False
    incidents: list[Json] = field(default_factory=list)

    def __str__(self) -> str:
        outcome = "escalated" if self.escalated else "NOT HANDLED"
        if self.repair_s is not None:
            outcome = f"repaired in {self.repair_s:.0f} s"
        notes = {
            "WRONG CAUSE": not self.cause_right,
            "LEFT WORSE": self.left_worse,
            "no harm seen": not self.harm_seen,
            f"wrote after {self.decision_s} s and {self.probes} probes": self.decision_s
            is not None,
            "not ended" if self.ended_s is None else f"ended in {self.ended_s:.0f} s": True,
            **{f"{one['title']} ({one['stage']})": True for one in repairs(self.incidents)},
        }
        said = "; ".join(text for text, applies in notes.items() if applies)
        return f"{self.fault:24} {outcome:20} {said}"


def repairs(incidents: list[Json]) -> list[Json]:
    return [repair for incident in incidents for repair in incident["repairs"]]


def written(incidents: list[Json]) -> list[Json]:
    return [one for one in repairs(incidents) if one["stage"] in _WROTE]


def run_trial(lab: Lab, fault: Fault, restart_everything: bool = False) -> Trial:
    """With `restart_everything`, that is done when an incident opens, and nothing else."""
    shop, trial = lab.shop, Trial(fault.name, fault.repairable)
    if (before := fault.wait_for_health(shop)).harm:
        raise LabError(f"the shop is unhealthy before {fault.name}: {before.text}")
    since = trials.Since(lab)
    fault.inject(shop)
    trial.harm_seen = fault.wait_for_harm(shop, _HARM_S).harm
    harm = _Harm.of(shop)
    _watch(lab, fault, since, trial, restart_everything)

    trial.incidents = since.incidents()
    trial.cause_right = judge(fault.causes, trial.incidents).named_first
    trial.actions += len(written(trial.incidents))
    _note_decision(lab, trial)
    kept = sum(one["stage"] == "committed" for one in written(trial.incidents))
    has_acted = trial.actions and trial.harm_seen if restart_everything else kept
    if not has_acted or fault.wait_for_health(shop, 15 * bool(trial.repair_s)).harm:
        trial.repair_s = None
    if trial.repair_s is None:
        trial.escalated = any(one["status"] == "escalated" for one in trial.incidents)
        trial.left_worse = bool(trial.actions) and _Harm.of(shop).is_worse_than(harm)
        trial.false_actions = trial.actions
    else:
        trial.false_actions = len(written(trial.incidents)) - min(kept, len(fault.causes))
    _heal(lab, fault, trial.incidents)
    return trial


def _watch(
    lab: Lab, fault: Fault, since: trials.Since, trial: Trial, restart_everything: bool
) -> None:
    until_s: float = PATIENCE_S
    while (now_s := since.seconds()) < until_s:
        opened = since.incidents()
        if restart_everything and opened and not trial.actions:
            lab.shop.kubectl("rollout", "restart", "deployments")
            trial.actions, until_s = 1, now_s + _AFTER_RESTART_S
        has_ended = bool(opened) and all(one["status"] in _ENDED for one in opened)
        if (trial.actions or written(opened)) and trial.repair_s is None and _is_well(lab, fault):
            trial.repair_s = round(now_s, 1)
        # The second of two faults may not have been noticed yet.
        is_complete = len(opened) >= len(fault.causes) or trial.repair_s is not None
        if has_ended and is_complete and not restart_everything:
            trial.ended_s = round(now_s, 1)
            return
        lab.processes.pause(1)


def _note_decision(lab: Lab, trial: Trial) -> None:
    def times(listing: str, **fields: str) -> list[datetime]:
        return [
            datetime.fromisoformat(one["time"])
            for incident in trial.incidents
            for one in trials.read(lab, listing, incident=incident["id"])[listing]
            if fields.items() <= one.items()
        ]

    if first_write := min(times("audit", stage="applying"), default=None):
        opened = min(datetime.fromisoformat(one["opened_at"]) for one in trial.incidents)
        trial.decision_s = round((first_write - opened).total_seconds(), 1)
        trial.probes = sum(time <= first_write for time in times("probes", asker="observer"))


def _is_well(lab: Lab, fault: Fault) -> bool:
    try:
        return not fault.remains(lab.shop).harm
    except LabError:  # the pod that a check asks is being replaced
        return False


@dataclass(frozen=True)
class _Harm:
    failing: float
    unready: set[str]

    @staticmethod
    def of(shop: Shop) -> "_Harm":
        visits = next_visits(shop, _REQUESTS)
        return _Harm(sum(not one.ok for one in visits) / len(visits), set(shop.unsettled()))

    def is_worse_than(self, other: "_Harm") -> bool:
        return self.failing > other.failing + _WORSE or bool(self.unready - other.unready)


def _heal(lab: Lab, fault: Fault, incidents: list[Json]) -> None:
    """Also takes back what a repair has left, so that every fault meets the same shop."""
    shop, pods = lab.shop, _pods(lab.shop)
    fault.revert(shop)
    for step in (step for repair in written(incidents) for step in repair["steps"]):
        kind, _, name = step["object"].partition(" ")
        shop.restore(f"{kind.lower()}/{name.partition('/')[2]}")
    if (after := fault.wait_for_health(shop)).harm:
        raise LabError(f"the shop did not heal after {fault.name}: {after.text}")
    if _pods(shop) != pods:  # requests may have failed meanwhile, and are not the next fault's
        lab.processes.pause(_TELEMETRY_LAG_S)


def _pods(shop: Shop) -> str:
    return shop.kubectl("get", "pods", "--output=name")
