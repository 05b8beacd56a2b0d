"""AOI's two choices: between plans (its Eq. 1), and between probing and repairing (its Eq. 2)."""

from collections.abc import Collection

from rootward.events.alerts import Severity
from rootward.events.incidents import Cause
from rootward.observer.agent.remedies import Remedy
from rootward.observer.agent.state import Experience, Job
from rootward.settings.agent import AgentSettings
from rootward.times import DAY

_STEP_S, _LONG_S = 60, 600
_MANY_PODS = 10
_PROVEN = 0.95
_FAILURE_KEPT_NS = 7 * DAY
_REMEMBERED = 500


def cost(remedy: Remedy, chance: float, settings: AgentSettings) -> float:
    """Eq. 1, with each term from 0 to 1. A try that fails takes the time of another."""
    time = min(1.0, _STEP_S * len(remedy.steps) / chance / _LONG_S)
    resources = min(1.0, remedy.pods / _MANY_PODS)
    risk = (1 - chance + (not remedy.reversible)) / 2
    alpha, beta, gamma = settings.cost_weights
    return alpha * time + beta * resources + gamma * risk


def chance_of(
    remedy: Remedy, cause: Cause, experience: Experience, settings: AgentSettings
) -> float:
    has_worked = settings.remember_fixes and remedy.sort(cause) in experience.worked
    return _PROVEN if has_worked else remedy.chance


def best_remedy(
    remedies: Collection[Remedy],
    cause: Cause,
    tried: Collection[str],
    experience: Experience,
    settings: AgentSettings,
) -> Remedy | None:
    """What has worked before comes first, and what has failed not at all."""
    barred = {*tried, *(experience.failed if settings.remember_fixes else ())}

    remedies = [r for r in remedies if not (r.grows and r.sort(cause) in experience.worked)]

    def order(remedy: Remedy) -> tuple[bool, float, str]:
        chance = chance_of(remedy, cause, experience, settings)
        return chance < _PROVEN, cost(remedy, chance, settings), remedy.title

    return min((one for one in remedies if one.signature not in barred), key=order, default=None)


def remember(experience: Experience, sort: str, signature: str, worked: bool, now_ns: int) -> None:
    experience.worked.pop(sort, None)
    if worked:
        experience.worked = dict([*experience.worked.items(), (sort, now_ns)][-_REMEMBERED:])
    else:
        experience.failed = dict([*experience.failed.items(), (signature, now_ns)][-_REMEMBERED:])


def forget_old_failures(experience: Experience, now_ns: int) -> None:
    failed = experience.failed.items()
    experience.failed = {key: ns for key, ns in failed if now_ns - ns < _FAILURE_KEPT_NS}


def probe_reward(job: Job, confidence: float, is_untried: bool, settings: AgentSettings) -> float:
    """The doubt that it is expected to remove, for its cost."""
    learning = (1 - confidence) * job.gain + settings.untried_bonus * is_untried
    return settings.balance * learning / (1 + job.task.cost)


def repair_reward(
    chance: float, confidence: float, severity: Severity, settings: AgentSettings
) -> float:
    """The progress that it is expected to make, which is worth more the worse things are."""
    urgency = (1 + severity.rank / Severity.CRITICAL.rank) / 2
    return (1 - settings.balance) * confidence * chance * urgency
