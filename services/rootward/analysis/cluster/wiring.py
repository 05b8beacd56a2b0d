"""Who is configured to call which Service, and which Service a wrong name was meant for."""

import re
from collections import defaultdict
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import NamedTuple

from rootward.analysis.cluster.addresses import Address
from rootward.analysis.cluster.routes import routes_in
from rootward.analysis.cluster.symptoms import Heard, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.complaints import ComplaintKind
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import ConfigMap, Container, Ingress, KubeService, Ref

UNREACHABLE = (ComplaintKind.DNS, ComplaintKind.REFUSED, ComplaintKind.TIMEOUT)
_NOT_SERVICES = ("localhost", "true", "false", "none", "null", "auto", "kubernetes")
_DNS_LABEL = re.compile(r"[a-z][a-z0-9_-]*")
_FILLER = {"service", "svc", "addr", "address", "host", "hostname", "url", "uri", "endpoint", "api"}
_ALIKE = 0.85


class Call(NamedTuple):
    """An address in a container's environment, or in `key` of a proxy's ConfigMap."""

    caller: App
    container: Container
    address: Address
    service: KubeService | None
    config: Ref | None = None
    key: str = ""


class Wiring:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.calls = {app: self._from_env(app) + self._from_files(app) for app in cluster.apps}
        self.behind = {one.ref: cluster.apps_behind(one) for one in cluster.all(KubeService)}
        self._calls_to: defaultdict[Ref, list[Call]] = defaultdict(list)
        self._astray: defaultdict[str, list[Call]] = defaultdict(list)
        self._services: defaultdict[App, list[KubeService]] = defaultdict(list)
        self._named = {(app.ref.namespace, app.ref.name): app for app in cluster.apps}
        self._callers: dict[App, list[App]] = {}
        self._alike: dict[Ref, KubeService | None] = {}
        for call in (call for calls in self.calls.values() for call in calls):
            if call.service is None:
                self._astray[call.address.host].append(call)
            elif call.caller not in self.behind[call.service.ref]:
                self._calls_to[call.service.ref].append(call)
        for service in cluster.all(KubeService):
            for app in self.behind[service.ref]:
                self._services[app].append(service)

    def _from_env(self, app: App) -> list[Call]:
        return [
            Call(app, container, address, self._cluster.service_at(address.host, app.ref.namespace))
            for container, address in self._cluster.addresses(app)
        ]

    def _from_files(self, app: App) -> list[Call]:
        calls, namespace = [], app.ref.namespace
        for container, config in mounted_configs(self._cluster, app):
            env = self._cluster.environment(container, namespace)
            for key, text in config.data.items():
                for route in routes_in(text):
                    address = Address(route.label, env.get(route.variable, route.host), route.port)
                    service = self._cluster.service_at(address.host, namespace)
                    calls.append(Call(app, container, address, service, config.ref, key))
        return calls

    def entity_behind(self, service: KubeService) -> Entity:
        behind = self.behind[service.ref]
        return behind[0].entity if behind else entity_of(service.ref)

    def calls_to(self, service: KubeService) -> list[Call]:
        """From workloads that are meant to run."""
        calls = self._calls_to.get(service.ref, ())
        return [c for c in calls if c.caller.workload is None or c.caller.workload.desired]

    def calls_to_host(self, host: str) -> list[Call]:
        """Of a name that no Service has."""
        return self._astray.get(host, [])

    def services_of(self, app: App) -> list[KubeService]:
        return self._services.get(app, [])

    def callers(self, app: App) -> list[App]:
        if app not in self._callers:
            calls = (call for service in self.services_of(app) for call in self.calls_to(service))
            self._callers[app] = list(dict.fromkeys(call.caller for call in calls))
        return self._callers[app]

    def upstream(self, *apps: App) -> list[App]:
        """These, and all that call them, directly or not."""
        reached = list(dict.fromkeys(apps))
        seen = set(reached)
        for app in reached:
            new = [caller for caller in self.callers(app) if caller not in seen]
            seen.update(new)
            reached += new
        return reached

    def app_named(self, ref: Ref) -> App | None:
        return self._named.get((ref.namespace, ref.name))

    @cached_property
    def _behind_ingresses(self) -> set[Ref]:
        return {
            Ref("Service", ingress.ref.namespace, backend.service)
            for ingress in self._cluster.all(Ingress)
            for backend in ingress.backends
        }

    def is_exposed(self, service: KubeService) -> bool:
        return service.type in ("NodePort", "LoadBalancer") or service.ref in self._behind_ingresses

    def is_needed(self, service: KubeService) -> bool:
        return self.is_exposed(service) or bool(self.calls_to(service))

    def failures_to_reach(self, service: KubeService) -> list[tuple[App, Heard]]:
        """What its callers say of it, where that is more than a stray line."""
        found = []
        for caller in dict.fromkeys(call.caller for call in self.calls_to(service)):
            said = [
                one
                for one in heard(self._cluster, caller, *UNREACHABLE)
                if self._cluster.service_at(one.complaint.host, caller.ref.namespace) is service
            ]
            if suffers(self._cluster, caller, said):
                found.append((caller, said[0]))
        return found

    def absent_service(self, host: str, namespace: str) -> Ref | None:
        """The Service that `host` stands for, if it can be nothing else and is known not to be."""
        name, in_cluster, _ = host.lower().partition(".svc")
        labels = name.split(".")
        if len(labels) > 1 and not (in_cluster or self._cluster.all(KubeService, labels[-1])):
            return None
        ref = Ref("Service", *((labels[-1], labels[-2]) if labels[1:] else (namespace, name)))
        is_name = _DNS_LABEL.fullmatch(ref.name) and ref.name not in _NOT_SERVICES
        is_gone = is_name and not self._cluster.service_at(host, namespace)
        return ref if is_gone and self._cluster.is_absent(ref) else None

    @cached_property
    def _by_name(self) -> dict[str, list[KubeService]]:
        services = defaultdict(list)
        for service in self._cluster.all(KubeService):
            services[service.ref.name].append(service)
        return services

    def near_miss(self, absent: Ref) -> KubeService | None:
        """The Service whose name is a slip away, or is the same but in another namespace."""
        if absent not in self._alike:
            near = {one.ref.name: one for one in self._cluster.all(KubeService, absent.namespace)}
            names = get_close_matches(absent.name, near, 1, _ALIKE)
            longer = (name for name in near if absent.name.startswith((f"{name}-", f"{name}_")))
            name = names[0] if names else max(longer, key=len, default="")
            elsewhere = self._by_name.get(absent.name, [])
            self._alike[absent] = near.get(name) or (elsewhere[0] if len(elsewhere) == 1 else None)
        return self._alike[absent]

    @cached_property
    def _by_gist(self) -> dict[tuple[str, str], list[KubeService]]:
        """Also without a first word, such as a release's name, that many of them share."""
        services = self._cluster.all(KubeService)
        sharing = defaultdict[tuple[str, str], int](int)
        for one in services:
            sharing[one.ref.namespace, one.ref.name.partition("-")[0]] += 1
        found = defaultdict(list)
        for one in services:
            first, _, rest = one.ref.name.partition("-")
            is_shared = sharing[one.ref.namespace, first] > 2
            for name in {gist(one.ref.name), gist(rest) if is_shared else ""} - {""}:
                found[one.ref.namespace, name].append(one)
        return found

    def named_by(self, label: str, namespace: str) -> KubeService | None:
        """The Service that a variable, a route's id or a path is called after."""
        services = self._by_gist.get((namespace, gist(label)), [])
        return services[0] if len(services) == 1 else None


def entity_of(service: Ref) -> Entity:
    """For a Service with no workload behind it to blame."""
    return Entity(EntityKind.SERVICE, service.name, service.namespace)


def lacks_port(service: KubeService, port: int) -> bool:
    """A headless or external Service only gives addresses, so any port goes."""
    if service.cluster_ip == "None" or service.type == "ExternalName" or not service.ports:
        return False
    return all(one.port != port for one in service.ports)


def gist(name: str) -> str:
    """The same for MAIL_SERVICE_ADDR, /api/v1/mail/ and mailservice."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    kept = (word for word in words if word not in _FILLER and not re.fullmatch(r"v\d+", word))
    return "".join(kept).removesuffix("service")


def mounted_configs(cluster: Cluster, app: App) -> list[tuple[Container, ConfigMap]]:
    sources = {one.name: one.source for one in app.spec.volumes if one.kind == "configMap"}
    return [
        (container, config)
        for container in app.spec.containers
        for name in sorted({sources[m.volume] for m in container.mounts if m.volume in sources})
        if (config := cluster.get(ConfigMap, Ref("ConfigMap", app.ref.namespace, name)))
    ]


@lru_cache(maxsize=1)
def wiring_of(cluster: Cluster) -> Wiring:
    return Wiring(cluster)
