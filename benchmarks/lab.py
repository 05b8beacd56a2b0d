"""Runs the lab's faults, one after another, against one `rootward up`; then a healthy stretch.

python -m benchmarks.lab [FAULT...] [--healthy MINUTES] [--save FOLDER]
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import lab_trials as trials
from deploy.lab import launch, state
from deploy.lab.checks import Seen
from deploy.lab.cluster import Json
from deploy.lab.faults import chosen
from deploy.lab.faults.fault import Fault

# A run of failed logins counts for five minutes after its last.
_LAST_RESOLVE_S = 480


@dataclass(frozen=True)
class Result:
    fault: str
    harm: Seen
    diagnosis: trials.Diagnosis
    resolved: bool
    all_incidents: list[Json]
    """Also those that opened after the verdict, such as while the fault was reverted."""
    extra_incidents: int

    def __str__(self) -> str:
        seen, verdict = self.diagnosis, self.diagnosis.verdict
        if verdict.named_first:
            outcome = f"{'right' if verdict.kind_right else 'wrong kind'} in {seen.named_s:.0f} s"
        else:
            outcome = "WRONG" if verdict.detected else "MISSED"
        notes = {
            f"at first {seen.first.answer}": seen.first.answer != verdict.answer,
            f"{self.extra_incidents} extra": self.extra_incidents,
            "not resolved": not self.resolved,
            f"NO HARM SEEN: {self.harm.text}": not self.harm.harm,
        }
        said = [
            text for text, applies in {verdict.answer: verdict.answer, **notes}.items() if applies
        ]
        return f"{self.fault:24} {outcome:20} {'; '.join(said)}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lab", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="all, if none is named")
    parser.add_argument("--healthy", type=float, default=10, metavar="MINUTES", help="0 skips it")
    parser.add_argument("--no-faults", action="store_true", help="only the healthy stretch")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep incidents and the log")
    arguments = parser.parse_args()
    faults = chosen(arguments.faults, own_cluster=launch.uses_own_cluster())

    def save(name: str, content: object) -> None:
        trials.save(arguments.save, name, content, folder)

    results, healthy = [], None
    with (
        state.owned_folder() as folder,
        launch.some_cluster(folder) as cluster,
        launch.running(cluster, folder) as lab,
    ):
        state.publish(lab.shop, folder)
        trials.warm_up(lab)
        at_start = trials.incidents(lab)
        save("start", at_start)
        for fault in [] if arguments.no_faults else faults:
            last = fault is faults[-1]
            results.append(_run(lab, fault, _LAST_RESOLVE_S if last else trials.RESOLVE_S))
            print(results[-1], flush=True)
            save(fault.name, asdict(results[-1]))
        if arguments.healthy:
            healthy, opened = trials.stay_healthy(lab, arguments.healthy)
            save("healthy", opened)
            for incident in opened:
                print(f"{'healthy':24} {'FALSE ALARM':20} {incident['title']}")
    figures = {**_figures(results), "incidents_at_start": len(at_start), "healthy": healthy}
    print(json.dumps(figures))
    return 0


def _run(lab: launch.Lab, fault: Fault, resolve_s: float) -> Result:
    with trials.injected(lab, fault) as (since, harm):
        diagnosis = trials.await_diagnosis(lab, fault, since)
    resolved = trials.wait_until_resolved(lab, resolve_s)
    opened = since.incidents()
    extra = max(0, len(opened) - len(fault.causes))
    return Result(fault.name, harm.result(), diagnosis, resolved, opened, extra)


def _figures(results: list[Result]) -> Json:
    seen = [one.diagnosis for one in results]
    times = [one.named_s for one in seen if one.named_s is not None]
    return {
        "faults": len(results),
        "harm_confirmed": sum(one.harm.harm for one in results),
        "detected": sum(one.verdict.detected for one in seen),
        "named_first": sum(one.verdict.named_first for one in seen),
        "kind_right": sum(one.verdict.kind_right for one in seen),
        "first_answer_right": sum(one.first.named_first for one in seen),
        "median_diagnosis_s": statistics.median(times) if times else None,
        "extra_incidents": sum(one.extra_incidents for one in results),
        "not_resolved": sum(not one.resolved for one in results),
        "missed": [one.fault for one in results if not one.diagnosis.verdict.named_first],
    }


if __name__ == "__main__":
    sys.exit(launch.as_command(main))
