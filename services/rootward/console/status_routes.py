"""The route that says how Rootward itself is. It answers whichever servers are down."""

import time
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter

from rootward.adapters.bus import Bus
from rootward.adapters.statuses import Statuses, read_statuses
from rootward.adapters.store import Store
from rootward.console import status
from rootward.console.asking import Asking
from rootward.errors import Unavailable
from rootward.events.telemetry import LIVE
from rootward.events.topics import Topic
from rootward.settings.model import Settings

PATIENCE_S = 2.0


class StatusDesk:
    def __init__(
        self, store: Store, bus: Bus, settings: Settings, now_ns: Callable[[], int]
    ) -> None:
        self._settings, self._now_ns = settings, now_ns
        readers = [stage.reader for stage in status.STAGES]
        self._questions: dict[str, Asking[Any]] = {
            "sources": Asking("the bus", lambda: read_statuses(bus)),
            "lag": Asking("the bus", lambda: bus.lags(readers)),
            "dead_letters": Asking("the bus", lambda: len(bus.latest(Topic.DEAD_LETTERS, 0))),
            "bus": Asking("the bus", bus.check),  # one that can be read may still be full
            "store": Asking("the store", lambda: _holds_data(store)),
        }

    def status(self) -> status.Json:
        """What cannot be had in time is empty, and `unavailable` says why."""
        deadline_s, answers, unavailable = time.monotonic() + PATIENCE_S, {}, {}
        for question in self._questions.values():
            question.start()
        for name, question in self._questions.items():
            try:
                answers[name] = question.answer(deadline_s)
            except Unavailable as error:
                unavailable[name] = str(error)
        said: Statuses = answers.get("sources", Statuses([], None))
        now_ns, lags = self._now_ns(), answers.get("lag")
        findings = {
            "sources": status.judge_sources(said.sources, now_ns),
            "lag": status.judge_lags(lags, self._settings) if lags else status.Finding([], []),
            "dead_letters": status.judge_dead_letters(answers.get("dead_letters", 0)),
            "repairs": status.judge_repairs(said.repairs, self._settings, now_ns),
        }
        # An outage must not be taken for a new installation.
        may_have_data = answers.get("store", True) or "sources" in unavailable
        return {
            "has_data": may_have_data or any(one.last_ns for one in said.sources),
            **{name: finding.shown for name, finding in findings.items()},
            "problems": [
                *_outages(unavailable),
                *(problem for finding in findings.values() for problem in finding.problems),
            ],
            "unavailable": unavailable,
        }


def _holds_data(store: Store) -> bool:
    return bool(store.graph(LIVE) or store.incidents(limit=1).incidents)


def _outages(unavailable: dict[str, str]) -> list[str]:
    whys = {"store" if name == "store" else "bus": why for name, why in unavailable.items()}
    return [f"Rootward cannot use its own {what}: {why.rstrip('.')}." for what, why in whys.items()]


def router(desk: StatusDesk) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/status")
    def get_status() -> status.Json:
        return desk.status()

    return routes
