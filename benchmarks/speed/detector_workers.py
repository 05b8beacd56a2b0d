"""How the same load divides over 1, 2 and 4 detector workers."""

from pathlib import Path

from benchmarks.speed.measuring import Figures
from benchmarks.speed.on_kafka import work_through
from benchmarks.speed.servers import broker
from benchmarks.speed.system import teams
from benchmarks.speed.traffic import faults_in, traffic

_PARTITIONS = 8  # so that four workers can have equal shares
_TEAMS, _SECONDS, _RATE, _FAULT_S = 20, 100, 5, 50


def measure(folder: Path) -> Figures:
    system, figures = teams(_TEAMS), {}
    faults = faults_in(system[:2], _FAULT_S)
    spans = traffic(system, _SECONDS, _RATE, faults, logs=False).spans
    with broker() as address:
        for workers in (1, 2, 4):
            spent = work_through(spans, faults, address, folder, workers, _PARTITIONS).detectors_s
            figures[f"workers_{workers}_cpu_s"] = sum(spent)
            figures[f"workers_{workers}_busiest_share"] = max(spent) / sum(spent)
    return figures
