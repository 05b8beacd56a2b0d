"""The tools that give what Rootward already knows. Each docstring is read by the model."""

from typing import Annotated, Literal

from pydantic import Field

from rootward.assistant import wording
from rootward.assistant.answer import FRAME_TOKENS, Part, answer
from rootward.assistant.parameters import (
    DEFAULT_TOKENS,
    About,
    MaxTokens,
    Service,
    Since,
    Stream,
    Until,
    text,
)
from rootward.assistant.reader import Reader
from rootward.errors import BadInput
from rootward.formats.text import quoted

Status = Literal["any", "open", "awaiting_approval", "repairing", "escalated", "resolved"]
Limit = Annotated[int, Field(ge=1, le=200, description="The most to list.")]
AnyStream = Annotated[str, text("live, or a replay's stream. Default: all.")]


class Knowledge:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def list_incidents(
        self,
        status: Annotated[Status, Field(description="All but resolved are going on.")] = "any",
        stream: AnyStream = "",
        limit: Limit = 20,
        cursor: Annotated[str, text("From an earlier answer, for older incidents.")] = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """List incidents, newest first: id, status, severity, first cause and title. Start here.
        One that names a stream is from replayed files, not from the live system."""
        query = {"status": "" if status == "any" else status, "stream": stream, "cursor": cursor}
        page = self._reader.get("incidents", limit=limit, **query)
        lines = list(map(wording.incident_line, page["incidents"]))
        notes = [] if lines else ["No incident matches. get_status says whether data is arriving."]
        if page["next"]:
            notes.append(f"There are more, older than these {len(lines)}: cursor={page['next']}")
        return answer([Part("incidents", lines)], max_tokens, "Lower limit, give a status", notes)

    def get_incident(
        self,
        incident_id: Annotated[str, text("From list_incidents, such as inc-7f3a21.")],
        section: Annotated[
            Literal["all", wording.Section], Field(description="One section, to see more of it.")
        ] = "all",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Get one incident's diagnosis: ranked causes with evidence, the diff of the change behind
        it, proposed and tried repairs, similar past incidents with their fixes, matching runbooks
        and the audit trail. Empty sections are omitted. For its logs, use get_compressed_logs."""
        incident = self._reader.incident(incident_id)
        sections = wording.diagnosis(incident).items()
        parts = [Part(name, lines) for name, lines in sections if section in ("all", name)]
        notes = [] if any(part.entries for part in parts) else [f"It has nothing under {section}."]
        if incident["status"] == "awaiting_approval":
            notes.append("A repair waits for a person's decision. No tool here can give it.")
        narrow = "Ask for one section" if section == "all" else "See the incident's page"
        return answer(parts, max_tokens, narrow, notes)

    def get_topology(
        self,
        service: Annotated[str, text("Only this one, its callers and its callees.")] = "",
        stream: Stream = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Get the services, with their recent request rate, error rate, p95 latency and unresolved
        incidents, and who calls whom. Those in an incident come first, then the busiest."""
        graph = self._reader.get("graph", stream=stream)
        services, calls = graph["services"], graph["calls"]
        if service:
            if all(one["name"] != service for one in services):
                raise BadInput(f"no service {quoted(service)} is known; leave it out to list all")
            calls = [one for one in calls if service in (one["caller"], one["callee"])]
            near = {service, *(one[end] for one in calls for end in ("caller", "callee"))}
            services = [one for one in services if one["name"] in near]
        services.sort(key=lambda s: (s["name"] != service, not s["incidents"], -(s["rate"] or 0)))
        troubled = {one["name"] for one in services if one["incidents"]}
        calls.sort(key=lambda one: (one["callee"] not in troubled, -(one["rate"] or 0)))
        parts = [
            Part("services", list(map(wording.service_line, services))),
            Part("calls", list(map(wording.call_line, calls))),
        ]
        note = f"As of {graph['at']}." if services else "No service has been seen in this stream."
        return answer(parts, max_tokens, "Give a service", [note])

    def get_compressed_logs(
        self,
        incident_id: About = "",
        service: Service = "",
        since: Annotated[str, text("An ISO time or an age. Default for live logs: 1h.")] = "",
        until: Until = "",
        stream: Stream = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Get logs boiled down to one finding a line, with count, times and an example; errors and
        rare lines come before routine ones. Give an incident for the logs of its services, or a
        service and period. Prefer it to search_logs, which alone has the last minute or so."""
        if not (incident_id or since or until) and stream in ("", "live"):
            since = "1h"
        query = {"service": service, "since": since, "until": until, "stream": stream}
        budget = max_tokens - FRAME_TOKENS
        logs = self._reader.get("compressed-logs", incident=incident_id, max_tokens=budget, **query)
        narrow = "Give one service or a shorter period"
        notes = [] if logs["complete"] else ["The period is too long: its start was not read."]
        if logs["left_out"]["findings"]:
            notes.append(f"To see what was left out: {narrow.lower()}, or use search_logs.")
        elif not logs["findings"]:
            return "No compressed logs match. Check the service, period and stream; or search_logs."
        return answer([Part("findings", logs["text"].split("\n"))], max_tokens, narrow, notes)

    def search_logs(
        self,
        query: Annotated[str, text("Whole words that must all occur. No operators.")] = "",
        service: Service = "",
        since: Since = "",
        until: Until = "",
        stream: AnyStream = "",
        limit: Limit = 20,
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Search the stored log lines, newest first, and count all that match. Lines are kept for
        a day by default. A line's trace_id can be given to find_traces."""
        filters = {"service": service, "since": since, "until": until, "stream": stream}
        found = self._reader.get("logs", q=query, limit=limit, **filters)
        lines = list(map(wording.log_line, found["hits"]))
        narrow = "Add words, a service or a period"
        notes = [] if lines else ["No line matches. Only whole words do, and all must occur."]
        if found["total"] > len(lines):
            notes.append(
                f"{found['total']} match; only the newest {len(lines)} were read. {narrow}."
            )
        return answer([Part("lines", lines)], max_tokens, narrow, notes)

    def get_status(self, max_tokens: MaxTokens = DEFAULT_TOKENS) -> str:
        """Get Rootward's own state: when each source last sent data, what lags, and whether repairs
        are stopped. Check it before you conclude from an empty answer that all is well."""
        lines = list(wording.status_lines(self._reader.get("status")))
        return answer([Part("status", lines)], max_tokens, "See the console's status page")
