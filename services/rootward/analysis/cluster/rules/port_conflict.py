"""Two programs that want one port: in a pod, or on a node."""

from collections.abc import Iterator

from rootward.analysis.cluster.listening import ports_of, spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Run, ailing, heard, present_pods
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Evidence
from rootward.events.objects import Container, Pod

_KIND = "runtime.port_conflict"
_HAND_OVER_S = 30  # an old pod holds its host port until it has shut down


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app, failing in ailing(cluster).items():
        for run in failing:
            yield from _in_pod(cluster, app, run)
    for app in cluster.apps:
        for pod in present_pods(cluster, app):
            yield from _on_node(cluster, app, pod)


def _in_pod(cluster: Cluster, app: App, run: Run) -> Iterator[Finding]:
    def wanted(container: Container) -> frozenset[int]:
        ports = ports_of(cluster, app, [container])
        # Variables are often shared by all the containers of a pod, so they count for less.
        return ports.declared or ports.told

    said = heard(cluster, app, ComplaintKind.PORT_IN_USE)
    said = [one for one in said if one.container in ("", run.container.name)]
    own = {one.complaint.port for one in said if one.complaint.port} or wanted(run.container)
    others = (one for one in run.pod.spec.containers if one is not run.container)
    rival = next((one for one in others if not one.is_init and wanted(one) & own), None)
    if not said and (rival is None or run.container.is_init):
        return
    if rival:
        own, holder = wanted(rival) & own, f"container {rival.name} of the same pod"
    else:
        holder = f"another program {'on its node' if run.pod.spec.host_network else 'in its pod'}"
    yield finding(
        app.entity,
        _KIND,
        Precedence.CANNOT_START,
        f"{app.name} cannot listen on a port that is already in use",
        object=app.ref,
        path=f"{spec_path(app, run.container)}/ports",
        found=spelled_ports(own) or "not declared",
        conflict=f"{holder} listens on the same port",
        advice="Give one of the two another port, or remove the one that is not needed.",
        evidence=[from_log(app, one.line) for one in said[:1]],
        victims=wiring_of(cluster).upstream(app),
    )


def _on_node(cluster: Cluster, app: App, pod: Pod) -> Iterator[Finding]:
    if pod.spec.node or not any("free ports" in one.message for one in pod.conditions):
        if pod.spec.node or not pod.conditions or any(one.message for one in pod.conditions):
            return
        # kubectl describe gives the scheduler's words only as an event.
        if not any("free ports" in event.message for event in cluster.events_about(pod)[:1]):
            return
    for container in pod.spec.containers:
        if ports := {port.host_port for port in container.ports if port.host_port}:
            yield finding(
                app.entity,
                _KIND,
                Precedence.CANNOT_START,
                f"{app.name} finds its host port taken on every node that it could use",
                object=app.ref,
                path=f"{spec_path(app, container)}/ports",
                found=f"hostPort {spelled_ports(ports)}",
                conflict="another pod holds that port on each suitable node",
                advice="Use a Service in place of the host port, or run fewer pods than nodes.",
                evidence=[Evidence("kubernetes", "the scheduler finds no node with free ports")],
                victims=[] if app.ready_pods else wiring_of(cluster).upstream(app),
                weight=1,
                wait_s=_HAND_OVER_S,
            )
