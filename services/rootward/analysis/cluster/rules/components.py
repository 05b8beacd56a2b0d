"""The programs that make a node work, whether they run as systemd units or as pods."""

from dataclasses import dataclass, field

from rootward.analysis.cluster.rules.shortfall import age_s, condition, is_early, live_pods
from rootward.analysis.cluster.rules.stating import quoted
from rootward.analysis.cluster.view import App, Cluster, is_ready
from rootward.events.incidents import Evidence
from rootward.events.objects import Pod, Ref, Unit

_ROLES = {
    **dict.fromkeys(("containerd", "docker", "dockerd", "crio", "cri-o"), "runtime"),
    **dict.fromkeys(("cri-docker", "cri-dockerd"), "runtime"),
    **dict.fromkeys(("kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent"), "kubelet"),
    "kube-proxy": "proxy",
    "kube-scheduler": "scheduler",
}
_DOWN = ("inactive", "failed", "deactivating")
RESTART_S = 30  # these restart in a moment, as in an upgrade


@dataclass(frozen=True)
class Outage:
    """`role` is a kind of the node family, or empty. Null `victims` are all unwell there."""

    node: str
    role: str
    headline: str
    object: Ref
    path: str
    found: str
    conflict: str
    advice: str
    evidence: list[Evidence] = field(default_factory=list)
    victims: list[App] | None = None
    harmful: bool = True
    wait_s: float = 0.0


def program(unit: Unit) -> str:
    return unit.ref.name.removesuffix(".service")


def units(cluster: Cluster, role: str, node: str | None = None) -> list[Unit]:
    return [one for one in cluster.all(Unit, node) if _ROLES.get(program(one)) == role]


def is_up(unit: Unit) -> bool:
    return unit.state in ("active", "reloading")


def is_down(unit: Unit) -> bool:
    return unit.state in _DOWN or "auto-restart" in unit.detail


def has_run(unit: Unit) -> bool:
    """One that is not installed, or not enabled, is also shown as inactive, but with no past."""
    return unit.state != "inactive" or "since" in unit.detail or bool(unit.journal)


def unit_outage(unit: Unit, role: str, conflict: str) -> Outage:
    node, name = unit.ref.namespace, program(unit)
    return Outage(
        node,
        role,
        f"{name} is down on {node}",
        unit.ref,
        "/Active",
        unit.detail.partition(" since ")[0] or unit.state,
        conflict,
        f"On {node}, read `journalctl -u {name}` and run `systemctl restart {name}`.",
        quoted("its journal ends", unit.journal[-1] if unit.journal else ""),
    )


def system_pods(cluster: Cluster, name: str) -> list[Pod]:
    apps = (app for app in cluster.apps if app.ref.namespace == "kube-system")
    return [
        pod
        for app in apps
        for pod in live_pods(app)
        if pod.spec.node
        and name in (pod.labels.get("component"), pod.labels.get("k8s-app"), app.ref.name)
    ]


def pod_outages(cluster: Cluster, name: str, role: str, conflict: str) -> list[Outage]:
    pods = system_pods(cluster, name)
    served = {pod.spec.node for pod in pods if is_ready(pod)}
    return [
        Outage(
            pod.spec.node,
            role,
            f"{name} is down on {pod.spec.node}",
            pod.ref,
            "/status/conditions/[Ready]",
            "False",
            conflict,
            f"Read its events and its log: kubectl -n kube-system logs {pod.ref.name}",
            wait_s=RESTART_S,
        )
        for pod in pods
        if pod.spec.node not in served and not _is_starting(cluster, pod)
    ]


def _is_starting(cluster: Cluster, pod: Pod) -> bool:
    has_failed = any(status.restarts for status in pod.statuses)
    since_ns = condition(pod, "Ready").since_ns or pod.created_ns
    is_new = age_s(cluster, pod.created_ns) < RESTART_S
    return not has_failed and (is_new or is_early(cluster, since_ns, RESTART_S))
