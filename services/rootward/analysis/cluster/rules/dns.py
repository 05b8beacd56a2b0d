"""Names that exist and do not resolve: by a pod's own settings, or because the DNS is down."""

from collections.abc import Iterator

from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Heard, ailing, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import entity_of, wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import KubeService, PodSpec, Ref, Workload
from rootward.times import SECOND

_KIND = "routing.dns"
_SERVICE = Ref("Service", "kube-system", "kube-dns")
_MANY = 3
_NEGATIVE_CACHE_S = 60


def findings(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_observed:
        return
    failing: dict[App, Heard] = {}
    servers = [app for app in cluster.apps if app.labels.get("k8s-app") == _SERVICE.name]
    for app in cluster.apps:
        said = [one for one in heard(cluster, app, ComplaintKind.DNS) if _exists(cluster, app, one)]
        said = said if suffers(cluster, app, said) else []
        if app in servers:
            continue
        if own := _own_settings(cluster, app, said):
            yield own
        elif named := [one for one in said if one.complaint.host]:
            failing[app] = named[0]
    is_down = bool(servers) and not any(_may_answer(cluster, app) for app in servers)
    if is_down or len(failing) >= _MANY:
        yield _cluster_dns(cluster, servers, failing, is_down)
    else:
        yield from (_unresolved(cluster, app, said) for app, said in failing.items())


def _may_answer(cluster: Cluster, server: App) -> bool:
    """Where its pods were not listed, only its workload's status can tell."""
    if server.pods or cluster.picture.has_all("Pod", server.ref.namespace):
        return bool(server.ready_pods)
    return bool(server.workload and server.workload.available)


def _exists(cluster: Cluster, app: App, said: Heard) -> bool:
    """Or may, if the line does not give the name. A headless Service needs a pod that is ready."""
    if not said.complaint.host:
        return True
    service = cluster.service_at(said.complaint.host, app.ref.namespace)
    if service is None or service.type == "ExternalName":
        return False
    behind = wiring_of(cluster).behind[service.ref]
    # Resolvers remember for a while that a name did not exist. kubectl describe gives no age.
    pods = [pod for one in behind for pod in one.pods] or app.pods
    born_ns = service.created_ns or min((pod.created_ns for pod in pods), default=0)
    if 0 < said.line.time_ns < born_ns + _NEGATIVE_CACHE_S * SECOND:
        return False
    is_all_ready = all(one.pods and one.ready_pods == one.pods for one in behind)
    return service.cluster_ip != "None" or (bool(behind) and is_all_ready)


def _spec(cluster: Cluster, app: App) -> PodSpec:
    """kubectl describe leaves the DNS settings out, so its manifest has to tell them."""
    seen = app.workload or app.pods[0]
    declared = cluster.declared(Workload, app.ref) if seen.partial else None
    return declared.template if declared and not app.spec.dns_policy else app.spec


def _own_settings(cluster: Cluster, app: App, said: list[Heard]) -> Finding | None:
    spec, wiring = _spec(cluster, app), wiring_of(cluster)
    policy, path = spec.dns_policy or "ClusterFirst", f"{spec_path(app)}/dnsPolicy"
    service = cluster.get(KubeService, _SERVICE)
    is_failing = app in ailing(cluster)
    calls = [c for c in wiring.calls[app] if c.service and c.address.host != c.service.cluster_ip]
    if policy == "None" and not (service and service.cluster_ip in spec.name_servers):
        found = f"None, with the name servers {', '.join(spec.name_servers)}"
        conflict = "those are not known to be the cluster's DNS, which alone has Services' names"
        # They may forward to it, as a cache on the node does.
        is_harmful = bool(said) or is_failing
    elif policy == "Default" or (policy == "ClusterFirst" and spec.host_network):
        found = policy if policy == "Default" else f"{policy}, with hostNetwork"
        conflict = "the pod then asks its node's resolver, which does not know Services' names"
        is_harmful = any(one.complaint.host for one in said) or bool(calls and (said or is_failing))
    else:
        return None
    if not (is_harmful or calls):
        return None
    right = "ClusterFirstWithHostNet" if spec.host_network else "ClusterFirst"
    edits = [Edit(app.ref, path, right)]
    if policy == "None":
        edits.append(Edit(app.ref, f"{spec_path(app)}/dnsConfig/nameservers", remove=True))
    return finding(
        app.entity,
        _KIND,
        Precedence.EXPLAINED_CRASH,
        f"{app.name} cannot resolve the names of Services",
        object=app.ref,
        path=path,
        found=found,
        conflict=conflict,
        advice=f"Set dnsPolicy to {right}.",
        evidence=[from_log(app, one.line) for one in said[:1]],
        victims=wiring.upstream(app),
        edits=edits if said and app.workload else [],
        weight=4 + bool(said),
        harmful=is_harmful,
    )


def _cluster_dns(
    cluster: Cluster, servers: list[App], failing: dict[App, Heard], is_down: bool
) -> Finding:
    entity = servers[0].entity if servers else entity_of(_SERVICE)
    return finding(
        entity,
        _KIND,
        Precedence.EXPLAINED_CRASH,
        f"{entity.name}, the cluster's DNS, does not answer",
        object=servers[0].ref if servers else _SERVICE,
        path="/status",
        found="without a ready pod" if is_down else "not known to be down",
        conflict="every pod needs it to find Services"
        if is_down
        else "several workloads cannot resolve Services that exist",
        advice="Restore its pods." if is_down else "Check its Corefile, its log and its Service.",
        evidence=[from_log(app, said.line) for app, said in list(failing.items())[:3]],
        victims=cluster.apps if is_down else wiring_of(cluster).upstream(*failing),
        weight=10,
    )


def _unresolved(cluster: Cluster, app: App, said: Heard) -> Finding:
    return finding(
        app.entity,
        _KIND,
        Precedence.WIRING,
        f"{app.name} cannot resolve {said.complaint.host}",
        object=app.ref,
        path=f"{spec_path(app)}/dnsPolicy",
        found=app.spec.dns_policy or "not known",
        conflict=f"{said.complaint.host} is a Service that exists, and does not resolve",
        advice="Check its dnsPolicy and dnsConfig, the cluster's DNS, and policies on its egress.",
        evidence=[from_log(app, said.line)],
        victims=wiring_of(cluster).upstream(app),
        harmful=app in ailing(cluster),
    )
