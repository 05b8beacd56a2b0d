"""Compares the log miner with Drain3 on the same generated lines.

Each runs in a process of its own and starts cold. The CPU time counted is that of mining, final
templates included; importing and reading the file are left out for both. Drain3 has its default
settings and one mask, for words with a digit. Its pins clash with Rootward's, so it is installed
in a virtual environment of its own. They take turns, and the best round of each counts. The last
line printed is JSON.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path

from patterns_lines import SHAPES, lines

DRAIN3 = "drain3==0.9.11"
BATCH_LINES = 16_384  # as `rootward patterns` does


def with_rootward():
    from rootward.analysis.patterns import Miner
    from rootward.settings.model import Settings

    miner = Miner(Settings().compressor.max_patterns)
    return lambda batch: miner.add_all(batch, [0] * len(batch)), miner.templates


def with_drain3():
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    # Not "*": Drain3 finds no likeness in its own wildcard, and would open a cluster for each line.
    config.masking_instructions = [MaskingInstruction(r"(?<!\S)[^\s\d]*+\d\S*", "VAR")]
    miner = TemplateMiner(config=config)
    return lambda batch: list(map(miner.add_log_message, batch)), lambda: miner.drain.clusters


MINERS = {"rootward": with_rootward, "drain3": with_drain3}


def batches(path: Path) -> Iterator[list[str]]:
    with path.open() as file:
        while batch := [line.rstrip("\n") for line in islice(file, BATCH_LINES)]:
            yield batch


def measure(name: str, path: Path) -> dict[str, float]:
    add, templates = MINERS[name]()
    seconds = 0.0
    for batch in batches(path):
        start = time.process_time()
        add(batch)
        seconds += time.process_time() - start
    start = time.process_time()
    found = len(templates())
    seconds += time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    return {"seconds": seconds, "templates": found, "peak_mb": round(peak_bytes / 1e6, 1)}


def drain3_python(cache: Path) -> Path:
    home = cache / f"{DRAIN3.replace('==', '-')}-{sys.implementation.cache_tag}"
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        print(f"Installing {DRAIN3} in {home}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        if subprocess.run([python, "-m", "pip", "install", "-q", DRAIN3]).returncode:
            sys.exit(f"Could not install {DRAIN3}. Check that pip can reach a package index.")
        ready.touch()
    return python


def in_own_process(python: Path | str, name: str, path: Path) -> dict[str, float]:
    command = [python, __file__, "--measure", name, path]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rootward"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--cache", type=Path, default=cache, help="default: %(default)s")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.lines, options.rounds) < 1:
        parser.error("--lines and --rounds must be 1 or more")
    if options.measure:
        print(json.dumps(measure(options.measure[0], Path(options.measure[1]))))
        return

    peer = drain3_python(options.cache)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lines.log"
        print(f"Generating {options.lines:,} lines of {len(SHAPES)} shapes", file=sys.stderr)
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in lines(options.lines, options.seed))
        rounds = [
            (in_own_process(sys.executable, "rootward", path), in_own_process(peer, "drain3", path))
            for _ in range(options.rounds)
        ]
    for ours, theirs in rounds:
        print(f"CPU seconds: Rootward {ours['seconds']:.2f}, Drain3 {theirs['seconds']:.2f}")
    ours, theirs = (min(runs, key=itemgetter("seconds")) for runs in zip(*rounds, strict=True))
    figures = {
        "patterns_vs_drain3": round(theirs["seconds"] / ours["seconds"], 2),
        "patterns_lines_per_cpu_s": round(options.lines / ours["seconds"]),
        "drain3_lines_per_cpu_s": round(options.lines / theirs["seconds"]),
        "patterns_peak_mb": max(run["peak_mb"] for run, _ in rounds),
        "drain3_peak_mb": theirs["peak_mb"],
        "patterns_templates": ours["templates"],
        "drain3_templates": theirs["templates"],
        "lines": options.lines,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
