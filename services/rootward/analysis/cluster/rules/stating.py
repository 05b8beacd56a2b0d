"""How a rule states what it found."""

from collections.abc import Iterable

from rootward.analysis.cluster.action_kinds import POD
from rootward.analysis.cluster.fields import item, readable
from rootward.analysis.cluster.view import App
from rootward.analysis.redaction import redact
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.incidents import Entity, Evidence
from rootward.events.objects import Container, KubeEvent, LogLine, Ref

_QUOTED = 400


def finding(
    entity: Entity,
    kind: str,
    precedence: Precedence,
    headline: str,
    *,
    object: Ref,
    path: str,
    found: str,
    conflict: str,
    advice: str,
    evidence: Iterable[Evidence] = (),
    victims: Iterable[App] = (),
    edits: Iterable[Edit] = (),
    weight: float = 0.0,
    harmful: bool = True,
    wait_s: float = 0.0,
) -> Finding:
    """It is shown as "OBJECT: FIELD is FOUND, but CONFLICT", and then the advice as a sentence."""
    return Finding(
        entity,
        kind,
        precedence,
        headline,
        object,
        readable(path),
        found,
        conflict,
        advice,
        list(evidence),
        sorted({app.name for app in victims} - {entity.name}),
        list(edits),
        weight,
        harmful,
        wait_s,
    )


def spec_path(app: App, container: Container | None = None) -> str:
    """Where in `app.ref` the pod's spec is, or one of its containers."""
    path = "/spec" if app.ref.kind == "Pod" else POD
    if container is None:
        return path
    return (
        f"{path}/{'initContainers' if container.is_init else 'containers'}/{item(container.name)}"
    )


def from_event(event: KubeEvent) -> Evidence:
    # Without the count, which would make a new revision of the incident each time it grew.
    text = f"{event.about}: {event.reason}: {redact(event.message)[:_QUOTED]}"
    return Evidence("kubernetes", text, event.first_ns or None)


def quoted(who: object, message: str) -> list[Evidence]:
    return [Evidence("kubernetes", f"{who}: {redact(message)[:_QUOTED]}")] if message else []


def from_log(app: App, line: LogLine) -> Evidence:
    return Evidence("logs", f"{app.name} logged: {redact(line.text)[:_QUOTED]}")
