"""The addresses that a container is configured to call."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_HOST = r"(?P<host>[A-Za-z0-9](?:[A-Za-z0-9._-]{0,251}[A-Za-z0-9])?)"
_IN_URL = re.compile(rf"(?P<scheme>[a-z][a-z0-9+]*):///?(?:[^/@\s]*@)?{_HOST}(?::(?P<port>\d+))?")
_WITH_PORT = re.compile(rf"(?:^|[,=(\s]){_HOST}:(?P<port>\d{{2,5}})(?=$|[,/)\s])")
_NAMES_A_HOST = re.compile(r"(?:^|[_.-])(?:host(?:name)?|addr(?:ess)?|server|endpoint)$", re.I)
_OWN_ADDRESS = re.compile(r"listen|bind|advertise|no_proxy", re.IGNORECASE)
_LONGEST_VALUE = 2000


class Address(NamedTuple):
    variable: str
    host: str
    port: int | None
    scheme: str = ""
    port_variable: str = ""  # if the port is given apart, as DB_PORT is beside DB_HOST


def addresses_in(env: Mapping[str, str]) -> Iterator[Address]:
    for variable, value in env.items():
        if _OWN_ADDRESS.search(variable) or "$(" in value or len(value) > _LONGEST_VALUE:
            continue
        if matches := list(_IN_URL.finditer(value)) or list(_WITH_PORT.finditer(value)):
            for match in matches:
                scheme, port = match.groupdict().get("scheme", ""), match["port"]
                if scheme not in ("file", "unix") and not match["host"].isdecimal():
                    yield Address(variable, match["host"], int(port) if port else None, scheme)
        elif (suffix := _NAMES_A_HOST.search(variable)) and re.fullmatch(_HOST, value):
            stem = variable[: suffix.start()].lower()
            beside = (key for key in env if key.lower() in (f"{stem}_port", f"{stem}.port"))
            key = next((key for key in beside if re.fullmatch(r"[0-9]{1,5}", env[key])), "")
            yield Address(variable, value, int(env[key]) if key else None, "", key)
