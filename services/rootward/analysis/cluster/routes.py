"""The upstreams in a proxy's configuration: nginx, Envoy, HAProxy, Caddy, Spring Cloud Gateway."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_HOST = r"(?P<host>[A-Za-z][\w.-]{0,252}+)"
_TARGET = rf"(?:(?P<scheme>[a-z0-9]{{1,8}})://)?{_HOST}(?::(?P<port>\d{{1,5}}))?(?![\w$:{{])"
_UPSTREAM = [
    re.compile(wording)
    for wording in (
        rf"\b(?:proxy_pass|grpc_pass|fastcgi_pass|uwsgi_pass|reverse_proxy)\s+{_TARGET}",
        rf"(?:^|[{{;])\s*server\s+(?:[\w.-]+\s+)?(?=[\w.-]+:\d){_TARGET}",
        rf"^[\s-]*uri:\s*[\"']?(?=\w+://){_TARGET}",
    )
]
_ENVOY = re.compile(
    rf"\baddress\"?:\s*[\"']?{_HOST}[\"']?,?\s+\"?port_value\"?:\s*(?P<port>\d{{1,5}})"
)
_LABEL = re.compile(
    r"^\s*(?:-\s*id:|location(?:\s+[=~^*]+)?|upstream|backend)\s+[\"']?([^\s\"'{]+)"
)
_GROUP = re.compile(r"\bupstream\s+([\w.-]+)\s*\{")
_PLACEHOLDER = re.compile(r"\$\{(\w{1,200}):-?([^}]{0,300})\}")
_LONGEST_LINE = 1000


class Route(NamedTuple):
    """`label` is its id or path. `variable` overrides the host, if the container has it."""

    label: str
    host: str
    port: int | None
    variable: str = ""


@lru_cache(maxsize=1024)
def routes_in(text: str) -> tuple[Route, ...]:
    lines = [line[:_LONGEST_LINE].partition("#")[0] for line in text.splitlines()]
    text = "\n".join(lines)
    groups = set(_GROUP.findall(text))
    envoy = (Route("", match["host"], int(match["port"])) for match in _ENVOY.finditer(text))
    return tuple(route for route in (*_by_line(lines), *envoy) if route.host not in groups)


def _by_line(lines: list[str]) -> Iterator[Route]:
    label = ""
    for line in lines:
        if labelled := _LABEL.match(line):
            label = labelled[1]
        placeholder = _PLACEHOLDER.search(line)
        filled = _PLACEHOLDER.sub(r"\2", line)
        for match in (match for wording in _UPSTREAM for match in wording.finditer(filled)):
            port = int(match["port"]) if match["port"] else None
            # A variable for the port or the whole URL is not followed, and its default counts.
            variable = placeholder[1] if placeholder and placeholder[2] == match["host"] else ""
            yield Route(label, match["host"], port, variable)
