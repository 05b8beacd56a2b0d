"""Whether Rootward got it right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

_MOST_FAILED_SHARE = 0.1  # each fault fails a third of the orders or more


@dataclass(frozen=True)
class Verdict:
    right: bool
    reason: str


def judge(
    incidents: Sequence[Mapping[str, Any]], *, broken: str, broken_at: datetime | None
) -> Verdict:
    """Judges incidents in the API's shape. `broken_at` is None if nothing has been broken yet."""
    if not incidents:
        return Verdict(False, f"Rootward opened no incident in time; {broken} was broken.")
    for incident in incidents:
        opened_at = datetime.fromisoformat(incident["opened_at"])
        # The API may give whole seconds.
        if broken_at is None or opened_at < broken_at.replace(microsecond=0):
            return Verdict(False, f"Rootward opened {incident['id']} before anything was broken.")
    if len(incidents) > 1:
        return Verdict(False, f"Rootward opened {len(incidents)} incidents for one fault.")
    if not incidents[0]["causes"]:
        return Verdict(False, f"Rootward named no cause; {broken} was broken.")
    entity = incidents[0]["causes"][0]["entity"]
    if (entity["kind"], entity["name"]) != ("service", broken):
        blamed = f"{entity['kind']} {entity['name']}"
        return Verdict(False, f"Rootward blamed {blamed}, but service {broken} was broken.")
    return Verdict(True, f"Rootward named {broken}, the service that was broken.")


def judge_repair(incident: Mapping[str, Any], orders: Mapping[str, Any] | None) -> Verdict:
    """`orders` are the customers' own latest results, which Rootward never sees."""
    stages = [repair["stage"] for repair in incident["repairs"]]
    if not stages:
        return Verdict(False, "Rootward proposed no repair in time.")
    if "committed" not in stages:
        return Verdict(False, f"No repair was committed; the last is {stages[-1]}.")
    if incident["status"] != "resolved":
        return Verdict(False, f"A repair was committed, but the incident is {incident['status']}.")
    if not orders or orders["failed"] > _MOST_FAILED_SHARE * orders["requests"]:
        return Verdict(False, "Rootward resolved the incident, but orders still fail.")
    return Verdict(True, "Rootward repaired the shop, and resolved the incident.")
