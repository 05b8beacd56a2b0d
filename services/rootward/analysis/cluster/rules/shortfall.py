"""What an app lacks: pods that its controller cannot create, and pods that have not started."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rootward.analysis.cluster.view import App, Cluster
from rootward.events.objects import (
    Claim,
    Condition,
    KubeEvent,
    Node,
    Object,
    Pod,
    PodSpec,
    Ref,
    Workload,
)
from rootward.times import SECOND

# The reasons of a container that waits for the pod's volumes or network.
BEING_SET_UP = ("ContainerCreating", "PodInitializing")
_PAST_SET_UP = ("Pulling", "Pulled", "Created", "Started")
SAME_APPLY_S = 15  # a workload may arrive a moment before what it needs
FOR_VOLUME = re.compile(r'for volume "([^"]+)"')


def severity(app: App) -> float:
    """Mostly the share of its replicas that are down, and then how many those are."""
    desired = max(app.workload.desired if app.workload else len(app.pods), 1)
    down = max(desired - len(app.ready_pods), 0)
    return down / desired + min(down, 99) / 100


def grace_s(app: App, seconds: float) -> float:
    """How long to let something pass by itself: hardly at all if nothing is left to serve."""
    return seconds if app.ready_pods else min(seconds, 10)


def age_s(cluster: Cluster, since_ns: int) -> float:
    """What has no known beginning is old."""
    return (cluster.now_ns - since_ns) / SECOND if since_ns else float("inf")


def is_early(cluster: Cluster, since_ns: int, seconds: float) -> bool:
    """A single look cannot wait to see whether something passes, so it goes by its age."""
    return cluster.picture.only_look and age_s(cluster, since_ns) < seconds


def condition(one: Pod | Node | Workload, type: str) -> Condition:
    return next((c for c in one.conditions if c.type == type), Condition(type, ""))


def is_finished(app: App) -> bool:
    """Of a Job, whatever pods it has left behind."""
    ends = ("Complete", "Failed", "Suspended")
    conditions = app.workload.conditions if app.workload else ()
    return any(one.type in ends and one.status == "True" for one in conditions)


def live_pods(app: App) -> list[Pod]:
    """Newest first, since that has the spec which the workload has now."""
    pods = () if is_finished(app) else (pod for pod in app.pods if pod.phase != "Failed")
    return sorted(pods, key=lambda pod: -pod.created_ns)


def unscheduled_pods(app: App) -> list[Pod]:
    return [pod for pod in live_pods(app) if pod.phase == "Pending" and not pod.spec.node]


def scheduler_says(cluster: Cluster, pod: Pod) -> str:
    """Why it last refused the pod, without its remarks on preemption."""
    events = (e.message for e in cluster.events_about(pod) if e.reason == "FailedScheduling")
    message = condition(pod, "PodScheduled").message or next(events, "")
    return message.partition("preemption:")[0].strip()


def is_claim_absent(cluster: Cluster, ref: Ref, users: list[App]) -> bool:
    """A bundle has no file for a kind of which there are none, so the scheduler's word counts."""
    said = (scheduler_says(cluster, pod) for app in users for pod in unscheduled_pods(app))
    is_missed = any(f'"{ref.name}" not found' in message for message in said)
    return cluster.is_absent(ref) or (is_missed and cluster.get(Claim, ref) is None)


def set_up_failures(cluster: Cluster, pod: Pod) -> Iterator[KubeEvent]:
    """The kubelet's warnings about a pod that has got no further since, newest first."""
    if pod.phase == "Pending" and any(s.state.reason in BEING_SET_UP for s in pod.statuses):
        events = cluster.events_about(pod)
        passed_ns = next((e.last_ns for e in events if e.reason in _PAST_SET_UP), None)
        yield from (e for e in events if e.warning and (passed_ns is None or e.last_ns > passed_ns))


def requests(spec: PodSpec, of: str = "requests") -> dict[str, float]:
    """Or limits. Init containers run one at a time, and a lone limit is a request too."""
    total, at_start = defaultdict[str, float](float), defaultdict[str, float](float)
    for one in spec.containers:
        for resource, value in (one.limits | (one.requests if of == "requests" else {})).items():
            if one.is_init:
                at_start[resource] = max(at_start[resource], value)
            else:
                total[resource] += value
    return {resource: max(total[resource], at_start[resource]) for resource in total | at_start}


def leaving(cluster: Cluster) -> set[App]:
    """The apps with a pod that is about to give up its room."""
    apps = (cluster.app_of(pod) for pod in cluster.all(Pod) if pod.deleting)
    return {app for app in apps if app}


@dataclass(frozen=True)
class Shortfall:
    """An app that has fewer pods than it wants. `refusal` is the API server's reason, if known."""

    app: App
    refusal: str


def shortfalls(cluster: Cluster) -> list[Shortfall]:
    """One for each app. A ReplicaSet's refusal comes after its Deployment's, and is fresher."""
    refusals: dict[App, str] = {}
    owned = Counter(pod.owner for app in cluster.apps for pod in live_pods(app))
    for one in cluster.all(Workload):
        app = cluster.app_of(one)
        if app is None or one.deleting or is_finished(app):
            continue
        failure = condition(one, "ReplicaFailure")
        is_failing = failure.status == "True"
        if one.ref.kind == "Deployment":
            is_short = is_failing or len(live_pods(app)) < one.desired
        else:
            is_short = max(owned[one.ref], one.available) < one.desired
        if not is_short:
            continue
        # The condition keeps its first message, while events follow a change of reason.
        refusal = _refusal(cluster, one) or (failure.message if is_failing else "")
        if refusal or is_failing or _lacks_pods(cluster, app, one):
            # What comes before names a pod that is new with each attempt.
            refusals[app] = refusal.rpartition("is forbidden: ")[2] or refusals.get(app, "")
    return [Shortfall(app, refusal) for app, refusal in refusals.items()]


def _refusal(cluster: Cluster, workload: Object) -> str:
    events = cluster.events_about(workload)
    created_ns = next((e.last_ns for e in events if e.reason == "SuccessfulCreate"), 0)
    failures = (e for e in events if e.reason == "FailedCreate" and e.last_ns >= created_ns)
    return next((event.message for event in failures), "")


def _lacks_pods(cluster: Cluster, app: App, workload: Workload) -> bool:
    """With no word from its controller. A StatefulSet rightly waits for its unready pods."""
    is_waiting = len(app.ready_pods) < len(live_pods(app))
    is_known = cluster.picture.has_all("Pod", app.ref.namespace)
    return is_known and not is_waiting and workload.ref.kind != "Job"
