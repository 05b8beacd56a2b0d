"""Every keyed Avro record is an entry on a shelf, so a store needs one mechanism for them all."""

from collections.abc import Collection
from enum import Enum, StrEnum
from typing import NamedTuple, Protocol

from rootward.adapters.store import MAX_LIMIT


class Shelf(StrEnum):
    INCIDENTS = "incidents"
    CONTEXTS = "contexts"
    TASKS = "tasks"
    MODEL_CALLS = "model-calls"
    LOG_SUMMARIES = "log-summaries"
    FEEDBACK = "feedback"
    CHANGES = "changes"
    AUDIT = "audit"
    QUESTIONS = "questions"
    PROBES = "probes"
    SEARCHABLE = "searchable"
    GRAPHS = "graphs"
    SURROUNDINGS = "surroundings"
    SILENCES = "silences"


class Entry(NamedTuple):
    """A record, with what it is found by. The fields are a store's columns."""

    shelf: str
    id: str
    revision: int
    stream: str
    owner: str  # a context's or silence's service, a change's namespace; else the incident
    status: str
    priority: float
    first_ns: int  # the event time that it covers, both ends included
    last_ns: int
    created_ns: int  # when it arrived; for an incident, its first revision
    received_ns: int  # retention counts from this
    payload: bytes


class Order(Enum):
    """Columns, each with its direction. The id is last, so that every store gives one order."""

    NEWEST = ("first_ns", "desc"), ("id", "desc")
    LAST_CREATED = ("created_ns", "desc"), ("id", "desc")
    MOST_URGENT = ("priority", "desc"), ("first_ns", "asc"), ("id", "asc")


class Query(NamedTuple):
    """The entries of a shelf that meet every condition."""

    shelf: Shelf
    one_of: dict[str, Collection[str]]  # by column
    at_least: dict[str, int]
    below: dict[str, int]

    @staticmethod
    def of(shelf: Shelf, **one_of: str | Collection[str] | None) -> "Query":
        """None is no condition."""
        given = {
            column: [wanted] if isinstance(wanted, str) else wanted
            for column, wanted in one_of.items()
            if wanted is not None
        }
        return Query(shelf, given, {}, {})

    def before(self, **bounds: int) -> "Query":
        return self._replace(below=self.below | bounds)

    def since(self, **bounds: int) -> "Query":
        return self._replace(at_least=self.at_least | bounds)


class Shelves(Protocol):
    def put(self, entry: Entry) -> None:
        """Ignored if the same or a higher revision is stored. In `find`, contexts and marks lag."""

    def get(self, shelf: Shelf, id: str) -> Entry | None: ...

    def find(
        self,
        query: Query,
        order: Order,
        limit: int = MAX_LIMIT,
        after: tuple[int, str] | None = None,
    ) -> list[Entry]:
        """`after` is the time and id of the last entry of a page in the order NEWEST."""

    def owners(self, query: Query) -> set[str]: ...

    def delete(self, query: Query) -> None: ...
