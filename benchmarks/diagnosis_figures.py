"""Judges incidents against a case's label, and sums the results up."""

from collections.abc import Iterator
from datetime import datetime
from statistics import fmean, median

from rootward.events.incidents import Incident
from rootward.times import SECOND, from_datetime

# An incident that opens this near a fault is its detection. Some show before their recorded time.
EARLIEST_S, LATEST_S = -90, 240
CONFIDENT = 0.8


def moment(text: str) -> int:
    return from_datetime(datetime.fromisoformat(text))


def answer_at(incidents: list[Incident], label: dict) -> dict:
    """The first of the incidents is the answer. `confidence` is None if it names nothing."""
    causes = incidents[0].causes if incidents else []
    names = list(dict.fromkeys(cause.entity.name for cause in causes))
    is_first = names[:1] == [label["entity"]]
    return {
        "top1": is_first,
        "top3": label["entity"] in names[:3],
        "top1_and_kind": is_first and causes[0].kind == label["kind"],
        "confidence": causes[0].confidence if causes else None,
    }


def answer_blind(incidents: list[Incident], label: dict) -> dict:
    """The most severe incident that opened near the fault is the answer; the rest are extra."""
    at_ns = moment(label["at"])
    near = [one for one in incidents if EARLIEST_S <= (one.opened_ns - at_ns) / SECOND <= LATEST_S]
    return answer_at(near, label) | {
        "delay_s": (near[0].opened_ns - at_ns) / SECOND if near else None,
        "extra": len(incidents) - bool(near),
    }


def count_alarms(incidents: list[Incident], label: dict) -> dict:
    windows = [range(moment(start), moment(end) + 1) for start, end in label["windows"]]
    opened = [incident.opened_ns for incident in incidents]
    return {
        "days": label["days"],
        "windows": len(windows),
        "caught": sum(any(at in window for at in opened) for window in windows),
        "false": sum(not any(at in window for window in windows) for at in opened),
    }


def figures(results: list[dict]) -> dict:
    """Of one variant, in one mode, over a suite."""
    summed: dict = {"cases": len(results)}
    if "windows" in results[0]:
        total = {key: sum(result[key] for result in results) for key in results[0]}
        if total["windows"]:
            summed["caught"] = round(total["caught"] / total["windows"], 3)
        per_day = round(total["false"] / total["days"], 2)
        return summed | {"false_incidents": total["false"], "false_per_day": per_day}
    for key in ("top1", "top3", "top1_and_kind"):
        if key in results[0]:
            summed[key] = round(fmean(result[key] for result in results), 3)
    if "delay_s" in results[0]:
        delays = [result["delay_s"] for result in results if result["delay_s"] is not None]
        summed["detected"] = round(len(delays) / len(results), 3)
        summed["median_delay_s"] = round(median(delays)) if delays else None
        summed["extra_per_case"] = round(fmean(result["extra"] for result in results), 2)
    return summed


def by_confidence(results: list[dict]) -> Iterator[dict]:
    answers = [result for result in results if result["confidence"] is not None]
    for band, is_confident in (f"{CONFIDENT} or more", True), (f"below {CONFIDENT}", False):
        right = [one["top1"] for one in answers if (one["confidence"] >= CONFIDENT) == is_confident]
        share = round(fmean(right), 3) if right else None
        yield {"confidence": band, "answers": len(right), "right": sum(right), "share": share}
