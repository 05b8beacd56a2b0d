"""What is left when no rule knows why: a rollout that has stalled, and pods that are not ready."""

from collections.abc import Iterator

from rootward.analysis.cluster.rules.stating import finding, from_event
from rootward.analysis.cluster.symptoms import ailing, is_overdue, present_pods
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Evidence
from rootward.events.objects import Pod
from rootward.times import SECOND

_BLIP_S = 15  # a readiness probe that fails under a burst of load passes again within this


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app in cluster.apps:
        yield from _stalled(cluster, app)
        if app.ref.kind not in ("Job", "CronJob"):
            late = (pod for pod in present_pods(cluster, app) if _is_late(cluster, pod))
            if pod := next(late, None):
                yield _unready(cluster, app, pod)


def unexplained_weight(cluster: Cluster, app: App, weight: float) -> float:
    """One whose callee is in trouble too is likelier to be a victim."""
    return weight - 5 * any(callee in ailing(cluster) for callee in cluster.calls[app])


def _is_late(cluster: Cluster, pod: Pod) -> bool:
    """Its probes may allow it a longer start than the settings do."""
    for container in pod.spec.containers:
        status = next((one for one in pod.statuses if one.name == container.name), None)
        if status and not status.ready and status.state.phase == "running":
            startup, readiness = container.startup, container.readiness
            allowed_s = readiness.initial_delay_s + readiness.period_s if readiness else 0
            if startup:
                allowed_s += startup.budget_s
            if cluster.now_ns - status.state.started_ns < allowed_s * SECOND:
                return False
    return bool(pod.phase) and is_overdue(cluster, pod)


def _stalled(cluster: Cluster, app: App) -> Iterator[Finding]:
    if not (workload := app.workload) or not workload.desired:
        return
    is_done = min(workload.updated, workload.available) >= workload.desired
    if is_done and len(app.ready_pods) == len(present_pods(cluster, app)):
        return
    for condition in workload.conditions:
        if condition.reason == "ProgressDeadlineExceeded":
            yield finding(
                app.entity,
                "config.rollout",
                Precedence.UNEXPLAINED,
                f"the rollout of {app.name} has stalled",
                object=app.ref,
                path="/status/conditions/[Progressing]",
                found=condition.reason,
                conflict="its new pods should be available by now",
                advice=f"Run kubectl rollout undo deployment/{app.ref.name} "
                f"-n {app.ref.namespace}, and look at what the new template changed.",
                evidence=[Evidence("kubernetes", condition.message)] if condition.message else [],
                weight=unexplained_weight(cluster, app, 1),
            )


def _unready(cluster: Cluster, app: App, pod: Pod) -> Finding:
    warnings = [event for event in cluster.events_about(pod) if event.warning]
    waiting = (one.state.reason for one in pod.statuses if one.state.phase == "waiting")
    return finding(
        app.entity,
        "unknown",
        Precedence.UNEXPLAINED,
        f"{app.name} is not ready",
        object=pod.ref,
        path="/status/conditions/[Ready]",
        found=f"False ({next(waiting, '') or pod.reason or pod.phase})",
        conflict="it has had time to start, and nothing in the cluster's state says why",
        advice="Read its log, and check what its readiness probe depends on.",
        evidence=map(from_event, sorted(warnings, key=lambda one: one.first_ns)[-1:]),
        victims=[] if app.ready_pods else wiring_of(cluster).upstream(app),
        weight=unexplained_weight(cluster, app, 0),
        wait_s=_BLIP_S,
    )
