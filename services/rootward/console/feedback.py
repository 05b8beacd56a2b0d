"""Turns what a person says of an incident into an event."""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request

from rootward.adapters.publisher import Publisher
from rootward.adapters.store import Store
from rootward.console.arrival import arrives
from rootward.console.bodies import MAX_CHARACTERS, body_of
from rootward.errors import BadInput
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, Verdict

_EXAMPLE = '{"verdict": "wrong", "cause": "DNS", "fix": "rolled back"}'
# How long an answer waits for the indexer, so that the next page shows what was said.


class Remarks(BaseModel):
    """What is left out, or null, keeps its earlier value."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    verdict: Verdict | None = None
    cause: str | None = Field(default=None, max_length=MAX_CHARACTERS)
    fix: str | None = Field(default=None, max_length=MAX_CHARACTERS)


async def remarks_in(request: Request) -> Remarks:
    remarks = await body_of(request, Remarks, _EXAMPLE)
    if not remarks.model_dump(exclude_none=True):
        raise BadInput(f"give at least one of verdict, cause and fix, as in {_EXAMPLE}")
    return remarks


class FeedbackDesk:
    def __init__(self, store: Store, publisher: Publisher, now_ns: Callable[[], int]) -> None:
        self._store, self._publisher, self._now_ns = store, publisher, now_ns
        self._lock = Lock()
        # The store lags, and a second remark must not undo a first that is still on its way.
        self._on_its_way: dict[str, Feedback] = {}

    def give(self, incident: Incident, remarks: Remarks) -> Feedback:
        """Blocks until the event is durable, and a little longer until it is stored."""
        with self._lock:
            nothing = Feedback(incident.stream, incident.id, 0, Verdict.NONE)
            known = self._store.feedback(incident.id), self._on_its_way.get(incident.id), nothing
            earlier = max(filter(None, known), key=lambda one: one.time_ns)
            feedback = replace(
                earlier,
                time_ns=max(self._now_ns(), earlier.time_ns + 1),  # consoles' clocks may differ
                symptoms=incident.symptoms,
                **remarks.model_dump(exclude_none=True),
            )
            self._publisher.publish([feedback])
            self._on_its_way[incident.id] = feedback
        if arrives(lambda: self._store.feedback(incident.id), feedback.time_ns):
            with self._lock:
                if self._on_its_way.get(incident.id) is feedback:
                    del self._on_its_way[incident.id]
        return feedback
