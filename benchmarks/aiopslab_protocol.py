"""A small orchestrator that speaks AIOpsLab's protocol, and is at least as strict about replies."""

import ast
import asyncio
import csv
import re
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from rootward.events.telemetry import Span, SpanStatus

PROMPT = "Please take the next action"
LEVELS = ("Hardware", "Operating System", "Virtualization", "Application")
FAULT_TYPES = (
    *("Misconfiguration", "Code Defect", "Authentication Issue", "Network/Storage Issue"),
    *("Operation Error", "Dependency Problem"),
)
_ASSIGNMENTS = {
    "detection": "detect anomalies in",
    "localization": "localize faults in",
    "analysis": "do root cause analysis in",
    "mitigation": "mitigate anomalies in",
}
TASKS = tuple(_ASSIGNMENTS)
_REPLY = re.compile(r"```\n((\w+)\((.*)\))\n```")
_BLOCKED = ("kubectl edit", "edit svc", "kubectl port-forward", "docker logs -f", "kubectl logs -f")
_SPAN_COLUMNS = (
    *("trace_id", "span_id", "parent_span", "service_name", "operation_name"),
    *("start_time", "duration", "has_error", "response"),
)
# The second, the node and pod, and the value.
Point = tuple[int, str, float]


class Breach(Exception):
    """The agent has broken the protocol."""


class Speaker(Protocol):
    def init_context(self, description: str, instructions: str, apis: object) -> None: ...

    async def get_action(self, input: str) -> str: ...


def parsed(reply: str) -> tuple[str, list[Any]]:
    """A command is taken from between its quotes, and must read the same as a Python literal."""
    if not (match := _REPLY.fullmatch(reply)) or reply.count("```") != 2:
        raise Breach(f"not one call in one fence: {reply!r}")
    call = ast.parse(match[1], mode="eval").body
    if not isinstance(call, ast.Call) or call.keywords:
        raise Breach(f"not a call with positional arguments: {reply!r}")
    arguments = [ast.literal_eval(one) for one in call.args]
    if match[2] == "exec_shell":
        unquoted = match[3].strip('"').replace('\\"', '"').replace("\\'", "'")
        if arguments != [unquoted]:
            raise Breach(f"the command would arrive as {unquoted!r}")
    return match[2], arguments


def padded(rows: Sequence[Sequence[str]]) -> str:
    """As pandas prints a table without its index."""
    if len(rows) < 2:
        return f"Empty DataFrame\nColumns: [{', '.join(rows[0])}]\nIndex: []"
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)


@dataclass
class Actions:
    """What an agent may call. `spans` and `metrics` are given the minutes to look back."""

    folder: Path
    environment: Mapping[str, str]
    spans: Callable[[int], Iterable[Span]]
    metrics: Callable[[int], Mapping[str, Iterable[Point]]]

    def exec_shell(self, command: str) -> str:
        """As on kind, which is the harshest: through two shells, and any error hides the output."""
        if blocked := [one for one in _BLOCKED if one in command]:
            raise Breach(f"{blocked[0]} is not allowed")
        wrapped = 'sh -c "{}"'.format(command.replace('"', '\\"'))
        try:
            done = subprocess.run(
                wrapped,
                shell=True,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=30,
            )
        except subprocess.TimeoutExpired as error:
            return f"Failed to execute command: {error}"
        return (done.stderr if done.stderr or done.returncode else done.stdout).decode()

    def get_traces(self, _namespace: str, minutes: int) -> str:
        rows = (
            (
                *(one.trace, f"{one.span_id:016x}"),
                f"{one.parent_id:016x}" if one.parent_id else "ROOT",
                *(one.service, one.operation),
                *(one.start_ns // 1000, (one.time_ns - one.start_ns) // 1000),
                *(one.status == SpanStatus.ERROR, "Unknown"),
            )
            for one in self.spans(minutes)
        )
        path = self.folder / "trace_output/traces.csv"
        _save(path, _SPAN_COLUMNS, rows)
        return f"Traces data exported to: {path}"

    def get_metrics(self, _namespace: str, minutes: int) -> str:
        folder, tree = self.folder / "metrics_output/metric_1", ["metric_1/", "    container/"]
        for name, points in self.metrics(minutes).items():
            rows = ((second, whose, name, round(value, 3)) for second, whose, value in points)
            columns = "timestamp", "cmdb_id", "kpi_name", "value"
            _save(folder / f"container/kpi_{name}.csv", columns, sorted(rows))
            tree.append(f"        kpi_{name}.csv")
        head = f"Metrics data exported to directory: {folder}\n\nIts folders:"
        return "\n".join((head, *tree, "    istio/", ""))

    def read_traces(self, path: str) -> str:
        if not Path(path).is_file():
            return f"error: '{path}' not found."
        with Path(path).open(newline="") as file:
            return padded(list(csv.reader(file)))

    read_metrics = read_traces

    def perform(self, name: str, arguments: list[Any]) -> str:
        if name not in ("exec_shell", "get_traces", "get_metrics", "read_traces", "read_metrics"):
            raise Breach(f"there is no action {name}")
        answer: str = getattr(self, name)(*arguments)
        return answer


def _save(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])


@dataclass
class Session:
    """`solution` are the arguments of the submit, and `steps` the calls before it, answered."""

    solution: list[Any] = field(default_factory=list)
    steps: list[tuple[str, list[Any], str]] = field(default_factory=list)

    @property
    def commands(self) -> list[str]:
        return [arguments[0] for name, arguments, _ in self.steps if name == "exec_shell"]


def solve(
    agent: Speaker,
    task: str,
    namespace: str,
    perform: Callable[[str, list[Any]], str],
    max_steps: int = 30,
) -> Session:
    """Raises Breach unless the agent ends with a valid submit."""
    description = f"Your job is to {_ASSIGNMENTS[task]} a service.\n\nNamespace: {namespace}\n"
    agent.init_context(description, "Answer with one call in a code block.", {})

    async def converse() -> Session:
        session, prompt = Session(), PROMPT
        for _ in range(max_steps):
            name, arguments = parsed(await agent.get_action(prompt))
            if name == "submit":
                if not _is_solution(task, arguments):
                    raise Breach(f"{arguments} is no solution of a {task} task")
                session.solution = arguments
                return session
            session.steps.append((name, arguments, perform(name, arguments)))
            prompt = f"{session.steps[-1][2]}\n{PROMPT}"
        raise Breach(f"no submit in {max_steps} steps")

    return asyncio.run(converse())


def _is_solution(task: str, arguments: list[Any]) -> bool:
    match task, arguments:
        case ("detection", ["Yes" | "No"]) | ("localization", [[] | [str()]]):
            return True
        case "analysis", [{"system_level": level, "fault_type": fault_type, **rest}]:
            return level in LEVELS and fault_type in FAULT_TYPES and not rest
    return task in ("analysis", "mitigation") and not arguments
