"""What memory holds, as the API gives it."""

from dataclasses import asdict
from typing import Any

from rootward.analysis.compression.digest import Digest, digest
from rootward.console.recall import Match, Similar
from rootward.events.contexts import Context, Finding, Place
from rootward.events.memory import LogSummary, ModelCall, Task
from rootward.events.probes import Culprit, ProbeResult, Quote
from rootward.events.telemetry import Level, Log
from rootward.formats.incident_json import incident_json
from rootward.times import iso

Json = dict[str, Any]

_LEVELS = {level.value: level.name.lower() for level in Level}
_OF_A_SIMILAR_INCIDENT = ("id", "title", "status", "stream", "replay", "opened_at", "resolution")
_LONGEST_SECTION = 2000


def hit(log: Log, stream: str) -> Json:
    optional = {
        "header": log.header,
        "component": log.component,
        "file": log.file,
        "line": log.line,
        "trace_id": log.trace,
        "span_id": log.span_id and f"{log.span_id:016x}",
        "namespace": log.namespace,
        "instance": log.instance,
        "node": log.node,
    }
    return {
        "time": iso(log.time_ns),
        "stream": stream,
        "service": log.service,
        "level": _LEVELS.get(log.level, "unknown"),
        "body": log.body,
        **{name: value for name, value in optional.items() if value},
    }


def logs(digested: Digest) -> Json:
    return {
        "text": digested.text,
        "findings": list(map(_finding, digested.findings)),
        "left_out": asdict(digested.left_out),
    }


def _finding(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "kind": finding.kind.value,
        "service": finding.service,
        "level": _LEVELS.get(finding.level, "unknown"),
        "count": finding.count,
        "pattern": finding.pattern,
        "example": finding.example or None,
        "codes": finding.codes,
        "addresses": finding.addresses,
        "hosts": finding.hosts,
        "first": _place(finding.first),
        "last": _place(finding.last),
    }


def _place(place: Place) -> Json:
    time = iso(place.time_ns) if place.time_ns else None
    return {"time": time, "file": place.file or None, "line": place.line or None}


def context(cached: Context) -> Json:
    return {
        "id": cached.id,
        "stream": cached.stream,
        "service": cached.service,
        "from": iso(cached.from_ns),
        "to": iso(cached.to_ns),
        "received_at": iso(cached.received_ns),
        **logs(digest([cached], None)),
    }


def task(queued: Task) -> Json:
    return {
        "id": queued.id,
        "incident": queued.incident_id,
        "stream": queued.stream,
        "kind": queued.kind,
        "status": queued.status.value,
        "priority": queued.priority,
        "cost": queued.cost,
        "after": queued.after,
        "result": queued.result or None,
        "updated_at": iso(queued.updated_ns),
    }


def probe_result(result: ProbeResult) -> Json:
    def dated(finding: Quote | Culprit) -> Json:
        fields = asdict(finding)
        return {"first_seen": iso(fields.pop("first_ns")), **fields}

    return {
        "id": result.id,
        "incident": result.incident_id,
        "stream": result.stream,
        "asker": result.asker.value,
        "time": iso(result.time_ns),
        "steps": [
            {
                "title": step.title,
                "outcome": step.outcome.value,
                "status": step.status or None,
                "text": step.text,
                "raw": step.raw,
                "quotes": list(map(dated, step.quotes)),
                "culprits": list(map(dated, step.culprits)),
            }
            for step in result.steps
        ],
    }


def model_call(call: ModelCall) -> Json:
    return {
        "id": call.id,
        "incident": call.incident_id,
        "caller": call.caller,
        "model": call.model,
        "called_at": iso(call.time_ns),
        "elapsed_s": call.elapsed_s,
        "prompt": call.prompt,
        "reply": call.reply,
        "tool_calls": [{"name": one.name, "arguments": one.arguments} for one in call.tool_calls],
        "prompt_tokens": call.prompt_tokens,
        "reply_tokens": call.reply_tokens,
        "error": call.error or None,
    }


def log_summary(summary: LogSummary) -> Json:
    return {"text": summary.text, "model": summary.model, "written_at": iso(summary.time_ns)}


def similar(recalled: Similar) -> Json:
    whole = incident_json(recalled.incident, recalled.feedback)
    causes = [
        {"entity": cause["entity"], "kind": cause["kind"], "confidence": cause["confidence"]}
        for cause in whole["causes"]
    ]
    return {
        **{name: whole[name] for name in _OF_A_SIMILAR_INCIDENT},
        "similarity": recalled.similarity,
        "cause": causes[0] if causes else None,
        "outcome": whole["outcome"],
    }


def runbook(match: Match) -> Json:
    heading, text = match.section
    if len(text) > _LONGEST_SECTION:
        text = f"{text[:_LONGEST_SECTION]} ..."
    return {
        "title": match.runbook.title,
        "path": match.runbook.path,
        "similarity": match.similarity,
        "section": {"heading": heading, "text": text},
    }
