"""The routes that read the layers of memory: logs, contexts, changes, tasks, probes and calls."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter

from rootward.adapters.store import Store
from rootward.console import memory_json
from rootward.console.parameters import choice, number, period
from rootward.events.memory import TaskStatus
from rootward.formats.incident_json import change_json
from rootward.settings.model import Settings


def router(store: Store, settings: Settings, now_ns: Callable[[], int]) -> APIRouter:
    """An empty filter, as a form sends it, is no filter."""
    routes = APIRouter()

    @routes.get("/api/logs")
    def search_logs(
        q: str = "",
        service: str = "",
        stream: str = "",
        since: str = "",
        until: str = "",
        limit: str = "100",
    ) -> dict[str, Any]:
        since_ns, until_ns = period(since, until, settings.timezone, now_ns())
        found = store.search_logs(
            q,
            stream=stream or None,
            service=service or None,
            since_ns=since_ns,
            until_ns=until_ns,
            limit=number("limit", limit),
        )
        return {"total": found.total, "hits": list(map(memory_json.hit, found.hits, found.streams))}

    @routes.get("/api/contexts")
    def list_contexts(
        service: str = "", stream: str = "", since: str = "", until: str = "", limit: str = "100"
    ) -> dict[str, Any]:
        found = store.contexts(
            stream or None,
            *period(since, until, settings.timezone, now_ns()),
            [service] if service else None,
            limit=number("limit", limit),
        )
        return {"contexts": list(map(memory_json.context, reversed(found)))}

    @routes.get("/api/changes")
    def list_changes(
        namespace: str = "", since: str = "", until: str = "", limit: str = "100"
    ) -> dict[str, Any]:
        within = period(since, until, settings.timezone, now_ns())
        found = store.changes(*within, namespace or None, limit=number("limit", limit))
        return {"changes": list(map(change_json, found))}

    @routes.get("/api/tasks")
    def list_tasks(incident: str = "", status: str = "", limit: str = "100") -> dict[str, Any]:
        wanted = choice("status", status, TaskStatus)
        found = store.tasks(incident or None, wanted, limit=number("limit", limit))
        return {"tasks": list(map(memory_json.task, found))}

    @routes.get("/api/probes")
    def list_probes(incident: str = "", limit: str = "100") -> dict[str, Any]:
        found = store.probe_results(incident or None, limit=number("limit", limit))
        return {"probes": list(map(memory_json.probe_result, found))}

    @routes.get("/api/model-calls")
    def list_model_calls(incident: str = "", limit: str = "100") -> dict[str, Any]:
        found = store.model_calls(incident or None, limit=number("limit", limit))
        return {"model_calls": list(map(memory_json.model_call, found))}

    return routes
