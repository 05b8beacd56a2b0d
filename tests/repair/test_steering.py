"""Ask, reject, stop and resume, against a `rootward up` that may run a runbook action unasked."""

import json
import secrets
import threading
import time
from types import SimpleNamespace

import pytest

from tests.support import wire
from tests.support.commands import eventually, rootward, running

pytestmark = pytest.mark.calm

SETTINGS = {
    "ROOTWARD_WINDOWS_LENGTH_S": "1",
    "ROOTWARD_WINDOWS_LATENESS_S": "2",
    "ROOTWARD_WINDOWS_SKEW_S": "0.5",
    "ROOTWARD_DETECTION_WARM_UP_S": "4",
    "ROOTWARD_INCIDENTS_RECOVERY_S": "3",
    "ROOTWARD_REPAIR_BASELINE_S": "0",
    "ROOTWARD_REPAIR_SETTLE_S": "1",
    "ROOTWARD_REPAIR_WATCH_S": "3",
    "ROOTWARD_REPAIR_MODE": "auto",
    "ROOTWARD_REPAIR_AUTO": '{"bakery": ["runbook"]}',
}
ACTION = """
[[action]]
name = "mend-{0}"
title = "Mend the {0}"
namespace = "{1}"
match = {{ services = ["{0}"], kinds = ["code.exception"] }}
do.run = ["touch", "{0}.mended"]
"""
# Auto mode does not cover the counter, so the till's repair has to ask.
NAMESPACES = {"oven": "bakery", "mixer": "bakery", "till": "counter"}


class Bakery:
    """Services that send live traces. A broken one fails until its action has been run."""

    def __init__(self, server, actions):
        self.server, self.actions, self.broken = server, actions, set()
        self.closing, self.rounds = threading.Event(), 0

    def is_mended(self, service):
        return (self.actions / f"{service}.mended").exists()

    def serve(self):
        while not self.closing.wait(0.2):
            for service, namespace in NAMESPACES.items():
                fails = service in self.broken and not self.is_mended(service)
                spans = [self.span(fails) for _ in range(8)]
                resource = {"service.name": service, "service.namespace": namespace}
                self.server.http.post("/v1/traces", json=wire.traces(*spans, resource=resource))
            self.rounds += 1

    def span(self, fails):
        now = time.time_ns()
        times = {"startTimeUnixNano": str(now - 5_000_000), "endTimeUnixNano": str(now)}
        status = {"code": 2, "message": "ValueError: no dough"} if fails else {}
        return wire.span(traceId=secrets.token_hex(16), status=status, **times)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    actions = tmp_path_factory.mktemp("actions")
    (actions / "mend.toml").write_text("".join(ACTION.format(*one) for one in NAMESPACES.items()))
    environment = SETTINGS | {"ROOTWARD_REPAIR_ACTIONS": str(actions)}
    with running(
        "up", "--data", tmp_path_factory.mktemp("data"), environment=environment
    ) as server:
        bakery = Bakery(server, actions)
        sender = threading.Thread(target=bakery.serve)
        sender.start()
        try:
            eventually(lambda: bakery.rounds > 30)  # well past the warm-up, in healthy traffic
            yield SimpleNamespace(
                bakery=bakery,
                server=server,
                command=lambda *words, **options: rootward(*words, "--url", server.url, **options),
            )
        finally:
            bakery.closing.set()
            sender.join()


def with_repair(site, service, stage):
    """The incident, once its repair of that service has reached the stage."""

    def look():
        for incident in site.server.incidents():
            for repair in incident["repairs"]:
                if (repair["title"], repair["stage"]) == (f"Mend the {service}", stage):
                    return incident
        return None

    try:
        return eventually(look)
    except AssertionError:
        pytest.fail(json.dumps(site.server.incidents(), indent=1))


def mend_by_hand(site, service, incident):
    """And waits for the incident's end, so that the next fault has one of its own."""
    site.bakery.broken.remove(service)
    eventually(lambda: incident in [one["id"] for one in site.server.incidents(status="resolved")])


def test_a_question_about_a_healthy_service_finds_nothing_and_repairs_nothing(site):
    assert "Nothing wrong was found" in site.command("ask", "why is the oven failing?").stdout

    (answer,) = (one for one in site.server.incidents() if one["questions"])
    assert (answer["status"], answer["causes"], answer["repairs"]) == ("resolved", [], [])


def test_a_rejected_repair_is_never_run_and_the_incident_goes_to_a_person(site):
    site.bakery.broken.add("till")
    id = with_repair(site, "till", "awaiting_approval")["id"]

    assert "Rejected by ada" in site.command("reject", id, "--by", "ada", "--wait", 100).stdout
    eventually(lambda: with_repair(site, "till", "rejected")["status"] == "escalated")
    assert "nothing to reject" in site.command("reject", id, status=2).stderr
    mend_by_hand(site, "till", id)
    assert not site.bakery.is_mended("till")


def test_a_stop_hands_repairs_over_for_good_and_after_a_resume_new_ones_run(site):
    def is_stopped():
        return site.server.http.get("/api/status").json()["repairs"]["stopped"]

    site.command("stop", "--by", "ada")
    eventually(is_stopped)
    site.bakery.broken.add("oven")
    incident = with_repair(site, "oven", "handed_over")
    assert "stopped by ada" in incident["repairs"][0]["note"]

    site.command("resume")
    eventually(lambda: not is_stopped())
    mend_by_hand(site, "oven", incident["id"])
    site.bakery.broken.add("mixer")
    eventually(lambda: site.bakery.is_mended("mixer"))
    assert not site.bakery.is_mended("oven")
