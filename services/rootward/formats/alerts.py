"""Reads the webhook bodies of Alertmanager and of Grafana, unified or legacy."""

import json
import math
from datetime import datetime
from hashlib import blake2b
from typing import Any

from rootward.errors import BadInput
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.formats.conventions import (
    MAX_NAME,
    Attributes,
    Entity,
    entity_in_labels,
    first,
    is_exporter,
)
from rootward.formats.decoded import Malformed, as_float, as_list, as_object, as_text
from rootward.times import LATEST, from_datetime

MAX_TEXT = 2000
MAX_ENTRIES = 100

_KINDS = {
    "TestAlert": AlertKind.TEST,
    "DatasourceNoData": AlertKind.MONITORING,
    "DatasourceError": AlertKind.MONITORING,
}
_LEGACY_TEST = "Test notification"
# Whether a state is firing. None is neither: the rule has not made up its mind.
_FIRING = {
    "firing": True,
    "alerting": True,
    "no_data": True,
    "resolved": False,
    "ok": False,
    "paused": False,
    "pending": None,
    "unknown": None,
}
_SEVERITIES = {
    word: severity
    for severity, words in {
        Severity.CRITICAL: "critical crit fatal emergency disaster page p0 p1 sev0 sev1",
        Severity.HIGH: "high error major p2 sev2",
        Severity.LOW: "low info informational minor notice none p4 p5 sev4 sev5",
    }.items()
    for word in words.split()
}


def recognises(document: object) -> bool:
    if not isinstance(document, dict):
        return False
    return isinstance(document.get("alerts"), list) or (
        "state" in document and ("ruleId" in document or "ruleName" in document)
    )


def read(document: object, stream: str, now_ns: int | None) -> list[Alert]:
    """`now_ns` is the arrival; without it an alert's time is its start, or its end if resolved."""
    if not (isinstance(document, dict) and recognises(document)):
        raise BadInput(
            'not an alert webhook: expected an object with "alerts" (Grafana, Alertmanager) '
            'or with "ruleId" and "state" (legacy Grafana)'
        )
    if not isinstance(document.get("alerts"), list):
        return _legacy(document, stream, now_ns)
    alerts = []
    for at, entry in enumerate(document["alerts"]):
        try:
            alerts += _unified(as_object(entry, "it"), document, stream, now_ns)
        except Malformed as problem:
            raise BadInput(f"alerts[{at}] cannot be read: {problem}") from problem
    return alerts


def _unified(
    entry: dict[str, Any], body: dict[str, Any], stream: str, now_ns: int | None
) -> list[Alert]:
    firing = _firing(entry.get("status") or body.get("status") or "firing")
    labels, fingerprint = _texts(entry.get("labels")), _text(entry.get("fingerprint"), MAX_NAME)
    if not (labels or fingerprint):
        raise Malformed("it has neither labels nor a fingerprint")
    if firing is None:
        return []
    started_ns = _time(entry.get("startsAt"))
    if now_ns is None:
        now_ns = (None if firing else _time(entry.get("endsAt"))) or started_ns
    if now_ns is None:
        raise Malformed("it has no startsAt, and a file has no time of arrival")
    notes = _texts(entry.get("annotations"))
    name = first(labels, ["alertname", "rulename"]) or "alert"
    entity = _entity(labels)
    grafana = "orgId" in body or "title" in body or "valueString" in entry or "values" in entry
    alert = Alert(
        stream=stream,
        fingerprint=fingerprint or _digest(sorted(labels.items())),
        name=name,
        firing=firing,
        time_ns=now_ns,
        started_ns=started_ns,
        kind=_KINDS.get(name, AlertKind.FAULT),
        severity=_severity(notes | labels),
        origin="grafana" if grafana else "alertmanager",
        group=_text(body.get("groupKey")),
        service=entity.service,
        namespace=entity.namespace,
        node=entity.node,
        summary=notes.get("summary") or notes.get("description") or notes.get("message") or "",
        url=_url(entry.get("generatorURL")),
        labels=labels,
        values=_numbers(entry.get("values")),
    )
    return [alert]


def _legacy(body: dict[str, Any], stream: str, now_ns: int | None) -> list[Alert]:
    """One alert for the rule: an `ok` names no series, so series cannot be resolved one by one."""
    firing = _firing(body["state"])
    if now_ns is None:
        raise BadInput("a legacy Grafana alert holds no time; send it to the webhook instead")
    if firing is None:
        return []
    matches = [as_object(one, "a match") for one in as_list(body.get("evalMatches"), "evalMatches")]
    tags = [set(_texts(match.get("tags")).items()) for match in matches]
    labels = dict(sorted(set.intersection(*tags) if tags else ())) | _texts(body.get("tags"))
    name = _text(body.get("ruleName") or body.get("title"), MAX_NAME) or "alert"
    kind = AlertKind.MONITORING if _text(body["state"]).lower() == "no_data" else AlertKind.FAULT
    entity = _entity(labels)
    alert = Alert(
        stream=stream,
        fingerprint=_digest([_text(body.get("orgId")), _text(body.get("ruleId") or name)]),
        name=name,
        firing=firing,
        time_ns=now_ns,
        kind=AlertKind.TEST if name == _LEGACY_TEST else kind,
        severity=_severity(labels),
        origin="grafana",
        service=entity.service,
        namespace=entity.namespace,
        node=entity.node,
        summary=_text(body.get("message")),
        url=_url(body.get("ruleUrl")),
        labels=labels,
        values=_numbers({_text(match.get("metric")): match.get("value") for match in matches}),
    )
    return [alert]


def _firing(state: object) -> bool | None:
    word = _text(state).lower()
    if word not in _FIRING:
        raise Malformed(f"its state must be one of {', '.join(_FIRING)}")
    return _FIRING[word]


def _entity(labels: Attributes) -> Entity:
    entity, job = entity_in_labels(labels), first(labels, ["job"])
    if entity.service or (is_exporter(job) and (entity.node or entity.namespace)):
        return entity
    return entity._replace(service=job)


def _severity(labels: Attributes) -> Severity:
    word = first(labels, ["severity", "priority", "level"]).lower()
    return _SEVERITIES.get(word, Severity.MEDIUM)


def _text(value: object, limit: int = MAX_TEXT) -> str:
    """JSON can spell half a surrogate pair, which an event cannot hold."""
    return as_text(value)[:limit].encode(errors="replace").decode()


def _entries(mapping: object) -> list[tuple[str, Any]]:
    """Grafana does not send an alert again soon, so odd details must not refuse it."""
    entries = sorted(mapping.items())[:MAX_ENTRIES] if isinstance(mapping, dict) else []
    return [(_text(key, MAX_NAME), value) for key, value in entries]


def _texts(mapping: object) -> dict[str, str]:
    return {key: _text(value) for key, value in _entries(mapping)}


def _numbers(mapping: object) -> dict[str, float]:
    numbers = {}
    for key, value in _entries(mapping):
        try:
            number = as_float(value, key)
        except Malformed:
            continue
        if math.isfinite(number):
            numbers[key] = number
    return numbers


def _time(value: object) -> int | None:
    """None too for the year 1, which is how Go spells "not yet"."""
    try:
        time_ns = from_datetime(datetime.fromisoformat(as_text(value)))
    except ValueError:
        return None
    return time_ns if 0 < time_ns <= LATEST else None


def _url(value: object) -> str:
    """Only what is safe and useful as a link; Grafana may send just `?orgId=1`."""
    url = _text(value)
    return url if url.startswith(("http://", "https://")) else ""


def _digest(identity: object) -> str:
    return blake2b(json.dumps(identity).encode(), digest_size=8).hexdigest()
