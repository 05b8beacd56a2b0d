"""No node will take a pod."""

import re
from collections import Counter
from collections.abc import Iterator

from rootward.analysis.cluster.rules.placement import CONTROL_PLANE, Placement
from rootward.analysis.cluster.rules.scheduler import ignored_pods, passed_over
from rootward.analysis.cluster.rules.shortfall import (
    condition,
    grace_s,
    is_early,
    leaving,
    scheduler_says,
    severity,
    unscheduled_pods,
)
from rootward.analysis.cluster.rules.stating import finding, quoted
from rootward.analysis.cluster.rules.unplaced import STATEMENTS, Unplaced, is_too_big
from rootward.analysis.cluster.view import Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.objects import Node, Pod

_ELSEWHERE = "elsewhere"  # another family explains it
# The first phrase that a part of the scheduler's message holds.
_PHRASES = {
    **dict.fromkeys(CONTROL_PLANE, "control_plane"),
    "taint": "taint",
    "were unschedulable": "cordon",
    "volume": _ELSEWHERE,
    "free ports": _ELSEWHERE,
    "free storage": _ELSEWHERE,
    "Insufficient cpu": "cpu",
    "Insufficient memory": "memory",
    "anti-affinity": "anti_affinity",
    "node affinity": "labels",
    "node selector": "labels",
    "NodeAffinity": "labels",
}
_PART = re.compile(r"(?:: |, )(\d+) ((?:(?!, \d+ ).)*)")
_ABOUT_CLAIMS = re.compile(r"persistent ?volume", re.IGNORECASE)
_ROOM = ("cpu", "memory", "anti_affinity", "other")
_ROOM_S = 120  # for an autoscaler to add a node, or an old pod to go
_DRAIN_S = 60


def findings(cluster: Cluster) -> Iterator[Finding]:
    placement, making_room = Placement(cluster), leaving(cluster)
    for app in cluster.apps:
        if pod := next((p for p in unscheduled_pods(app) if _is_refused(cluster, p)), None):
            said = scheduler_says(cluster, pod)
            reason, nodes = _reason(placement, pod, said)
            if reason:
                case = Unplaced(app, pod, placement, said, reason, nodes)
                yield _finding(cluster, case, app in making_room)
    for app, pod in passed_over(cluster, ignored_pods(cluster)).items():
        yield _finding(cluster, Unplaced(app, pod, placement, "", "ignored", []), False)


def _is_refused(cluster: Cluster, pod: Pod) -> bool:
    scheduled = condition(pod, "PodScheduled")
    is_told = scheduled.status == "False" or bool(scheduler_says(cluster, pod))
    return is_told and scheduled.reason != "SchedulingGated"


def _reason(placement: Placement, pod: Pod, said: str) -> tuple[str, list[Node]]:
    told = Counter[str]()
    for count, text in _PART.findall(said):
        told[next((r for phrase, r in _PHRASES.items() if phrase in text), "other")] += int(count)
    if _ABOUT_CLAIMS.search(said):
        told[_ELSEWHERE] += 1
    if not placement.nodes:
        return _told_reason(told, pod), []
    reason, nodes = placement.obstacle(pod)
    if told["labels" if reason.startswith("node_") else reason]:
        return reason, nodes
    # The scheduler also sees other namespaces' pods, and what `kubectl describe` leaves out.
    if unseen := _lack_of_room(told):
        return unseen, []
    if pod.partial and told["labels"] and not told[_ELSEWHERE]:
        return "node_affinity", []
    return reason, nodes


def _lack_of_room(told: Counter[str]) -> str:
    return max((one for one in _ROOM if told[one]), key=told.__getitem__, default="")


def _told_reason(told: Counter[str], pod: Pod) -> str:
    if told[_ELSEWHERE]:
        return ""
    if unseen := _lack_of_room(told):
        return unseen
    # A lone cordoned node is most likely the control plane, unless that is accounted for.
    is_usual = told["cordon"] == 1 and not told["control_plane"]
    likely = [
        r for r in ("cordon", "labels", "taint") if told[r] and not (r == "cordon" and is_usual)
    ]
    rest = "cordon" if told["cordon"] else "taint" if told["control_plane"] else "other"
    reason = max(likely, key=told.__getitem__, default=rest)
    if reason != "labels":
        return reason
    is_selective = pod.spec.node_selector.keys() - {"kubernetes.io/os"}
    return "node_selector" if is_selective and not pod.spec.node_affinity else "node_affinity"


def _finding(cluster: Cluster, case: Unplaced, is_making_room: bool) -> Finding:
    app, reason = case.app, case.reason
    stated = STATEMENTS[reason](case)
    is_for_room = reason in _ROOM and not is_too_big(case)
    # An autoscaler may bring up a node with the labels, but as a rule they are simply wrong.
    patience_s = _ROOM_S if is_for_room else _DRAIN_S if reason in ("cordon", "taint") else 0
    events = cluster.events_about(case.pod)
    if is_scaling := any(event.reason in ("TriggeredScaleUp", "Nominated") for event in events):
        patience_s = _ROOM_S
    is_passing = is_scaling or (is_for_room and is_making_room)
    return finding(
        app.entity,
        "scheduling" if reason in ("other", "ignored") else f"scheduling.{reason}",
        Precedence.CANNOT_START,
        f"{app.name} cannot be scheduled",
        object=stated.object or app.ref,
        path=stated.path,
        found=stated.found,
        conflict=stated.conflict,
        advice=stated.advice,
        evidence=quoted("the scheduler", case.said),
        edits=stated.edits,
        # While a claim holds the pod back, the rest has yet to matter.
        weight=severity(app) / (2 if _ABOUT_CLAIMS.search(case.said) else 1),
        harmful=not (is_passing and is_early(cluster, _since_ns(cluster, case.pod), _ROOM_S)),
        wait_s=grace_s(app, patience_s),
    )


def _since_ns(cluster: Cluster, pod: Pod) -> int:
    return pod.created_ns or min((e.first_ns for e in cluster.events_about(pod)), default=0)
