"""The commands that ask a running Rootward."""

import os
from argparse import Namespace
from contextlib import closing
from typing import Any
from urllib.parse import quote

from rootward.adapters.api import Api
from rootward.cli.incident_view import print_incident, print_list
from rootward.cli.text import notice, one_line, print_json
from rootward.settings.load import load


def _ask(options: Namespace, method: str, path: str, **query: Any) -> Any:
    settings = load(os.environ)
    token = settings.token.get_secret_value() if settings.token else None
    with closing(Api(options.url or settings.url, token)) as api:
        return api.request(method, path, params={k: v for k, v in query.items() if v is not None})


def incidents(options: Namespace) -> None:
    query = {"status": options.status, "stream": options.stream, "limit": options.limit}
    page = _ask(options, "GET", "/api/incidents", **query)
    if options.json:
        print_json(page)
    elif page["incidents"]:
        print_list(page["incidents"])
    else:
        print("No incidents.")
    if page["next"]:
        notice(f"these are the newest {options.limit}; raise --limit for more")


def show(options: Namespace) -> None:
    incident = _ask(options, "GET", f"/api/incidents/{quote(options.id, safe='')}")
    (print_json if options.json else print_incident)(incident)


def dead_letters(options: Namespace) -> None:
    method, path = ("POST", "/resend") if options.resend else ("GET", "")
    reply = _ask(options, method, f"/api/dead-letters{path}")
    if options.json:
        print_json(reply)
    elif options.resend:
        print(f"Sent {reply['resent']} again.")
    else:
        lines = [
            f"{one['failed_at']} {one['id']}: {one['reason']}" for one in reply["dead_letters"]
        ]
        print("\n".join(map(one_line, lines)) or "No dead letters.")
