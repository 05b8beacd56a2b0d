"""Starts Rootward and the shop on loopback."""

import re
import socket
from collections.abc import Iterable, Mapping
from functools import partial

from rootward.demo.processes import Children
from rootward.demo.shop.config import CALLS, peer_variable
from rootward.demo.shop.web import fetch
from rootward.errors import BadInput

ROOTWARD = "rootward"

_HOST = "127.0.0.1"
_START_S = 30
DEMO_SETTINGS = {
    "ROOTWARD_WINDOWS_LENGTH_S": "2",
    "ROOTWARD_WINDOWS_LATENESS_S": "2",
    "ROOTWARD_WINDOWS_SKEW_S": "1",
    "ROOTWARD_DETECTION_WARM_UP_S": "10",
    "ROOTWARD_INCIDENTS_RECOVERY_S": "10",
    "ROOTWARD_REPAIR_SETTLE_S": "2",
    "ROOTWARD_REPAIR_WATCH_S": "6",
    "ROOTWARD_REPAIR_COOL_DOWN_S": "10",
}
# In milliseconds. Telemetry must arrive well within the lateness above.
_PROMPT_EXPORT = {
    "OTEL_BSP_SCHEDULE_DELAY": "500",
    "OTEL_BLRP_SCHEDULE_DELAY": "500",
    "OTEL_METRIC_EXPORT_INTERVAL": "1000",
}


def free_port(port: int) -> int:
    """The port if it is free, or any free one for 0.

    Checked first, or a Rootward that already runs there would be sent the shop's telemetry.
    """
    try:
        with socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise BadInput(
            f"The demo cannot listen on port {port}: {error}. Use --port 0 for any free port."
        ) from error


def start_rootward(children: Children, port: int, settings: Mapping[str, str]) -> str:
    """Its URL, once it is ready."""
    url = f"http://{_HOST}:{port}"
    up = ["-m", "rootward", "up", "--port", str(port), "--data", str(children.folder / "data")]
    children.start(ROOTWARD, up, settings)
    children.wait_until_ready(ROOTWARD, partial(_answers, f"{url}/readyz"), _START_S)
    return url


def start_shop(children: Children, otlp_url: str, names: Iterable[str] = CALLS) -> dict[str, str]:
    """The URL of each part. Each picks its own port, so it starts before those that call it."""
    urls: dict[str, str] = {}

    def url_of(name: str) -> str:
        if name not in urls:
            announced = partial(_announced_url, children, name)
            urls[name] = children.wait_until_ready(name, announced, _START_S)
        return urls[name]

    started = []
    for name in names:
        variables = {
            "SHOP_LISTEN": f"{_HOST}:0",
            **{peer_variable(peer): url_of(peer) for peer in CALLS[name]},
            "OTEL_EXPORTER_OTLP_ENDPOINT": otlp_url,
            **_PROMPT_EXPORT,
        }
        children.start(name, ["-m", "rootward.demo.shop", name], variables)
        started.append(name)
    return {name: url_of(name) for name in started}


def _announced_url(children: Children, name: str) -> str | None:
    found = re.search(r"listening on (http://[\d.:]+)\s", children.output(name))
    return found[1] if found else None


def _answers(url: str) -> bool:
    try:
        return fetch("GET", url, timeout_s=1)[0] == 200
    except OSError:
        return False
