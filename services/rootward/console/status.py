"""Judges Rootward's own health, and says in sentences what is wrong with it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rootward.adapters.bus import Lag, Reader
from rootward.events.status import RepairStatus, Source
from rootward.events.topics import Topic
from rootward.settings.model import Settings
from rootward.times import DAY, SECOND, iso

Json = dict[str, Any]


class Stage(NamedTuple):
    """A reader of the bus, and what a person loses while it is behind."""

    reader: Reader
    effect: str
    is_optional: bool = False  # listed only once it has run


_FAULTS = "faults are found late"
STAGES = [
    Stage(Reader("summarizer", Topic.TELEMETRY), _FAULTS),
    Stage(Reader("detector", Topic.SUMMARIES), _FAULTS),
    Stage(Reader("observer", Topic.OBSERVATIONS), "incidents open and resolve late"),
    Stage(Reader("compressor", Topic.TELEMETRY), "incidents lack their latest logs"),
    Stage(Reader("indexer", Topic.TELEMETRY), "searches miss the latest data"),
    Stage(Reader("incident-indexer", Topic.INCIDENTS), "the incidents shown are out of date"),
    Stage(Reader("context-indexer", Topic.CONTEXTS), "incidents lack their latest logs"),
    Stage(Reader("figure-indexer", Topic.FIGURES), "the map and the charts are out of date"),
    Stage(Reader("probe", Topic.PROBES), "investigations and repairs wait", is_optional=True),
    Stage(Reader("executor", Topic.ACTIONS), "repairs and decisions wait", is_optional=True),
    Stage(Reader("notifier", Topic.INCIDENTS), "notifications come late", is_optional=True),
]
_LATE_AFTER, _SILENT_AFTER = 2, 5  # usual pauses
_LEAST_PAUSE_NS = 30 * SECOND
_EXECUTOR_GONE_NS = 180 * SECOND


class Finding(NamedTuple):
    """A part of the status, with what is wrong in it."""

    shown: Any
    problems: list[str]


def judge_sources(sources: list[Source], now_ns: int) -> Finding:
    shown, problems = [], list[str]()
    for source in sources:
        state = _state_of(source, now_ns)
        last_at = None if source.last_ns is None else iso(source.last_ns)
        known = {"name": source.name, "kind": source.kind, "last_at": last_at}
        shown.append(known | {"state": state, "problem": source.problem or None})
        # After a day without a word, it has more likely been switched off than failed.
        if state == "silent" and now_ns - source.said_ns < DAY:
            problems += _about_silence(source, now_ns)
    return Finding(shown, problems)


def _state_of(source: Source, now_ns: int) -> str:
    if source.problem or source.last_ns is None:
        return "silent"
    pauses = (now_ns - source.last_ns) / max(source.every_ns, _LEAST_PAUSE_NS)
    if not source.every_ns or pauses <= _LATE_AFTER:
        return "ok"
    return "late" if pauses <= _SILENT_AFTER else "silent"


def _about_silence(source: Source, now_ns: int) -> Iterator[str]:
    blind = "This is a gap in what Rootward sees, not a sign of health."
    if source.problem:
        yield f"Rootward cannot read {source.name}: {source.problem.rstrip('.')}. {blind}"
    elif source.last_ns is not None:
        what = source.kind if source.name == source.kind != "kubernetes" else ""
        quiet = _spoken((now_ns - source.last_ns) / SECOND)
        yield f"Rootward has had no {what or f'data from {source.name}'} for {quiet}. {blind}"


def judge_lags(lags: list[Lag], settings: Settings) -> Finding:
    """`lags` are those of STAGES."""
    shown, problems, windows = [], [], settings.windows
    for stage, lag in zip(STAGES, lags, strict=True):
        if stage.is_optional and not lag.has_run:
            continue
        # A service commits once a window, and the summarizer not what waits to be joined.
        usual_s, name = windows.length_s, stage.reader.group
        if name == "summarizer":
            usual_s += windows.length_s + windows.lateness_s + windows.skew_s + windows.trace_s
        seconds = round(lag.seconds, 1)
        is_behind = seconds > usual_s + windows.behind_s
        shown.append(
            {"service": name, "messages": lag.messages, "seconds": seconds, "behind": is_behind}
        )
        if is_behind:
            problems.append(
                f"Rootward's own {name} is {_spoken(seconds)} behind, so {stage.effect}. "
                "Check that it runs and has the CPU that it needs."
            )
    return Finding(shown, problems)


def judge_dead_letters(count: int) -> Finding:
    what = "1 event" if count == 1 else f"{count:,} events"
    problem = f"Rootward could not handle {what}. `rootward dead-letters` says why."
    return Finding(count, [problem] if count else [])


def judge_repairs(said: RepairStatus | None, settings: Settings, now_ns: int) -> Finding:
    """Until an executor has spoken, the console's own settings are the best guess."""
    stopped = settings.repair.stopped
    status = said or RepairStatus(0, settings.repair.mode, stopped, "repair.stopped" * stopped)
    shown = {
        "mode": status.mode,
        "stopped": status.stopped,
        "by": status.by or None,
        "at": None if status.switched_ns is None else iso(status.switched_ns),
        "heard_at": iso(said.said_ns) if said else None,
    }
    if said and _EXECUTOR_GONE_NS < (quiet_ns := now_ns - said.said_ns) < DAY:
        quiet = _spoken(quiet_ns / SECOND)
        return Finding(shown, [f"Rootward's own executor has been silent for {quiet}."])
    return Finding(shown, [])


def _spoken(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
