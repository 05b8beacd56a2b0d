"""Why a node refuses a pod, as far as the picture shows what the scheduler sees."""

from collections import Counter, defaultdict
from functools import cached_property

from rootward.analysis.cluster.rules.shortfall import requests
from rootward.analysis.cluster.selectors import selects
from rootward.analysis.cluster.view import Cluster
from rootward.events.objects import Neighbours, Node, Pod, PodSpec, Taint

CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


def is_control_plane(node: Node) -> bool:
    keys = (*node.labels, *(taint.key for taint in node.taints))
    role = node.labels.get("kubernetes.io/role")
    return role in ("master", "control-plane") or any(key in CONTROL_PLANE for key in keys)


def has_labels(node: Node, spec: PodSpec) -> bool:
    return spec.node_selector.items() <= node.labels.items()


def is_wanted(node: Node, spec: PodSpec) -> bool:
    terms = spec.node_affinity
    return has_labels(node, spec) and (not terms or any(selects(t, node.labels) for t in terms))


def untolerated(node: Node, spec: PodSpec) -> list[Taint]:
    """Apart from the taint that only repeats a cordon."""
    hard = (t for t in node.taints if t.effect != "PreferNoSchedule" and t.key != _CORDON.key)
    return [taint for taint in hard if not _tolerates(spec, taint)]


def _tolerates(spec: PodSpec, taint: Taint) -> bool:
    return any(
        one.key in ("", taint.key)
        and one.value in (None, taint.value or "")
        and one.effect in ("", taint.effect)
        for one in spec.tolerations
    )


def _is_cordoned(node: Node, spec: PodSpec) -> bool:
    return node.unschedulable and not _tolerates(spec, _CORDON)


def _is_set_apart(node: Node, spec: PodSpec) -> bool:
    return is_control_plane(node) and bool(_is_cordoned(node, spec) or untolerated(node, spec))


def _asks_for_control_plane(spec: PodSpec) -> bool:
    """By role or by name, rather than by a label that it happens to have or to lack."""
    asked = (r.key for term in spec.node_affinity for r in term if r.operator in ("In", "Exists"))
    naming = {*CONTROL_PLANE, "kubernetes.io/role", "kubernetes.io/hostname"}
    return not naming.isdisjoint((*spec.node_selector, *asked))


class Placement:
    def __init__(self, cluster: Cluster) -> None:
        self.nodes = cluster.all(Node)
        self._cluster = cluster
        self._by_name = {node.ref.name: node for node in self.nodes}

    @cached_property
    def _placed(self) -> list[tuple[Pod, Node]]:
        return [
            (pod, self._by_name[pod.spec.node])
            for pod in self._cluster.all(Pod)
            if pod.spec.node in self._by_name and pod.phase not in ("Succeeded", "Failed")
        ]

    @cached_property
    def _requested(self) -> dict[tuple[str, str], float]:
        requested = defaultdict[tuple[str, str], float](float)
        for pod, node in self._placed:
            for resource, value in requests(pod.spec).items():
                requested[node.ref.name, resource] += value
        return requested

    def free(self, node: Node, resource: str) -> float:
        seen = self._requested.get((node.ref.name, resource), 0.0)
        taken = max(seen, node.requested.get(resource, 0.0))
        return max(node.allocatable.get(resource, float("inf")) - taken, 0.0)

    @cached_property
    def _avoiding(self) -> list[tuple[Pod, Node, Neighbours]]:
        return [(pod, node, term) for pod, node in self._placed for term in pod.spec.anti_affinity]

    def rivals(self, pod: Pod) -> dict[str, tuple[Pod, Neighbours]]:
        """By node: a pod in the same topology domain that it avoids, or that avoids it."""
        own = (
            (other, node, term)
            for term in pod.spec.anti_affinity
            for other, node in self._placed
            if selects(term.selector, other.labels)
        )
        theirs = (one for one in self._avoiding if selects(one[2].selector, pod.labels))
        domains: dict[tuple[str, str], tuple[Pod, Neighbours]] = {}
        for other, node, term in (*own, *theirs):
            key = term.topology_key
            if other.ref.namespace == pod.ref.namespace and key in node.labels:
                domains.setdefault((key, node.labels[key]), (other, term))
        keys = sorted({key for key, _ in domains})
        return {
            node.ref.name: domains[key, node.labels[key]]
            for node in self.nodes
            for key in keys
            if (key, node.labels.get(key)) in domains
        }

    def obstacle(self, pod: Pod) -> tuple[str, list[Node]]:
        """What keeps it off the nodes that come nearest to taking it, and those nodes.

        The reason is empty if some node seems to have nothing against it.
        """
        spec = pod.spec
        nodes = [node for node in self.nodes if not _is_set_apart(node, spec)] or self.nodes
        wanted = [node for node in nodes if is_wanted(node, spec)]
        if not wanted and _asks_for_control_plane(spec):
            wanted = [node for node in self.nodes if is_wanted(node, spec)]
        if not wanted:
            labelled = [node for node in nodes if has_labels(node, spec)]
            return ("node_affinity", labelled) if labelled else ("node_selector", self.nodes)
        needs, rivals = requests(spec), self.rivals(pod)
        refusals = [(node, self._refusals(node, spec, needs, rivals)) for node in wanted]
        fewest = min(len(reasons) for _, reasons in refusals)
        nearest = [(node, reasons) for node, reasons in refusals if len(reasons) == fewest]
        counts = Counter(reason for _, reasons in nearest for reason in reasons)
        # A cordon is meant to pass, whereas a taint often sets a node aside for good.
        reason = max(counts, key=lambda r: (r == "cordon", r != "taint", counts[r]), default="")
        return reason, [node for node, reasons in nearest if not reason or reason in reasons]

    def _refusals(
        self,
        node: Node,
        spec: PodSpec,
        needs: dict[str, float],
        rivals: dict[str, tuple[Pod, Neighbours]],
    ) -> list[str]:
        refuses = {
            "cordon": _is_cordoned(node, spec),
            "taint": bool(untolerated(node, spec)),
            **{r: needs.get(r, 0.0) > self.free(node, r) + 1e-6 for r in ("cpu", "memory")},
            "anti_affinity": node.ref.name in rivals,
        }
        return [reason for reason, holds in refuses.items() if holds]
