"""An incident's repairs and audit trail as the API gives them."""

from dataclasses import asdict
from typing import Any

from rootward.events.incidents import PROPOSED, Incident, Repair
from rootward.events.repairs import AuditEntry, Stage
from rootward.times import iso

_UNFINISHED = {PROPOSED, *(stage for stage in Stage if stage.is_passing)}


def repairs_json(incident: Incident) -> dict[str, Any]:
    unfinished = [repair for repair in incident.repairs if repair.stage in _UNFINISHED]
    return {
        "repairs": list(map(_repair, incident.repairs)),
        "plan": _repair(unfinished[-1]) if unfinished else None,
        "escalation": incident.escalation or None,
        "questions": incident.questions,
        "investigating": incident.investigating,
    }


def _repair(repair: Repair) -> dict[str, Any]:
    return {**asdict(repair), "note": repair.note or None}


def audit_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "incident": entry.incident_id or None,
        "plan": entry.plan_id or None,
        "number": entry.number,
        "time": iso(entry.time_ns),
        "stage": entry.stage.value,
        "text": entry.text,
        "by": entry.person or None,
        "severity_before": entry.severity_before,
        "severity_after": entry.severity_after,
        "recovered": entry.recovered,
    }
