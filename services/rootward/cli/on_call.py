"""The commands that show the service graph and Rootward's own status, and silence a service."""

import sys
from argparse import Namespace
from urllib.parse import quote

from rootward.cli.client import request, typed
from rootward.cli.page import Json, Page, moment
from rootward.cli.repairs import person
from rootward.cli.text import notice, print_json
from rootward.errors import BadInput
from rootward.formats.graph_text import as_cypher, as_dot
from rootward.formats.moments import parse_duration
from rootward.times import SECOND

_STATES = {"ok": "green", "late": "yellow", "silent": "red"}


def graph(options: Namespace) -> None:
    found = request(options, "GET", "/api/graph", stream=options.stream)
    if not found["services"]:
        notice(f"no service has been seen in the stream {found['stream']}")
    if found["left_out"]:
        notice(f"the {found['left_out']:,} least busy services are left out")
    if options.json or options.format == "json":
        print_json(found)
    elif options.format:
        write = as_dot if options.format == "dot" else as_cypher
        sys.stdout.buffer.write(write(found).encode())  # both are UTF-8 in any locale
    else:
        _print_graph(found)


def _print_graph(found: Json) -> None:
    page = Page()
    for one in found["services"]:
        facts = ["external"] if one["external"] else []
        facts += [] if one["rate"] is None else [f"{one['rate']:g}/s"]
        facts += [f"{one['error_rate']:.1%} fail"] if one["error_rate"] else []
        facts += [] if one["p95_s"] is None else [f"p95 {one['p95_s'] * 1000:,.1f} ms"]
        page.line(0, (one["name"], "bold"), ", ".join(facts), (" ".join(one["incidents"]), "red"))
        for call in (call for call in found["calls"] if call["caller"] == one["name"]):
            rate = "as configured" if call["rate"] is None else f"{call['rate']:g}/s"
            page.line(2, f"calls {call['callee']}", (rate, "dim"))


def status(options: Namespace) -> None:
    found = request(options, "GET", "/api/status")
    if options.json:
        print_json(found)
        return
    page = Page()
    for problem in found["problems"]:
        page.line(0, (problem, "red"))
    if not found["problems"]:
        page.line(0, "Rootward is well." if found["has_data"] else "Rootward has had no data yet.")
    if found["sources"]:
        page.heading("Sources", "last data, UTC")
    for one in found["sources"]:
        last = moment(one["last_at"]) if one["last_at"] else "never"
        page.line(4, one["name"], (one["state"], _STATES.get(one["state"], "")), (last, "dim"))
    if found["lag"]:
        page.heading("Lag", "messages not yet committed, and the age of the oldest")
    for one in found["lag"]:
        age = f"{one['seconds']:g} s" if one["seconds"] else ""
        page.line(4, one["service"], f"{one['messages']:,}", age, ("behind" * one["behind"], "red"))
    page.heading("Repairs")
    page.line(4, _repairs(found["repairs"]))


def _repairs(repairs: Json) -> str:
    text = f"The mode is {repairs['mode']}."
    if repairs["stopped"]:
        since = f" since {moment(repairs['at'])} UTC" if repairs["at"] else ""
        text += f" They are stopped by {repairs['by'] or 'someone'}{since}."
    return text if repairs["heard_at"] else f"{text} No executor has been heard from."


def silence(options: Namespace) -> None:
    if options.end is not None:
        if options.service or options.duration or options.reason:
            raise BadInput("--end takes only a silence's id, or its service")
        found = _end(options)
    elif options.service is not None:
        found = [request(options, "POST", "/api/silences", _wish(options))]
    elif options.duration or options.reason:
        raise BadInput("name the service to silence, as in `rootward silence checkout --for 2h`")
    else:
        found = request(options, "GET", "/api/silences")["silences"]
    if options.json:
        print_json({"silences": found})
    elif not found:
        print("No silences.")
    else:
        page, verb = Page(), "until" if options.end is None else "ended"
        for one in found:
            until, by = f"{verb} {moment(one['until'])} UTC", f"by {one['by']}"
            page.line(0, (one["id"], "dim"), (one["service"], "bold"), until, by, one["reason"])


def _wish(options: Namespace) -> Json:
    try:
        minutes = parse_duration(options.duration or "1h") / (60 * SECOND)
    except ValueError as error:
        raise BadInput(f"--for {options.duration!r} {error}") from None
    service = typed(options.service)
    known = {one["name"] for one in request(options, "GET", "/api/graph")["services"]}
    if known and service not in known:
        notice(f"no service {service} has been seen; `rootward graph` lists those that have")
    reason = typed(options.reason or "")
    return {"service": service, "minutes": minutes, "reason": reason, "by": person(options)}


def _end(options: Namespace) -> list[Json]:
    silences, named = request(options, "GET", "/api/silences")["silences"], typed(options.end)
    if not (ids := [one["id"] for one in silences if named in (one["id"], one["service"])]):
        raise BadInput(f"no silence holds for {named!r}; `rootward silence` lists those that do")
    return [request(options, "DELETE", f"/api/silences/{quote(id, safe='')}") for id in ids]
