"""The routes that gather evidence on request: a probe's script, and logs compressed to a budget."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends
from starlette.requests import Request

from rootward.adapters.incident_logs import contexts_of, period_of
from rootward.adapters.publisher import Publisher
from rootward.adapters.store import MAX_LIMIT, Store
from rootward.analysis.compression.digest import digest
from rootward.analysis.compression.findings import redacted
from rootward.console import memory_json
from rootward.console.bodies import body_of
from rootward.console.parameters import number, period, stored_incident
from rootward.console.probe_steps import EXAMPLE, Script, Step, tool_of
from rootward.errors import BadInput, Unavailable
from rootward.events.incidents import Incident
from rootward.events.probes import (
    CHANGES_MATTER_FOR_NS,
    Asker,
    FindTraces,
    Outcome,
    ProbeRequest,
    ProbeResult,
)
from rootward.events.telemetry import LIVE
from rootward.settings.model import Settings

Json = dict[str, Any]

# As many as the probe has threads for clients, so that silence means absence and not a queue.
AT_ONCE = 3
WAIT_FOR_TURN_S = 15.0
_TRANSIT_S = 5.0
_LONGEST_WAIT_S = 40.0  # with the turn, within the minute after which clients give up
_POLL_S = 0.1


async def _script_in(request: Request) -> Script:
    return await body_of(request, Script, EXAMPLE)


def router(
    store: Store, publisher: Publisher, settings: Settings, now_ns: Callable[[], int]
) -> APIRouter:
    routes, turns = APIRouter(), anyio.Semaphore(AT_ONCE)

    # It waits without a thread, so that no number of probes keeps an approval from being served.
    @routes.post("/api/probes")
    async def run_probe(script: Annotated[Script, Depends(_script_in)]) -> Json:
        """Has the probe run a read-only script, and waits for its result."""
        with anyio.move_on_after(WAIT_FOR_TURN_S) as queue:
            await turns.acquire()
        if queue.cancelled_caught:
            raise Unavailable(f"only {AT_ONCE} probes run at once; wait for those, and ask again")
        try:
            request = await run_sync(_request_for, script, store, settings.timezone, now_ns())
            await run_sync(publisher.publish, [request])
            result = await _result_of(request, store, settings.probe.timeout_s)
        finally:
            turns.release()
        if refusal := next((one for one in result.steps if one.outcome is Outcome.REFUSED), None):
            raise BadInput(f"the probe refused: {refusal.text}")
        return memory_json.probe_result(result)

    @routes.get("/api/compressed-logs")
    def compress_logs(
        incident: str = "",
        service: str = "",
        stream: str = "",
        since: str = "",
        until: str = "",
        max_tokens: str = "",
    ) -> Json:
        """An incident's logs, or those of a service and period, as one redacted digest."""
        budget = number("max_tokens", max_tokens) if max_tokens else settings.compressor.max_tokens
        about = _incident(store, incident, stream)
        since_ns, until_ns = period(since, until, settings.timezone, now_ns())
        if about and not (service or since or until):
            contexts = contexts_of(store, about)
        else:
            if about and not (since or until):
                since_ns, until_ns = period_of(about)
            stream = about.stream if about else stream or LIVE
            contexts = store.contexts(stream, since_ns, until_ns, [service] if service else None)
        return {
            **memory_json.logs(digest(list(map(redacted, contexts)), budget)),
            "complete": len(contexts) < MAX_LIMIT,
        }

    return routes


def _incident(store: Store, id: str, stream: str) -> Incident | None:
    incident = stored_incident(store, id) if id else None
    if incident and stream not in ("", incident.stream):
        raise BadInput(f"{id} is of the stream {incident.stream}; leave stream out")
    return incident


def _request_for(script: Script, store: Store, timezone: str, now_ns: int) -> ProbeRequest:
    incident = _incident(store, script.incident, script.stream)
    stream = incident.stream if incident else script.stream or LIVE

    def period_for(step: Step, since: str, until: str) -> tuple[int, int]:
        since_ns, until_ns = period(since, until, timezone, now_ns)
        if incident and not (since or until):
            lead_ns = CHANGES_MATTER_FOR_NS if step.tool == "ListChanges" else 0
            since_ns, until_ns = period_of(incident)
            since_ns = max(0, since_ns - lead_ns)
            if stream == LIVE and incident.resolved_ns is None:
                until_ns = None
        return since_ns or 0, until_ns or 0

    steps = [tool_of(step, partial(period_for, step)) for step in script.steps]
    is_open = (isinstance(one, FindTraces) and not (one.trace_id or one.until_ns) for one in steps)
    if stream != LIVE and any(is_open):
        raise BadInput("a replay has no present to look back from; give until, or an incident")
    # Of no incident, so that what clients read never fills an incident's own record.
    id = f"client-{secrets.token_hex(8)}"
    return ProbeRequest(stream, id, "", Asker.CLIENT, now_ns, steps, script.max_tokens)


async def _result_of(request: ProbeRequest, store: Store, timeout_s: float) -> ProbeResult:
    wait_s = min(timeout_s * min(len(request.steps), 3) + _TRANSIT_S, _LONGEST_WAIT_S)
    with anyio.move_on_after(wait_s):
        while True:
            await anyio.sleep(_POLL_S)
            if result := await run_sync(store.probe_result, request.stream, request.id):
                return result
    raise Unavailable(
        f"the probe gave no answer within {wait_s:.0f} s; "
        "check that `rootward run probe` and `rootward run indexer` are running"
    )
