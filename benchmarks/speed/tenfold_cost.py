"""The CPU for ten times the services, spans and log lines, beside the usual size.

The summarizer, detector, compressor and observer are timed, with charts and graphs. Starting a
process is not: that fixed cost would flatter the ratio.
"""

import time
from pathlib import Path

from benchmarks.speed.measuring import Figures, require, require_blamed, set_aside
from benchmarks.speed.system import teams
from benchmarks.speed.traffic import events, faults_in, traffic
from rootward.analysis.compression.findings import records_in
from rootward.events.contexts import Context
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings

_TEAMS, _SECONDS, _RATE, _FAULT_S = 4, 100, 4, 50


def measure(folder: Path) -> Figures:
    _cost(1)  # imports what only an incident needs
    (before_s, rows), (tenfold_s, more), (after_s, _) = map(_cost, (_TEAMS, 10 * _TEAMS, _TEAMS))
    usual_s = (before_s + after_s) / 2
    return {
        "tenfold_cost": tenfold_s / usual_s,
        "tenfold_records": more / rows,
        "usual_cpu_s": usual_s,
        "usual_records": rows,
    }


def _cost(size: int) -> tuple[float, int]:
    """CPU seconds, and records."""
    system, compressed = teams(size), 0
    faults = faults_in(system[:1], _FAULT_S)
    made = traffic(system, _SECONDS, _RATE, faults)
    recording = list(events(made, "recording"))

    def keep(event: object) -> None:
        nonlocal compressed
        if isinstance(event, Context):
            compressed += records_in(event.findings) + event.left_out.records

    with set_aside():
        start = time.process_time()
        outcome = run_directly(recording, Settings(), keep)
        seconds = time.process_time() - start
    require_blamed(outcome.incidents, (one.service for one in faults))
    require(not +outcome.counts, f"some was left out: {outcome.counts}")
    require(compressed == len(made.logs), f"contexts hold {compressed} of {len(made.logs)} lines")
    return seconds, sum(map(len, made))
