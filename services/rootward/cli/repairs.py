"""The commands that steer repairs, and the one that asks a question."""

import getpass
import os
import sys
import time
from argparse import Namespace
from dataclasses import asdict

from rootward.cli import repair_view
from rootward.cli.client import path_of, request, typed
from rootward.cli.incident_view import print_incident
from rootward.cli.page import Json, Page
from rootward.cli.text import notice, print_json
from rootward.errors import BadInput, Unavailable

_POLL_S = 0.3
_AT_WORK = ("applying", "undoing")


def approve(options: Namespace) -> None:
    incident = request(options, "GET", path_of(options.id))
    named = [one for one in incident["repairs"] if options.plan in (one["id"], one["digest"])]
    plan = named[-1] if named else None if options.plan else incident["plan"]
    if not (plan or options.plan):
        raise BadInput(f"{options.id} has no repair that waits; see `rootward show {options.id}`")
    if plan and plan["stage"] == "awaiting_approval":
        page = Page(stderr=True)
        page.line(0, (incident["title"], "bold"))
        repair_view.repair(page, plan)
        page.console.print()
        if sys.stdin and sys.stdin.isatty() and not options.yes and not _confirmed():
            notice("Nothing was approved.")
            return
    # By its digest: what is approved is what was shown, however long the reader took.
    _decide(options, "approve", plan["digest"] if plan else options.plan)


def _confirmed() -> bool:
    print("Apply this repair? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def reject(options: Namespace) -> None:
    _decide(options, "reject", options.plan)


def undo(options: Namespace) -> None:
    _decide(options, "undo", options.plan)


def _decide(options: Namespace, choice: str, plan: str | None) -> None:
    body = {"plan": plan and typed(plan), "by": person(options)}
    decision = request(options, "POST", f"{path_of(options.id)}/{choice}", body)["decision"]
    page, answers = Page(), list[Json]()
    notice(f"Sent: {choice} {decision['plan']}, by {decision['by']}.")
    deadline = time.monotonic() + options.wait
    while time.monotonic() < deadline and (not answers or answers[-1]["stage"] in _AT_WORK):
        time.sleep(_POLL_S)
        known, answers = len(answers), _answers(options, decision)
        if not options.json:
            repair_view.audit(page, answers[known:], indent=0)
    if options.json:
        print_json({**request(options, "GET", path_of(options.id)), "decision": decision})
    if options.wait and (not answers or answers[-1]["stage"] in _AT_WORK):
        state = "is still at work" if answers else "has not answered yet"
        notice(f"The executor {state}. Follow it with `rootward show {options.id}`.")


def _answers(options: Namespace, decision: Json) -> list[Json]:
    entries = request(options, "GET", "/api/audit", incident=options.id)["audit"]
    of_plan = [one for one in entries if one["plan"] == decision["plan"]]
    return [one for one in of_plan if one["number"] > decision["after_entry"]]


def person(options: Namespace) -> str | None:
    try:
        return typed(options.by or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return None


def stop(options: Namespace) -> None:
    _switch(options, "stop", "The executor is told to stop repairs, until `rootward resume`.")


def resume(options: Namespace) -> None:
    said = "The executor is told to go on with new repairs. Those it handed over stay yours to do."
    _switch(options, "resume", said)


def _switch(options: Namespace, verb: str, said: str) -> None:
    reply = request(options, "POST", f"/api/repairs/{verb}", {"by": person(options)})
    if options.json:
        print_json(reply)
    else:
        print(said)


def ask(options: Namespace) -> None:
    deadline = time.monotonic() + options.wait
    question = request(options, "POST", "/api/ask", {"text": typed(" ".join(options.text))})
    lookup = f"/api/ask/{question['id']}"
    while not question["incident"]:
        if time.monotonic() >= deadline:
            raise Unavailable(
                f"the observer has not taken up the question; is it running? See {lookup} later"
            )
        time.sleep(_POLL_S)
        question = request(options, "GET", lookup)
    path = path_of(question["incident"])
    incident = request(options, "GET", path)
    if incident["investigating"]:
        notice(f"Investigating, as {incident['id']}.")
    while incident["investigating"] and time.monotonic() < deadline:
        time.sleep(2 * _POLL_S)
        incident = request(options, "GET", path)
    if options.json:
        print_json(incident)
    else:
        print_incident(incident, options.url)
    if incident["investigating"]:
        notice(f"It is still investigating. Follow it with `rootward show {incident['id']}`.")


def actions(options: Namespace) -> int:
    """Reads the files here, and calls nothing."""
    from rootward.adapters.runbook_actions import RunbookActions
    from rootward.settings.load import load

    folder = options.folder or load(os.environ).repair.actions
    if folder is None:
        raise BadInput("name a folder of runbook action files, or set repair.actions")
    offers, problems = RunbookActions(folder).survey()
    if options.json:
        print_json({"actions": list(map(asdict, offers)), "problems": problems})
    elif not offers and not problems:
        print("No actions: no .toml file in that folder declares one.")
    else:
        repair_view.offers(Page(), list(map(asdict, offers)))
    for problem in problems:
        notice(f"rootward: {problem}")
    return 2 if problems else 0
