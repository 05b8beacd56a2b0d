"""Traces and metrics, which the orchestrator first exports to files and then prints."""

import logging
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from rootward.aiopslab.looking import Look
from rootward.aiopslab.protocol import Budget, Call, Dialogue
from rootward.aiopslab.tables import METRICS, Row, points_of, rows_in
from rootward.events.objects import Pod
from rootward.settings.model import Settings
from rootward.times import nanoseconds

log = logging.getLogger(__name__)

MINUTES = 10  # of telemetry that is asked for
TRACE_STEPS, METRIC_STEPS = 2, 1 + len(METRICS)
_EXPORTED = re.compile(r"exported to(?: directory)?: (.+)")


def read_traces(namespace: str, minutes: int, budget: Budget) -> Dialogue[list[Row]]:
    if budget.left < TRACE_STEPS:
        return []
    answer = yield Call("get_traces", (namespace, minutes))
    if not (exported := _EXPORTED.search(answer)):
        log.warning("get_traces: %.300s", answer)
        return []
    table = yield Call("read_traces", (exported[1].strip(),))
    return [row | {"namespace": namespace} for row in rows_in(table, "span_id")]


def read_metrics(
    look: Look, minutes: int, budget: Budget, settings: Settings
) -> Dialogue[list[Row]]:
    if budget.left < 2:
        return []
    answer = yield Call("get_metrics", (look.namespace, minutes))
    files = {path.stem.removeprefix("kpi_"): path for path in _files_in(answer)}
    if not files:
        log.warning("get_metrics: %.300s", answer)
    rows: list[Row] = []
    for name in METRICS:
        if name in files and budget.left > 0:
            rows += rows_in((yield Call("read_metrics", (str(files[name]),))), "kpi_name")
    start_up_ns = nanoseconds(settings.prometheus.start_up_s)
    pods = (one for one in look.objects if isinstance(one, Pod))
    warm_ns = {pod.ref.name: pod.created_ns + start_up_ns for pod in pods}
    return [row | {"namespace": look.namespace} for row in points_of(rows, warm_ns)]


def _files_in(answer: str) -> Iterator[PurePosixPath]:
    """It names a folder, and draws its tree with four spaces for each level."""
    if not (exported := _EXPORTED.search(answer)):
        return
    folders: list[str] = []
    for line in answer[exported.end() :].split("\n"):
        name = line.strip()
        depth = (len(line) - len(line.lstrip(" "))) // 4
        if name.endswith("/"):
            folders[depth:] = [name]
        elif name.endswith(".csv"):
            yield PurePosixPath(exported[1].strip(), *folders[1:depth], name)
