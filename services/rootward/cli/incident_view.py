"""Prints incidents and logs, given in the API's shape, for a person at a terminal."""

from collections.abc import Sequence
from textwrap import shorten

from rich.table import Table

from rootward.cli import repair_view
from rootward.cli.page import Json, Page, moment, plain
from rootward.cli.text import printable
from rootward.texts import entity_name

_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "low": "cyan"}
_LEVEL_STYLES = {"fatal": "bold red", "error": "red", "warning": "yellow"}
_VERDICTS = {
    "right": "the diagnosis was right",
    "wrong": "the diagnosis was wrong",
    "false": "marked false: nothing was wrong",
}
_SECTION_LINES = 12


def _severity(incident: Json) -> tuple[str, str]:
    return incident["severity"].upper(), _SEVERITY_STYLES.get(incident["severity"], "")


def _name(entity: Json) -> str:
    return entity_name(entity["kind"], entity["namespace"], entity["name"])


def print_incident(incident: Json, url: str | None = None) -> None:
    """What memory adds is shown if it is there: `analyze` has none."""
    page = Page()
    _diagnosis(page, incident)
    repair_view.repairs(page, incident, url)
    repair_view.audit_trail(page, incident.get("audit", []))
    _logs(page, incident)
    _similar(page, incident.get("similar", []))
    _runbooks(page, incident.get("runbooks", []))
    for part, reason in incident.get("unavailable", {}).items():
        page.heading(f"Not shown: {part}", reason)
    page.console.print()


def _diagnosis(page: Page, incident: Json) -> None:
    console, line = page.console, page.line
    line(0, _severity(incident), (incident["title"], "bold"))
    times = f"began {moment(incident['began_at'])} UTC, opened {moment(incident['opened_at'])}"
    line(0, (incident["id"], "dim"), incident["status"], (times, "dim"))
    if incident["resolved_at"]:
        line(0, (f"resolved {moment(incident['resolved_at'])}: {incident['resolution']}", "green"))
    _outcome(page, 0, incident.get("outcome"))
    for question in incident["questions"].values():
        line(0, ("asked:", "dim"), question)
    if incident["investigating"]:
        line(0, ("still investigating: the causes may change", "yellow"))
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


def _outcome(page: Page, indent: int, outcome: Json | None) -> None:
    if not outcome:
        return
    if verdict := _VERDICTS.get(outcome["verdict"]):
        page.line(indent, (verdict, "green" if outcome["verdict"] == "right" else "yellow"))
    for label, text in (("real cause", outcome["cause"]), ("fixed by", outcome["fix"])):
        if text:
            page.line(indent, (f"{label}: {text}", "green"))


def _logs(page: Page, incident: Json) -> None:
    if summary := incident.get("log_summary"):
        page.heading("Summary of the logs", f"by {summary['model'] or 'a model'}")
        page.block(5, summary["text"].splitlines())
    if (logs := incident.get("logs")) and logs["text"].strip():
        page.heading("From the logs and metrics")
        page.block(5, logs["text"].splitlines())


def _similar(page: Page, similar: Sequence[Json]) -> None:
    if similar:
        page.heading("Similar incidents")
    for one in similar:
        replay = "[replay]" if one["replay"] else ""
        when = f"{one['id']}, {moment(one['opened_at'])}"
        page.line(5, f"{one['similarity']:.0%}", (replay, "dim"), one["title"], (when, "dim"))
        if cause := one["cause"]:
            page.line(10, f"blamed {_name(cause['entity'])}", cause["kind"])
        _outcome(page, 10, one["outcome"])
        if not one["outcome"]:
            ending = one["resolution"] or one["status"]
            fix = "" if ending.startswith("repaired") else "; no fix was recorded"
            page.line(10, (ending + fix, "dim"))


def _runbooks(page: Page, runbooks: Sequence[Json]) -> None:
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
    page = Page()
    page.line(0, f"Recorded for {incident['id']}:", incident["title"])
    _outcome(page, 2, incident["outcome"])


def print_logs(hits: Sequence[Json]) -> None:
    """The further lines of a record are indented, so none can pass for a record of its own."""
    console = Page().console
    for hit in hits:
        first, *further = hit["body"].splitlines() or [""]
        level = "" if hit["level"] == "unknown" else hit["level"].upper()
        text = plain(
            (moment(hit["time"]), "dim"),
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


def print_list(incidents: Sequence[Json], url: str | None = None) -> None:
    """Under the table comes whatever waits for a person."""
    table = Table(box=None, pad_edge=False)
    for heading in ("ID", "SEVERITY", "STATUS", "OPENED (UTC)"):
        table.add_column(heading, no_wrap=True)
    table.add_column("WHAT IS WRONG", overflow="fold")
    for one in incidents:
        table.add_row(
            plain(one["id"]),
            plain(_severity(one)),
            plain(one["status"]),
            plain(moment(one["opened_at"])),
            plain(("[replay]" if one["replay"] else "", "dim"), one["title"], (_note(one), "dim")),
        )
    page = Page()
    page.console.print(table)
    for one in incidents:
        waiting = [repair for repair in one["repairs"] if repair["stage"] == "awaiting_approval"]
        escalation = one["escalation"] if one["status"] == "escalated" else None
        if waiting or escalation:
            page.console.print()
            page.line(0, (one["id"], "bold"), one["title"])
            repair_view.repairs(page, {**one, "repairs": waiting, "escalation": escalation}, url)
