"""Cuts an incident down to what is told, and redacts it. Nothing else is kept or sent."""

import re
from dataclasses import replace

from rootward.analysis.redaction import REDACTED, redact
from rootward.events.incidents import Cause, Evidence, FieldChange, Flaw, Incident, Repair

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069]")
_NAME, _SENTENCE, _PARAGRAPH = 100, 250, 400
_EVIDENCE, _AFFECTED = 2, 8
CHANGES_TOLD = 3
_STEPS = _CHANGES = CHANGES_TOLD + 1  # so that a message can tell that there are more


def safe(text: str, characters: int = _NAME) -> str:
    """One line. It is cut last, because half a secret is no longer recognised as one."""
    line = " ".join(redact(_INVISIBLE.sub("", text)).split())
    return line if len(line) <= characters else line[: characters - 3] + "..."


def abridged(incident: Incident) -> Incident:
    earlier = [Repair(one.id, "", "", "", "", [], one.stage) for one in incident.repairs[:-1]]
    return Incident(
        incident.stream,
        incident.id,
        incident.revision,
        safe(incident.title, _SENTENCE),
        incident.status,
        incident.severity,
        incident.opened_ns,
        incident.updated_ns,
        incident.began_ns,
        [_cause(cause) for cause in incident.causes[:1]],
        incident.resolved_ns,
        safe(incident.resolution, _PARAGRAPH),
        [safe(name) for name in incident.affected[:_AFFECTED]],
        repairs=[*earlier, *map(_repair, incident.repairs[-1:])],
        escalation=safe(incident.escalation, _PARAGRAPH),
        merged_into=incident.merged_into,
    )


def _cause(cause: Cause) -> Cause:
    entity, flaw = cause.entity, cause.flaw
    return Cause(
        replace(entity, name=safe(entity.name), namespace=safe(entity.namespace)),
        safe(cause.kind),
        cause.confidence,
        [Evidence(one.source, safe(one.text, _PARAGRAPH)) for one in cause.evidence[:_EVIDENCE]],
        flaw=flaw and Flaw("", "", "", "", safe(flaw.advice, _SENTENCE), flaw.precedence),
    )


def _repair(repair: Repair) -> Repair:
    steps = [
        replace(step, object=safe(step.object), diff=list(map(_change, step.diff[:_CHANGES])))
        for step in repair.steps[:_STEPS]
    ]
    if steps and not all(step.reversible for step in repair.steps):  # also if that one is left out
        steps[-1] = replace(steps[-1], reversible=False)
    return replace(repair, title=safe(repair.title, _SENTENCE), reason="", steps=steps, note="")


def _change(change: FieldChange) -> FieldChange:
    def value(text: str | None) -> str | None:
        if text is None:
            return None
        is_named_a_secret = redact(f"{change.field}={text}").endswith(f"={REDACTED}")
        return REDACTED if is_named_a_secret else safe(text)

    return FieldChange(safe(change.field), value(change.before), value(change.after))
