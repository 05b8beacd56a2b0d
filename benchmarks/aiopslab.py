"""Gives the AIOpsLab agent the lab's faults, through that protocol. This is no AIOpsLab score.

python -m benchmarks.aiopslab [FAULT...] [--save FOLDER]
"""

import argparse
import json
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.aiopslab_protocol import TASKS, Actions, Point, Session, solve
from deploy.lab import launch, state
from deploy.lab.cluster import Json
from deploy.lab.commands import LabError, tools
from deploy.lab.faults import chosen
from deploy.lab.faults.fault import Fault
from deploy.lab.launch import Lab
from deploy.lab.manifests import NAMESPACE
from rootward.adapters.sqlite_store import SqliteStore
from rootward.aiopslab import Agent
from rootward.aiopslab.answers import classified
from rootward.aiopslab.tables import METRICS
from rootward.events.telemetry import LIVE, Span
from rootward.settings.model import Settings
from rootward.times import SECOND

_BASELINE_S = 60
_HEALING_S = 30


def ask(lab: Lab, task: str) -> Session:
    """One problem, with the real kubectl as the lab's administrator."""
    with TemporaryDirectory() as folder:
        environment = {
            "PATH": f"{tools() / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "KUBECONFIG": str(lab.shop.cluster.kubeconfig),
            "HOME": folder,
        }
        actions = Actions(Path(folder), environment, partial(_spans, lab), partial(_metrics, lab))
        return solve(Agent(settings=Settings()), task, NAMESPACE, actions.perform)


def _spans(lab: Lab, minutes: int) -> Iterator[Span]:
    """The lab's Rootward stands in for Jaeger. It only stores them, and repairs nothing unasked."""
    now_ns = time.time_ns()
    with closing(SqliteStore(lab.processes.folder / "data/store.db", Settings())) as store:
        return store.spans(LIVE, now_ns - minutes * 60 * SECOND, now_ns).rows()


def _metrics(lab: Lab, minutes: int) -> dict[str, list[Point]]:
    def points(name: str) -> Iterator[Point]:
        query = f'{name}{{namespace="{NAMESPACE}",pod!=""}}'
        during = {"query": query, "start": now_s - 60 * minutes, "end": now_s, "step": 15}
        url = f"{lab.prometheus.url}/api/v1/query_range"
        answer = httpx.post(url, data=during, trust_env=False, timeout=60)
        for series in answer.raise_for_status().json()["data"]["result"]:
            whose = "{instance}.{pod}".format_map(series["metric"])
            yield from ((int(second), whose, float(value)) for second, value in series["values"])

    now_s = int(time.time())
    return {name: found for name in METRICS if (found := list(points(name)))}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.aiopslab", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="all, if none is named")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep every call and answer")
    arguments = parser.parse_args()
    faults = chosen(arguments.faults, own_cluster=launch.uses_own_cluster())
    logging.basicConfig(format="  %(message)s")
    logging.getLogger("rootward.aiopslab").setLevel(logging.INFO)

    def session(name: str, task: str) -> Session:
        done = ask(lab, task)
        if arguments.save:
            arguments.save.mkdir(parents=True, exist_ok=True)
            (arguments.save / f"{name}.{task}.json").write_text(json.dumps(asdict(done)))
        return done

    results = []
    with (
        state.owned_folder() as folder,
        launch.some_cluster(folder) as cluster,
        launch.running(cluster, folder, settings={"ROOTWARD_REPAIR_MODE": "observe"}) as lab,
    ):
        state.publish(lab.shop, folder)
        lab.processes.pause(_BASELINE_S)
        (healthy,) = session("healthy", "detection").solution
        print(f"{'healthy':24} {healthy}", flush=True)
        for fault in faults:
            fault.inject(lab.shop)
            if not (harm := fault.wait_for_harm(lab.shop)).harm:
                raise LabError(f"{fault.name} did no harm: {harm.text}")
            sessions = {task: session(fault.name, task) for task in TASKS}
            results.append(_judged(fault, sessions, lab))
            print(f"{fault.name:24} {json.dumps(results[-1])}", flush=True)
            fault.revert(lab.shop)
            if (after := fault.wait_for_health(lab.shop)).harm:
                raise LabError(f"the shop did not heal after {fault.name}: {after.text}")
    counts = {task: sum(one[task] for one in results) for task in TASKS}
    print(json.dumps({"faults": len(results), **counts, "healthy": healthy}))
    return 0


def _judged(fault: Fault, sessions: dict[str, Session], lab: Lab) -> Json:
    """Analysis is right if it is the class of the expected kind, by the agent's own table."""
    detection, localization, analysis = (sessions[task].solution for task in TASKS[:3])
    nodes = [one["metadata"]["name"] for one in lab.shop.cluster.get("nodes")["items"]]
    names = [name for cause in fault.causes for name in ([cause.name] if cause.name else nodes)]
    return {
        "detection": detection == ["Yes"],
        "localization": localization in ([[name]] for name in names),
        "analysis": analysis in ([classified(cause.kind)] for cause in fault.causes),
        "mitigation": not fault.wait_for_health(lab.shop, _HEALING_S).harm,
        "named": localization[0],
        "steps": [len(one.steps) + 1 for one in sessions.values()],
    }


if __name__ == "__main__":
    sys.exit(launch.as_command(main))
