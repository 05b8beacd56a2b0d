"""The shop's shape, and its settings from SHOP_* variables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

LOAD = "load"
STORE = "store"

# Who calls whom. Every name comes after those that it calls.
CALLS: dict[str, tuple[str, ...]] = {
    "ledger": (),
    "inventory": (),
    "cart": (),
    "payments": ("ledger",),
    "catalog": ("inventory",),
    "checkout": ("cart", "catalog", "inventory", "payments"),
    "frontend": ("catalog", "cart", "checkout"),
    LOAD: ("frontend",),
}

PRICES = {"kettle": 3900, "teapot": 2400, "mug": 900, "sencha": 1250, "assam": 850}

# Where each hundred customers live.
HOMES = ("DE",) * 40 + ("FR",) * 30 + ("NL",) * 24 + ("PT",) * 6


class BadConfig(Exception):
    """The message names the setting and what it may be."""


@dataclass(frozen=True)
class Tuning:
    """What the admin route can change while a service runs."""

    delay_ms: float = 0
    error_share: float = 0
    pool_size: int = 20

    def changed(self, changes: Mapping[str, Any]) -> "Tuning":
        for name, value in changes.items():
            if name not in _RANGES:
                raise BadConfig(f"{name!r} is not a setting; use {', '.join(_RANGES)}")
            _check(name, value, *_RANGES[name])
        return replace(self, **changes)


_RANGES: dict[str, tuple[type, float, float]] = {
    "delay_ms": (float, 0, 10_000),
    "error_share": (float, 0, 1),
    "pool_size": (int, 1, 100),
}


@dataclass(frozen=True)
class Account:
    """At the store, for a service that keeps its data there instead of in a file."""

    url: str
    user: str
    password: str


@dataclass(frozen=True)
class Config:
    name: str
    listen: tuple[str, int]
    peers: dict[str, str]
    tuning: Tuning
    rate: float
    store: Account | None
    countries: frozenset[str]
    staff_password: str


def peer_variable(peer: str) -> str:
    return f"SHOP_{peer.upper()}_URL"


def read_config(name: str, environ: Mapping[str, str]) -> Config:
    tuned = {
        setting: _number(variable, environ[variable], *limits)
        for setting, limits in _RANGES.items()
        if (variable := f"SHOP_{setting.upper()}") in environ
    }
    return Config(
        name=name,
        listen=_address(environ.get("SHOP_LISTEN", "127.0.0.1:8080")),
        peers={peer: _peer_url(peer, environ) for peer in CALLS.get(name, ())},
        tuning=Tuning(**tuned),
        rate=_number("SHOP_RATE", environ.get("SHOP_RATE", "10"), float, 0.1, 200),
        store=_account(name, environ) if peer_variable(STORE) in environ else None,
        countries=frozenset(environ.get("SHOP_COUNTRIES", " ".join(HOMES)).split()),
        staff_password=environ.get("SHOP_STAFF_PASSWORD", ""),
    )


def _account(name: str, environ: Mapping[str, str]) -> Account:
    return Account(_peer_url(STORE, environ), name, environ.get("SHOP_STORE_PASSWORD", ""))


def _check(name: str, value: object, kind: type, low: float, high: float) -> None:
    if not (isinstance(value, int | float) and type(value) in (int, kind) and low <= value <= high):
        what = "a whole number" if kind is int else "a number"
        raise BadConfig(f"{name} must be {what} from {low} to {high}, not {value!r}")


def _number(variable: str, text: str, kind: type, low: float, high: float) -> Any:
    try:
        value = kind(text)
    except ValueError:
        value = text
    _check(variable, value, kind, low, high)
    return value


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host:
        raise BadConfig(f"SHOP_LISTEN must be HOST:PORT, such as 127.0.0.1:8080, not {text!r}")
    return host, _number("the port of SHOP_LISTEN", port, int, 0, 65535)


def _peer_url(peer: str, environ: Mapping[str, str]) -> str:
    variable = peer_variable(peer)
    url = environ.get(variable, "")
    try:
        parts = urlsplit(url)
        usable = parts.scheme == "http" and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadConfig(
            f"{variable} must be the address of {peer} as http://HOST:PORT, not {url!r}"
        )
    return url.rstrip("/")
