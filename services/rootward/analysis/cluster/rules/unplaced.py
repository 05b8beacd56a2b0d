"""Puts into words why no node will take a pod."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rootward.analysis.cluster.fields import step
from rootward.analysis.cluster.quantities import spelled
from rootward.analysis.cluster.rules.placement import CONTROL_PLANE, Placement, untolerated
from rootward.analysis.cluster.rules.scheduler import scheduler_name
from rootward.analysis.cluster.rules.shortfall import (
    requests,
)
from rootward.analysis.cluster.rules.stating import spec_path
from rootward.analysis.cluster.selectors import exactly, spelled_selector
from rootward.analysis.cluster.view import App
from rootward.events.cluster import Edit
from rootward.events.objects import Node, Pod, Ref

_TAINT = re.compile(r"taint \{([^:}]+): ?([^}]*)\}")


@dataclass(frozen=True)
class Unplaced:
    """`nodes` refuse the pod for `reason`. There are none if only the scheduler says so."""

    app: App
    pod: Pod
    placement: Placement
    said: str
    reason: str
    nodes: list[Node]

    def path(self, below: str) -> str:
        return f"{spec_path(self.app)}/{below}"


@dataclass(frozen=True)
class Statement:
    path: str
    found: str
    conflict: str
    advice: str
    object: Ref | None = None
    edits: list[Edit] = field(default_factory=list)


def is_too_big(case: Unplaced) -> bool:
    sizes = [node.allocatable.get(case.reason, float("inf")) for node in case.placement.nodes]
    return requests(case.pod.spec).get(case.reason, 0.0) > max(sizes, default=float("inf"))


def _names(nodes: list[Node]) -> str:
    more = f" and {len(nodes) - 3} more" if len(nodes) > 3 else ""
    return ", ".join(node.ref.name for node in nodes[:3]) + more


def _node_selector(case: Unplaced) -> Statement:
    wanted, app = case.pod.spec.node_selector, case.app
    known = {pair for node in case.nodes for pair in node.labels.items()}
    strays = [key for key, value in wanted.items() if case.nodes and (key, value) not in known]
    conflict = f"no worker node has {'all of those labels' if len(wanted) > 1 else 'that label'}"
    if others := sorted(f"{key}={value}" for key, value in known if key in strays):
        conflict += f" (there is {', '.join(others[:5])})"
    # A pod's own spec cannot be changed, and the template may have moved on.
    edits = [
        Edit(app.ref, case.path(f"nodeSelector/{step(key)}"), remove=True)
        for key in strays
        if app.workload and app.spec.node_selector.get(key) == wanted[key]
    ]
    advice = "Correct or remove the selector, or label a node."
    found = spelled_selector(exactly(wanted))
    return Statement(case.path("nodeSelector"), found, conflict, advice, edits=edits)


def _node_affinity(case: Unplaced) -> Statement:
    found = " or ".join(map(spelled_selector, case.pod.spec.node_affinity)) or "required"
    advice = "Correct the affinity or make it a preference, or label a node."
    return Statement(
        case.path("affinity/nodeAffinity"), found, "no worker node satisfies it", advice
    )


def _cordon(case: Unplaced) -> Statement:
    if not case.nodes:
        conflict = "the nodes that could take it are cordoned"
        return Statement(case.path("nodeName"), "empty", conflict, "Uncordon one of them.")
    conflict = f"no node that is open can take {case.app.name}"
    advice = f"Uncordon {_names(case.nodes)} if the maintenance is over, or add a node."
    return Statement("/spec/unschedulable", "true", conflict, advice, case.nodes[0].ref)


def _taint(case: Unplaced) -> Statement:
    spec = case.pod.spec
    seen = [(t.key, t.value or "") for node in case.nodes for t in untolerated(node, spec)]
    taints = sorted(seen or _TAINT.findall(case.said), key=lambda one: one[0] in CONTROL_PLANE)
    taint = f"the taint {'='.join(filter(None, taints[0]))}" if taints else "a taint"
    tainted = [n for n in case.nodes if any(t.key == taints[0][0] for t in n.taints)]
    # Every pod is given tolerations of the node's own conditions.
    own = [t.key for t in spec.tolerations if not t.key.startswith("node.kubernetes.io/")]
    return Statement(
        case.path("tolerations"),
        ", ".join(own) or "empty",
        f"{taint} is on {_names(tainted) or 'the nodes that could take it'}",
        "Remove the taint, or tolerate it if the pod belongs there.",
    )


def _resource(case: Unplaced) -> Statement:
    resource, spec = case.reason, case.pod.spec
    needed = requests(spec).get(resource, 0.0)
    largest = max(spec.containers, key=lambda c: c.requests.get(resource, 0.0), default=None)
    own = largest.requests.get(resource, needed) if largest else needed
    conflict = "no node that it may use has so much free"
    if is_too_big(case):
        size = max(node.allocatable[resource] for node in case.placement.nodes)
        conflict = f"the largest node has {spelled(size, resource)} in all"
    elif case.nodes:
        free = max(case.placement.free(node, resource) for node in case.nodes)
        conflict = f"no node that it may use has more than {spelled(free, resource)} free"
    whole = "" if own == needed else f" ({spelled(needed, resource)} for the whole pod)"
    return Statement(
        f"{spec_path(case.app, largest)}/resources/requests/{resource}",
        spelled(own, resource) + whole,
        conflict,
        "Lower the request, or make room with another or a larger node.",
    )


def _anti_affinity(case: Unplaced) -> Statement:
    path, terms = case.path("affinity/podAntiAffinity"), case.pod.spec.anti_affinity
    advice = "Make the anti-affinity a preference, run fewer replicas, or add a node."
    if case.nodes:
        rival, term = case.placement.rivals(case.pod)[case.nodes[0].ref.name]
        if term not in terms:
            selector = spelled_selector(term.selector)
            conflict = f"{case.app.name} has those labels, and no other node to go to"
            return Statement(
                "/spec/affinity/podAntiAffinity", selector, conflict, advice, rival.ref
            )
        terms = [term]
    found = "; ".join(f"{spelled_selector(t.selector)} by {t.topology_key}" for t in terms)
    conflict = "every node that it may use already has such a pod, or one beside it"
    return Statement(path, found or "required", conflict, advice)


def _other(case: Unplaced) -> Statement:
    advice = "Remove what the scheduler objects to, or add a node that suits the pod."
    return Statement(case.path("nodeName"), "empty", "no node can take the pod", advice)


def _ignored(case: Unplaced) -> Statement:
    found = scheduler_name(case.app) or "not shown"
    advice = "Name a scheduler that runs, or remove schedulerName."
    return Statement(case.path("schedulerName"), found, "none has looked at the pod", advice)


STATEMENTS: dict[str, Callable[[Unplaced], Statement]] = {
    "node_selector": _node_selector,
    "node_affinity": _node_affinity,
    "cordon": _cordon,
    "taint": _taint,
    "cpu": _resource,
    "memory": _resource,
    "anti_affinity": _anti_affinity,
    "other": _other,
    "ignored": _ignored,
}
