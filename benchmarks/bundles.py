"""Scores `rootward analyze` on labelled bundles of kubectl output. The last line is JSON.

Each FOLDER holds a folder for each case, and labels.json, which maps a case's name to its fault,
{"entity", "kind"}. A case whose label has no entity is healthy, and should open nothing.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path


def first_causes(case: Path) -> list[tuple[str, str]]:
    command = [sys.executable, "-m", "rootward", "analyze", str(case), "--json"]
    incidents = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [
        (c["entity"]["name"], c["kind"]) for i in incidents["incidents"] for c in i["causes"][:1]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    counts = dict.fromkeys(("faults", "top1", "top1_and_kind", "healthy", "left_alone"), 0)
    for folder in parser.parse_args().folders:
        for name, label in json.loads((folder / "labels.json").read_text()).items():
            said = first_causes(folder / name)
            wanted = [(label["entity"], label["kind"])] if "entity" in label else []
            if wanted:
                counts["faults"] += 1
                counts["top1"] += [entity for entity, _ in said[:1]] == [label["entity"]]
                counts["top1_and_kind"] += said[:1] == wanted
            else:
                counts["healthy"] += 1
                counts["left_alone"] += not said
            if said[:1] != wanted:
                print(f"{folder.name}/{name}: expected {wanted}, and got {said[:1]}")
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
