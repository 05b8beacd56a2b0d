"""The ports on which a pod listens. A container need not declare them, so there are more signs."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rootward.analysis.cluster.symptoms import MESH_PROXIES
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.complaints import complaint_in
from rootward.events.objects import Container, HealthProbe

_OWN_PORT_VARIABLE = re.compile(
    r"(?i)(?:(?:server|http|grpc|app|service|management_server|metrics|admin)[_.])?port"
    r"|.*(?:listen|bind)(?:[_.](?:port|addr|address|on))?|aspnetcore_(?:urls|http_ports)"
)
_ENDS_IN_PORT = re.compile(r"(?:^|:)(\d{2,5})/?$")
_IN_COMMAND = re.compile(r"(?:--?(?:[a-z]+[.-])?(?:port|listen|bind)[= ]\S{0,40}?)(\d{2,5})(?!\S)")
_IN_LOG = re.compile(
    r"(?i)\b(?:listen\w{0,3}|serving|(?:start(?:ed|ing)|running)\b.{0,40}?\b(?:on|at))\b"
    r"[^\"]{0,60}?(?:\bport(?:\(s\))?[ :=]{1,3}|(?:[a-z\]* ]|\.\d{1,3}|:):|\bon )"
    r"(\d{2,5})(?![\w-]|[.:]\d)"
)


class Ports(NamedTuple):
    declared: frozenset[int]
    told: frozenset[int]  # by its settings
    logged: frozenset[int]

    @property
    def known(self) -> frozenset[int]:
        return self.declared | self.told | self.logged

    @property
    def likeliest(self) -> frozenset[int]:
        spoken = self.logged or self.told
        return (spoken & self.declared) or spoken or self.declared

    def has_left(self, port: int) -> bool:
        """It is declared, but the program speaks only of ports that are not."""
        spoken = self.logged or self.told
        return port in self.declared and bool(spoken) and not spoken & self.declared


def ports_of(cluster: Cluster, app: App, containers: Iterable[Container]) -> Ports:
    declared, told, names = set[int](), set[int](), {""}
    for container in containers:
        if container.name in MESH_PROXIES:
            continue
        names.add(container.name)
        declared |= {port.number for port in container.ports}
        told |= set(map(int, _IN_COMMAND.findall(" ".join(container.command))))
        for variable, value in cluster.environment(container, app.ref.namespace).items():
            if _OWN_PORT_VARIABLE.fullmatch(variable) and (match := _ENDS_IN_PORT.search(value)):
                told.add(int(match[1]))
    logged = {
        int(port)
        for tail in cluster.tails_of(app)
        if tail.container in names
        for line in tail.lines
        for port in _IN_LOG.findall(line.text)
        if not complaint_in(line.text)
    }
    return Ports(frozenset(declared), frozenset(told), frozenset(logged))


def number_of(port: str, containers: Iterable[Container]) -> int | None:
    """Of a port given by number or by name. None if no container has that name."""
    if port.isdecimal():
        return int(port)
    return next((p.number for one in containers for p in one.ports if p.name == port), None)


def probes_of(container: Container) -> dict[str, HealthProbe]:
    probes = {
        "startup": container.startup,
        "liveness": container.liveness,
        "readiness": container.readiness,
    }
    return {role: probe for role, probe in probes.items() if probe}


def spelled_ports(ports: Iterable[int]) -> str:
    return " and ".join(map(str, sorted(ports)))
