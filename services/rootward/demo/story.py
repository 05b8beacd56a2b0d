"""The demo: break the shop, and see whether Rootward finds out where, and puts it right."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from rootward.demo.faults import BY_NAME, FAULTS, Fault
from rootward.demo.launch import ROOTWARD, free_port
from rootward.demo.processes import Failed, Interrupted, supervised
from rootward.demo.scene import Scene, in_words
from rootward.demo.shop.config import LOAD
from rootward.demo.shop.web import Json
from rootward.demo.verdict import Verdict, judge, judge_repair
from rootward.errors import BadInput

Show = Callable[[Json, str], None]  # an incident, and the URL of the Rootward that has it

_LEARN_S = 20
_DETECT_S = 45
# A ranking is revised as evidence arrives. The wait is the same whether it starts right or wrong.
_SETTLE_S = 6
_PLAN_S = 30
_REPAIR_S = 90


def run(*, keep: bool, fault: str, port: int, show: Show) -> int:
    """0 if Rootward finds and repairs the fault, else 1; 128 + the signal if stopped before that.

    Raises BadInput for an unknown fault or a port in use. Call it from the main thread.
    """
    if fault not in BY_NAME:
        raise BadInput(f"There is no fault {fault!r}. Choose from {', '.join(FAULTS)}.")
    port = free_port(port)
    with supervised(os.environ) as children:
        scene = Scene(children)
        try:
            scene.start(port)
            if keep:
                scene.say(f"Follow it in the console: {scene.urls[ROOTWARD]}/")
            incident = _diagnose(scene, BY_NAME[fault], show)
            right = incident is not None and _repair(scene, incident)
            if keep:
                _linger(scene, BY_NAME[fault])
        except Failed as failure:
            print(f"The demo failed: {failure}", file=sys.stderr)
            return 1
        except Interrupted as interruption:
            scene.say("Interrupted. Cleaning up.")
            return interruption.exit_status
    return 0 if right else 1


def _announce(verdict: Verdict) -> bool:
    print(f"{'Right' if verdict.right else 'Wrong'}: {verdict.reason}", flush=True)
    return verdict.right


def _diagnose(scene: Scene, fault: Fault, show: Show) -> Json | None:
    """The incident, if Rootward was right."""
    scene.say(f"Rootward has {_LEARN_S} s to learn what is normal.")
    broken_at = None
    incidents = scene.watch(scene.incidents, _LEARN_S)
    if not incidents:
        broken_at = datetime.now(UTC)
        incidents = _break_and_watch(scene, fault)
    for incident in incidents:
        show(incident, scene.urls[ROOTWARD])
    verdict = judge(incidents, broken=fault.service, broken_at=broken_at)
    return incidents[0] if _announce(verdict) else None


def _break_and_watch(scene: Scene, fault: Fault) -> list[Json]:
    scene.ask(fault.service, "PATCH", "/admin/config", {fault.setting: fault.value})
    broken = time.monotonic()
    scene.say(f"Breaking {fault.service}: {fault.description}. Rootward is not told.")
    if not scene.watch(scene.incidents, _DETECT_S):
        return []
    scene.say(f"Rootward opened an incident {time.monotonic() - broken:.0f} s after the fault.")
    scene.say(f"It has {_SETTLE_S} s more to weigh the evidence and choose from the runbook.")
    scene.children.pause(_SETTLE_S)
    scene.watch(lambda: any(map(_awaits_approval, scene.incidents())), _PLAN_S)
    return scene.incidents()


def _awaits_approval(incident: Json) -> bool:
    return bool(incident["status"] == "awaiting_approval")


def _repair(scene: Scene, incident: Json) -> bool:
    before = scene.orders()
    if _awaits_approval(incident):
        path = f"/api/incidents/{incident['id']}"
        scene.say("The repair waits for a person. The demo approves it for you, through the API.")
        approval = {"plan": incident["plan"]["id"], "by": "the demo"}
        scene.ask(ROOTWARD, "POST", f"{path}/approve", approval)
        incident = _follow(scene, path)
        for entry in incident["audit"][-1:]:
            print(f"The gate's verdict: {entry['stage'].replace('_', ' ')}. {entry['text']}")
            if None not in (scores := (entry["severity_before"], entry["severity_after"])):
                print("Its measure of harm went from {:.2f} to {:.2f}.".format(*scores))
    after = scene.orders()
    print(f"Customers before: {in_words(before)}.\nCustomers after:  {in_words(after)}.")
    return _announce(judge_repair(incident, after))


def _follow(scene: Scene, path: str) -> Json:
    """Tells the audit trail as it grows. Returns the incident when nothing more is to come."""
    told = 0

    def has_ended() -> bool:
        nonlocal told
        incident = scene.ask(ROOTWARD, "GET", path)
        for entry in incident["audit"][told:]:
            scene.say(f"Executor: {entry['text']}")
        told = len(incident["audit"])
        stages = [repair["stage"] for repair in incident["repairs"]]
        has_failed = not incident["plan"] and "committed" not in stages
        return has_failed or incident["status"] in ("resolved", "escalated")

    scene.watch(has_ended, _REPAIR_S)
    return scene.ask(ROOTWARD, "GET", path)


def _linger(scene: Scene, fault: Fault) -> None:
    url, breaking = scene.urls[ROOTWARD], json.dumps({fault.setting: fault.value})
    what, page = "the console", f"{url}/"
    for incident in scene.incidents()[:1]:
        what, page = "the incident's page", f"{url}/incidents/{incident['id']}"
    print(
        f"""
Everything is still running. Try:

  export ROOTWARD_URL={url}
  rootward incidents
  rootward ask "how is checkout?"
  rootward actions {scene.actions}
  curl {scene.urls["frontend"]}/products    # the shop
  curl {scene.urls[LOAD]}/results     # what its customers see

Break {fault.service} again, and this time approve the repair yourself, at {url}/

  curl -X PATCH -d '{breaking}' {scene.urls[fault.service]}/admin/config

Ctrl-C stops it all and removes its files. Until then, open {what}:

  {page}""",
        file=sys.stderr,
        flush=True,
    )
    with suppress(Interrupted):
        scene.children.pause(math.inf)
