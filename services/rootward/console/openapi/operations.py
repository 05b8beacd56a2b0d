"""Every route of the API: what it takes, what it gives, and how it can fail."""

from typing import Any

from rootward.adapters.store import MAX_LIMIT
from rootward.console.feedback import Remarks
from rootward.console.graph_routes import Format
from rootward.console.openapi import incidents, memory, replies
from rootward.console.openapi.operation import JSON, Operation, Parameter
from rootward.console.probe_steps import Script
from rootward.console.repair_routes import Asked, Signer, Word
from rootward.console.silence_routes import NewSilence
from rootward.events.incidents import Status
from rootward.events.memory import TaskStatus
from rootward.web.access import Access
from rootward.web.errors import PROTOBUF


def _limit(default: int = 100) -> Parameter:
    schema = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": default}
    return Parameter("limit", "At most so many.", schema)


def _one_of(name: str, meaning: str, values: Any) -> Parameter:
    return Parameter(name, meaning, {"type": "string", "enum": [one.value for one in values]})


_STREAM = Parameter("stream", "Only this one: `live`, or a replay's name.")
_OWN_STREAM = Parameter("stream", "A replay's name.", {"type": "string", "default": "live"})
_SERVICE = Parameter("service", "Only this service's.")
_INCIDENT = Parameter("incident", "Only this incident's.")
_PERIOD = (
    Parameter("since", "A date and time, seconds since 1970, or an age such as `15m`."),
    Parameter("until", "Likewise. It is not included."),
)
_NO_INCIDENT = {404: "There is no such incident."}


def _decision(choice: str, summary: str) -> Operation:
    stale = {409: "The plan has moved on or been replaced, or the incident is a replay's."}
    return Operation(
        f"POST /api/incidents/{{incident_id}}/{choice}",
        f"{choice}Repair",
        summary,
        incidents.DecidedIncident,
        takes=Word,
        body_is_optional=choice != "approve",
        fails=_NO_INCIDENT | stale,
    )


def _switch(verb: str, summary: str) -> Operation:
    route, id = f"POST /api/repairs/{verb}", f"{verb}Repairs"
    return Operation(route, id, summary, replies.Switched, takes=Signer, body_is_optional=True)


def _listing(name: str, summary: str, gives: Any, *query: Parameter) -> Operation:
    id = f"list{name.title().replace('-', '')}"
    return Operation(f"GET /api/{name}", id, summary, gives, name.replace("-", "_"), query)


def _otlp(signal: str) -> Operation:
    request = f"OTLP's export request for {signal}, which may be compressed."
    return Operation(
        f"POST /v1/{signal}",
        f"send{signal.title()}",
        f"Takes {signal} by OTLP/HTTP, and answers once they are durable.",
        replies.OtlpReply,
        reads={PROTOBUF: request, JSON: request},
        also_gives={PROTOBUF: "The same, to a request in protobuf."},
        access=Access.INGEST,
    )


def _webhook(method: str, sender: str, access: Access) -> Operation:
    return Operation(
        f"{method} /webhooks/{sender.lower()}",
        f"{method.lower()}{sender}Alerts",
        f"Takes {sender}'s alerts.",
        replies.Accepted,
        reads={JSON: f"{sender}'s webhook payload."},
        access=access,
    )


def _health(name: str, summary: str) -> Operation:
    fails = {503: "It is not; `message` says why."}
    return Operation(
        f"GET /{name}", name, summary, replies.Health, fails=fails, access=Access.PUBLIC
    )


_INCIDENTS = [
    Operation(
        "GET /api/incidents",
        "listIncidents",
        "Incidents, newest first.",
        replies.IncidentPage,
        query=(
            _one_of("status", "Only those with this status.", Status),
            *(_STREAM, _limit(), Parameter("cursor", "The `next` of the page before.")),
        ),
    ),
    Operation(
        "GET /api/incidents/{incident_id}",
        "getIncident",
        "One incident, with its charts, graph, logs, audit and similar incidents.",
        replies.Dossier,
        fails=_NO_INCIDENT,
    ),
    Operation(
        "POST /api/incidents/{incident_id}/feedback",
        "giveFeedback",
        "Says what an incident really was. Give at least one field.",
        incidents.Incident,
        takes=Remarks,
        fails=_NO_INCIDENT,
    ),
    Operation("POST /api/ask", "ask", "Has a question investigated.", replies.Answer, takes=Asked),
    Operation("GET /api/ask/{question_id}", "getAnswer", "Looks a question up.", replies.Answer),
    Operation(
        "GET /api/graph",
        "getGraph",
        "Which service calls which.",
        replies.Graph,
        query=(_OWN_STREAM, _one_of("format", "JSON if it is left out.", Format)),
        also_gives={
            "text/vnd.graphviz": "With `format=dot`.",
            "text/plain": "With `format=cypher`.",
        },
    ),
]
_REPAIRS = [
    _decision("approve", "Lets the plan that waits go ahead. It must be named."),
    _decision("reject", "Turns down the plan that waits."),
    _decision("undo", "Reverts the last repair."),
    _switch("stop", "Stops all repairs. An undo still works."),
    _switch("resume", "Lets repairs go on."),
    _listing(
        "audit",
        "What the executor did, oldest first.",
        incidents.AuditEntry,
        _INCIDENT,
        _limit(1000),
    ),
    _listing("silences", "The silences that hold, newest first.", replies.Silence),
    Operation(
        "POST /api/silences",
        "addSilence",
        "Stops notifications and unasked repairs for incidents that blame a service first.",
        replies.Silence,
        takes=NewSilence,
    ),
    Operation(
        "DELETE /api/silences/{silence_id}",
        "endSilence",
        "Ends a silence now.",
        replies.Silence,
        fails={404: "There is no such silence."},
    ),
]
_EVIDENCE = [
    Operation(
        "GET /api/logs",
        "searchLogs",
        "Log records, newest first.",
        replies.LogHits,
        query=(Parameter("q", "Words that must all occur."), _SERVICE, _STREAM, *_PERIOD, _limit()),
    ),
    Operation(
        "GET /api/compressed-logs",
        "compressLogs",
        "An incident's logs, or those of a service and period, as one redacted digest.",
        memory.CompressedLogs,
        query=(
            *(_INCIDENT, _SERVICE, _OWN_STREAM, *_PERIOD),
            Parameter("max_tokens", "By default `compressor.max_tokens`.", {"type": "integer"}),
        ),
        fails=_NO_INCIDENT,
    ),
    _listing(
        "contexts",
        "Compressed windows, newest first.",
        memory.Context,
        *(_SERVICE, _STREAM, *_PERIOD, _limit()),
    ),
    _listing(
        "changes",
        "Changes to the cluster, newest first.",
        memory.Change,
        *(Parameter("namespace", "Only this namespace's."), *_PERIOD, _limit()),
    ),
    _listing(
        "tasks",
        "The task queue, most urgent first.",
        memory.Task,
        *(_INCIDENT, _one_of("status", "Only those with this status.", TaskStatus), _limit()),
    ),
    _listing("probes", "Probes' results, newest first.", memory.ProbeResult, _INCIDENT, _limit()),
    Operation(
        "POST /api/probes",
        "runProbe",
        "Has the probe run a read-only script, and waits for its result.",
        memory.ProbeResult,
        takes=Script,
        fails=_NO_INCIDENT,
    ),
    _listing(
        "model-calls", "Calls to a model, newest first.", memory.ModelCall, _INCIDENT, _limit()
    ),
]
_SENDING = [
    *map(_otlp, ("traces", "logs", "metrics")),
    Operation(
        "POST /api/v2/spans",
        "sendZipkinSpans",
        "Takes Zipkin's spans.",
        replies.Accepted,
        reads={JSON: "A list of spans in Zipkin's v2 JSON."},
        status=202,
        access=Access.INGEST,
    ),
    *(_webhook(method, "Grafana", Access.WEBHOOK) for method in ("POST", "PUT")),
    *(_webhook(method, "Alertmanager", Access.INGEST) for method in ("POST", "PUT")),
    Operation(
        "POST /api/replays/events",
        "sendReplayEvents",
        "Takes what `rootward replay --to` sends.",
        replies.Accepted,
        reads={"application/octet-stream": "Avro events of one replay, each after its length."},
        status=202,
        access=Access.INGEST,
    ),
]
_ITSELF = [
    Operation(
        "GET /api/status",
        "getStatus",
        "How Rootward itself is. It answers also while the bus or the store is down.",
        replies.OwnStatus,
        needs_servers=False,
    ),
    _listing("dead-letters", "Events that could not be handled.", replies.DeadLetter),
    Operation(
        "POST /api/dead-letters/resend",
        "resendDeadLetters",
        "Sends them all again.",
        replies.Resent,
    ),
    _health("healthz", "Whether the process works."),
    _health("readyz", "Whether it can use its bus, store and sources."),
    Operation(
        "GET /metrics",
        "getMetrics",
        "The process's own metrics.",
        also_gives={"text/plain": "Prometheus's text format."},
        needs_servers=False,
    ),
    Operation(
        "GET /openapi.json",
        "getOpenApi",
        "This description.",
        also_gives={JSON: "An OpenAPI 3.1 document."},
        needs_servers=False,
    ),
]
SECTIONS = {
    "Incidents": _INCIDENTS,
    "Repairs and silences": _REPAIRS,
    "Evidence": _EVIDENCE,
    "Sending data": _SENDING,
    "Rootward itself": _ITSELF,
}
