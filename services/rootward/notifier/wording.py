"""What a notice says, in plain text, for someone who has just been woken."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rootward.events.actions import ActionKind
from rootward.events.incidents import Incident, Repair, RepairStep, Status
from rootward.notifier.abridging import CHANGES_TOLD
from rootward.notifier.state import Moment, News, Notice
from rootward.texts import entity_name
from rootward.times import SECOND, to_datetime

_DIGEST_LINES = 10
_STANDING = {
    Status.OPEN: "Open",
    Status.AWAITING_APPROVAL: "Needs approval",
    Status.REPAIRING: "Being repaired",
    Status.ESCALATED: "Needs a person",
    Status.RESOLVED: "Resolved",
}


class Line(NamedTuple):
    """`text` may hold anything that telemetry did. It is followed by the link, if there is one."""

    text: str
    url: str = ""
    link: str = ""


class Text(NamedTuple):
    """The heading holds no telemetry. The last line says where to go on."""

    heading: str
    lines: list[Line]

    def plain(self) -> str:
        lines = (f"{line.text} {line.url}".strip() for line in self.lines)
        return "\n".join([self.heading, *lines])


def page_of(incident: Incident, console_url: str | None) -> str:
    return f"{console_url}/incidents/{incident.id}" if console_url else ""


def text_of(notice: Notice, console_url: str | None) -> Text:
    if len(notice.news) == 1:
        text = about(notice.news[0], console_url)
    else:
        heading, lines = _digest(notice, console_url) if notice.news else _TEST
        onward = Line("", f"{console_url}/", "Open Rootward")
        text = Text(heading, [*lines, onward if console_url else Line("Run: rootward incidents")])
    if notice.missed:
        note = Line(f"Earlier notifications that could not be delivered: {notice.missed}")
        text.lines.insert(-1, note)
    return text


_TEST = Text("Test from Rootward", [Line("Notifications arrive here. Nothing is wrong.")])


def about(news: News, console_url: str | None) -> Text:
    incident = news.incident
    said = [incident.title, *_what_next(news), *_why(incident), *_extent(news)]
    onward = Line(f"Run: rootward show {incident.id}")
    if url := page_of(incident, console_url):
        verb = "Approve or reject" if incident.status is Status.AWAITING_APPROVAL else "Open"
        onward = Line("", url, f"{verb} {incident.id}")
    return Text(_heading(news), [*map(Line, filter(None, said)), onward])


def _standing(incident: Incident) -> str:
    return "Merged" if incident.merged_into else _STANDING[incident.status]


def _heading(news: News) -> str:
    standing = _standing(news.incident)
    if standing == _STANDING[Status.RESOLVED] and Moment.OPENED in news.moments:
        standing = "Opened and resolved"
    return f"{standing} ({news.incident.severity})"


def _what_next(news: News) -> Iterator[str]:
    incident = news.incident
    repair = incident.repairs[-1] if incident.repairs else None
    if incident.merged_into:
        yield f"It has the same cause as {incident.merged_into}, and goes on there."
    elif incident.resolved_ns is not None:
        lasted = _duration(incident.resolved_ns - incident.began_ns)
        yield f"Ended at {_time(incident.resolved_ns)}, after {lasted}: {incident.resolution}"
    elif incident.status is Status.ESCALATED:
        yield f"Waiting for you: {incident.escalation}"
    elif repair and incident.status is Status.AWAITING_APPROVAL:
        yield f"Waiting for you to approve: {repair.title}"
        yield from _changes(repair)
    elif repair and incident.status is Status.REPAIRING:
        yield f"Rootward is repairing it: {repair.title}"


def _changes(repair: Repair) -> Iterator[str]:
    lines = [line for step in repair.steps for line in _step_lines(step)]
    yield from lines[:CHANGES_TOLD]
    if lines[CHANGES_TOLD:]:
        yield "It changes more than this: read the whole diff before you approve."
    if not all(step.reversible for step in repair.steps):
        yield "This repair cannot be undone."


def _step_lines(step: RepairStep) -> Iterator[str]:
    if step.action == ActionKind.RUNBOOK:  # its diff lists its calls
        yield from (f"Runs {step.object}: {one.after}" for one in step.diff if one.field == "do")
        return
    for one in step.diff:
        before, after = ("unset" if it is None else it for it in (one.before, one.after))
        yield f"Changes {step.object}: {one.field} from {before} to {after}"
    if not step.diff:
        yield f"Does a {step.action.replace('_', ' ')} of {step.object}"


def _why(incident: Incident) -> Iterator[str]:
    if incident.merged_into:
        return
    is_over = incident.status is Status.RESOLVED
    if not incident.causes and not is_over:
        yield "No cause has been found yet."
    for cause in incident.causes:
        entity = cause.entity
        name = entity_name(entity.kind, entity.namespace, entity.name)
        yield f"Likely cause: {name}, {cause.kind} (confidence {cause.confidence:.0%})"
        if not is_over:
            yield from (f"From {one.source}: {one.text}" for one in cause.evidence)
            yield f"To fix: {cause.flaw.advice}" if cause.flaw and cause.flaw.advice else ""


def _extent(news: News) -> Iterator[str]:
    incident = news.incident
    if incident.status is Status.RESOLVED:
        return
    affected = f" Affects {', '.join(incident.affected)}" if incident.affected else ""
    yield f"Began at {_time(incident.began_ns)}.{affected}"
    if news.returns:
        yield f"This fault has come back; that makes {news.returns + 1} times in a row."


def _digest(notice: Notice, console_url: str | None) -> Text:
    counts = Counter(_standing(one.incident).lower() for one in notice.news)
    tally = ", ".join(f"{standing}: {count}" for standing, count in counts.items())
    lines = []
    for news in notice.news[:_DIGEST_LINES]:
        incident, text = news.incident, f"{_heading(news)}: {news.incident.title}"
        url = page_of(incident, console_url)
        lines.append(Line(text, url, incident.id) if url else Line(f"{text} ({incident.id})"))
    if (rest := len(notice.news) - len(lines)) > 0:
        lines.append(Line(f"And {rest} more."))
    return Text(f"{len(notice.news)} incidents ({tally})", lines)


def _time(time_ns: int) -> str:
    return to_datetime(time_ns).strftime("%Y-%m-%d %H:%M UTC")


def _duration(length_ns: int) -> str:
    seconds = max(0, length_ns // SECOND)
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
