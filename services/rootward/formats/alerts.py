"""Reads the webhook bodies of Grafana and Alertmanager."""

from rootward.events.alerts import Alert


def recognises(document: object) -> bool:
    raise NotImplementedError


def read(document: object, stream: str, now_ns: int | None) -> list[Alert]:
    raise NotImplementedError
