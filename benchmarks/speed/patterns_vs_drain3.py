"""The log miner beside Drain3, on the same generated lines. The best round of each counts."""

import json
import sys
from operator import itemgetter
from pathlib import Path

from benchmarks.speed.log_lines import SHAPES, lines
from benchmarks.speed.measuring import Figures, python_with, require, whole_process

_DRAIN3 = "drain3==0.9.11"
_LINES = 500_000
_ROUNDS = 2


def measure(folder: Path) -> Figures:
    path = folder / "lines.log"
    pythons = {"rootward": Path(sys.executable), "drain3": python_with(_DRAIN3)}
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines(_LINES, seed=1))

    def mine(miner: str) -> Figures:
        done = whole_process([pythons[miner], "-m", "benchmarks.speed.miners", miner, path])
        mined: Figures = json.loads(done.output)
        require(mined["lines"] == _LINES, f"the templates of {miner} hold {mined['lines']} lines")
        return mined

    rounds = [(mine("rootward"), mine("drain3")) for _ in range(_ROUNDS)]
    ours, theirs = (min(runs, key=itemgetter("seconds")) for runs in zip(*rounds, strict=True))
    require(
        len(SHAPES) / 2 <= ours["templates"] <= len(SHAPES) * 2,
        f"{len(SHAPES)} shapes gave {ours['templates']} templates",
    )
    return {
        "patterns_vs_drain3": theirs["seconds"] / ours["seconds"],
        "patterns_lines_per_cpu_s": _LINES / ours["seconds"],
        "drain3_lines_per_cpu_s": _LINES / theirs["seconds"],
        "patterns_templates": ours["templates"],
        "drain3_templates": theirs["templates"],
    }
