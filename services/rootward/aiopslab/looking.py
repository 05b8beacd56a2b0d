"""One look at a namespace with kubectl: its objects, and its pods' logs. Never its Secrets."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import NamedTuple

from rootward.aiopslab import shell
from rootward.aiopslab.protocol import Budget, Dialogue
from rootward.collector.log_choice import Candidate, candidates
from rootward.collector.pods import watched_pods
from rootward.events.cluster import Listing
from rootward.events.objects import AnyObject, Ref
from rootward.formats.cluster import values as v
from rootward.formats.cluster.objects import NOT_NAMESPACED, typed
from rootward.settings.cluster import KubernetesSettings
from rootward.times import SECOND, iso

log = logging.getLogger(__name__)

# In several lists, so that an answer which is cut off loses only the last of them.
_LISTS: tuple[tuple[str, ...], ...] = (
    ("Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"),
    ("Service", "EndpointSlice", "Ingress", "NetworkPolicy", "ConfigMap", "ServiceAccount"),
    (
        *("ResourceQuota", "HorizontalPodAutoscaler", "PersistentVolumeClaim", "Event"),
        *("Node", "PersistentVolume", "StorageClass"),
    ),
)
_SCHEDULER = "get", "Lease", "--field-selector=metadata.name=kube-scheduler"
_CLOCK = "date +%s"
_TRIES = 3
# The orchestrator ends a command after 30 s.
_ROLLOUT_S, _LOG_S = 15, 5
_LOGS_A_STEP, _SLOW_LOGS_A_STEP = 12, 4
_MOST_LOG_STEPS = 4
_LINES = 1000
_STAMPED = re.compile(r"\d{4}-\d\d-\d\dT\S+ ")


@dataclass
class Look:
    """`whole` are the kinds of which it has every object. `time_ns` is by the cluster's clock."""

    namespace: str
    time_ns: int = 0
    documents: list[v.Json] = field(default_factory=list)
    whole: set[str] = field(default_factory=set)

    @cached_property
    def objects(self) -> list[AnyObject]:
        return list(filter(None, map(typed, self.documents)))

    @property
    def is_complete(self) -> bool:
        """Enough to tell whether the services are well."""
        return {"Pod", "Deployment", "Service"} <= self.whole

    def listings(self) -> list[Listing]:
        def listing(kind: str) -> Listing:
            place = "" if kind in NOT_NAMESPACED else self.namespace
            names = [f"{place}/{one.ref.name}" for one in self.objects if one.ref.kind == kind]
            return Listing(kind, place, sorted(names))

        return [listing(kind) for kind in sorted(self.whole - {"Lease"})]


class Logs(NamedTuple):
    """As `kubectl cluster-info dump` prints them. Some `are_lost` if an answer did not come."""

    dump: str = ""
    are_lost: bool = False


def take_look(
    namespace: str, budget: Budget, pause_s: float = 0, rolling: Sequence[Ref] = ()
) -> Dialogue[Look]:
    """After waiting a while for the workloads that are `rolling`. Asks again for what was lost."""
    look = Look(namespace)
    wanted = {shell.kubectl(namespace, "get", ",".join(k), "--output=json"): k for k in _LISTS}
    wanted[shell.kubectl("kube-system", *_SCHEDULER, "--output=json")] = ()
    waits = [_awaiting(ref, max(1, _ROLLOUT_S // len(rolling))) for ref in rolling]
    for _ in range(_TRIES):
        if not wanted or budget.left < 1:
            break
        clock, *lists = (yield from shell.run([*waits, _CLOCK, *wanted], pause_s))[len(waits) :]
        if clock and clock.text.isdecimal() and len(clock.text) <= 10 and not look.time_ns:
            look.time_ns = int(clock.text) * SECOND
        for (command, kinds), said in zip(list(wanted.items()), lists, strict=True):
            if said and _take(said, kinds, look):
                del wanted[command]
        waits, pause_s = [], 2
    if not look.is_complete:
        log.warning("could not list the pods, workloads and Services of %s", namespace)
    return look


def _awaiting(ref: Ref, seconds: int) -> str:
    which = f"{ref.kind}/{ref.name}"
    return shell.kubectl(ref.namespace, "rollout", "status", which, f"--timeout={seconds}s")


def _take(said: shell.Said, kinds: Sequence[str], look: Look) -> bool:
    """Whether asking again is of no use. kubectl lists what it may, and then fails."""
    _, brace, rest = f"\n{said.text}".partition("\n{")
    try:
        listed = json.JSONDecoder().raw_decode("{" + rest)[0] if brace else None
    except (ValueError, RecursionError):
        listed = None
    items = [one for one in v.items(listed, "items") if isinstance(one, dict)]
    if not items and not (listed and said.ok):
        log.warning("kubectl get: %.300s", said.text)
        return "(Forbidden)" in said.text
    look.documents += items
    look.whole |= set(kinds) if said.ok else {v.text(one, "kind") for one in items} & set(kinds)
    return True


class _Wanted(NamedTuple):
    container: Candidate
    previous: bool


def _wanted_logs(look: Look, settings: KubernetesSettings) -> list[_Wanted]:
    """The most telling first."""
    return [
        _Wanted(one, previous)
        for one in candidates(watched_pods(look.objects, settings), look.time_ns, look.time_ns)
        if shell.is_word(one.watched.pod.ref.name) and shell.is_word(one.status.name)
        for previous in ((True, False) if one.status.restarts else (False,))
    ][: _LOGS_A_STEP * _MOST_LOG_STEPS]


def steps_for_logs(look: Look, settings: KubernetesSettings) -> int:
    return ceil(len(_wanted_logs(look, settings)) / _LOGS_A_STEP)


def read_logs(
    look: Look, since_ns: int, budget: Budget, settings: KubernetesSettings
) -> Dialogue[Logs]:
    """Not by get_logs, which takes a step for each service, and has no times or previous runs."""
    options = ["--timestamps", f"--tail={_LINES}", f"--request-timeout={_LOG_S}s"]
    options += [f"--since-time={iso(since_ns)}"] if since_ns > 0 else []
    waiting, size = _wanted_logs(look, settings), _LOGS_A_STEP
    answered: list[tuple[_Wanted, shell.Said]] = []
    for _ in range(_MOST_LOG_STEPS):
        if not waiting or budget.left < 1:
            break
        asked, waiting = waiting[:size], waiting[size:]
        commands = [_asking_for(one, options) for one in asked]
        answers = list(zip(asked, (yield from shell.run(commands)), strict=True))
        answered += [(one, said) for one, said in answers if said]
        if lost := [one for one, said in answers if not said]:
            waiting, size = lost + waiting, _SLOW_LOGS_A_STEP
    unread = [*waiting, *(one for one, said in answered if not said.ok)]
    are_lost = any(one.container.is_running and not one.previous for one in unread)
    return Logs("".join(_dumped(answered)), are_lost)


def _asking_for(one: _Wanted, options: list[str]) -> str:
    pod, name = one.container.watched.pod.ref, one.container.status.name
    which = [pod.name, f"--container={name}", *["--previous"] * one.previous]
    return shell.kubectl(pod.namespace, "logs", *which, *options)


def _dumped(answered: list[tuple[_Wanted, shell.Said]]) -> Iterator[str]:
    lines: dict[str, list[str]] = {}
    for (container, _), said in answered:
        pod = container.watched.pod.ref
        whose = f"container {container.status.name} of pod {pod.namespace}/{pod.name}"
        # A line must not end its section, or what follows would be read as objects.
        for line in said.text.replace("==== END logs", "==== end logs").split("\n"):
            if _STAMPED.match(line):
                lines.setdefault(whose, []).append(f"{line}\n")
    for whose, own in lines.items():
        yield f"==== START logs for {whose} ====\n{''.join(own)}==== END logs for {whose} ====\n"
