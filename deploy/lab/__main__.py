"""The demo shop on real Kubernetes, with faults to inject. See docs/lab.md."""

import argparse
import json
import sys

from . import launch, state
from .checks import any_customer
from .faults import BY_CATEGORY, chosen
from .verify import verify


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m deploy.lab", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run in (up, down, list_, inject, check, revert, verify_, kubectl):
        command = commands.add_parser(run.__name__.rstrip("_"), help=run.__doc__)
        command.set_defaults(run=run)
        if run is up:
            command.add_argument("--port", type=int, default=4318, help="Rootward's; 0 for any")
        elif run in (inject, check, revert, verify_):
            count = "+" if run in (inject, revert) else "*"
            command.add_argument("faults", nargs=count, metavar="FAULT")
    # kubectl's options are its own.
    ours = sys.argv[1:2] if sys.argv[1:2] == ["kubectl"] else sys.argv[1:]
    arguments = parser.parse_args(ours)
    return int(arguments.run(arguments))


def up(arguments: argparse.Namespace) -> int:
    """run the lab until Ctrl-C"""
    with (
        state.owned_folder() as folder,
        launch.some_cluster(folder) as cluster,
        launch.running(cluster, folder, port=arguments.port) as lab,
    ):
        state.publish(lab.shop, folder)
        me = f"{sys.executable} -m deploy.lab"
        print(
            f"Rootward    {lab.url}\n"
            f"Prometheus  {lab.prometheus.url}\n"
            f"Logs        {folder}\n\n"
            "Give Rootward a minute to learn the shop. Then, in another terminal:\n\n"
            f"  {me} list\n"
            f"  {me} inject wrong-target-port\n"
            f"  {me} check\n"
            f"  {me} kubectl get pods\n"
            f"  {me} revert wrong-target-port\n\n"
            "Ctrl-C removes everything.",
            flush=True,
        )
        while True:
            lab.processes.pause(60)


def down(_: argparse.Namespace) -> int:
    """remove the cluster of a lab that was killed"""
    with state.owned_folder():
        return 0


def list_(_: argparse.Namespace) -> int:
    """show the catalogue"""
    for category, faults in BY_CATEGORY.items():
        print(category)
        for fault in faults:
            print(
                f"  {fault.name:24} {'machine' if fault.repairable else 'person':8} {fault.story}"
            )
    return 0


def inject(arguments: argparse.Namespace) -> int:
    """break the running lab"""
    shop = state.find()
    for fault in chosen(arguments.faults, own_cluster=shop.cluster.is_native):
        fault.inject(shop)
        print(f"{fault.story}. Expected cause: {', '.join(map(str, fault.causes))}")
    return 0


def check(arguments: argparse.Namespace) -> int:
    """look for these faults' harm, or any to customers; exit with 1 if there is some"""
    shop = state.find()
    faults = chosen(arguments.faults, own_cluster=shop.cluster.is_native)
    checks = [fault.check for fault in faults] if arguments.faults else [any_customer]
    seen = [one(shop) for one in checks]
    for one in seen:
        print(f"{'harm' if one.harm else 'no harm'}: {one.text}")
    return any(one.harm for one in seen)


def revert(arguments: argparse.Namespace) -> int:
    """undo faults, and wait until the shop is healthy"""
    shop = state.find()
    faults = chosen(arguments.faults, own_cluster=shop.cluster.is_native)
    for fault in faults:
        fault.revert(shop)
    seen = faults[-1].wait_for_health(shop)
    print(f"{'still unhealthy' if seen.harm else 'healthy'}: {seen.text}")
    return seen.harm


def verify_(arguments: argparse.Namespace) -> int:
    """in a new lab with no Rootward, show that each fault harms and each revert heals"""
    faults = chosen(arguments.faults, own_cluster=launch.uses_own_cluster())
    unsound = []
    with (
        state.owned_folder() as folder,
        launch.some_cluster(folder) as cluster,
        launch.running(cluster, folder, watched=False) as lab,
    ):
        state.publish(lab.shop, folder)
        for fault in faults:
            sound, text = verify(fault, lab.shop)
            print(f"{fault.name:24} {'ok' if sound else 'FAILED':6} {text}", flush=True)
            if not sound:
                unsound.append(fault.name)
    print(json.dumps({"faults": len(faults), "unsound": unsound}))
    return bool(unsound)


def kubectl(_: argparse.Namespace) -> int:
    """run kubectl as the running lab's administrator, in the shop's namespace"""
    print(state.find().kubectl(*sys.argv[2:]), end="")
    return 0


if __name__ == "__main__":
    sys.exit(launch.as_command(main))
