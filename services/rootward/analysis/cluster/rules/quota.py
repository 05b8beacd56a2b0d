"""A ResourceQuota keeps pods, Services or claims from being created."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rootward.analysis.cluster.fields import step
from rootward.analysis.cluster.quantities import amount, spelled
from rootward.analysis.cluster.rules.shortfall import (
    Shortfall,
    grace_s,
    is_claim_absent,
    leaving,
    requests,
    severity,
    shortfalls,
    unscheduled_pods,
)
from rootward.analysis.cluster.rules.stating import finding, quoted
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import Claim, KubeService, Quota, Ref

_EXCEEDED = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")
_UNSPECIFIED = re.compile(r"failed quota: (\S+): must specify ([\w./-]+)")
_KINDS = {
    "cpu": "quota.cpu",
    "memory": "quota.memory",
    "pods": "quota.pods",
    "services": "quota.services",
    "storage": "quota.storage",
    "persistentvolumeclaims": "quota.storage",
}
_SURGE_S = 60  # a rollout's extra pod fits once an old one has gone
_BEFORE_ACCOUNTS = 2.0  # the greatest severity


@dataclass(frozen=True)
class _Refusal:
    """`quota` has no room for `what`, or, if that is not `needed`, cannot count it."""

    quota: Quota
    resource: str
    needed: float | None
    what: str
    apps: list[App]
    said: str = ""


def findings(cluster: Cluster) -> Iterator[Finding]:
    refusals = [one for short in shortfalls(cluster) for one in _refused_pods(cluster, short)]
    if cluster.all(Quota):
        refusals += (*_refused_services(cluster), *_refused_claims(cluster))
    groups = defaultdict(list)
    for one in refusals:
        groups[one.quota.ref.namespace, _kind(one.resource)].append(one)
    making_room = leaving(cluster) if groups else set()
    for group in groups.values():
        yield _finding(cluster, group, making_room)


def _kind(resource: str) -> str:
    words = re.split(r"[./-]", resource)
    return next((_KINDS[word] for word in reversed(words) if word in _KINDS), "quota")


def _refused_pods(cluster: Cluster, short: Shortfall) -> Iterator[_Refusal]:
    app, said = short.app, short.refusal
    what = f"the next pod of {app.name}"
    match = _EXCEEDED.search(said) or _UNSPECIFIED.search(said)
    if match is None:
        if not said:
            needs = {"pods": 1.0, "count/pods": 1.0}
            for resource, value in requests(app.spec).items():
                needs[resource] = needs[f"requests.{resource}"] = value
            needs |= {f"limits.{r}": value for r, value in requests(app.spec, "limits").items()}
            yield from _refusals(cluster, app.ref.namespace, needs, what, [app])
        return
    ref = Ref("ResourceQuota", app.ref.namespace, match[1])
    if cluster.is_absent(ref):
        return
    quota = cluster.get(Quota, ref)
    if match.re is _EXCEEDED:
        quota = quota or Quota(ref=ref, used=_amounts(match[3]), hard=_amounts(match[4]))
        for resource, needed in _amounts(match[2]).items():
            if _exceeds(quota, resource, needed):
                yield _Refusal(quota, resource, needed, what, [app], said)
    elif quota is None or match[2] in quota.hard:
        yield _Refusal(quota or Quota(ref=ref), match[2], None, what, [app], said)


def _amounts(text: str) -> dict[str, float]:
    pairs = (pair.partition("=") for pair in text.split(","))
    return {resource: amount(value) or 0.0 for resource, _, value in pairs}


def _exceeds(quota: Quota, resource: str, needed: float) -> bool:
    # Thousandths of a core do not add up exactly.
    room = quota.hard.get(resource, float("inf")) - quota.used.get(resource, 0.0)
    return needed > room + 1e-6


def _refusals(
    cluster: Cluster, namespace: str, needs: dict[str, float], what: str, apps: list[App]
) -> Iterator[_Refusal]:
    for quota in cluster.all(Quota, namespace):
        # Only the API server knows whether a quota's scopes take in a pod.
        if not any(path.startswith("/spec/scope") for path in quota.fields):
            for resource, needed in needs.items():
                if needed and _exceeds(quota, resource, needed):
                    yield _Refusal(quota, resource, needed, what, apps)


def _refused_services(cluster: Cluster) -> Iterator[_Refusal]:
    """The refusal goes to whoever applied the Service, and leaves no event."""
    full = {
        quota.ref.namespace
        for quota in cluster.all(Quota)
        if any("services" in resource and _exceeds(quota, resource, 1) for resource in quota.hard)
    }
    if not full:
        return
    callers = defaultdict(list)
    for app in cluster.apps:
        if app.ref.namespace in full:
            for _, address in cluster.addresses(app):
                name, _, rest = address.host.partition(".")
                if rest.partition(".")[0] in ("", app.ref.namespace):
                    callers[Ref("Service", app.ref.namespace, name)].append(app)
    # Without a manifest, a workload that is called by its name is meant to have a Service.
    called = ((Ref("Service", app.ref.namespace, app.ref.name), app) for app in cluster.apps)
    wanted = {ref: KubeService(ref=ref, selector=a.labels) for ref, a in called if ref in callers}
    wanted |= {one.ref: one for one in cluster.picture.declared if isinstance(one, KubeService)}
    for ref, service in sorted(wanted.items()):
        if ref.namespace in full and cluster.is_absent(ref):
            needs = {"services": 1.0, "count/services": 1.0}
            if service.type in ("NodePort", "LoadBalancer"):
                needs["services.nodeports"] = len(service.ports)
            if service.type == "LoadBalancer":
                needs["services.loadbalancers"] = 1
            apps = [*cluster.apps_behind(service), *callers[ref]]
            yield from _refusals(cluster, ref.namespace, needs, f"the Service {ref.name}", apps)


def _refused_claims(cluster: Cluster) -> Iterator[_Refusal]:
    users = defaultdict(list)
    for app in cluster.apps:
        for volume in (one for pod in unscheduled_pods(app) for one in pod.spec.volumes):
            if volume.kind == "persistentVolumeClaim":
                users[Ref("PersistentVolumeClaim", app.ref.namespace, volume.source)].append(app)
    # A claim of unknown size needs a byte at least.
    wanted = {ref: Claim(ref=ref, size=1) for ref in users}
    wanted |= {one.ref: one for one in cluster.picture.declared if isinstance(one, Claim)}
    for ref, claim in sorted(wanted.items()):
        if is_claim_absent(cluster, ref, users[ref]):
            needs = {"requests.storage": claim.size, "persistentvolumeclaims": 1.0}
            of_class = f"{claim.storage_class}.storageclass.storage.k8s.io"
            needs |= {f"{of_class}/{resource}": value for resource, value in needs.items()}
            needs["count/persistentvolumeclaims"] = 1
            yield from _refusals(cluster, ref.namespace, needs, f"the claim {ref.name}", users[ref])


def _finding(cluster: Cluster, group: list[_Refusal], making_room: set[App]) -> Finding:
    first = max(group, key=lambda one: max(map(severity, one.apps), default=0))
    quota, resource, namespace = first.quota, first.resource, first.quota.ref.namespace
    apps = list(dict.fromkeys(app for one in group for app in one.apps))
    if first.needed is None:
        conflict = f"{first.what} does not set {resource}, which such a quota demands"
        advice = f"Set {resource} on each of its containers, or give a default in a LimitRange."
    else:
        used = quota.used.get(resource, 0.0)
        is_sized = first.needed > 1 or "storage" not in resource.rpartition("/")[2]
        more = f"{spelled(first.needed, resource)} more" if is_sized else "more"
        conflict = f"{spelled(used, resource)} is in use, and {first.what} needs {more}"
        target = f" to {spelled(used + first.needed, resource)} or more" if is_sized else ""
        advice = f"Raise the quota{target}, or {'free some of it' if used else 'ask for less'}."
    is_passing = bool(apps) and first.needed is not None and making_room.issuperset(apps)
    return finding(
        Entity(EntityKind.NAMESPACE, namespace),
        _kind(resource),
        Precedence.ADMISSION,
        f"a quota of {namespace} keeps out {first.what}",
        object=quota.ref,
        path=f"/spec/hard/{step(resource)}",
        found=spelled(quota.hard[resource], resource) if resource in quota.hard else "set",
        conflict=conflict,
        advice=advice,
        evidence=quoted("the API server", first.said),
        victims=apps,
        weight=_BEFORE_ACCOUNTS + sum(map(severity, apps)),
        harmful=not (is_passing and cluster.picture.only_look),
        wait_s=_wait_s(first.resource, apps),
    )


def _wait_s(resource: str, apps: list[App]) -> float:
    if _kind(resource) == "quota.services":
        return 0
    return min((grace_s(app, _SURGE_S) for app in apps), default=_SURGE_S)
