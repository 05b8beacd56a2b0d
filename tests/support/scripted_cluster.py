"""A cluster for the AIOpsLab agent that goes through given states, one after each write.

Real shells run the agent's commands. Only `kubectl` and `date` are stand-ins.
"""

import json
import os
from dataclasses import dataclass, field

from benchmarks.aiopslab_protocol import Actions, solve
from rootward.aiopslab import Agent
from rootward.settings.model import Settings
from rootward.times import SECOND
from tests.support.clusters import NAMESPACE, NOW_S, App, ago, app, node
from tests.support.traffic import CHAIN, START_NS, traffic

_KUBECTL = r"""#!/bin/sh
shift
case "$1 $2" in
  "get "*) cat "list.${2%%,*}" ;;
  "logs "*) cat "log.$2" 2>/dev/null || true ;;
  "rollout status") ;;
  "rollout restart") echo "restart $3 []" >> writes ;;
  "patch "*)
    if [ -e refusing ]; then echo 'Error from server (Forbidden): no' >&2; exit 1; fi
    printf 'patch %s %s\n' "$2" "$(cat)" >> writes ;;
  *) exit 64 ;;
esac
"""
_LIST_OF = {
    **dict.fromkeys(("Pod", "Deployment", "ReplicaSet"), "Pod"),
    **dict.fromkeys(("Service", "ConfigMap"), "Service"),
}


@dataclass
class State:
    """`parts` are documents and apps, and `logs` are lines by pod."""

    parts: list
    logs: dict = field(default_factory=dict)
    spans: list = field(default_factory=list)
    metrics: dict = field(default_factory=dict)
    now_s: int = NOW_S


def traced(*faults, seconds=150):
    """Healthy objects, and traces that begin 150 s before NOW_S."""
    shift_ns = (NOW_S - 150) * SECOND - START_NS
    spans = [
        one._replace(start_ns=one.start_ns + shift_ns, time_ns=one.time_ns + shift_ns)
        for one in traffic(seconds, *faults, calls=CHAIN).spans
    ]
    parts = [node(), *map(app, ("web", "orders", "billing"))]
    return State(parts, spans=spans, now_s=NOW_S - 150 + seconds)


class ScriptedCluster:
    def __init__(self, folder, *states):
        self.folder, self.pauses = folder, []
        self._states = [one if isinstance(one, State) else State(one) for one in states]
        for name, script in {"kubectl": _KUBECTL, "date": "#!/bin/sh\ncat now\n"}.items():
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        (folder / "writes").write_text("")
        path = {"PATH": f"{folder}{os.pathsep}{os.defpath}"}
        spans, metrics = (lambda _: self._states[0].spans), (lambda _: self._states[0].metrics)
        self._actions = Actions(folder, path, spans, metrics)

    @property
    def writes(self):
        """Each as its verb, its object, and the operations of its patch that change something."""
        lines = (line.split(" ", 2) for line in (self.folder / "writes").read_text().splitlines())
        return [
            (verb, name, [one for one in json.loads(patch) if one["op"] != "test"])
            for verb, name, patch in lines
        ]

    def refuse_writes(self):
        (self.folder / "refusing").touch()

    def perform(self, name, arguments):
        self._show(self._states[0])
        before = len(self.writes)
        answer = self._actions.perform(name, arguments)
        if len(self.writes) > before and len(self._states) > 1:
            del self._states[0]
        return answer

    def solve(self, task, max_steps=30, garble=lambda name, arguments, answer: answer, **settings):
        async def sleep(seconds):
            self.pauses.append(seconds)

        def perform(name, arguments):
            return garble(name, arguments, self.perform(name, arguments))

        agent = Agent(max_steps, settings=Settings(**settings), sleep=sleep)
        return solve(agent, task, NAMESPACE, perform, max_steps)

    def _show(self, state):
        lists = {name: [] for name in ("Pod", "Service", "ResourceQuota", "Lease")}
        for part in state.parts:
            for one in part if isinstance(part, App) else [part]:
                lists[_LIST_OF.get(one["kind"], "ResourceQuota")].append({"apiVersion": "v1"} | one)
        for name, items in lists.items():
            listed = {"apiVersion": "v1", "kind": "List", "items": items}
            (self.folder / f"list.{name}").write_text(json.dumps(listed, indent=4))
        for old in self.folder.glob("log.*"):
            old.unlink()
        for pod, lines in state.logs.items():
            stamp = ago(NOW_S - state.now_s + 2).replace("+00:00", ".000000000Z")
            (self.folder / f"log.{pod}").write_text("".join(f"{stamp} {one}\n" for one in lines))
        (self.folder / "now").write_text(f"{state.now_s}\n")
