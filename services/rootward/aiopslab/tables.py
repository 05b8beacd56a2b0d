"""From the padded tables that read_traces and read_metrics print, to rows for the CSV reader."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from rootward.times import SECOND

Row = dict[str, str]
# Of what cadvisor has, those that the detector judges. Each costs a step.
CPU_TIME = "container_cpu_usage_seconds_total"
METRICS = (
    CPU_TIME,
    "container_spec_cpu_quota",
    "container_spec_cpu_period",
    "container_memory_working_set_bytes",
    "container_spec_memory_limit_bytes",
    "container_cpu_cfs_throttled_periods_total",
    "container_cpu_cfs_periods_total",
)


def rows_in(table: str, needed: str) -> list[Row]:
    """None unless it has the column `needed`. A row that was cut off is left out.

    Cells may hold spaces, but each ends where its column's name does.
    """
    header, *lines = table.split("\n")
    names = header.split()
    if needed not in names:
        return []
    spans = list(pairwise([0, *(name.end() for name in re.finditer(r"\S+", header))]))
    return [
        {name: line[start:end].strip() for name, (start, end) in zip(names, spans, strict=True)}
        for line in lines
        if len(line) == spans[-1][1]
    ]


def points_of(rows: list[Row], warm_ns: Mapping[str, int]) -> Iterator[Row]:
    """One series for each pod and metric, from when `warm_ns` says that the pod had started up.

    The export drops the labels that tell a pod's total from its containers, so the greatest value
    is taken. It also repeats a sample until the next scrape, which would look like an idle spell.
    """
    values: dict[tuple[str, int], dict[str, float]] = {}
    for row in rows:
        with suppress(KeyError, ValueError):
            pod, value = row["cmdb_id"].rpartition(".")[2], float(row["value"])
            at = values.setdefault((pod, int(row["timestamp"])), {})
            at[row["kpi_name"]] = max(value, at.get(row["kpi_name"], value))
    used: dict[str, float | None] = {}
    for (pod, second), at in sorted(values.items()):
        is_repeat = CPU_TIME in at and at[CPU_TIME] == used.get(pod)
        used[pod] = at.get(CPU_TIME)
        if not is_repeat and second * SECOND >= warm_ns.get(pod, 0):
            for name, value in at.items():
                yield {"timestamp": str(second), "pod": pod, "metric": name, "value": repr(value)}
