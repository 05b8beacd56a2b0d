"""Runs checks side by side, and turns each failure into its cause and remedy."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from enum import StrEnum
from typing import NamedTuple

from rootward.adapters.reachability import Address, speaks_tls, why_unreachable
from rootward.errors import RootwardError, Unavailable

PATIENCE_S = 25


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Result(NamedTuple):
    verdict: Verdict
    message: str


class Check(NamedTuple):
    name: str
    run: Callable[[], Result]  # may raise RootwardError


def ok(message: str) -> Result:
    return Result(Verdict.OK, message)


def warning(message: str) -> Result:
    return Result(Verdict.WARNING, message)


def skipped(message: str) -> Result:
    return Result(Verdict.SKIPPED, message)


def through(
    addresses: Sequence[Address | None], setting: str, tls: str, attempt: Callable[[], Result]
) -> Result:
    """Makes the attempt if any address is open. `tls` is what turns TLS on or off for them.

    The clients say little of why they cannot connect, and some take a minute to say it.
    """
    known = [one for one in addresses if one]
    problems = {one: why_unreachable(one) for one in known}
    if known and all(problems.values()):
        said = "; ".join(filter(None, problems.values()))
        raise Unavailable(f"{said}; check {setting}, and that the server runs")
    try:
        return attempt()
    except RootwardError:
        for one in (one for one in known if not problems[one]):
            if speaks_tls(one) is (not one.tls):
                how = "does not speak" if one.tls else "speaks only"
                raise Unavailable(f"{one} {how} TLS; change {tls}") from None
        raise


def examine(checks: Sequence[Check]) -> list[tuple[str, Result]]:
    deadline = time.monotonic() + PATIENCE_S
    started = [(check.name, _start(check)) for check in checks]
    return [(name, _result_by(deadline, outcome)) for name, outcome in started]


def _start(check: Check) -> Future[Result]:
    """On a daemon thread, so that a client that hangs does not keep the command from ending."""
    outcome = Future[Result]()

    def work() -> None:
        try:
            outcome.set_result(check.run())
        except RootwardError as error:
            outcome.set_result(Result(Verdict.FAILED, str(error)))
        except Exception as error:  # the other checks still count; its text may hold a secret
            outcome.set_result(Result(Verdict.FAILED, f"unexpected {type(error).__name__}"))

    threading.Thread(target=work, name=check.name, daemon=True).start()
    return outcome


def _result_by(deadline: float, outcome: Future[Result]) -> Result:
    try:
        return outcome.result(max(0, deadline - time.monotonic()))
    except TimeoutError:
        said = f"no answer within {PATIENCE_S} s; check the server's load, and that it is the one"
        return Result(Verdict.FAILED, said)
