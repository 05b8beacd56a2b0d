"""A Service that forwards to a port, or in a protocol, that its pods do not listen on."""

from collections.abc import Iterator
from typing import NamedTuple

from rootward.analysis.cluster.fields import item
from rootward.analysis.cluster.listening import number_of, ports_of, probes_of, spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_log
from rootward.analysis.cluster.symptoms import MESH_PROXIES
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import Container, Endpoints, KubeService, ServicePort


class _Mismatch(NamedTuple):
    """`is_shown`: more than the declared ports, which may be wrong or left out, bears it out."""

    kind: str
    field: str
    found: str
    conflict: str
    right: int | str | None
    is_shown: bool


def findings(cluster: Cluster) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    for service in cluster.all(KubeService):
        apps = [
            one
            for one in wiring.behind[service.ref]
            if one.workload is None or one.workload.desired
        ]
        # A headless Service forwards nothing: its callers dial the pods themselves.
        if not apps or service.cluster_ip == "None" or service.deleting:
            continue
        wrong = {}
        for port in service.ports:
            found = [
                _wrong_protocol(service, port, app) or _wrong_port(cluster, service, port, app)
                for app in apps
            ]
            if all(found) and found[0]:
                wrong[port] = found[0]
        for port, mismatch in wrong.items():
            yield _state(cluster, service, port, apps[0], mismatch, len(wrong))


def _containers(app: App) -> list[Container]:
    """With the sidecars that were added to its pods."""
    added = [one for pod in app.pods[:1] for one in pod.spec.containers]
    return list({one.name: one for one in (*added, *app.spec.containers)}.values())


def _probed(app: App) -> set[int]:
    """The ports on which it is asked for its health, unless it is known not to answer."""
    if app.pods and not app.ready_pods:
        return set()
    spec = app.ready_pods[0].spec if app.pods and not app.workload else app.spec
    return {
        number
        for container in spec.containers
        if container.name not in MESH_PROXIES
        for probe in probes_of(container).values()
        if (number := number_of(probe.port, [container])) and "/app-health/" not in probe.path
    }


def _wrong_protocol(service: KubeService, port: ServicePort, app: App) -> _Mismatch | None:
    containers = _containers(app)
    target = number_of(port.target, containers)
    declared = {p.protocol for one in containers for p in one.ports if p.number == target}
    is_probed = target in _probed(app)
    protocols = declared | ({"TCP"} if is_probed else set())
    # A server of both protocols often declares only one.
    offered = {one.protocol for one in service.ports if one.target == port.target}
    if not protocols or protocols & offered:
        return None
    conflict = f"{app.name} listens on {target} by {min(protocols)}"
    # TCP is what a declaration gets by saying nothing.
    is_shown = is_probed or "TCP" not in protocols
    return _Mismatch("protocol", "protocol", port.protocol, conflict, min(protocols), is_shown)


def _wrong_port(
    cluster: Cluster, service: KubeService, port: ServicePort, app: App
) -> _Mismatch | None:
    containers, probed = _containers(app), _probed(app)
    declared = [one for container in containers for one in container.ports]
    target = number_of(port.target, containers)
    if target in probed:
        return None
    ports = ports_of(cluster, app, containers)
    has_left = target is not None and ports.has_left(target)
    is_known = target in ports.known or any(one.number == target for one in declared)
    if target is not None and not has_left and (is_known or not (ports.known or probed)):
        return None
    taken = {number_of(one.target, containers) for one in service.ports if one is not port}
    listening = ports.likeliest or probed
    free = set(listening) - taken
    right = min(free) if len(free) == 1 else None
    if target is None:
        # kubectl describe used to leave the names of ports out.
        if any(one.partial for one in (app.workload, *app.pods[:1]) if one) and _has_ends(
            cluster, service
        ):
            return None
        conflict = f"no container of {app.name} has a port of that name"
        return _Mismatch("port", "targetPort", port.target, conflict, right, True)
    conflict = f"{app.name} listens on {spelled_ports(listening)}"
    is_shown = not has_left and bool(ports.logged or ports.told or probed & ports.declared)
    return _Mismatch("port", "targetPort", port.target, conflict, right, is_shown)


def _has_ends(cluster: Cluster, service: KubeService) -> bool:
    """Kubernetes gives a Service no endpoints for a name that it cannot find."""
    ends = cluster.all(Endpoints, service.ref.namespace)
    own = [one for one in ends if one.service == service.ref.name]
    return any(one.ready or one.unready for one in own)


def _state(
    cluster: Cluster, service: KubeService, port: ServicePort, app: App, wrong: _Mismatch, of: int
) -> Finding:
    wiring = wiring_of(cluster)
    calls = [call for call in wiring.calls_to(service) if call.address.port in (port.port, None)]
    failures = [
        (caller, said)
        for caller, said in wiring.failures_to_reach(service)
        if said.complaint.port in (port.port, None)
    ]
    # A spare port or a second Service, such as one for metrics, often leads to an undeclared port.
    is_only_way = of == len(service.ports) and len(wiring.services_of(app)) == 1
    is_used = is_only_way or bool(calls) or (of == len(service.ports) and wiring.is_needed(service))
    is_believed = wrong.is_shown or (cluster.picture.only_look and wrong.right is not None)
    is_named = all(one.name for one in service.ports)
    entry = item(port.name) if is_named else f"[#{service.ports.index(port)}]"
    path = f"/spec/ports/{entry}/{wrong.field}"
    is_certain = wrong.is_shown or bool(failures)
    return finding(
        app.entity,
        f"routing.{wrong.kind}",
        Precedence.WIRING,
        f"the Service of {app.name} forwards "
        + ("to the wrong port" if wrong.kind == "port" else "in the wrong protocol"),
        object=service.ref,
        path=path,
        found=wrong.found,
        conflict=wrong.conflict,
        advice=f"Set {wrong.field} to {wrong.right or 'the port that the container listens on'}.",
        evidence=[from_log(caller, said.line) for caller, said in failures[:2]],
        victims=wiring.upstream(*(call.caller for call in calls)),
        edits=[Edit(service.ref, path, wrong.right)] if wrong.right and is_certain else [],
        weight=3 + is_certain + bool(failures),
        harmful=bool(failures) or (is_used and is_believed),
    )
