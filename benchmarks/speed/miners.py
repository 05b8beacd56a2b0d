"""Mines a file with one miner, from cold, and prints JSON. Only mining is timed.

It also runs in Drain3's environment, so it imports a miner only when asked for it.
"""

import gc
import json
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

# As in `rootward patterns`, and for both miners.
_BATCH_LINES = 16_384
_GC_THRESHOLD = 200_000

# One function takes lines, and the other gives the number of lines in each template.
Miner = tuple[Callable[[list[str]], object], Callable[[], list[int]]]


def _rootward() -> Miner:
    from rootward.analysis import patterns
    from rootward.settings.model import Settings

    miner = patterns.Miner(Settings().compressor.max_patterns)
    return (
        lambda batch: miner.add_all(batch, [0] * len(batch)),
        lambda: [template.count for template in miner.templates()],
    )


def _drain3() -> Miner:
    """With its default settings and one mask, for words with a digit."""
    from drain3 import TemplateMiner, masking, template_miner_config  # type: ignore

    config = template_miner_config.TemplateMinerConfig()
    # Not "*": Drain3 finds no likeness in its own wildcard, and would open a cluster for each line.
    config.masking_instructions = [masking.MaskingInstruction(r"(?<!\S)[^\s\d]*+\d\S*", "VAR")]
    miner = TemplateMiner(config=config)
    return (
        lambda batch: list(map(miner.add_log_message, batch)),
        lambda: [cluster.size for cluster in miner.drain.clusters],
    )


def main(name: str, path: str) -> None:
    gc.set_threshold(_GC_THRESHOLD)
    add, sizes = {"rootward": _rootward, "drain3": _drain3}[name]()
    seconds = 0.0
    with Path(path).open() as file:
        while batch := [line.rstrip("\n") for line in islice(file, _BATCH_LINES)]:
            start = time.process_time()
            add(batch)
            seconds += time.process_time() - start
    start = time.process_time()
    found = sizes()
    seconds += time.process_time() - start
    print(json.dumps({"seconds": seconds, "templates": len(found), "lines": sum(found)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
