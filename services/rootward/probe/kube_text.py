"""Kubernetes objects in words. Each line stands alone, since compression may drop the others."""

from collections.abc import Iterator

from rootward.adapters.kubernetes import Json
from rootward.analysis.cluster.diffs import shown
from rootward.analysis.cluster.fields import flatten
from rootward.events import objects as model
from rootward.events.objects import AnyObject, ContainerState, KubeEvent, Pod
from rootward.times import clock

_NOT_DETAILS = ("apiVersion", "kind", "metadata")
# Said by `state_of` and `conditions_of` already, or long and of no use.
_NOT_STATUS = ("conditions", "containerStatuses", "initContainerStatuses", "images")


def state_of(one: AnyObject) -> str:
    if isinstance(one, KubeEvent):
        sort, times = "Warning" if one.warning else "Normal", f" (x{one.count})" * (one.count > 1)
        return f"{clock(one.last_ns)} {sort} {one.reason} {one.about}{times}: {one.message}"
    facts = ["being deleted"] * one.deleting + _facts(one)
    return f"{one.ref}: {', '.join(filter(None, facts))}".removesuffix(": ")


def conditions_of(one: AnyObject) -> Iterator[str]:
    for each in getattr(one, "conditions", []):
        yield f"condition {each.type}={each.status} {each.reason} {each.message}".strip()


def details_of(one: AnyObject, document: Json) -> Iterator[str]:
    """Its labels and fields, with the values of those that are named like a secret hidden."""
    yield from (f"label {key}={value}" for key, value in one.labels.items())
    parts = {key: part for key, part in document.items() if key not in _NOT_DETAILS}
    parts.pop("binaryData", None)
    if isinstance(status := parts.get("status"), dict):
        parts["status"] = {key: part for key, part in status.items() if key not in _NOT_STATUS}
    fields = flatten(parts)
    for path in fields:
        for field in shown([path], {}, fields):
            name = field.field.removeprefix("spec.template.").removeprefix("spec.")
            yield f"{name}: {field.after}"


def _facts(one: AnyObject) -> list[str]:
    match one:
        case Pod():
            return _of_pod(one)
        case model.Workload():
            images = [each.image for each in one.template.containers]
            return [f"{one.available} of {one.desired} available, {one.updated} updated", *images]
        case model.KubeService():
            ports = [f"port {each.port} to {each.target}" for each in one.ports]
            return [one.type, *ports, *(f"selects {k}={v}" for k, v in one.selector.items())]
        case model.Endpoints():
            return [f"{len(one.ready)} ready", f"{len(one.unready)} not ready"]
        case model.Node():
            conditions = [f"{each.type}={each.status}" for each in one.conditions]
            return [*conditions, "cordoned" * one.unschedulable]
        case model.Quota():
            return [f"{key} {one.used.get(key, 0):g} of {most:g}" for key, most in one.hard.items()]
        case model.Claim() | model.Volume():
            return [one.phase]
        case model.Autoscaler():
            return [f"{one.current} replicas of {one.target}", f"from {one.least} to {one.most}"]
    return []


def _of_pod(pod: Pod) -> list[str]:
    facts = [pod.phase, pod.reason, pod.message]
    facts += (one.message for one in pod.conditions if one.reason == "Unschedulable")
    for one in pod.statuses:
        facts.append(f"{one.name} {'ready' if one.ready else 'not ready ' + _run(one.state)}")
        if one.restarts:
            facts.append(f"{one.restarts} restarts, last {_run(one.last)}")
    return facts


def _run(state: ContainerState) -> str:
    code = f"exit code {state.exit_code}" if state.phase == "terminated" else ""
    return " ".join(filter(None, (state.phase, state.reason, code, state.message)))
