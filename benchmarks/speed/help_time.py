"""How long `rootward --help` takes, as a whole process."""

import sys
from pathlib import Path
from statistics import median

from benchmarks.speed.measuring import Figures, require, whole_process, with_bytecode

_ROUNDS = 9


def measure(folder: Path) -> Figures:
    first, *rounds = [
        whole_process([sys.executable, "-m", "rootward", "--help"], with_bytecode(folder))
        for _ in range(1 + _ROUNDS)
    ]
    require("analyze" in first.output, "the help names no command")
    return {
        "help_s": median(one.wall_s for one in rounds),
        "help_cpu_s": median(one.cpu_s for one in rounds),
    }
