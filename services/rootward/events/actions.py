"""The typed actions of a repair, and the plans that are made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b

from rootward.events.incidents import FieldChange
from rootward.events.objects import Ref, Scalar

MOST_STEPS = 10  # of a plan


class ActionKind(StrEnum):
    """What automatic repair is allowed by."""

    RESTORE = "restore"
    ROLL_BACK = "roll_back"
    SCALE = "scale"
    SET_RESOURCES = "set_resources"
    REPAIR_SERVICE = "repair_service"
    REPAIR_PROBE = "repair_probe"
    REPAIR_PLACEMENT = "repair_placement"
    RESTORE_CONFIG_MAP = "restore_config_map"
    RESTART = "restart"
    RUNBOOK = "runbook"


def digest_of(fields: Mapping[str, Scalar]) -> str:
    """Of `Object.fields`. An object has changed if this or its uid has."""
    return blake2b(repr(sorted(fields.items())).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class Patch:
    """Replaces the fields in `before` with those in `after`; so its inverse swaps them.

    A path that is only in `before` is removed. `uid` and `digest` are those of the object that it
    was planned for. With no uid the object has been deleted, and is made again from `after`.
    """

    kind: ActionKind
    object: Ref
    uid: str
    digest: str
    before: dict[str, Scalar]
    after: dict[str, Scalar]


@dataclass(frozen=True)
class Restart:
    """Replaces a workload's pods, as `kubectl rollout restart` does. It cannot be undone."""

    object: Ref
    uid: str
    digest: str


@dataclass(frozen=True)
class RunAction:
    """An action from a runbook file. `digest` is that of its definition when it was planned."""

    name: str
    digest: str
    parameters: dict[str, Scalar] = field(default_factory=dict)


Action = Patch | Restart | RunAction


def kind_of(action: Action) -> ActionKind:
    if isinstance(action, Patch):
        return action.kind
    return ActionKind.RESTART if isinstance(action, Restart) else ActionKind.RUNBOOK


class Author(StrEnum):
    MODEL = "model"  # its plans always need approval; first, so that an unknown author's do too
    RULES = "rules"


@dataclass(frozen=True)
class Plan:
    """Steps for one incident. `scope` is the `target` service and its callers.

    `cures` are the keys of the findings that should go, and `since_ns` is when the harm began.
    """

    stream: str
    id: str
    incident_id: str
    time_ns: int
    title: str
    steps: list[Action]
    target: str
    scope: list[str]
    since_ns: int
    cures: list[str] = field(default_factory=list)
    author: Author = Author.RULES
    silenced: bool = False  # its incident is, so it needs approval in any mode

    @property
    def digest(self) -> str:
        """What an approval is bound to: the exact changes, and what they are judged over."""
        whole = repr((self.id, self.incident_id, self.steps, self.scope, self.cures, self.author))
        return blake2b(whole.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class RunbookOffer:
    """A runbook action, and the causes that it is for.

    `services` and `kinds` are glob patterns, and an empty list matches any. Some evidence of
    the cause must hold `text`. `shown` is what it would do, for people.
    """

    name: str
    digest: str
    title: str
    services: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    text: str = ""
    reversible: bool = False
    parameters: list[str] = field(default_factory=list)
    shown: list[FieldChange] = field(default_factory=list)


@dataclass(frozen=True)
class ExecutorOffer:
    """What the executor can do. It is sent now and then, and when its runbooks change."""

    stream: str
    time_ns: int
    mode: str
    kubernetes: bool = False
    runbooks: list[RunbookOffer] = field(default_factory=list)
