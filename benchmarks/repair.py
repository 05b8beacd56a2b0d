"""Lets Rootward repair the lab's faults by itself, with no model; then a healthy stretch.

python -m benchmarks.repair [FAULT...] [--variant NAME] [--healthy MINUTES] [--save FOLDER]
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

from benchmarks import lab_trials as trials
from benchmarks.repair_trials import Trial, run_trial, written
from deploy.lab import launch, state
from deploy.lab.cluster import Json
from deploy.lab.faults import chosen

_RESTART = "restart-everything"
VARIANTS = {
    "rootward": {},
    _RESTART: {"ROOTWARD_REPAIR_MODE": "observe"},
    "fixed-schedule": {"ROOTWARD_AGENT_SCHEDULE": "fixed"},
    "no-memory": {"ROOTWARD_AGENT_REMEMBER_FIXES": "false"},
    "no-compressor": {"ROOTWARD_PROBE_COMPRESS": "false"},
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.repair", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="all, if none is named")
    parser.add_argument("--variant", choices=VARIANTS, default="rootward")
    parser.add_argument("--healthy", type=float, default=10, metavar="MINUTES", help="0 skips it")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep incidents and the log")
    arguments = parser.parse_args()
    faults = chosen(arguments.faults, own_cluster=launch.uses_own_cluster())
    settings = launch.REPAIRING_BY_ITSELF | VARIANTS[arguments.variant]
    is_baseline = arguments.variant == _RESTART

    results, actions_when_healthy = [], None
    with (
        state.owned_folder() as folder,
        launch.some_cluster(folder) as cluster,
        launch.running(cluster, folder, settings=settings) as lab,
    ):
        state.publish(lab.shop, folder)
        trials.warm_up(lab)
        for number, fault in enumerate(faults, 1):
            results.append(run_trial(lab, fault, is_baseline))
            print(results[-1], flush=True)
            trials.save(arguments.save, f"{number:02}-{fault.name}", asdict(results[-1]), folder)
            if number < len(faults) or arguments.healthy:
                trials.wait_until_resolved(lab, trials.RESOLVE_S)
        between = len(written(trials.incidents(lab))) - sum(
            len(written(one.incidents)) for one in results
        )
        if arguments.healthy:
            _, opened = trials.stay_healthy(lab, arguments.healthy)
            trials.save(arguments.save, "healthy", opened, folder)
            actions_when_healthy = len(opened if is_baseline else written(opened))
    figures = {"variant": arguments.variant, **_figures(results), "actions_between": between}
    print(json.dumps({**figures, "actions_when_healthy": actions_when_healthy}))
    return 0


def _figures(results: list[Trial]) -> Json:
    times = [one.repair_s for one in results if one.repairable and one.repair_s is not None]
    decisions = [one.decision_s for one in results if one.decision_s is not None]
    unrepaired = [one for one in results if one.repair_s is None]
    return {
        "faults": len(results),
        "repairable": sum(one.repairable for one in results),
        "repaired": len(times),
        "escalated": sum(one.escalated and one.cause_right for one in unrepaired),
        "neither": [one.fault for one in unrepaired if not (one.escalated and one.cause_right)],
        "no_harm_seen": [one.fault for one in results if not one.harm_seen],
        "left_worse": sum(one.left_worse for one in results),
        "false_actions": sum(one.false_actions for one in results),
        "median_repair_s": statistics.median(times) if times else None,
        "median_decision_s": statistics.median(decisions) if decisions else None,
        "probes": sum(one.probes for one in results),
    }


if __name__ == "__main__":
    sys.exit(launch.as_command(main))
