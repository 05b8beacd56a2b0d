"""What the observer remembers of its own work."""

from dataclasses import dataclass, field

from rootward.events.actions import ExecutorOffer, Plan
from rootward.events.incidents import Evidence, Incident
from rootward.events.inquiries import Advice
from rootward.events.memory import Task
from rootward.events.probes import ProbeOffer, Tool
from rootward.events.repairs import Served, Stage
from rootward.events.silences import Silence
from rootward.events.windows import Signal

QUESTION = "question"  # the origin of the alert that stands for one


@dataclass
class Job:
    """A task, with the probe that does it and the share of the doubt that this may remove."""

    task: Task
    tool: Tool | None = None
    gain: float = 0.0
    service: str = ""


@dataclass
class Work:
    """On one incident.

    `clues` are what probes found, in the form that ranking takes, and `notes` their evidence about
    each service. `waiting_on` is the job that is out, until `wait_until_ns`. `worked_ns` leaves out
    waits for a person. With `given_up`, no further repair is tried.
    """

    jobs: dict[str, Job] = field(default_factory=dict)
    clues: dict[str, Signal] = field(default_factory=dict)
    notes: dict[str, list[Evidence]] = field(default_factory=dict)
    advice: Advice | None = None
    waiting_on: str = ""
    wait_until_ns: int = 0
    steps: int = 0
    rounds: int = 0
    tried: list[str] = field(default_factory=list)
    plan_id: str = ""
    rest_until_ns: int = 0
    changed_ns: int = 0  # when a repair of it was last committed
    last_ns: int = 0
    worked_ns: int = 0
    answer: str = ""
    answer_since_ns: int = 0
    given_up: bool = False
    is_stuck: bool = False  # a person must look, even if the fault passes

    def take_over(self, merged: "Work") -> None:
        """What was tried for a fault, or forbidden, stays so under another incident's name."""
        self.tried += [one for one in merged.tried if one not in self.tried]
        self.rounds = max(self.rounds, merged.rounds)
        self.given_up |= merged.given_up and bool(merged.tried)
        self.is_stuck |= merged.is_stuck


@dataclass
class Attempt:
    """A plan that the executor has been given. `sort` and `signature` are its Remedy's."""

    plan: Plan
    sort: str
    signature: str
    stage: Stage = Stage.QUEUED
    entries: int = 0
    health_ns: int = 0
    withdrawn: bool = False


@dataclass
class Level:
    """A service's latest windows, and what is usual for it, learned from `learned` earlier ones."""

    windows: list[Served] = field(default_factory=list)
    error_rate: float = 0.0
    p95_s: float = 0.0
    rate: float = 0.0
    learned: int = 0
    unwell_ns: int = 0


@dataclass
class Experience:
    """When each sort of fix last worked, and when each exact one last failed."""

    worked: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)


@dataclass
class Agency:
    """`now_ns` is the wall clock as events tell it. `closed` incidents may still be undone."""

    now_ns: int = 0
    probe: ProbeOffer | None = None
    executor: ExecutorOffer | None = None
    attempts: dict[str, Attempt] = field(default_factory=dict)
    levels: dict[str, Level] = field(default_factory=dict)
    experience: Experience = field(default_factory=Experience)
    closed: dict[str, Incident] = field(default_factory=dict)
    questions: list[str] = field(default_factory=list)
    silences: list[Silence] = field(default_factory=list)
