"""NetworkPolicies that stop a call which is configured, or a pod's way to the DNS."""

from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address, ip_network

from rootward.analysis.cluster.listening import number_of
from rootward.analysis.cluster.rules.stating import finding, from_log
from rootward.analysis.cluster.selectors import selects, spelled_selector
from rootward.analysis.cluster.symptoms import Heard, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import UNREACHABLE, Call, wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Evidence
from rootward.events.objects import NetworkPolicy, Object, Passage, Peer, PodSpec, Ref

_NAME_LABEL = "kubernetes.io/metadata.name"
_USUAL_DNS = App(Ref("Deployment", "kube-system", "coredns"), PodSpec(), {"k8s-app": "kube-dns"})


class _Policies:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.on = cache(self._on)

    def _on(self, app: App, direction: str) -> list[NetworkPolicy]:
        """Those that restrict it. None does on the host's network."""
        return [
            policy
            for policy in self._cluster.all(NetworkPolicy, app.ref.namespace)
            if getattr(policy, direction) is not None and not app.spec.host_network
            if selects(policy.pods, _labels(app))
        ]

    def blocking(
        self, app: App, direction: str, other: App, port: tuple[str, int | None], server: App
    ) -> NetworkPolicy | None:
        """The newest of its policies, if none of them lets this through."""
        policies = self.on(app, direction)
        for policy in policies:
            for passage in getattr(policy, direction):
                peers = (self._is_peer(peer, policy, other) for peer in passage.peers)
                if (not passage.peers or any(peers)) and _has_port(passage, port, server):
                    return None
        return max(policies, key=lambda one: one.created_ns, default=None)

    def _is_peer(self, peer: Peer, policy: NetworkPolicy, app: App) -> bool:
        """What cannot be told from the picture counts as let through."""
        if peer.cidr:
            try:
                block = ip_network(peer.cidr, strict=False)
                return not app.pods or any(ip_address(pod.ip) in block for pod in app.pods)
            except ValueError:
                return True
        name = app.ref.namespace
        if peer.namespaces is None:
            return name == policy.ref.namespace and selects(peer.pods, _labels(app))
        namespace = self._cluster.get(Object, Ref("Namespace", "", name))
        wanted = [one for one in peer.namespaces if namespace or one.key == _NAME_LABEL]
        labels = (namespace.labels if namespace else {}) | {_NAME_LABEL: name}
        return selects(wanted, labels) and selects(peer.pods, _labels(app))


def _labels(app: App) -> dict[str, str]:
    return app.pods[0].labels if app.pods else app.labels


def _has_port(passage: Passage, port: tuple[str, int | None], server: App) -> bool:
    protocol, number = port
    for allowed in passage.ports:
        its_protocol, _, numbers = allowed.partition("/")
        low, _, high = numbers.partition("-")
        if its_protocol != protocol:
            continue
        if number is None or (not low.isdecimal() and not server.spec.containers):
            return True
        if low.isdecimal() and (high or low).isdecimal():
            if int(low) <= number <= int(high or low):
                return True
        elif number_of(numbers, server.spec.containers) == number:
            return True
    return not passage.ports


def _port_of(call: Call, server: App) -> tuple[str, int | None]:
    """Policies see the container's port, not the Service's."""
    ports = call.service.ports if call.service else []
    port = next((one for one in ports if one.port == call.address.port), None)
    if port is None and call.address.port is None and len(ports) == 1:
        port = ports[0]
    if port is None:
        return "TCP", call.address.port
    return port.protocol, number_of(port.target, server.spec.containers)


def findings(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_observed or not cluster.all(NetworkPolicy):
        return
    policies = _Policies(cluster)
    dns = next((a for a in cluster.apps if a.labels.get("k8s-app") == "kube-dns"), _USUAL_DNS)
    for app in cluster.apps:
        if app.pods and policies.on(app, "ingress"):
            yield from _ingress(cluster, policies, app)
        if app.pods and policies.on(app, "egress"):
            yield from _egress(cluster, policies, app, dns)


def _complaints(cluster: Cluster, call: Call) -> list[Heard]:
    """A dropped packet is a timeout, which often does not name the host."""
    said = [
        one
        for one in heard(cluster, call.caller, *UNREACHABLE)
        if cluster.service_at(one.complaint.host, call.caller.ref.namespace) is call.service
        or (not one.complaint.host and one.complaint.kind is ComplaintKind.TIMEOUT)
    ]
    return said if suffers(cluster, call.caller, said) else []


def _ingress(cluster: Cluster, policies: _Policies, app: App) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    services = wiring.services_of(app)
    calls = [call for one in services for call in wiring.calls_to(one) if call.caller.pods]
    blocked = [
        (call, policy)
        for call in calls
        if (policy := policies.blocking(app, "ingress", call.caller, _port_of(call, app), app))
    ]
    if blocked:
        heard_from = [(c, p, said[0]) for c, p in blocked if (said := _complaints(cluster, c))]
        call, policy = heard_from[0][:2] if heard_from else blocked[0]
        # An address that many workloads share is not one that each of them uses.
        is_meant = any(one.address.variable in one.container.env for one, _ in blocked)
        yield _state(
            app,
            policy,
            "ingress",
            f"{call.caller.name} is configured to call it",
            [from_log(one.caller, said.line) for one, _, said in heard_from[:2]],
            wiring.upstream(*(one.caller for one, _ in blocked)),
            bool(heard_from) or (is_meant and len(blocked) == len(calls)),
        )
    elif services and not any(one.ingress for one in policies.on(app, "ingress")):
        policy = max(policies.on(app, "ingress"), key=lambda one: one.created_ns)
        conflict = f"{services[0].ref} is there to send it requests"
        is_exposed = any(map(wiring.is_exposed, services))
        yield _state(app, policy, "ingress", conflict, [], [], is_exposed)


def _egress(cluster: Cluster, policies: _Policies, app: App, dns: App) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    calls = [(call, call.service) for call in wiring.calls[app] if call.service]
    if policy := policies.blocking(app, "egress", dns, ("UDP", 53), dns):
        said = heard(cluster, app, ComplaintKind.DNS)
        is_heard = suffers(cluster, app, said)
        if is_heard or calls:
            evidence = [from_log(app, one.line) for one in said[:1]]
            conflict = "it needs the cluster's DNS, on UDP port 53"
            yield _state(app, policy, "egress", conflict, evidence, wiring.upstream(app), is_heard)
    for call, service in calls:
        for server in wiring.behind[service.ref][:1]:
            port = _port_of(call, server)
            if server is not app and (
                policy := policies.blocking(app, "egress", server, port, server)
            ):
                said = _complaints(cluster, call)
                evidence = [from_log(app, one.line) for one in said[:1]]
                conflict = f"it is configured to call {server.name}"
                victims = wiring.upstream(app)
                yield _state(app, policy, "egress", conflict, evidence, victims, bool(said))


def _state(
    app: App,
    policy: NetworkPolicy,
    direction: str,
    conflict: str,
    evidence: list[Evidence],
    victims: list[App],
    is_harmful: bool,
) -> Finding:
    passages = "; ".join(map(_spelled, getattr(policy, direction)))
    return finding(
        app.entity,
        "routing.network_policy",
        Precedence.EXPLAINED_CRASH if evidence else Precedence.WIRING,
        f"a network policy blocks the calls {'to' if direction == 'ingress' else 'of'} {app.name}",
        object=policy.ref,
        path=f"/spec/{direction}",
        found=f"closed for {app.name}" + (f" except to {passages}" if passages else ""),
        conflict=conflict,
        advice="Allow that traffic in this policy or another, or remove the policy.",
        evidence=evidence,
        victims=victims,
        weight=6 if evidence else 1,
        harmful=is_harmful,
    )


def _spelled(passage: Passage) -> str:
    peers = (one.cidr or spelled_selector(one.pods) or "a namespace" for one in passage.peers)
    return f"{', '.join(peers) or 'anyone'} on {', '.join(passage.ports) or 'any port'}"
