"""One fault, or one healthy stretch, against a running lab."""

import json
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from benchmarks.lab_judging import Verdict, judge
from deploy.lab import releases
from deploy.lab.checks import Seen, visit_totals
from deploy.lab.cluster import Json
from deploy.lab.commands import LabError, wait_until
from deploy.lab.faults.fault import Fault
from deploy.lab.launch import Lab, say

PATIENCE_S = 150
STEADY_S, KIND_S = 10, 45
RESOLVE_S = 240
_WARM_UP_S = 90


def warm_up(lab: Lab) -> None:
    say(f"Rootward is at {lab.url}, and gets {_WARM_UP_S} s to learn the shop.")
    lab.processes.pause(_WARM_UP_S)


def save(into: Path | None, name: str, content: object, lab_folder: Path) -> None:
    if into:
        into.mkdir(parents=True, exist_ok=True)
        (into / f"{name}.json").write_text(json.dumps(content, indent=2))
        shutil.copy(lab_folder / "rootward.log", into)


def read(lab: Lab, listing: str, **query: str) -> Json:
    answer = httpx.get(f"{lab.url}/api/{listing}", params=query, trust_env=False, timeout=60)
    found: Json = answer.raise_for_status().json()
    return found


def incidents(lab: Lab) -> list[Json]:
    lab.processes.pause(0)
    found: list[Json] = []
    page: Json = {}
    while not page or page["next"]:
        cursor = {"cursor": page["next"]} if page else {}
        page = read(lab, "incidents", **cursor)
        found += page["incidents"]
    return found


def wait_until_resolved(lab: Lab, timeout_s: float) -> bool:
    def all_resolved() -> bool:
        return all(one["status"] == "resolved" for one in incidents(lab))

    return wait_until(all_resolved, timeout_s, every_s=1)


class Since:
    """The incidents that open from now on, and the time that has passed."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._earlier = {one["id"] for one in incidents(lab)}
        self._began = time.monotonic()

    def incidents(self) -> list[Json]:
        return [one for one in incidents(self._lab) if one["id"] not in self._earlier]

    def seconds(self) -> float:
        return time.monotonic() - self._began


@contextmanager
def injected(lab: Lab, fault: Fault) -> Iterator[tuple[Since, Future[Seen]]]:
    """Breaks a healthy shop, and heals it after the block.

    The injection and the check for its harm run beside the block, so they delay no measurement.
    """
    if (before := fault.wait_for_health(lab.shop)).harm:
        raise LabError(f"the shop is unhealthy before {fault.name}: {before.text}")

    def inject() -> Seen:
        fault.inject(lab.shop)
        return fault.wait_for_harm(lab.shop)

    since = Since(lab)
    beside = ThreadPoolExecutor(1)
    harm = beside.submit(inject)
    beside.shutdown(wait=False)
    yield since, harm
    harm.result()
    fault.revert(lab.shop)
    if (after := fault.wait_for_health(lab.shop)).harm:
        raise LabError(f"the shop did not heal after {fault.name}: {after.text}")


@dataclass
class Diagnosis:
    verdict: Verdict = field(default_factory=Verdict)
    """At the end of the wait."""
    first: Verdict = field(default_factory=Verdict)
    """When the first incident appeared."""
    detected_s: float | None = None
    named_s: float | None = None
    """From the injection until the right answer that then stayed."""
    answers: list[tuple[float, str]] = field(default_factory=list)
    incidents: list[Json] = field(default_factory=list)


def await_diagnosis(lab: Lab, fault: Fault, since: Since) -> Diagnosis:
    """Waits until the right entity has been first for STEADY_S, or for PATIENCE_S in all.

    While its kind is wrong, it is given KIND_S instead.
    """
    seen = Diagnosis()
    while True:
        seen.incidents = since.incidents()
        now_s = round(since.seconds(), 1)
        verdict = judge(fault.causes, seen.incidents)
        if verdict.detected and seen.detected_s is None:
            seen.first, seen.detected_s = verdict, now_s
        if verdict.answer != seen.verdict.answer:
            seen.answers.append((now_s, verdict.answer))
        if verdict.named_first != seen.verdict.named_first:
            seen.named_s = now_s if verdict.named_first else None
        seen.verdict = verdict
        steady_s = STEADY_S if verdict.kind_right else KIND_S
        if now_s >= (PATIENCE_S if seen.named_s is None else seen.named_s + steady_s):
            return seen
        lab.processes.pause(1)


def stay_healthy(lab: Lab, minutes: float) -> tuple[Json, list[Json]]:
    """An ordinary day: a rolling update, and later a scale-up. The figures, and the incidents."""
    shop, since = lab.shop, Since(lab)
    before = visit_totals(shop)

    def wait_for_share(share: float) -> None:
        lab.processes.pause(60 * minutes * share - since.seconds())

    wait_for_share(0.2)
    if shop.cluster.is_native:
        shop.patch_container("checkout", image=releases.HARMLESS)
    else:
        shop.kubectl("rollout", "restart", "deployment/checkout")
    shop.settle()
    wait_for_share(0.5)
    shop.kubectl("scale", "deployment/catalog", "--replicas=3")
    shop.settle()
    wait_for_share(1)
    opened = since.incidents()
    totals = {key: count - before[key] for key, count in visit_totals(shop).items()}
    shop.restore("deployment/checkout", "deployment/catalog")
    return {"minutes": minutes, **totals, "incidents": len(opened)}, opened
