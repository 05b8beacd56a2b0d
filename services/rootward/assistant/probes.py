"""The tools that have the probe service read something now. Each docstring is read by the model."""

from typing import Annotated, Literal

from pydantic import Field

from rootward.assistant.answer import FRAME_TOKENS, Part, answer, fits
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
from rootward.assistant.reader import Json, Reader
from rootward.errors import RootwardError

_LONGEST_QUERY = 10_000
# Their errors may be anywhere. Rows and series are cut instead: merged, they would look alike.
_COMPRESSED = ("FindTraces", "KubeRead", "Command")
Namespace = Annotated[str, text("Default: every namespace that may be read.")]


class ProbeFailed(RootwardError):
    """The message is a whole answer, since it may quote the system that was read."""


class Probes:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def find_traces(
        self,
        service: Service = "",
        trace_id: Annotated[str, text("One trace, from evidence or a log line.")] = "",
        incident_id: About = "",
        since: Since = "",
        until: Until = "",
        stream: Stream = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Find where the stored traces through a service first fail or spend their time, with one
        example as a tree of spans; by default those of the last five minutes. With a trace_id,
        get that trace's tree. For a replay's traces, also give its incident or stream."""
        step = {"tool": "FindTraces", "service": service, "trace_id": trace_id}
        step |= {"since": since, "until": until}
        narrow = "Give a service, a shorter period or a trace_id"
        return self._run(step, max_tokens, narrow, incident_id, stream)

    def list_changes(
        self,
        service: Service = "",
        namespace: Namespace = "",
        incident_id: About = "",
        since: Since = "",
        until: Until = "",
        stream: Stream = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """List rollouts and other changes to Kubernetes objects, newest first, with each field's
        old and new value. For an incident, the period begins an hour before it."""
        step = {"tool": "ListChanges", "service": service, "namespace": namespace}
        step |= {"since": since, "until": until}
        narrow = "Give a service, a namespace or a shorter period"
        return self._run(step, max_tokens, narrow, incident_id, stream)

    def query_prometheus(
        self,
        query: Annotated[str, text("PromQL, such as sum by (job) (up).", _LONGEST_QUERY)],
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Run an instant PromQL query on the Prometheus that Rootward is set up with, and get one
        series a line. For the past, use offset or a function such as max_over_time."""
        step = {"tool": "PromQuery", "query": query}
        return self._run(step, max_tokens, "Add label matchers, topk() or sum by ()")

    def read_kubernetes(
        self,
        verb: Annotated[
            Literal["get", "describe", "logs", "events"], Field(description="As in kubectl.")
        ],
        kind: Annotated[str, text("Such as Pod, deploy or svc. For logs, Pod by default.")] = "",
        name: Annotated[str, text("Default: all of the kind that the selector matches.")] = "",
        namespace: Namespace = "",
        selector: Annotated[str, text("A label selector, such as app=web.")] = "",
        container: Annotated[str, text("For logs. Default: all containers.")] = "",
        previous: Annotated[bool, Field(description="Logs from before the last restart.")] = False,
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Read the live Kubernetes cluster. The logs and events of a workload or Service include
        those of its pods. Secrets and custom resources are refused."""
        step: Json = {"tool": "KubeRead", "verb": verb, "kind": kind, "name": name}
        step |= {"namespace": namespace, "selector": selector}
        step |= {"container": container, "previous": previous}
        return self._run(step, max_tokens, "Give a name, namespace, selector or container")

    def read_kubectl(
        self,
        command: Annotated[str, text("Such as: kubectl describe deploy/web -n shop", 2000)],
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Like read_kubernetes, from one line in kubectl's form, as runbooks give it. It is parsed,
        never run: only get, describe, logs and events, with -n, -A, -l, -c, --previous and --for.
        There are no pipes. Without -n it looks in every namespace, and -o changes nothing."""
        return self._run({"tool": "Command", "text": command}, max_tokens, "Give a name, -n or -l")

    def query_database(
        self,
        database: Annotated[str, text("Its name in Rootward. An empty one lists the names.")],
        sql: Annotated[str, text("One statement, without comments.", _LONGEST_QUERY)],
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """Run one SELECT, SHOW TABLES, SHOW name or DESCRIBE table, read-only, on a PostgreSQL or
        SQLite database that Rootward is set up with, and get one row a line. Writes, locks and
        functions that are not known to be harmless are refused."""
        step = {"tool": "SqlQuery", "database": database, "sql": sql}
        return self._run(step, max_tokens, "Select fewer columns, add WHERE or LIMIT")

    def http_get(
        self,
        target: Annotated[str, text("Its name in Rootward, not a URL. An empty one lists them.")],
        path: Annotated[str, text("A path below the target's own URL.")] = "",
        max_tokens: MaxTokens = DEFAULT_TOKENS,
    ) -> str:
        """GET a status page or other endpoint that Rootward is set up with, and get its HTTP status
        and body. No other host can be reached, and no redirect is followed."""
        step = {"tool": "HttpGet", "target": target, "path": path}
        return self._run(step, max_tokens, "Give a narrower path")

    def _run(
        self, step: Json, max_tokens: int, narrow: str, incident: str = "", stream: str = ""
    ) -> str:
        budget = max_tokens - FRAME_TOKENS
        result = self._reader.probe(step, budget, incident, stream)
        if result["outcome"] == "failed":
            notes = ["The probe failed, so nothing is known. Mend the request, or try again."]
            raise ProbeFailed(answer([Part("error", [result["text"]])], max_tokens, narrow, notes))
        if step["tool"] in _COMPRESSED and not fits(result["raw"], budget):
            shown, notes = result["text"], [f"Compressed to fit. {narrow}, or raise max_tokens."]
        else:
            is_partial = result["outcome"] == "partial"
            shown, notes = result["raw"], [f"Partial. {narrow}, or ask again."] * is_partial
        return answer([Part("lines", shown.split("\n"))], max_tokens, narrow, notes)
