"""A script for the probe as a client posts it. What a step may read is the probe's to decide."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from rootward.analysis.compression.digest import MIN_TOKENS
from rootward.console.bodies import MAX_CHARACTERS
from rootward.events import probes

Period = Callable[[str, str], tuple[int, int]]
Name = Annotated[str, Field(max_length=1000)]
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]

EXAMPLE = '{"steps": [{"tool": "FindTraces", "service": "checkout", "since": "15m"}]}'


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Stored(_Body):
    service: Name = ""
    since: Name = ""
    until: Name = ""


class SearchLogs(_Stored):
    tool: Literal["SearchLogs"]
    query: Text = ""
    errors_only: bool = False


class FindTraces(_Stored):
    tool: Literal["FindTraces"]
    trace_id: Name = ""


class ListChanges(_Stored):
    tool: Literal["ListChanges"]
    namespace: Name = ""


class PromQuery(_Body):
    tool: Literal["PromQuery"]
    query: Text


class KubeRead(_Body):
    tool: Literal["KubeRead"]
    verb: probes.KubeVerb
    kind: Name = ""
    namespace: Name = ""
    name: Name = ""
    selector: Name = ""
    container: Name = ""
    previous: bool = False


class Command(_Body):
    tool: Literal["Command"]
    text: Text


class SqlQuery(_Body):
    tool: Literal["SqlQuery"]
    database: Name
    sql: Text


class HttpGet(_Body):
    tool: Literal["HttpGet"]
    target: Name
    path: Text = ""


Step = SearchLogs | FindTraces | ListChanges | PromQuery | KubeRead | Command | SqlQuery | HttpGet


class Script(_Body):
    """An `incident` gives the stream, and the period of each step that names none."""

    steps: list[Annotated[Step, Field(discriminator="tool")]] = Field(
        min_length=1, max_length=probes.MAX_STEPS
    )
    incident: Name = ""
    stream: Name = ""
    max_tokens: int = Field(default=1024, ge=MIN_TOKENS, le=probes.MAX_TOKENS)


def tool_of(step: Step, period: Period) -> probes.Tool:
    """Each step is named as its event is, and has the same fields but for its times."""
    fields = step.model_dump(exclude={"tool", "since", "until"})
    if isinstance(step, _Stored):
        fields["since_ns"], fields["until_ns"] = period(step.since, step.until)
    tool: probes.Tool = getattr(probes, step.tool)(**fields)
    return tool
