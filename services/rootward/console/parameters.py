"""The values in a path or query string. Each error names its parameter."""

from enum import StrEnum
from typing import TypeVar

from fastapi import HTTPException

from rootward.adapters.store import Store
from rootward.errors import BadInput
from rootward.events.incidents import Incident
from rootward.formats.moments import parse_moment_or_age
from rootward.formats.text import quoted
from rootward.formats.timestamps import zone_named

Choice = TypeVar("Choice", bound=StrEnum)


def stored_incident(store: Store, incident_id: str) -> Incident:
    if incident := store.incident(incident_id):
        return incident
    raise HTTPException(404, f"there is no incident {incident_id}; see /api/incidents")


def choice(name: str, text: str | None, among: type[Choice]) -> Choice | None:
    try:
        return among(text) if text else None
    except ValueError:
        raise BadInput(f"{name} must be one of {', '.join(among)}") from None


def number(name: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise BadInput(f"{name} must be a whole number") from None


def period(since: str, until: str, timezone: str, now_ns: int) -> tuple[int | None, int | None]:
    def moment(name: str, text: str) -> int | None:
        try:
            return parse_moment_or_age(text, zone_named(timezone), now_ns) if text else None
        except ValueError as error:
            raise BadInput(f"{name} {quoted(text)} {error}; or give an age such as 15m") from None

    since_ns, until_ns = moment("since", since), moment("until", until)
    if since_ns is not None and until_ns is not None and since_ns > until_ns:
        raise BadInput(f"since {quoted(since)} is later than until {quoted(until)}; swap them")
    return since_ns, until_ns
