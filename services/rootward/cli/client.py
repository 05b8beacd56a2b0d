"""The commands that ask a running Rootward."""

import os
from argparse import Namespace
from contextlib import closing
from typing import Any
from urllib.parse import quote

from rootward.adapters.api import Api
from rootward.cli.incident_view import print_incident, print_list, print_logs, print_outcome
from rootward.cli.text import notice, one_line, print_json, printable
from rootward.errors import BadInput
from rootward.settings.load import load


def connect(options: Namespace) -> Api:
    settings = load(os.environ)
    token = settings.token.get_secret_value() if settings.token else None
    return Api(options.url or settings.url, token)


def request(options: Namespace, method: str, path: str, body: object = None, **query: Any) -> Any:
    given = {name: typed(str(value)) for name, value in query.items() if value is not None}
    with closing(connect(options)) as api:
        return api.request(method, path, params=given, json=body)


def typed(argument: str) -> str:
    """Bytes that are not UTF-8 reach Python as surrogates, which cannot be sent."""
    return os.fsencode(argument).decode(errors="replace")


def path_of(incident_id: str) -> str:
    return f"/api/incidents/{quote(typed(incident_id), safe='')}"


def incidents(options: Namespace) -> None:
    query = {"status": options.status, "stream": options.stream, "limit": options.limit}
    page = request(options, "GET", "/api/incidents", **query)
    if options.json:
        print_json(page)
    elif page["incidents"]:
        print_list(page["incidents"], options.url)
    else:
        print("No incidents.")
    if page["next"]:
        notice(f"these are the newest {options.limit}; raise --limit for more")


def show(options: Namespace) -> None:
    if options.markdown:
        _postmortem(options)
    elif options.json:
        print_json(request(options, "GET", path_of(options.id)))
    else:
        print_incident(request(options, "GET", path_of(options.id)), options.url)


def _postmortem(options: Namespace) -> None:
    if options.json:
        raise BadInput("choose either --json or --markdown")
    with closing(connect(options)) as api:
        path = f"{path_of(options.id).removeprefix('/api')}/postmortem.md"
        print(printable(api.text(path, "text/markdown")), end="")


def feedback(options: Namespace) -> None:
    said = {name: getattr(options, name) for name in ("verdict", "cause", "fix")}
    body = {name: typed(text) for name, text in said.items() if text is not None}
    if not body:
        raise BadInput("give at least one of --verdict, --cause and --fix")
    incident = request(options, "POST", f"{path_of(options.id)}/feedback", body)
    (print_json if options.json else print_outcome)(incident)


def logs(options: Namespace) -> None:
    names = "service", "stream", "since", "until", "limit"
    filters = {name: getattr(options, name) for name in names}
    found = request(options, "GET", "/api/logs", q=" ".join(options.query), **filters)
    if options.json:
        print_json(found)
    elif not found["hits"]:
        notice("no log holds all of those words; only whole words match")
    else:
        print_logs(found["hits"])
    if found["total"] > len(found["hits"]):
        shown = f"the newest {len(found['hits']):,} of {found['total']:,}"
        notice(f"these are {shown}; raise --limit, or narrow the search")


def dead_letters(options: Namespace) -> None:
    method, path = ("POST", "/resend") if options.resend else ("GET", "")
    reply = request(options, method, f"/api/dead-letters{path}")
    if options.json:
        print_json(reply)
    elif options.resend:
        print(f"Sent {reply['resent']} again.")
    else:
        lines = [
            f"{one['failed_at']} {one['id']}: {one['reason']}" for one in reply["dead_letters"]
        ]
        print("\n".join(map(one_line, lines)) or "No dead letters.")
