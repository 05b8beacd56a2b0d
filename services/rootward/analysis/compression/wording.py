"""A finding as one line of text."""

import re
from collections.abc import Sequence

from rootward.analysis.compression.entities import shorten
from rootward.analysis.compression.findings import MAX_VALUES, is_log, is_severe
from rootward.analysis.compression.selection import Item
from rootward.events.contexts import Finding, FindingKind, LeftOut, Place
from rootward.events.telemetry import Level
from rootward.texts import counted, spelled_out
from rootward.times import to_datetime

_WORD = re.compile(r"[^\W_]+")
# Each digit costs a token, and a few are enough to know an id again.
_LONG_ID = re.compile(
    r"(?<![^\W_])(?=[a-fA-F]{0,8}\d)((?:0x)?[\da-fA-F]{6})"
    r"[\da-fA-F]{2}(?:[\da-fA-F]{4,}|(?:-[\da-fA-F]{4,12}){4})(?![^\W_])"
)
_LEVELS = {Level.WARNING: "WARN"}
_MAX_NAME = 60
_METRIC_WIDTH = 260  # its numbers come last, and are all that it has to say


class Wording:
    """What all findings share, such as their file or their day, is said once, in the heading."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        places = [place for one in findings for place in (one.first, one.last)]
        self._files = {place.file for place in places}
        self._services = {one.service for one in findings}
        self._many_hosts = len({host for one in findings for host in one.hosts}) > 1
        times = [place.time_ns for place in places if place.time_ns]
        self._span = [to_datetime(min(times)), to_datetime(max(times))] if times else []
        self._clock = "%H:%M:%S"
        if len({moment.date() for moment in self._span}) > 1:
            within_a_year = (self._span[1] - self._span[0]).days < 365
            self._clock = "%m-%d %H:%M:%S" if within_a_year else "%Y-%m-%d %H:%M:%S"
        errors = [one for one in findings if one.level >= Level.ERROR]
        errors = errors or [one for one in findings if one.concern >= Level.ERROR]
        self._first_error = min((one.first for one in errors), default=None)

    def heading(self, records: int, series: int) -> str:
        shared = [min(names) for names in (self._services, self._files) if len(names) == 1]
        source = " ".join(name[-2 * _MAX_NAME :] for name in dict.fromkeys(shared) if name)
        parts = [counted(records, "record")] if records or not series else []
        parts += [f"{series:,} series"] if series else []
        if self._span:
            first, last = self._span
            until = f"{last:%H:%M:%S}" if first.date() == last.date() else f"{last:%F %H:%M:%S}"
            parts.append(f"{first:%F %H:%M:%S} to {until} UTC")
        return plain(f"{source}: " * bool(source) + ", ".join(parts))

    def line(self, item: Item, width: int, bare: bool = False) -> str:
        """`width` is for the example; the notes after it grow and shrink with it.

        A bare line says how bad, how often, in which service and what, and nothing else.
        """
        finding = item.finding
        text = plain(finding.example or finding.pattern)
        if finding.kind is FindingKind.LOG and not is_severe(finding):
            text = _LONG_ID.sub(r"\1~", text)
        if not is_log(finding):
            width = max(width, _METRIC_WIDTH)
        text = shorten(text, width)
        names = [finding.service] if len(self._services) > 1 else []
        if bare:
            count = f"{finding.count}x" if finding.count > 1 else ""
            services = [f"{one[:_MAX_NAME]}:" for one in names if one]
            return plain(" ".join([_label(finding), count, *services, text]))
        if is_severe(finding) and finding.component != finding.service:
            names.append(_last_part(finding.component))
        name = " ".join(one[:_MAX_NAME] for one in names if one)
        notes = "; ".join(filter(None, self._notes(item, text, width)))
        parts = [
            _label(finding),
            f"{finding.count}x" if is_log(finding) else "",
            self._when(finding.first, finding.last),
            self._where(finding.first, finding.last),
            name and f"{name}:",
            text,
            notes and f"[{notes}]",
        ]
        return plain(" ".join(parts))

    def _notes(self, item: Item, text: str, width: int) -> list[str]:
        finding, few = item.finding, max(2, width // 40)
        codes = [
            code if count == finding.count else f"{code} x{count}"
            for code, count in item.variants.items()
            if count < finding.count or code.rpartition(" ")[2] not in text
        ]
        addresses = [one for one in finding.addresses if one not in text and is_severe(finding)]
        said = set(_WORD.findall(text))
        words = [word for word in finding.words if word not in said]
        if not item.rare and not is_severe(finding):
            words = []
        hosts = finding.hosts if self._many_hosts and finding.level >= Level.WARNING else []
        after = finding.after
        return [
            "first error" * (finding.first == self._first_error and finding.concern >= Level.ERROR),
            f"after {self._where(after, after) or self._when(after, after)}" if after else "",
            f"among {item.among} alike" if item.among and is_severe(finding) else "",
            _listed("with", codes, min(few, 12)),
            _listed("also", addresses, min(few, 3), len(finding.addresses) >= MAX_VALUES),
            _listed("on", hosts, 1),
            _listed("or", words, 2 * few),
            finding.latest and f"latest: {shorten(finding.latest, width)}",
        ]

    def _when(self, first: Place, last: Place) -> str:
        if not first.time_ns:
            return ""
        start, end = to_datetime(first.time_ns), to_datetime(last.time_ns)
        if start.replace(microsecond=0) == end.replace(microsecond=0):
            return start.strftime(self._clock)
        clock = "%H:%M:%S" if start.date() == end.date() else self._clock
        return f"{start.strftime(self._clock)}..{end.strftime(clock)}"

    def _where(self, first: Place, last: Place) -> str:
        start, end = (
            f"{one.file[-_MAX_NAME:]}:" if len(self._files) > 1 else "L" for one in (first, last)
        )
        if not first.line:
            return ""
        if first == last or not last.line:
            return f"{start}{first.line}"
        return f"{start}{first.line}..{end * (end != start)}{last.line}"


def closing(left_out: LeftOut, brief: bool = False) -> str:
    findings = counted(left_out.findings, "finding")
    if brief:
        return f"Left out: {findings}"
    records = f", {counted(left_out.records, 'record')}" if left_out.records else ""
    return f"Left out: {findings} ({left_out.severe or 'none'} severe){records}"


def _label(finding: Finding) -> str:
    if not is_log(finding) or (finding.kind is FindingKind.CHANGE and not is_severe(finding)):
        return finding.kind.name
    level = Level(min(finding.level, Level.FATAL))
    return _LEVELS.get(level, level.name)


def _last_part(component: str) -> str:
    """Of a logger's dotted name."""
    return component.rpartition(".")[2] if component.count(".") > 1 else component


def _listed(label: str, values: list[str], limit: int, more: bool = False) -> str:
    more = more or len(values) > limit
    return f"{label} {', '.join(values[:limit])}{', ...' * more}" if values else ""


def plain(text: str) -> str:
    """Spelled out here, and not only where it is printed, since that costs tokens."""
    return spelled_out(" ".join(text.split()))
