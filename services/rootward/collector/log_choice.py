"""Whose logs are read, and in which order when there are too many."""

import os
import socket
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rootward.analysis.cluster.view import is_ready
from rootward.collector.pods import WatchedPod
from rootward.events.objects import ContainerStatus, Pod
from rootward.times import SECOND

# all: telemetry and a tail. tail: only what the rules read. off: not read at all.
ANNOTATION = "rootward/logs"
_OWN_LABELS = ("app.kubernetes.io/name", "app.kubernetes.io/part-of")
_RECENT_NS = 600 * SECOND


@dataclass(frozen=True)
class Candidate:
    """A container that has run. The least `rank` is read first."""

    watched: WatchedPod
    status: ContainerStatus
    rank: tuple[bool, bool, int]

    @property
    def key(self) -> tuple[str, str]:
        return self.watched.pod.uid, self.status.name

    @property
    def is_running(self) -> bool:
        return self.status.state.phase == "running"

    @property
    def is_telemetry(self) -> bool:
        default = "tail" if self.status.name in self.watched.exporting else "all"
        return self.watched.pod.annotations.get(ANNOTATION, default) != "tail"


def candidates(pods: Iterable[WatchedPod], since_ns: int, now_ns: int) -> list[Candidate]:
    """Unwell pods, then one pod of each service before any second one, then Kubernetes' own.

    Containers that had finished well before `since_ns` are left out.
    """
    found: list[Candidate] = []
    replicas = Counter[tuple[str, str]]()
    for watched in pods:
        pod = watched.pod
        statuses = [one for one in pod.statuses if _has_something_to_say(one, since_ns)]
        if statuses and pod.annotations.get(ANNOTATION) != "off" and not _is_own(pod):
            is_well, service = not _is_unwell(pod, now_ns), (pod.ref.namespace, watched.service)
            replicas[service] += 1
            is_system = is_well and pod.ref.namespace.startswith("kube-")
            found += (
                Candidate(watched, s, (is_well, is_system, replicas[service])) for s in statuses
            )
    return sorted(found, key=lambda one: one.rank)


def _has_something_to_say(status: ContainerStatus, since_ns: int) -> bool:
    state = status.state
    if state.phase == "terminated":
        # The status gives whole seconds.
        return bool(state.exit_code or status.restarts) or state.finished_ns + SECOND > since_ns
    return state.phase == "running" or bool(status.last.phase)


def _is_unwell(pod: Pod, now_ns: int) -> bool:
    has_crashed = any(one.last.finished_ns > now_ns - _RECENT_NS for one in pod.statuses)
    return pod.phase != "Succeeded" and not pod.deleting and (has_crashed or not is_ready(pod))


def _is_own(pod: Pod) -> bool:
    """What Rootward logs about a line would come back as another line."""
    is_this_one = "KUBERNETES_SERVICE_HOST" in os.environ and pod.ref.name == socket.gethostname()
    return is_this_one or "rootward" in map(pod.labels.get, _OWN_LABELS)
