"""Runs the healthy demo shop against Rootward's default settings, and counts the incidents.

python benchmarks/healthy_shop.py [MINUTES]
"""

import json
import os
import sys

from rootward.demo.launch import free_port, start_rootward, start_shop
from rootward.demo.processes import supervised
from rootward.demo.shop.config import LOAD
from rootward.demo.shop.web import fetch


def main() -> None:
    minutes = float(sys.argv[1]) if sys.argv[1:] else 60
    with supervised(os.environ) as children:
        rootward = start_rootward(children, free_port(0), settings={})
        print(f"Rootward is at {rootward}, with its data in {children.folder}", file=sys.stderr)
        load = start_shop(children, rootward)[LOAD]
        children.pause(60 * minutes)
        _, customers = fetch("GET", f"{load}/results", timeout_s=30)
        _, found = fetch("GET", f"{rootward}/api/incidents", timeout_s=30)
    for incident in found["incidents"]:
        print(incident["opened_at"], incident["title"])
    figures = {key: customers[key] for key in ("requests", "failed")}
    print(json.dumps({"minutes": minutes, **figures, "incidents": len(found["incidents"])}))


if __name__ == "__main__":
    main()
