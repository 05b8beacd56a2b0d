"""A caller that fails on an address which is in no spec: it is in a Secret, a file or its image."""

from collections.abc import Iterator

from rootward.analysis.cluster.listening import spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Heard, ailing, heard, is_store
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import UNREACHABLE, lacks_port, wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Finding, Precedence


def findings(cluster: Cluster) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    complaints = {app: heard(cluster, app, *UNREACHABLE) for app in ailing(cluster)}
    refused = [app for app, said in complaints.items() if said]
    # If a server is down, a refusal is no news.
    troubled = {
        app.ref.namespace
        for app in cluster.apps
        if wiring.services_of(app) and not app.ready_pods
        if is_store(cluster, app) or not complaints.get(app)
    }
    for app in refused:
        known = {call.address.host.lower() for call in wiring.calls[app]}
        said = [one for one in complaints[app] if one.complaint.host not in known]
        if wrong := next(((one, why) for one in said if (why := _wrong(cluster, app, one))), None):
            yield _state(cluster, app, *wrong, Precedence.EXPLAINED_CRASH)
            continue
        namespace = app.ref.namespace
        is_alone = sum(other.ref.namespace == namespace for other in refused) == 1
        is_nameless = not any(one.complaint.host for one in complaints[app])
        said = [one for one in said if one.complaint.kind is ComplaintKind.REFUSED]
        is_calm = namespace not in troubled and cluster.picture.has_all("Service", namespace)
        if said and is_alone and is_nameless and is_calm and _secrets(app):
            why = "its connection is refused while every server in the namespace is ready"
            yield _state(cluster, app, said[0], why, Precedence.WIRING)


def _wrong(cluster: Cluster, app: App, said: Heard) -> str:
    _, host, port = said.complaint
    if service := cluster.service_at(host, app.ref.namespace):
        ports = spelled_ports(one.port for one in service.ports)
        is_wrong = port and lacks_port(service, port)
        return f"it dials port {port}, and {service.ref} has {ports}" if is_wrong else ""
    absent = wiring_of(cluster).absent_service(host, app.ref.namespace)
    return f"it dials {host}, and there is no {absent}" if absent else ""


def _secrets(app: App) -> list[str]:
    used = (one for container in app.spec.containers for one in container.borrowed)
    return sorted({one.name for one in used if one.kind == "Secret"})


def _state(cluster: Cluster, app: App, said: Heard, why: str, precedence: Precedence) -> Finding:
    container, secrets = ailing(cluster)[app][0].container, ", ".join(_secrets(app))
    return finding(
        app.entity,
        "routing.address",
        precedence,
        f"{app.name} cannot connect to the address that it is given",
        object=app.ref,
        path=f"{spec_path(app, container)}/env",
        found=f"taken from Secret {secrets}" if secrets else "without that address",
        conflict=why,
        advice=f"Check the host and port in {'that Secret' if secrets else 'its files or image'}, "
        "which Rootward does not read.",
        evidence=[from_log(app, said.line)],
        victims=wiring_of(cluster).upstream(app),
    )
