"""Scores diagnosis on labelled cases: the default method, GraphRCA's, and a plain n-sigma ranking.

Each FOLDER holds a folder of telemetry files for each case, and labels.json. That maps a case's
name either to its fault, {"entity", "kind", "at"}, or to the times at which an incident is right,
{"days", "windows": [[start, end]]}. All settings are the defaults. Markdown tables are printed,
and the last line is JSON.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from diagnosis_figures import answer_at, answer_blind, by_confidence, count_alarms, figures, moment
from diagnosis_runs import DEFAULT, GRAPHRCA, Case, ablations, n_sigma

from rootward.errors import RootwardError

N_SIGMA = "n-sigma"
METHODS = DEFAULT.name, GRAPHRCA.name, N_SIGMA
TOLD, BLIND, ALARMS = "told the time", "blind", "alarms"
# What the table of ablations has room for.
HEADLINES = {
    TOLD: ("top1", "top1_and_kind"),
    BLIND: ("detected", "top1", "extra_per_case"),
    ALARMS: ("caught", "false_incidents"),
}


def results_of(folder: Path, label: dict, variants: list) -> Iterator[tuple[str, str, dict]]:
    """For each mode and variant, what came of one case."""
    case = Case(folder)
    if "windows" in label:
        for variant in variants:
            yield ALARMS, variant.name, count_alarms(case.incidents(variant), label)
        return
    at_ns = moment(label["at"])
    for variant in variants:
        yield TOLD, variant.name, answer_at(case.incidents(variant, at_ns), label)
        yield BLIND, variant.name, answer_blind(case.incidents(variant), label)
    names = n_sigma(case, at_ns)
    yield (
        TOLD,
        N_SIGMA,
        {"top1": names[:1] == [label["entity"]], "top3": label["entity"] in names[:3]},
    )


def run_suite(folder: Path, variants: list, limit: int | None) -> dict:
    results = defaultdict(lambda: defaultdict(list))
    for name, label in islice(labels_in(folder).items(), limit):
        began = time.monotonic()
        for mode, variant, result in results_of(folder / name, label, variants):
            results[mode][variant].append(result)
        print(f"{folder.name}/{name}: {time.monotonic() - began:.1f} s", file=sys.stderr)
    return results


def labels_in(folder: Path) -> dict:
    file = folder / "labels.json"
    try:
        labels = json.loads(file.read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {file}: {error}")
    shapes = {"entity", "kind", "at"}, {"days", "windows"}
    if not isinstance(labels, dict) or not all(
        isinstance(label, dict) and any(shape <= label.keys() for shape in shapes)
        for label in labels.values()
    ):
        sys.exit(f"{file} must give each case entity, kind and at, or days and windows")
    return labels


def print_table(title: str, rows: list[dict]) -> None:
    if not rows:
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print(f"### {title}\n")
    print("|", " | ".join(columns), "|")
    print("|" + "---|" * len(columns))
    for row in rows:
        print("|", " | ".join(cell(row.get(column)) for column in columns), "|")
    print()


def cell(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def print_tables(scores: dict, confidence: list[dict], ablated: list[str]) -> None:
    for mode, headlines in HEADLINES.items():
        suites = {suite: modes[mode] for suite, modes in scores.items() if mode in modes}
        rows = [
            {"suite": suite, "method": method, **variants[method]}
            for suite, variants in suites.items()
            for method in METHODS
            if method in variants
        ]
        print_table(f"Methods: {mode}", rows)
        rows = [
            {"variant": name}
            | {
                f"{suite} {key}": variants[name][key]
                for suite, variants in suites.items()
                for key in headlines
                if key in variants[name]
            }
            for name in (DEFAULT.name, *ablated)
        ]
        print_table(f"What each signal adds: {mode}", rows if suites and ablated else [])
    print_table("Is the first cause right, by its confidence?", confidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--limit", type=int, help="only the first so many cases of each folder")
    parser.add_argument("--no-ablations", action="store_true", help="only compare the methods")
    options = parser.parse_args()
    if options.limit is not None and options.limit < 1:
        parser.error("--limit must be at least 1")
    folders = {folder.resolve().name: folder for folder in options.folders}
    if len(folders) < len(options.folders):
        parser.error("the folders name the suites, so their names must differ")
    for folder in folders.values():
        labels_in(folder)  # before the long run, not in the middle of it

    ablated = [] if options.no_ablations else list(ablations())
    scores, answers = {}, defaultdict(list)
    for suite, folder in folders.items():
        results = run_suite(folder, [DEFAULT, GRAPHRCA, *ablated], options.limit)
        scores[suite] = {
            mode: {name: figures(cases) for name, cases in variants.items()}
            for mode, variants in results.items()
        }
        for mode in (TOLD, BLIND):
            for method in (DEFAULT.name, GRAPHRCA.name):
                answers[method, mode] += results[mode][method]
    confidence = [
        {"method": method, "mode": mode, **row}
        for (method, mode), results in answers.items()
        if results
        for row in by_confidence(results)
    ]
    print_tables(scores, confidence, [variant.name for variant in ablated])
    print(json.dumps({"suites": scores, "confidence": confidence}))


if __name__ == "__main__":
    try:
        main()
    except RootwardError as error:
        sys.exit(str(error))
