"""`rootward patterns`: a log file's lines, grouped by message."""

import json
import os
import sys
from argparse import Namespace
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import islice, repeat
from typing import Any

from rootward.analysis.codes import is_failure
from rootward.analysis.patterns import Miner, Template
from rootward.cli.text import notice, one_line
from rootward.events.telemetry import Level
from rootward.formats.logs import Record, open_log, read_records
from rootward.settings.load import load

_BATCH_LINES = 16_384
_BATCH_CHARACTERS = 1 << 21


class _LineIds:
    """Which pattern each line has, in four bytes a line and four a pattern."""

    def __init__(self) -> None:
        self._lines = array("I")
        self._homes = array("I")  # where each pattern went: itself, until the miner moves it

    def add(self, numbers: list[int], records: list[Record]) -> None:
        for number, record in zip(numbers, records, strict=True):
            self._lines.extend(repeat(number, record.lines))

    def moved(self, old: int, new: int) -> None:
        self._homes.extend(range(len(self._homes), max(old, new) + 1))
        self._homes[old] = new

    def resolved(self, templates: list[Template]) -> Iterator[str]:
        ids = {n: id_ for one in templates for id_ in [one.id] for n in one.numbers}
        for number in self._lines:
            home = number
            while home not in ids:
                home = self._homes[home]
            if home != number:
                self._homes[number] = home
            yield ids[home]


def run(options: Namespace) -> None:
    line_ids = _LineIds()
    max_patterns = load(os.environ).compressor.max_patterns
    miner = Miner(max_patterns, line_ids.moved if options.json else None)
    with open_log(options.file) as opened:
        for batch in _batches(read_records(opened, UTC)):
            numbers = miner.add_all([one.body for one in batch], [one.level for one in batch])
            if options.json:
                line_ids.add(numbers, batch)
    templates = miner.templates()
    if options.json:
        _print_json(templates, line_ids)
    else:
        _print_table(templates)
    if lumped := sum(one.count for one in templates if one.overflow):
        notice(
            f"There were more than {max_patterns:,} patterns, so {lumped:,} lines are counted as "
            '"other lines". Raise compressor.max_patterns to tell them apart.'
        )


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    characters = 0
    for record in records:
        batch.append(record)
        characters += len(record.body)
        if len(batch) == _BATCH_LINES or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _print_json(templates: list[Template], line_ids: _LineIds) -> None:
    lines = Counter(line_ids.resolved(templates))
    patterns = ",".join(f"\n  {json.dumps(_document(one, lines[one.id]))}" for one in templates)
    sys.stdout.write(f'{{"patterns": [{patterns}\n], "lines": [')
    ids, separator = line_ids.resolved(templates), ""
    while some := list(islice(ids, _BATCH_LINES)):
        sys.stdout.write(separator + json.dumps(some)[1:-1])
        separator = ", "
    sys.stdout.write("]}\n")


def _document(template: Template, lines: int) -> dict[str, Any]:
    return {
        "id": template.id,
        "template": template.text,
        "count": lines,
        "records": template.count,
        "levels": {Level(level).name.lower(): n for level, n in sorted(template.levels.items())},
        "variants": [{"code": code, "count": n} for code, n in _ranked(template)],
        "masked_ids": template.pattern_ids,
    }


def _print_table(templates: list[Template]) -> None:
    if not templates:
        notice("The file has no lines.")
        return
    width = max(len("COUNT"), len(f"{templates[0].count:,}"))
    print(f"{'COUNT':>{width}}  {'LEVEL':7}  {'ID':12}  TEMPLATE")
    for one in templates:
        level = one.level.name.lower() if one.level else "-"
        print(f"{one.count:>{width},}  {level:7}  {one.id}  {one_line(one.text) or '(blank)'}")
        for note in filter(None, (_levels(one), _variants(one))):
            print(f"{'':{width + 27}}{note}")


def _levels(template: Template) -> str:
    levels = sorted(template.levels.items(), reverse=True) if len(template.levels) > 1 else []
    return ", ".join(f"{Level(level).name.lower()} ({count:,})" for level, count in levels)


def _variants(template: Template) -> str:
    return ", ".join(f"{code} ({count:,})" for code, count in _ranked(template))


def _ranked(template: Template) -> list[tuple[str, int]]:
    return sorted(template.variants.items(), key=lambda one: (not is_failure(one[0]), -one[1], one))
