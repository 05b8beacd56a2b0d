"""Prints incidents and logs, given in the API's shape, for a person at a terminal."""

import sys
from collections.abc import Sequence
from io import TextIOWrapper
from textwrap import shorten
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rootward.cli.text import one_line, printable

Json = dict[str, Any]
_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "low": "cyan"}
_LEVEL_STYLES = {"fatal": "bold red", "error": "red", "warning": "yellow"}
_VERDICTS = {
    "right": "the diagnosis was right",
    "wrong": "the diagnosis was wrong",
    "false": "marked false: nothing was wrong",
}
_SECTION_LINES = 12


def _console() -> Console:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Into a pipe, nothing is wrapped: a line of evidence stays one line for grep.
    return Console(width=None if sys.stdout.isatty() else 10_000, highlight=False)


def _text(*parts: str | tuple[str, str]) -> Text:
    """Plain text, never markup."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text("  ").join(Text(one_line(text), style) for text, style in styled if text)


def _moment(text: str) -> str:
    return text[:19].replace("T", " ")


def _severity(incident: Json) -> tuple[str, str]:
    return incident["severity"].upper(), _SEVERITY_STYLES.get(incident["severity"], "")


class _Page:
    def __init__(self) -> None:
        self.console = _console()

    def line(self, indent: int, *parts: str | tuple[str, str]) -> None:
        self._put(indent, _text(*parts))

    def heading(self, text: str, note: str = "") -> None:
        self.console.print()
        self.line(2, (text, "bold"), (note, "dim"))

    def block(self, indent: int, lines: Sequence[str]) -> None:
        """Keeps each line's own spaces, which a command in a runbook may need."""
        for line in lines:
            self._put(indent, Text(printable(line.expandtabs(4))))

    def _put(self, indent: int, text: Text) -> None:
        self.console.print(Padding(text, (0, 0, 0, indent), expand=False))


def _name(entity: Json) -> str:
    name = "/".join(filter(None, (entity["namespace"], entity["name"])))
    return name if entity["kind"] == "service" else f"{entity['kind']} {name}"


def print_incident(incident: Json) -> None:
    """What memory adds is shown if it is there: `analyze` has none."""
    page = _Page()
    _diagnosis(page, incident)
    _logs(page, incident)
    _similar(page, incident.get("similar", []))
    _runbooks(page, incident.get("runbooks", []))
    for part, reason in incident.get("unavailable", {}).items():
        page.heading(f"Not shown: {part}", reason)
    page.console.print()


def _diagnosis(page: _Page, incident: Json) -> None:
    console, line = page.console, page.line
    line(0, _severity(incident), (incident["title"], "bold"))
    times = f"began {_moment(incident['began_at'])} UTC, opened {_moment(incident['opened_at'])}"
    line(0, (incident["id"], "dim"), incident["status"], (times, "dim"))
    if incident["resolved_at"]:
        line(0, (f"resolved {_moment(incident['resolved_at'])}: {incident['resolution']}", "green"))
    _outcome(page, 0, incident.get("outcome"))
    if incident["affected"]:
        line(0, f"affects {', '.join(incident['affected'])}")
    paths = {branch["path"][-1]: branch["path"] for branch in incident["fault_tree"]}
    for number, cause in enumerate(incident["causes"], 1):
        entity, style = cause["entity"], "bold" if number == 1 else ""
        name = _name(entity)
        console.print()
        line(
            2, (f"{number}. {name}", style), cause["kind"], f"confidence {cause['confidence']:.0%}"
        )
        if number == 1 and len(path := paths.get(entity["name"], [])) > 1:
            line(5, (" > ".join(path), "cyan"))
        for evidence in cause["evidence"]:
            line(5, (f"{evidence['source']}:", "dim"), evidence["text"])
        if finding := cause.get("finding"):
            line(5, ("to fix:", "dim"), (finding["advice"], "green"))
    if incident["alerts"]:
        console.print()
    for alert in incident["alerts"]:
        line(2, f"alert {alert['name']}", alert["status"], alert["summary"], (alert["url"], "dim"))


def _outcome(page: _Page, indent: int, outcome: Json | None) -> None:
    if not outcome:
        return
    if verdict := _VERDICTS.get(outcome["verdict"]):
        page.line(indent, (verdict, "green" if outcome["verdict"] == "right" else "yellow"))
    for label, text in (("real cause", outcome["cause"]), ("fixed by", outcome["fix"])):
        if text:
            page.line(indent, (f"{label}: {text}", "green"))


def _logs(page: _Page, incident: Json) -> None:
    if summary := incident.get("log_summary"):
        page.heading("Summary of the logs", f"by {summary['model'] or 'a model'}")
        page.block(5, summary["text"].splitlines())
    if (logs := incident.get("logs")) and logs["text"].strip():
        page.heading("From the logs and metrics")
        page.block(5, logs["text"].splitlines())


def _similar(page: _Page, similar: Sequence[Json]) -> None:
    if similar:
        page.heading("Similar incidents")
    for one in similar:
        replay = "[replay]" if one["replay"] else ""
        when = f"{one['id']}, {_moment(one['opened_at'])}"
        page.line(5, f"{one['similarity']:.0%}", (replay, "dim"), one["title"], (when, "dim"))
        if cause := one["cause"]:
            page.line(10, f"blamed {_name(cause['entity'])}", cause["kind"])
        _outcome(page, 10, one["outcome"])
        if not one["outcome"]:
            page.line(10, (f"{one['resolution'] or one['status']}; no fix was recorded", "dim"))


def _runbooks(page: _Page, runbooks: Sequence[Json]) -> None:
    if runbooks:
        page.heading("Runbooks")
    for one in runbooks:
        section = one["section"]
        heading = "" if section["heading"] == one["title"] else section["heading"]
        title = " > ".join(filter(None, (one["title"], heading)))
        page.line(5, f"{one['similarity']:.0%}", title, (one["path"], "dim"))
        lines = [line for line in section["text"].splitlines() if line.strip()]
        page.block(10, lines[:_SECTION_LINES] + ["..."] * (len(lines) > _SECTION_LINES))


def print_outcome(incident: Json) -> None:
    page = _Page()
    page.line(0, f"Recorded for {incident['id']}:", incident["title"])
    _outcome(page, 2, incident["outcome"])


def print_logs(hits: Sequence[Json]) -> None:
    """The further lines of a record are indented, so none can pass for a record of its own."""
    console = _console()
    for hit in hits:
        first, *further = hit["body"].splitlines() or [""]
        level = "" if hit["level"] == "unknown" else hit["level"].upper()
        text = _text(
            (_moment(hit["time"]), "dim"),
            ("" if hit["stream"] == "live" else "[replay]", "dim"),
            (hit["service"], "cyan"),
            (level, _LEVEL_STYLES.get(hit["level"], "")),
            (hit.get("header", ""), "dim"),
            first,
            (f"({hit['file']}:{hit['line']})" if "file" in hit and "line" in hit else "", "dim"),
        )
        for line in further:
            text.append(f"\n    {printable(line.expandtabs(4))}")
        console.print(text, soft_wrap=True)


def _note(incident: Json) -> str:
    outcome = incident.get("outcome")
    if not outcome:
        return ""
    notes = [
        "" if outcome["verdict"] == "none" else f"marked {outcome['verdict']}",
        f"fixed by: {shorten(outcome['fix'], 60, placeholder=' ...')}" if outcome["fix"] else "",
    ]
    return f"({'; '.join(filter(None, notes))})" if any(notes) else ""


def print_list(incidents: Sequence[Json]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("ID", "SEVERITY", "STATUS", "OPENED (UTC)"):
        table.add_column(heading, no_wrap=True)
    table.add_column("WHAT IS WRONG", overflow="fold")
    for one in incidents:
        table.add_row(
            _text(one["id"]),
            _text(_severity(one)),
            _text(one["status"]),
            _text(_moment(one["opened_at"])),
            _text(("[replay]" if one["replay"] else "", "dim"), one["title"], (_note(one), "dim")),
        )
    _console().print(table)
