"""Incidents as the agent_output.json of ITBench's SRE scenarios."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from rootward.analysis.cluster.view import App
from rootward.events.alerts import Alert, AlertKind
from rootward.events.incidents import Cause, Entity, EntityKind, Incident
from rootward.events.objects import Ref

Json = dict[str, Any]
_NO_NAMESPACE = "unknown"


def agent_output(
    incidents: Sequence[Incident], alerts: Iterable[Alert], apps: Iterable[App]
) -> Json:
    """`incidents` are most severe first. `alerts` are all that came, and `apps` the cluster's."""
    apps = list(apps)
    stories = [_Story(incident, apps) for incident in incidents if incident.causes]
    entities: dict[str, Json] = {}
    # What is one incident's victim and another's cause is a cause.
    for entity in (*(one.root() for one in stories), *(e for one in stories for e in one.others())):
        entities.setdefault(entity["name"], entity)
    hops = {(hop["source"], hop["target"]): hop for one in stories for hop in one.hops()}
    by_alert = {alert.fingerprint: one for one in stories for alert in one.incident.alerts}
    fired = {alert.fingerprint: alert for alert in alerts}
    return {
        "entities": list(entities.values()),
        "propagations": list(hops.values()),
        "alerts_explained": [_explained(one, by_alert.get(key)) for key, one in fired.items()],
    }


def _name(ref: Ref) -> str:
    """An object of the whole cluster has an empty namespace."""
    return f"{ref.namespace}/{ref.kind}/{ref.name}"


def _evidence(cause: Cause) -> str:
    return "\n".join(f"{one.source}: {one.text}" for one in cause.evidence)


class _Story:
    """One incident, from the object that is wrong out to the services that suffer."""

    def __init__(self, incident: Incident, apps: list[App]) -> None:
        self.incident, self.cause, self._apps = incident, incident.causes[0], apps
        self._blamed = self._of(self.cause.entity)
        self.origin = self._blamed
        if flaw := self.cause.flaw:
            kind, _, place = flaw.object.partition(" ")
            namespace, _, name = place.rpartition("/")
            self.origin = _name(Ref(kind, namespace, name))

    def root(self) -> Json:
        cause = self.cause
        reasoning = f"{self.incident.title} ({cause.kind}, confidence {cause.confidence:.2f})."
        reasoning += f" {cause.flaw.advice}" if cause.flaw else ""
        return _entity(self.origin, True, reasoning, _evidence(cause))

    def others(self) -> Iterator[Json]:
        suffering = [self._blamed, *map(self._service, self.incident.affected)]
        ranked = {self._of(one.entity): one for one in self.incident.causes[::-1]}
        for name in suffering:
            evidence = _evidence(ranked[name]) if name in ranked else self.incident.title
            yield _entity(name, False, f"It suffers from the fault in {self.origin}.", evidence)
        for cause in self.incident.causes[1:]:
            reasoning = f"A less likely cause ({cause.kind}, confidence {cause.confidence:.2f})."
            yield _entity(self._of(cause.entity), False, reasoning, _evidence(cause))

    def hops(self) -> Iterator[Json]:
        """Against the direction of the calls, as far as the callers suffer."""
        cause, incident = self.cause, self.incident
        wrong = cause.evidence[0].text if cause.evidence else incident.title
        if self.origin != self._blamed:
            yield _hop(self.origin, self._blamed, wrong, incident.title)
        if cause.entity.kind is not EntityKind.SERVICE:
            for name in incident.affected:
                yield _hop(self._blamed, self._service(name), wrong, self._effect(name))
            return
        paths = (one.path for one in incident.fault_tree if one.path[-1] == cause.entity.name)
        for callee, caller in pairwise(next(paths, [])[::-1]):
            if caller not in incident.affected:
                break
            is_first = callee == cause.entity.name
            source = self._blamed if is_first else self._service(callee)
            condition = (
                f"{caller} calls {callee}, and {wrong if is_first else self._effect(callee)}"
            )
            yield _hop(source, self._service(caller), condition, self._effect(caller))

    def explains(self, alert: Alert) -> bool:
        """An incident also takes in alerts that merely came with it, and may rest on them alone."""
        has_proof = any(one.source != "alerts" for one in self.cause.evidence)
        is_reached = alert.service in ("", self.cause.entity.name, *self.incident.affected)
        return has_proof and is_reached and alert.kind is AlertKind.FAULT

    def _effect(self, service: str) -> str:
        own = (one for one in self.incident.causes if one.entity.name == service)
        return next((e.text for one in own for e in one.evidence), f"{service} is affected")

    def _service(self, name: str) -> str:
        ranked = (one.entity for one in self.incident.causes if one.entity.name == name)
        return self._of(next(ranked, Entity(EntityKind.SERVICE, name)))

    def _of(self, entity: Entity) -> str:
        """A service is its workload if the cluster is known, and else a Service."""
        if entity.kind is not EntityKind.SERVICE:
            return _name(Ref(entity.kind.value.title(), "", entity.name))
        named = (one.namespace for one in self.incident.alerts if one.service == entity.name)
        near = entity.namespace or next(filter(None, named), self.cause.entity.namespace)
        refs = [
            app.ref
            for app in self._apps
            if app.name == entity.name and entity.namespace in ("", app.ref.namespace)
        ]
        # A database is known to traces by a name such as postgresql/orders.
        service = Ref("Service", near or _NO_NAMESPACE, entity.name.rpartition("/")[2])
        return _name(min(refs, key=lambda ref: ref.namespace != near, default=service))


def _entity(name: str, is_cause: bool, reasoning: str, evidence: str) -> Json:
    return {
        "name": name,
        "contributing_factor": is_cause,
        "reasoning": reasoning,
        "evidence": evidence,
    }


def _hop(source: str, target: str, condition: str, effect: str) -> Json:
    return {"source": source, "target": target, "condition": condition, "effect": effect}


def _explained(alert: Alert, story: _Story | None) -> Json:
    if story and story.explains(alert):
        explanation = f"It follows from the fault in {story.origin}: {story.incident.title}."
        return {"alert": alert.name, "explanation": explanation, "explained": True}
    explanation = "Nothing in the telemetry or the cluster's state explains it."
    return {"alert": alert.name, "explanation": explanation, "explained": False}
