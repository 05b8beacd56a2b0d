"""What a process says about itself, in its log and its metrics."""

import json
import signal

import pytest

from tests.support.commands import eventually, running
from tests.support.wire import webhook

FORGING = "Slow\n2026-01-05T10:00:00.000Z ERROR   forged\x1b[2J"


def run_through_an_alert(folder, log_format):
    alert = webhook({"alertname": FORGING, "service": "web"}, startsAt="")
    options = {"environment": {"ROOTWARD_LOG_FORMAT": log_format}}
    with (
        (folder / "stderr").open("wb") as stderr,
        running("up", "--data", folder / "data", stderr=stderr, **options) as server,
    ):
        server.http.post("/webhooks/alertmanager", json=alert).raise_for_status()
        (incident,) = eventually(server.incidents)
        server.http.get(f"/api/incidents/{incident['id']}").raise_for_status()
        metrics = server.http.get("/metrics").text
        assert server.end(signal.SIGTERM) == 0
    return incident, metrics, (folder / "stderr").read_text()


@pytest.fixture(scope="module")
def as_json(tmp_path_factory):
    return run_through_an_alert(tmp_path_factory.mktemp("up"), "json")


def test_each_line_is_an_object_and_an_incidents_line_names_it(as_json):
    incident, _, log = as_json
    lines = [json.loads(line) for line in log.splitlines()]

    assert all({"time", "level", "service", "logger", "message"} <= one.keys() for one in lines)
    assert incident["id"] in {one.get("incident") for one in lines}
    assert lines[-1]["message"].endswith("has stopped")


def test_requests_are_counted_by_route_and_not_by_address(as_json):
    incident, metrics, _ = as_json

    assert 'rootward_http_requests_total{route="/webhooks/alertmanager",status="200"} 1' in metrics
    assert 'route="/api/incidents/{' in metrics
    assert incident["id"] not in metrics
    assert f'rootward_incidents_total{{status="{incident["status"]}"}} 1' in metrics


def test_telemetry_cannot_forge_a_line_of_text(tmp_path):
    _, _, log = run_through_an_alert(tmp_path, "text")

    (line,) = [one for one in log.splitlines() if "forged" in one]
    assert " INFO " in line
    assert "\x1b" not in log
