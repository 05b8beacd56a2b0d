"""An incident as the API and `analyze --json` give it."""

from dataclasses import asdict
from math import inf
from typing import Any

from rootward.events.alerts import Alert
from rootward.events.cluster import Change
from rootward.events.incidents import Cause, Evidence, Flaw, Incident, Status
from rootward.events.memory import Feedback
from rootward.events.telemetry import LIVE
from rootward.formats.repair_json import repairs_json
from rootward.times import iso


def incident_json(incident: Incident, feedback: Feedback | None = None) -> dict[str, Any]:
    return {
        "id": incident.id,
        "title": incident.title,
        "status": incident.status.value,
        "severity": incident.severity.value,
        "stream": incident.stream,
        "replay": incident.stream != LIVE,
        "began_at": iso(incident.began_ns),
        "opened_at": iso(incident.opened_ns),
        "updated_at": iso(incident.updated_ns),
        "resolved_at": _time(incident.resolved_ns),
        "resolution": incident.resolution or None,
        "merged_into": incident.merged_into or None,
        "outcome": outcome_json(feedback) if feedback else None,
        "causes": [_cause(cause) for cause in incident.causes],
        "repeats_false": incident.repeats_false or None,
        "affected": incident.affected,
        "fault_tree": [
            {"path": branch.path, "calls": branch.calls, "pagerank": branch.pagerank}
            for branch in incident.fault_tree
        ],
        "alerts": [_alert(alert) for alert in incident.alerts],
        **repairs_json(incident),
    }


def outcome_json(feedback: Feedback) -> dict[str, Any]:
    return {
        "verdict": feedback.verdict.value,
        "cause": feedback.cause or None,
        "fix": feedback.fix or None,
        "given_at": iso(feedback.time_ns),
    }


def most_severe_first(incidents: list[Incident]) -> list[Incident]:
    return sorted(
        incidents,
        key=lambda one: (
            -one.severity.rank,
            one.status is Status.RESOLVED,
            next((cause.flaw.precedence for cause in one.causes[:1] if cause.flaw), inf),
            one.opened_ns,
        ),
    )


def change_json(change: Change) -> dict[str, Any]:
    return {
        "id": change.id,
        "time": iso(change.time_ns),
        "object": asdict(change.object),
        "action": change.action,
        "diff": list(map(asdict, change.diff)),
        "services": change.services,
    }


def _time(time_ns: int | None) -> str | None:
    return None if time_ns is None else iso(time_ns)


def _cause(cause: Cause) -> dict[str, Any]:
    entity = cause.entity
    return {
        "entity": {"kind": entity.kind.value, "name": entity.name, "namespace": entity.namespace},
        "instance": cause.instance or None,
        "kind": cause.kind,
        "confidence": cause.confidence,
        "evidence": [_evidence(evidence) for evidence in cause.evidence],
        "finding": _flaw(cause.flaw) if cause.flaw else None,
    }


def _flaw(flaw: Flaw) -> dict[str, str]:
    return {key: getattr(flaw, key) for key in ("object", "field", "found", "conflict", "advice")}


def _evidence(evidence: Evidence) -> dict[str, Any]:
    optional = {
        "since": _time(evidence.since_ns),
        "before": evidence.before,
        "after": evidence.after,
        "unit": evidence.unit or None,
        "trace_id": evidence.trace_id or None,
        "diff": list(map(asdict, evidence.diff)) or None,
    }
    known = {key: value for key, value in optional.items() if value is not None}
    return {"source": evidence.source, "text": evidence.text, **known}


def _alert(alert: Alert) -> dict[str, Any]:
    return {
        "fingerprint": alert.fingerprint,
        "name": alert.name,
        "status": "firing" if alert.firing else "resolved",
        "kind": alert.kind.value,
        "origin": alert.origin,
        "started_at": _time(alert.started_ns),
        "summary": alert.summary,
        "labels": alert.labels,
        "values": alert.values,
        "url": alert.url,
    }
