"""`rootward analyze` of a 10 MB case, beside a process that only loads its files with pandas."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.speed.measuring import (
    Command,
    Figures,
    python_with,
    require,
    whole_process,
    with_bytecode,
)
from benchmarks.speed.system import teams
from benchmarks.speed.traffic import Traffic, faults_in, traffic
from rootward.events.telemetry import Level, SpanKind, SpanStatus

_PANDAS = "pandas==3.1.2"
_LOAD = "import sys, pandas; print(sum(len(pandas.read_csv(path)) for path in sys.argv[1:]))"
_SECONDS, _RATE = 180, 1.5
_ROUNDS = 5


def measure(folder: Path, case: Path | None = None) -> Figures:
    """The median of the rounds' ratios. In a `case` that is given, any incident will do."""
    system = teams(5)
    (fault,) = faults_in(system[:1], _SECONDS - 70)
    files = (case or _written(traffic(system, _SECONDS, _RATE, [fault]), folder)).glob("*.csv")
    paths = sorted(path.resolve() for path in files)
    require(paths, f"there are no CSV files in {case}")
    analyze: Command = [sys.executable, "-m", "rootward", "analyze", *paths, "--json"]
    load: Command = [python_with(_PANDAS), "-c", _LOAD, *paths]
    environment = with_bytecode(folder / "bytecode")
    (found, loaded), *rounds = [
        (whole_process(analyze, environment), whole_process(load, environment))
        for _ in range(1 + _ROUNDS)
    ]
    blamed = [one["causes"][0]["entity"]["name"] for one in json.loads(found.output)["incidents"]]
    require(blamed if case else blamed == [fault.service], f"the incidents blame {blamed}")
    return {
        "analyze_vs_pandas": median(ours.cpu_s / theirs.cpu_s for ours, theirs in rounds),
        "analyze_cpu_s": median(ours.cpu_s for ours, _ in rounds),
        "pandas_cpu_s": median(theirs.cpu_s for _, theirs in rounds),
        "case_mb": sum(path.stat().st_size for path in paths) / 1e6,
        "case_rows": int(loaded.output),
    }


def _written(made: Traffic, folder: Path) -> Path:
    def write(name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])

    write(
        "spans",
        "trace_id span_id parent_span_id start_time_ns end_time_ns service pod operation "
        "span_kind status_code peer_service",
        (
            (
                *(one.trace, f"{one.span_id:016x}", f"{one.parent_id:016x}"),
                *(one.start_ns, one.time_ns, one.service, one.instance, one.operation),
                *(SpanKind(one.kind).name, SpanStatus(one.status).name, one.peer),
            )
            for one in made.spans.rows()
        ),
    )
    write(
        "logs",
        "time_ns service pod level trace_id span_id message",
        (
            (
                *(one.time_ns, one.service, one.instance, Level(one.level).name),
                *(one.trace, f"{one.span_id:016x}", one.body),
            )
            for one in made.logs.rows()
        ),
    )
    points = ((p.time_ns, p.service, p.instance, p.name, p.value) for p in made.metrics.rows())
    write("metrics", "time_ns service pod metric value", points)
    return folder
