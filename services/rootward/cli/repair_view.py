"""Prints repairs and the audit trail, given in the API's shape."""

import shlex
from collections.abc import Sequence

from rootward.cli.page import Json, Page, moment

_STAGE_STYLES = {
    "awaiting_approval": "bold yellow",
    "committed": "green",
    "rolled_back": "yellow",
    "failed": "red",
    "stuck": "bold red",
}


def _stage(stage: str) -> tuple[str, str]:
    return stage.replace("_", " "), _STAGE_STYLES.get(stage, "")


def repairs(page: Page, incident: Json, url: str | None = None) -> None:
    """`url` is the one that the reader gave, and so must give again."""
    for one in incident["repairs"]:
        repair(page, one)
        next_commands(page, incident["id"], one, url)
    if incident["escalation"]:
        page.console.print()
        page.line(2, ("A person is needed", "bold red"))
        page.block(5, incident["escalation"].splitlines())


def repair(page: Page, shown: Json) -> None:
    page.console.print()
    page.line(
        2, (f"Repair: {shown['title']}", "bold"), _stage(shown["stage"]), (shown["id"], "dim")
    )
    if shown["author"] != "rules":
        page.line(5, ("proposed by a language model", "yellow"))
    if shown["reason"]:
        page.line(5, ("why:", "dim"), shown["reason"])
    for step in shown["steps"]:
        warning = "" if step["reversible"] else "cannot be undone"
        page.line(5, step["action"].replace("_", " "), step["object"], (warning, "bold red"))
        for change in step["diff"]:
            _side(page, "-", change["field"], change["before"], "red")
            _side(page, "+", change["field"], change["after"], "green")
    if shown["note"]:
        page.line(5, ("executor:", "dim"), shown["note"])


def _side(page: Page, sign: str, field: str, value: str | None, style: str) -> None:
    """Every line has the sign, so that no value can pass for the other side."""
    if value is not None:
        first, *further = f"{field}: {value}".splitlines()
        page.block(7, [f"{sign} {first}", *(f"{sign}   {line}" for line in further)], style)


def next_commands(page: Page, incident_id: str, shown: Json, url: str | None) -> None:
    can_undo = shown["stage"] == "committed" and any(one["reversible"] for one in shown["steps"])
    verbs = ["approve", "reject"] if shown["stage"] == "awaiting_approval" else ["undo"] * can_undo
    for verb in verbs:
        words = ["rootward", verb, incident_id, "--plan", shown["id"]]
        page.command(5, shlex.join([*words, "--url", url] if url else words))


def audit(page: Page, entries: Sequence[Json], indent: int = 5) -> None:
    for entry in entries:
        by = entry["by"] if entry["by"] and entry["by"] not in entry["text"] else ""
        page.line(
            indent,
            (moment(entry["time"]), "dim"),
            _stage(entry["stage"]),
            entry["text"],
            (by and f"({by})", "dim"),
        )


def audit_trail(page: Page, entries: Sequence[Json]) -> None:
    for plan in dict.fromkeys(entry["plan"] for entry in entries):
        page.heading("Audit trail", plan or "")
        audit(page, [entry for entry in entries if entry["plan"] == plan])


def offers(page: Page, actions: Sequence[Json]) -> None:
    for one in actions:
        warning = "" if one["reversible"] else "cannot be undone"
        page.line(0, (one["name"], "bold"), one["title"], (warning, "bold red"))
        match = {"services": one["services"], "kinds": one["kinds"], "text": [one["text"]]}
        limits = [f"{key} {', '.join(values)}" for key, values in match.items() if any(values)]
        page.line(2, f"for: {'; '.join(limits)}")
        page.block(2, [f"{call['field']}: {call['after']}" for call in one["shown"]])
