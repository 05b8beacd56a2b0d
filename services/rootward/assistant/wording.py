"""The API's JSON as lines of text, which cost a model fewer tokens."""

from collections.abc import Iterable, Iterator
from typing import Literal

from rootward.assistant.reader import Json

Section = Literal["summary", "causes", "changes", "repairs", "similar", "runbooks", "audit"]


def incident_line(incident: Json) -> str:
    about = [incident["id"], incident["status"], incident["severity"]]
    about += [f"opened {incident['opened_at']}", _stream(incident)]
    about += [f"first cause {_cause(one)}" for one in incident["causes"][:1]]
    return f"{_listed(about)}: {incident['title']}"


def diagnosis(incident: Json) -> dict[Section, list[str]]:
    return {
        "summary": list(_summary(incident)),
        "causes": list(_causes(incident["causes"])),
        "changes": list(_changes(incident["causes"])),
        "repairs": [line for one in reversed(incident["repairs"]) for line in _repair(one)],
        "similar": list(map(_similar, incident["similar"])),
        "runbooks": list(map(_runbook, incident["runbooks"])),
        "audit": list(map(_audit_entry, reversed(incident["audit"]))),
    }


def _summary(incident: Json) -> Iterator[str]:
    yield incident_line({**incident, "causes": []})
    silence, written, tree = incident["silenced"], incident["log_summary"], incident["fault_tree"]
    facts = {
        "began": incident["began_at"],
        "resolved": incident["resolved_at"],
        "resolution": incident["resolution"],
        "still investigating": incident["investigating"] and "the causes may change",
        "needs a person": incident["escalation"],
        "feedback": _feedback(incident["outcome"]),
        "silenced until": silence and silence["until"],
        "affected": _listed(incident["affected"]),
        "the fault's path": tree and " -> ".join(tree[0]["path"]),
        "a model's summary of the logs": written and written["text"],
        **{f"{name} could not be read": why for name, why in incident["unavailable"].items()},
    }
    yield from (f"{name}: {value}" for name, value in facts.items() if value)
    for alert in incident["alerts"]:
        yield f"alert {alert['name']}, {alert['status']}: {alert['summary']}"


def _cause(cause: Json) -> str:
    entity = cause["entity"]
    where = f" in {entity['namespace']}" if entity["namespace"] else ""
    kind = f"{cause['kind']}, confidence {cause['confidence']:.2f}"
    return f"{entity['kind']} {entity['name']}{where} ({kind})"


def _causes(causes: list[Json]) -> Iterator[str]:
    for rank, cause in enumerate(causes, 1):
        yield f"{rank}. {_cause(cause)}" + (f", on {cause['instance']}" * bool(cause["instance"]))
        if finding := cause["finding"]:
            yield f"  finding: {finding['object']}, {finding['field']}: {finding['found']}"
            yield from (
                f"  {key}: {finding[key]}" for key in ("conflict", "advice") if finding[key]
            )
        for evidence in cause["evidence"]:
            id = evidence.get("trace_id", "")
            trace = "" if id in evidence["text"] else f" (trace {id})"
            yield f"  {evidence['source']}: {evidence['text']}{trace}"


def _changes(causes: list[Json]) -> Iterator[str]:
    for rank, cause in enumerate(causes, 1):
        for evidence in cause["evidence"]:
            if "diff" in evidence:
                yield f"behind cause {rank}: {evidence['text']}"
                yield from _diff(evidence["diff"])


def _diff(diff: list[Json]) -> Iterator[str]:
    """Each value follows its field's name, by which redaction knows a secret."""
    for change in diff:
        for sign, side in ("-", "before"), ("+", "after"):
            if change[side] is not None:
                yield f"  {sign} {change['field']}: {change[side]}"


def _repair(repair: Json) -> Iterator[str]:
    yield f"{repair['id']}, {repair['stage']}, by {repair['author']}: {repair['title']}"
    yield from (f"  {key}: {repair[key]}" for key in ("reason", "note") if repair[key])
    for step in repair["steps"]:
        yield f"  {step['action']} {step['object']}" + " (not reversible)" * (
            not step["reversible"]
        )
        yield from _diff(step["diff"])


def _similar(past: Json) -> str:
    about = [past["id"], f"similarity {past['similarity']:.2f}", f"opened {past['opened_at']}"]
    about += [_stream(past), past["cause"] and f"first cause {_cause(past['cause'])}"]
    ended = _listed([past["resolution"], _feedback(past["outcome"])])
    return f"{_listed(about)}: {past['title']}\n{ended}"


def _feedback(outcome: Json | None) -> str:
    said = outcome or {}
    return _listed(f"{key}: {said[key]}" for key in ("verdict", "cause", "fix") if said.get(key))


def _runbook(runbook: Json) -> str:
    section = runbook["section"]
    return f"{runbook['title']} ({runbook['path']}), {section['heading']}:\n{section['text']}"


def _audit_entry(entry: Json) -> str:
    return f"{_listed(entry[key] for key in ('time', 'plan', 'stage', 'by'))}: {entry['text']}"


def log_line(hit: Json) -> str:
    trace = f"trace_id {hit['trace_id']}" if "trace_id" in hit else ""
    about = _listed([hit.get("instance"), _stream(hit), trace])
    head = f"{hit['time']} {hit['level']} {hit['service']}" + f" ({about})" * bool(about)
    return f"{head} | {hit['body']}"


def service_line(service: Json) -> str:
    about = [
        service["namespace"] and f"in {service['namespace']}",
        service["external"] and "external",
        _rate(service["rate"]),
        service["error_rate"] is not None and f"{service['error_rate']:.1%} errors",
        service["p95_s"] is not None and f"p95 {service['p95_s'] * 1000:.0f} ms",
        service["incidents"] and f"incidents {' '.join(service['incidents'])}",
        service["nodes"] and f"on {' '.join(service['nodes'])}",
    ]
    return _listed([service["name"], *about])


def call_line(call: Json) -> str:
    configured = call["source"] == "cluster" and "known from the cluster"
    return _listed([f"{call['caller']} -> {call['callee']}", _rate(call["rate"]), configured])


def status_lines(status: Json) -> Iterator[str]:
    repairs = status["repairs"]
    yield from status["problems"]
    if not status["has_data"]:
        yield "No telemetry has arrived yet."
    yield f"repairs: {repairs['mode']} mode" + ", stopped" * bool(repairs["stopped"])
    yield f"dead letters: {status['dead_letters']}"
    for source in sorted(status["sources"], key=lambda one: one["state"] == "ok"):
        last = f"last data {source['last_at'] or 'never'}"
        yield f"{source['kind']} from {source['name']}: {source['state']}, {last}"
    for lag in status["lag"]:
        if lag["behind"]:
            yield f"{lag['service']} is {lag['messages']} messages behind"


def _rate(rate: float | None) -> str:
    return (
        "" if rate is None else f"{rate:.3g} requests/s" if rate < 100 else f"{rate:.0f} requests/s"
    )


def _stream(record: Json) -> str:
    return "" if record["stream"] == "live" else f"stream {record['stream']}"


def _listed(words: Iterable[object]) -> str:
    return ", ".join(str(word) for word in words if word)
