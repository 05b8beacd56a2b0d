"""A route of an Ingress or a proxy that leads nowhere, or to the wrong service.

The service that the route is meant for is blamed, since that is what its users cannot reach.
"""

from collections.abc import Iterator

from rootward.analysis.cluster.fields import step
from rootward.analysis.cluster.listening import spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_log
from rootward.analysis.cluster.symptoms import ailing, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import (
    UNREACHABLE,
    Call,
    entity_of,
    gist,
    lacks_port,
    wiring_of,
)
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Evidence
from rootward.events.objects import Backend, Ingress, KubeService, Ref

_KIND = "routing.gateway"


def findings(cluster: Cluster) -> Iterator[Finding]:
    for ingress in cluster.all(Ingress):
        for backend in () if ingress.deleting else ingress.backends:
            yield from _of_ingress(cluster, ingress, backend)
    for app, calls in wiring_of(cluster).calls.items():
        routes = [call for call in calls if call.config]
        if routes and (app.workload is None or app.workload.desired):
            yield from _misdirected(cluster, app, routes)
            for route in routes:
                yield from _dead_end(cluster, route)


def _of_ingress(cluster: Cluster, ingress: Ingress, backend: Backend) -> Iterator[Finding]:
    wiring, ref = wiring_of(cluster), Ref("Service", ingress.ref.namespace, backend.service)
    # AWS's controller takes this for the name of an action that an annotation defines.
    if backend.port == "use-annotation":
        return
    if service := cluster.get(KubeService, ref):
        ports = {text for one in service.ports for text in (str(one.port), one.name)}
        if not backend.port or backend.port in ports or service.type == "ExternalName":
            return
        numbers = spelled_ports(one.port for one in service.ports)
        conflict, advice = f"{ref} has port {numbers}", "Use a port that the Service has."
    elif cluster.is_absent(ref) and cluster.has_observed:
        service = wiring.near_miss(ref) or wiring.named_by(backend.path, ref.namespace)
        conflict = f"there is no {ref}"
        advice = f"Route it to {service.ref.name}." if service else "Create that Service."
    else:
        return
    entity = wiring_of(cluster).entity_behind(service) if service else entity_of(ref)
    yield finding(
        entity,
        _KIND,
        Precedence.WIRING,
        f"the Ingress route to {entity.name} leads nowhere",
        object=ingress.ref,
        path="/spec/rules" if backend.host or backend.path else "/spec/defaultBackend",
        found=f"{backend.host}{backend.path or '/'} to {backend.service}:{backend.port}",
        conflict=conflict,
        advice=advice,
        weight=2,
        # With no trace of the service, it is as likely a leftover.
        harmful=bool(service or wiring.app_named(ref)),
    )


def _dead_end(cluster: Cluster, route: Call) -> Iterator[Finding]:
    wiring, app, (label, host, port, *_) = wiring_of(cluster), route.caller, route.address
    said = [
        one
        for one in heard(cluster, app, *UNREACHABLE)
        if one.complaint.host == host.lower()
        or (route.service and one.complaint[1:] == (route.service.cluster_ip, port))
    ]
    said = said if suffers(cluster, app, said) else []
    if meant := route.service:
        if not (port and lacks_port(meant, port)):
            return
        conflict = f"{meant.ref} has port {spelled_ports(one.port for one in meant.ports)}"
    elif cluster.has_observed and (absent := wiring.absent_service(host, app.ref.namespace)):
        meant = wiring.named_by(label, absent.namespace) or wiring.near_miss(absent)
        if meant and any(call.service is meant for call in wiring.calls[app]):
            meant = None
        # A route that is called after its own absent host is for something that is not installed.
        if not said and (not meant or gist(absent.name).endswith(gist(label) or "/")):
            return
        conflict = f"there is no {absent}"
    else:
        return
    advice = f"Route it to {meant.ref.name}, on its port." if meant else "Correct the upstream."
    # A name may be for a registry of the proxy's own, and not for Kubernetes.
    is_harmful = bool(said or route.service or gist(label) == gist(meant.ref.name if meant else ""))
    evidence = [from_log(app, one.line) for one in said[:1]]
    yield _state(cluster, route, meant, conflict, advice, evidence, is_harmful)


def _misdirected(cluster: Cluster, app: App, routes: list[Call]) -> Iterator[Finding]:
    """A route that is called after one Service and leads to another, which has its own route."""
    wiring = wiring_of(cluster)
    named = [(one, wiring.named_by(one.address.variable, app.ref.namespace)) for one in routes]
    kept = [meant.ref for route, meant in named if meant and route.service is meant]
    reached = {route.service.ref for route in routes if route.service}
    for route, meant in named:
        if meant and route.service and meant.ref not in reached and route.service.ref in kept:
            conflict = f"{meant.ref} exists and no route leads to it"
            # Only where routes are called after their Services as a rule does the exception tell.
            is_odd = len(kept) > 1 and 2 * len(kept) > len(routes)
            advice = f"Route it to {meant.ref.name}."
            yield _state(cluster, route, meant, conflict, advice, [], is_odd)


def _state(
    cluster: Cluster,
    route: Call,
    meant: KubeService | None,
    conflict: str,
    advice: str,
    evidence: list[Evidence],
    is_harmful: bool,
) -> Finding:
    app, (label, host, port, *_) = route.caller, route.address
    entity = wiring_of(cluster).entity_behind(meant) if meant else app.entity
    return finding(
        entity,
        _KIND,
        Precedence.EXPLAINED_CRASH if evidence and app in ailing(cluster) else Precedence.WIRING,
        f"{app.name} has a wrong route" + (f" to {entity.name}" if meant else ""),
        object=route.config or app.ref,
        path=f"/data/{step(route.key)}",
        found=f"routing {label or 'requests'} to {host}{f':{port}' if port else ''}",
        conflict=conflict,
        advice=f"{advice} Then have {app.name} load its configuration again.",
        evidence=evidence,
        victims=wiring_of(cluster).upstream(app),
        weight=2 + bool(evidence),
        harmful=is_harmful,
    )
