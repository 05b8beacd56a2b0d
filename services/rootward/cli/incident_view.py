"""Prints incidents, given in the API's shape, for a person at a terminal."""

import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rootward.cli.text import one_line

Json = dict[str, Any]
_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "low": "cyan"}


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


def print_incident(incident: Json) -> None:
    console = _console()

    def line(indent: int, *parts: str | tuple[str, str]) -> None:
        console.print(Padding(_text(*parts), (0, 0, 0, indent), expand=False))

    line(0, _severity(incident), (incident["title"], "bold"))
    times = f"began {_moment(incident['began_at'])} UTC, opened {_moment(incident['opened_at'])}"
    line(0, (incident["id"], "dim"), incident["status"], (times, "dim"))
    if incident["resolved_at"]:
        line(0, (f"resolved {_moment(incident['resolved_at'])}: {incident['resolution']}", "green"))
    if incident["affected"]:
        line(0, f"affects {', '.join(incident['affected'])}")
    paths = {branch["path"][-1]: branch["path"] for branch in incident["fault_tree"]}
    for number, cause in enumerate(incident["causes"], 1):
        entity, style = cause["entity"], "bold" if number == 1 else ""
        name = "/".join(filter(None, (entity["namespace"], entity["name"])))
        name = name if entity["kind"] == "service" else f"{entity['kind']} {name}"
        console.print()
        line(
            2, (f"{number}. {name}", style), cause["kind"], f"confidence {cause['confidence']:.0%}"
        )
        if number == 1 and len(path := paths.get(entity["name"], [])) > 1:
            line(5, (" > ".join(path), "cyan"))
        for evidence in cause["evidence"]:
            line(5, (f"{evidence['source']}:", "dim"), evidence["text"])
    if incident["alerts"]:
        console.print()
    for alert in incident["alerts"]:
        line(2, f"alert {alert['name']}", alert["status"], alert["summary"], (alert["url"], "dim"))
    console.print()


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
            _text(("[replay]" if one["replay"] else "", "dim"), one["title"]),
        )
    _console().print(table)
