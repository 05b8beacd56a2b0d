"""A runbook action with every value filled in, as the executor's journal keeps it."""

from dataclasses import dataclass, field

from rootward.events.objects import Scalar


@dataclass(frozen=True)
class Header:
    """Its value is `text`, then what the environment variable `variable` holds, if one is named."""

    name: str
    text: str
    variable: str = ""


@dataclass(frozen=True)
class HttpCall:
    """A `body` that is not empty is JSON."""

    method: str
    url: str
    timeout_s: float
    headers: list[Header]
    body: bytes


@dataclass(frozen=True)
class Program:
    """Runs in `folder` with no shell, and of the environment sees only PATH and `variables`."""

    arguments: list[str]
    folder: str
    timeout_s: float
    variables: list[str] = field(default_factory=list)


Call = HttpCall | Program


@dataclass(frozen=True)
class Prepared:
    """All that is needed to do an action and to undo it, even if its file changes or goes.

    It names environment variables, and holds none of their values. `namespace` is the one under
    which auto mode may be allowed for it; with none, it always needs approval.
    """

    name: str
    digest: str
    title: str
    do: Call
    undo: HttpCall | Program | None = None
    idempotent: bool = False
    namespace: str = ""
    parameters: dict[str, Scalar] = field(default_factory=dict)

    @property
    def reversible(self) -> bool:
        return self.undo is not None
