"""Whether harm is being done, seen by real requests and never by asking Rootward."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from rootward.demo.shop.config import LOAD

from .commands import LabError
from .manifests import NAMESPACE, OUTSIDE, REQUESTS_PER_S
from .shop import Shop


class Seen(NamedTuple):
    harm: bool
    text: str


class Visit(NamedTuple):
    number: int
    path: str
    ok: bool
    took_ms: int


Check = Callable[[Shop], Seen]

# Several times what each page takes in a healthy shop.
_SLOW_MS = {"/products": 150, "/cart": 150, "/checkout": 900}


def next_visits(shop: Shop, count: int) -> list[Visit]:
    """The customers' next requests, each on a new connection. Looking adds no load."""

    def ask() -> tuple[int, list[Visit]]:
        answer = json.loads(shop.ask(LOAD, "/visits", at=OUTSIDE))
        return answer["begun"], [Visit(*one) for one in answer["ended"]]

    first, _ = ask()
    time.sleep(count / REQUESTS_PER_S)
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        time.sleep(0.5)
        visits = [one for one in ask()[1] if first <= one.number < first + count]
        if len(visits) == count:
            return visits
    raise LabError(f"the load did not make {count} requests: see its pod in {OUTSIDE}")


def visit_totals(shop: Shop) -> dict[str, int]:
    answer = json.loads(shop.ask(LOAD, "/results", at=OUTSIDE))
    return {key: answer[key] for key in ("requests", "failed")}


@dataclass(frozen=True)
class Customers:
    """Harm is failed or slow requests: on each of `paths`, or else anywhere."""

    paths: tuple[str, ...] = ()
    requests: int = 30
    failures: int = 2

    def __call__(self, shop: Shop) -> Seen:
        return self.judge(next_visits(shop, self.requests))

    def judge(self, visits: list[Visit]) -> Seen:
        failed = [one.path for one in visits if not one.ok]
        medians = {
            path: statistics.median(times)
            for path in _SLOW_MS
            if (times := [one.took_ms for one in visits if one.path == path])
        }
        slow = {path for path, median in medians.items() if median > _SLOW_MS[path]}
        if self.paths:
            harm = all(path in slow or failed.count(path) >= self.failures for path in self.paths)
        else:
            harm = bool(slow) or len(failed) >= self.failures
        times_text = ", ".join(f"{path} {median:.0f} ms" for path, median in medians.items())
        share = f"{len(failed)} of {len(visits)} failed ({len(failed) / len(visits):.0%})"
        return Seen(harm, f"{share}; medians {times_text}")


any_customer = Customers(failures=1)


def stalled(name: str) -> Check:
    def check(shop: Shop) -> Seen:
        status = shop.cluster.get(f"deployment/{name}", f"--namespace={NAMESPACE}")["status"]
        reason = next(one["reason"] for one in status["conditions"] if one["type"] == "Progressing")
        return Seen(reason == "ProgressDeadlineExceeded", f"the rollout of {name}: {reason}")

    return check


def can_administer_kernel(name: str) -> Check:
    """Asks for a mount namespace, which needs CAP_SYS_ADMIN and changes nothing."""
    attempt = "import ctypes; print(ctypes.CDLL(None).unshare(0x20000))"

    def check(shop: Shop) -> Seen:
        result = shop.kubectl("exec", f"deployment/{name}", "--", "python3", "-c", attempt)
        allowed = result.strip() == "0"
        return Seen(allowed, f"unshare in {name} was {'allowed' if allowed else 'refused'}")

    return check


def can_list_secrets(account: str) -> Check:
    def check(shop: Shop) -> Seen:
        with TemporaryDirectory() as folder:
            kubeconfig = shop.cluster.kubeconfig_for(account, NAMESPACE, Path(folder, "config"))
            try:
                replace(shop.cluster, kubeconfig=kubeconfig).get("secrets", "-n", NAMESPACE)
            except LabError as error:
                if "forbidden" not in str(error):
                    raise
                return Seen(False, f"{account} was refused the list of Secrets")
        return Seen(True, f"{account} listed the shop's Secrets")

    return check


def passwords_are_guessed(shop: Shop) -> Seen:
    def refusals() -> float:
        return sum(
            sample.value
            for family in text_string_to_metric_families(shop.ask("frontend", "/metrics"))
            for sample in family.samples
            if sample.name.endswith("_count")
            and sample.labels.get("http_response_status_code") == "401"
        )

    before = refusals()
    time.sleep(3)
    guesses = refusals() - before
    return Seen(guesses >= 3, f"frontend refused {guesses:.0f} logins in 3 s")
