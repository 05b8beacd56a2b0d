"""A caller that is given a wrong host or port, and a Service that its callers miss."""

import re
from collections.abc import Iterator

from rootward.analysis.cluster.addresses import Address
from rootward.analysis.cluster.fields import item, step
from rootward.analysis.cluster.listening import spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Heard, ailing, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import (
    UNREACHABLE,
    Call,
    gist,
    lacks_port,
    wiring_of,
)
from rootward.analysis.complaints import ComplaintKind
from rootward.analysis.redaction import redact
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import ConfigMap, KubeService, Ref

# Where a program sends its own telemetry. It works without, and may complain for years.
_TELEMETRY = re.compile(r"(?i)otel|otlp|jaeger|zipkin|trac(?:e|ing)|statsd|collector|metrics|apm")
_LOOPBACK = ("localhost", "127.0.0.1")
_WEB_PORTS = {"http": 80, "https": 443}


def findings(cluster: Cluster) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    for app, calls in wiring.calls.items():
        if (app.workload and not app.workload.desired) or (app.ref.kind == "Job" and not app.pods):
            continue
        for call in calls:
            if call.config:
                continue
            if call.service:
                yield from _wrong_port(cluster, call, call.service)
            elif not cluster.has_observed:
                continue
            elif absent := wiring.absent_service(call.address.host, app.ref.namespace):
                yield from _wrong_host(cluster, call, absent)
            else:
                yield from _dead_end(cluster, call)


def _complaints(cluster: Cluster, call: Call) -> list[Heard]:
    """About this address, if they are more than a stray line."""
    address, namespace = call.address, call.caller.ref.namespace
    hosts = _LOOPBACK if address.host in _LOOPBACK else (address.host.lower(),)
    said = [
        one
        for one in heard(cluster, call.caller, *UNREACHABLE)
        if one.complaint.port in (None, address.port) or address.port is None
        if one.complaint.host in hosts
        or (call.service and cluster.service_at(one.complaint.host, namespace) is call.service)
    ]
    return said if suffers(cluster, call.caller, said) else []


def _is_optional(cluster: Cluster, call: Call) -> bool:
    is_telemetry = _TELEMETRY.search(f"{call.address.variable} {call.address.host}")
    return bool(is_telemetry) and call.caller not in ailing(cluster)


def _wrong_port(cluster: Cluster, call: Call, service: KubeService) -> Iterator[Finding]:
    address = call.address
    port = address.port or _WEB_PORTS.get(address.scheme)
    if port is None or not lacks_port(service, port):
        return
    said, ports = _complaints(cluster, call), {one.port for one in service.ports}
    if address.port and _has_moved(cluster, service, port):
        yield _moved(cluster, service, call, said)
        return
    right = min(ports) if len(ports) == 1 and address.port else None
    old, new = (port, right) if address.port_variable else (f":{port}", f":{right}")
    yield _blame_caller(
        cluster,
        call,
        said,
        conflict=f"{service.ref} has port {spelled_ports(ports)}",
        advice=f"Use port {spelled_ports(ports).replace('and', 'or')}.",
        change=(str(old), str(new)) if right else None,
        variable=address.port_variable or address.variable,
        harmful=bool(said or address.port) and not _is_optional(cluster, call),
    )


def _has_moved(cluster: Cluster, service: KubeService, port: int) -> bool:
    """The Service is the odd one out, and not this caller."""
    calls = wiring_of(cluster).calls_to(service)
    if len(service.ports) != 1 or any(call.address.port not in (port, None) for call in calls):
        return False
    # With a Service on a web port, dialling the container's port is the caller's usual slip.
    only = service.ports[0]
    is_target = only.target == str(port) and only.port not in _WEB_PORTS.values()
    # Callers that read one ConfigMap are one witness.
    sources = {call.config or _source(cluster, call, call.address.variable)[0] for call in calls}
    return is_target or len(sources) > 1


def _moved(cluster: Cluster, service: KubeService, call: Call, said: list[Heard]) -> Finding:
    wiring, only = wiring_of(cluster), service.ports[0]
    callers = list(dict.fromkeys(one.caller for one in wiring.calls_to(service)))
    entity = wiring.entity_behind(service)
    path = f"/spec/ports/{item(only.name) if only.name else '[#0]'}/port"
    return finding(
        entity,
        "routing.port",
        Precedence.WIRING,
        f"the Service of {entity.name} is not on the port that its callers use",
        object=service.ref,
        path=path,
        found=str(only.port),
        conflict=f"port {call.address.port} is what {', '.join(a.name for a in callers[:5])} dial",
        advice=f"Set port to {call.address.port}, or change every caller.",
        evidence=[from_log(call.caller, one.line) for one in said[:1]],
        victims=wiring.upstream(*callers),
        weight=3 + bool(said),
        harmful=not _is_optional(cluster, call),
    )


def _wrong_host(cluster: Cluster, call: Call, absent: Ref) -> Iterator[Finding]:
    wiring, address, said = wiring_of(cluster), call.address, _complaints(cluster, call)
    namesake = wiring.app_named(absent)
    if namesake and namesake is not call.caller and not wiring.services_of(namesake):
        yield _service_gone(cluster, call, absent, namesake, said)
        return
    named = wiring.named_by(_without_prefix(cluster, call), absent.namespace)
    meant = named or wiring.near_miss(absent)
    # A Service that it calls anyway, or its own, is not what this address was for.
    is_taken = any(other.service is meant for other in wiring.calls[call.caller])
    if meant and (is_taken or call.caller in wiring.behind[meant.ref]):
        meant = None
    if not (meant or said):
        return
    fits = meant is not None and not (address.port and lacks_port(meant, address.port))
    is_slip = fits and meant and bool(named or not wiring.is_needed(meant))
    right = meant and _name_from(meant, call.caller)
    yield _blame_caller(
        cluster,
        call,
        said,
        conflict=f"there is no {absent}" + (f"; there is {meant.ref}" if meant else ""),
        advice=f"Use {right}." if right else "Correct the host, or create that Service.",
        change=(address.host, right) if right and fits and (said or named) else None,
        variable=address.variable,
        harmful=bool(said or is_slip) and not _is_optional(cluster, call),
    )


def _without_prefix(cluster: Cluster, call: Call) -> str:
    """Its variable, without a first word that most of the container's variables share."""
    first, _, rest = call.address.variable.partition("_")
    env = cluster.environment(call.container, call.caller.ref.namespace)
    sharing = sum(name.startswith(f"{first}_") for name in env)
    return rest if sharing > max(2, len(env) / 3) and gist(rest) else call.address.variable


def _name_from(service: KubeService, caller: App) -> str:
    is_near = service.ref.namespace == caller.ref.namespace
    return service.ref.name if is_near else f"{service.ref.name}.{service.ref.namespace}"


def _service_gone(
    cluster: Cluster, call: Call, absent: Ref, app: App, said: list[Heard]
) -> Finding:
    wiring = wiring_of(cluster)
    callers = [one.caller for one in wiring.calls_to_host(call.address.host)]
    return finding(
        app.entity,
        "routing",
        Precedence.WIRING,
        f"{app.name} has no Service",
        object=absent,
        path="/metadata/name",
        found="absent",
        conflict=f"{call.caller.name} calls {app.ref} by that name",
        advice="Create the Service again.",
        evidence=[from_log(call.caller, one.line) for one in said[:1]],
        victims=wiring.upstream(*callers),
        weight=4,
        harmful=not _is_optional(cluster, call),
    )


def _dead_end(cluster: Cluster, call: Call) -> Iterator[Finding]:
    """An address outside the cluster's Services, which only the caller's log can condemn."""
    if call.caller not in ailing(cluster) or not (said := _complaints(cluster, call)):
        return
    if call.address.host in _LOOPBACK and len(call.caller.spec.containers) == 1:
        conflict = "that is its own pod, where nothing listens on the port"
    elif said[0].complaint.kind is ComplaintKind.DNS:
        conflict = "that name does not resolve"
    else:
        return
    advice = "Give it the name of the server that it needs."
    variable = call.address.variable
    yield _blame_caller(cluster, call, said, conflict=conflict, advice=advice, variable=variable)


def _source(cluster: Cluster, call: Call, variable: str) -> tuple[Ref, str, str]:
    """The object and the field that a variable is set in, and its value."""
    app, container = call.caller, call.container
    for one in () if variable in container.env else reversed(container.borrowed):
        config = cluster.get(ConfigMap, Ref(one.kind, app.ref.namespace, one.name))
        key = one.key if one.variable == variable else "" if one.key else variable
        if config and key in config.data:
            return config.ref, f"/data/{step(key)}", config.data[key]
    path = f"{spec_path(app, container)}/env/{item(variable)}/value"
    return app.ref, path, container.env.get(variable, "")


def _spelled(address: Address) -> str:
    """Without the rest of the value, which may hold a password."""
    return f"{address.host}:{address.port}" if address.port else address.host


def _blame_caller(
    cluster: Cluster,
    call: Call,
    said: list[Heard],
    *,
    conflict: str,
    advice: str,
    variable: str,
    change: tuple[str, str] | None = None,
    harmful: bool = True,
) -> Finding:
    app = call.caller
    ref, path, value = _source(cluster, call, variable)
    # An edit is shown and stored, so there is none for a value that may hold a password.
    is_plain = "@" not in value and redact(value) == value and ref.kind != "Pod"
    edits = []
    if change and is_plain and value.count(change[0]) == 1:
        edits.append(Edit(ref, path, value.replace(*change)))
    is_failing = app in ailing(cluster)
    return finding(
        app.entity,
        "routing.address",
        Precedence.EXPLAINED_CRASH if is_failing and said else Precedence.WIRING,
        f"{app.name} calls a wrong address, {_spelled(call.address)}",
        object=ref,
        path=path,
        found=value if variable == call.address.port_variable else _spelled(call.address),
        conflict=conflict,
        advice=advice,
        evidence=[from_log(app, one.line) for one in said[:1]],
        victims=wiring_of(cluster).upstream(app),
        edits=edits,
        weight=1 + bool(change) + bool(said),
        harmful=harmful,
    )
