"""Runs the rows that are named, or all but the soak. The last line printed is JSON.

The status is 1 if a row's work was not really done. A figure that misses its goal is only reported.
"""

import json
import os
import sys
import tempfile
import time
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks.speed.measuring import Figures, NotDone

ROWS = [
    *("detector_vs_faust", "ingest_vs_parse", "patterns_vs_drain3", "analyze_vs_pandas"),
    *("tenfold_cost", "fifty_incidents", "help_time", "large_ranking", "detector_workers"),
]
AT_LEAST = {"detector_vs_faust": 30, "patterns_vs_drain3": 5}
AT_MOST = {
    "ingest_vs_parse": 4,
    "analyze_vs_pandas": 3,
    "tenfold_cost": 12,
    "fifty_incidents": 2,
    "help_s": 0.3,
    "ranking_s": 1,
    "soak_peak_mb": 500,
    "soak_growth": 1.05,
}


def main() -> int:
    parser = ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join([*ROWS, "soak"]))
    parser.add_argument("--case", type=Path, help="CSV files of your own, for analyze_vs_pandas")
    parser.add_argument("--minutes", type=int, default=30, help="of the soak; default: 30")
    options = parser.parse_args()
    if unknown := set(options.rows) - {*ROWS, "soak"}:
        parser.error(f"{min(unknown)} is not one of {', '.join(ROWS)} or soak")
    if options.minutes < 4:
        parser.error("--minutes must be 4 or more")
    for name in [name for name in os.environ if name.startswith("ROOTWARD_")]:
        if not name.startswith("ROOTWARD_TEST_"):  # the defaults are measured, not one's own
            del os.environ[name]
    os.environ["ROOTWARD_CONFIG"] = os.devnull
    arguments = {"soak": [options.minutes], "analyze_vs_pandas": [options.case]}
    figures: Figures = {}
    status = 0
    for row in options.rows or ROWS:
        print(f"Measuring {row}", file=sys.stderr)
        try:
            figures |= _measured(row, arguments.get(row, []))
        except NotDone as problem:
            print(f"{row} has no figure: {problem}", file=sys.stderr)
            status = 1
    print(json.dumps(figures))
    return status


def _measured(row: str, arguments: list[object]) -> Figures:
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="rootward-bench-") as folder:
        figures = import_module(f"benchmarks.speed.{row}").measure(Path(folder), *arguments)
    rounded = {key: round(value, 3 if value < 1000 else None) for key, value in figures.items()}
    print(f"{row}, in {time.monotonic() - began:.0f} s")
    for key, value in rounded.items():
        print(f"  {key:32}{value:>12,}  {_verdict(key, value)}".rstrip(), flush=True)
    return rounded


def _verdict(key: str, value: float) -> str:
    if key in AT_LEAST:
        return f"{'holds' if value >= AT_LEAST[key] else 'MISSES'}: {AT_LEAST[key]} or more"
    if key in AT_MOST:
        return f"{'holds' if value <= AT_MOST[key] else 'MISSES'}: {AT_MOST[key]} or less"
    return ""


if __name__ == "__main__":
    sys.exit(main())
