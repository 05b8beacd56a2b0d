"""What is wrong with a workload now, by its containers' states and their logs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rootward.analysis.cluster.view import App, Cluster, is_ready
from rootward.analysis.complaints import Complaint, ComplaintKind, complaint_in
from rootward.events.objects import (
    Container,
    ContainerState,
    ContainerStatus,
    LogLine,
    LogTail,
    Pod,
)
from rootward.times import SECOND

MESH_PROXIES = ("istio-proxy", "linkerd-proxy")
_LONG_RUN_S = 600  # after which the kubelet, too, forgets that a container crashed
_LONGEST_DOUBT_S = 120
_FRESH_S = 30
_GATHERING_S = 600  # a bundle's files are gathered minutes apart
_REPEATED = 3
_DATA_STORE = re.compile(
    r"(?<![a-z])(?:mysql|mariadb|percona|postgres(?:ql)?|pgbouncer|mongo(?:db)?|redis|valkey"
    r"|rabbitmq|kafka|mssql|cassandra|elasticsearch|memcached)(?![a-z]|.*(?:exporter|operator))"
)
_STORE_PORTS = {
    3306: "mysql",
    5432: "postgres",
    27017: "mongo",
    6379: "redis",
    5672: "rabbitmq",
    9092: "kafka",
}


class Run(NamedTuple):
    """One container of one pod."""

    pod: Pod
    container: Container
    status: ContainerStatus

    @property
    def ended(self) -> ContainerState:
        """Its latest run that is over. A crash loop shows it in either place, by turns."""
        return self.status.state if self.status.state.phase == "terminated" else self.status.last

    @property
    def lasted_s(self) -> float:
        ended = self.ended
        return max(0, ended.finished_ns - ended.started_ns) / SECOND if ended.started_ns else 0

    def running_s(self, now_ns: int) -> float:
        started_ns = self.status.state.started_ns
        is_running = self.status.state.phase == "running" and started_ns
        return (now_ns - started_ns) / SECOND if is_running else 0


class Heard(NamedTuple):
    complaint: Complaint
    line: LogLine
    container: str


def present_pods(cluster: Cluster, app: App) -> list[Pod]:
    """A pod that has failed is history, unless it is all that someone asks about."""
    pods = [pod for pod in app.pods if pod.phase != "Failed"]
    return pods or (app.pods if cluster.picture.only_look and app.workload is None else [])


def runs(cluster: Cluster, app: App) -> Iterator[Run]:
    for pod in present_pods(cluster, app):
        statuses = {status.name: status for status in pod.statuses}
        for container in pod.spec.containers:
            if container.name in statuses:
                yield Run(pod, container, statuses[container.name])


def is_looping(cluster: Cluster, run: Run, restarts: int = 2) -> bool:
    """Stays true between two crashes, until the container has outlived its last run."""
    status, ended = run.status, run.ended
    if status.state.reason in ("CrashLoopBackOff", "RunContainerError"):
        return True
    if run.pod.phase == "Failed":
        return ended.exit_code != 0
    if status.restarts < restarts or not ended.phase or run.lasted_s > _LONG_RUN_S:
        return False
    if status.state.phase != "running":
        return status.state.phase == "terminated" and not (
            run.container.is_init and ended.exit_code == 0
        )
    doubt_s = 1.5 * run.lasted_s + 15
    return run.running_s(cluster.now_ns) < (
        min(doubt_s, _LONGEST_DOUBT_S) if status.ready else doubt_s + _LONGEST_DOUBT_S
    )


def is_crashing(cluster: Cluster, run: Run) -> bool:
    """One look cannot wait and see, so there it believes a readiness probe that passes."""
    has_recovered = cluster.picture.only_look and run.status.ready and run.container.readiness
    return not has_recovered and is_looping(cluster, run)


def unready_since_ns(pod: Pod) -> int:
    since = (one.since_ns for one in pod.conditions if one.type == "Ready")
    return next(since, 0) or pod.created_ns


def is_overdue(cluster: Cluster, pod: Pod) -> bool:
    """Unready, and not because it is new."""
    age_s = (cluster.now_ns - pod.created_ns) / SECOND
    return not is_ready(pod) and age_s > cluster.settings.start_up_s


@lru_cache(maxsize=1)
def ailing(cluster: Cluster) -> dict[App, list[Run]]:
    """The containers that crash, or that run and should be ready by now."""
    found = defaultdict(list)
    for app in cluster.apps:
        for run in runs(cluster, app):
            is_stuck = run.status.state.phase == "running" and not run.status.ready
            if is_crashing(cluster, run) or (is_stuck and is_overdue(cluster, run.pod)):
                found[app].append(run)
    return dict(found)


def make_of(app: App) -> str:
    """Which well-known database or broker it is, if any."""
    for container in app.spec.containers:
        if container.is_init:
            continue
        for port in container.ports:
            if port.number in _STORE_PORTS:
                return _STORE_PORTS[port.number]
        if match := _DATA_STORE.search(container.image.rpartition("/")[2].partition(":")[0]):
            return match[0]
    return ""


def is_store(cluster: Cluster, app: App) -> bool:
    """A database or broker, whose log tells of its clients' failures and not of its own."""
    has_claim = any(one.kind == "persistentVolumeClaim" for one in app.spec.volumes)
    keeps_data = has_claim or app.ref.kind == "StatefulSet"
    is_last_in_line = not cluster.calls[app] and app in _called(cluster)
    return bool(make_of(app)) or (keeps_data and is_last_in_line and app not in ailing(cluster))


@lru_cache(maxsize=1)
def _called(cluster: Cluster) -> set[App]:
    return {callee for callees in cluster.calls.values() for callee in callees}


def recent_lines(cluster: Cluster, app: App) -> Iterator[tuple[str, LogLine]]:
    """With their container's name: the last moments, and all since a failing run began."""
    failing = ailing(cluster).get(app, ())
    for tail in cluster.tails_of(app):
        if tail.container in MESH_PROXIES:
            continue
        starts = (_start_ns(cluster, run) for run in failing if tail.pod in ("", run.pod.ref.name))
        since_ns = min((_fresh_since_ns(cluster, tail), *starts))
        for line in tail.lines:
            if not line.time_ns or line.time_ns >= since_ns:
                yield tail.container, line


def _fresh_since_ns(cluster: Cluster, tail: LogTail) -> int:
    if not cluster.picture.only_look:
        return cluster.now_ns - _FRESH_S * SECOND
    end_ns = max((line.time_ns for line in tail.lines), default=0)
    return max(cluster.now_ns - _GATHERING_S * SECOND, end_ns - 2 * _FRESH_S * SECOND)


def _start_ns(cluster: Cluster, run: Run) -> int:
    if is_looping(cluster, run):
        return (run.status.last.started_ns or run.ended.started_ns) - SECOND
    return unready_since_ns(run.pod) - _FRESH_S * SECOND


@lru_cache(maxsize=1)
def _complaints(cluster: Cluster) -> dict[App, list[Heard]]:
    return {
        app: [
            Heard(complaint, line, container)
            # In an order that does not change as lines are repeated.
            for container, line in sorted(recent_lines(cluster, app), key=lambda one: one[1].text)
            if (complaint := complaint_in(line.text))
            and not _is_about_replaced_pods(cluster, app, complaint, line)
        ]
        for app in cluster.apps
    }


def _is_about_replaced_pods(
    cluster: Cluster, app: App, complaint: Complaint, line: LogLine
) -> bool:
    """One look reads back minutes, in which the server may have been mended."""
    if not (cluster.picture.only_look and line.time_ns) or app in ailing(cluster):
        return False
    service = cluster.service_at(complaint.host, app.ref.namespace)
    servers = cluster.apps_behind(service) if service else cluster.calls[app]
    return bool(servers) and all(
        one.pods and all(is_ready(pod) and pod.created_ns > line.time_ns for pod in one.pods)
        for one in servers
    )


def heard(cluster: Cluster, app: App, *kinds: ComplaintKind) -> list[Heard]:
    """Its present complaints of these kinds, less those passed on from a callee."""
    complaints = _complaints(cluster)
    own = [one for one in complaints[app] if one.complaint.kind in kinds]
    callees = cluster.calls[app] if own else []
    passed_on = {
        one.complaint for to in callees if not is_store(cluster, to) for one in complaints[to]
    }
    if passed_on:
        passed_on -= {
            one.complaint
            for one in own
            if any(one.complaint.host == address.host for _, address in cluster.addresses(app))
        }
    return [one for one in own if one.complaint not in passed_on]


def suffers(cluster: Cluster, app: App, complaints: list[Heard]) -> bool:
    """A stray line from a pod that is ready is no harm."""
    repeats = sum(one.line.count for one in complaints)
    return repeats >= (1 if app in ailing(cluster) else _REPEATED)
