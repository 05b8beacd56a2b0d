"""Runs every rule, and sorts the findings into faults: each a cause, followed by its symptoms."""

from collections.abc import Callable, Iterable

from rootward.analysis.cluster.rules import (
    address,
    dependency,
    dns,
    gateway,
    image,
    missing,
    network_policy,
    node,
    permission,
    port_conflict,
    probe,
    quota,
    replicas,
    runtime,
    scheduling,
    selector,
    service_port,
    unexplained,
    unseen_address,
    volume,
)
from rootward.analysis.cluster.view import Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import EntityKind

RULES: list[Callable[[Cluster], Iterable[Finding]]] = [
    node.findings,
    quota.findings,
    missing.findings,
    scheduling.findings,
    volume.findings,
    image.findings,
    runtime.findings,
    replicas.findings,
    port_conflict.findings,
    probe.findings,
    dependency.findings,
    permission.findings,
    dns.findings,
    address.findings,
    unseen_address.findings,
    selector.findings,
    service_port.findings,
    gateway.findings,
    network_policy.findings,
    unexplained.findings,
]


def findings(cluster: Cluster) -> list[Finding]:
    """The likeliest cause first, and one for each entity and kind."""
    found = sorted((finding for rule in RULES for finding in rule(cluster)), key=order)
    first: dict[str, Finding] = {}
    blamed = set()
    for finding in found:
        # That it crashes or is not ready adds nothing to a reason why.
        if finding.precedence != Precedence.UNEXPLAINED or finding.entity not in blamed:
            first.setdefault(finding.key, finding)
        if finding.harmful:
            blamed.add(finding.entity)
    return list(first.values())


def order(finding: Finding) -> tuple[bool, int, float, str]:
    return not finding.harmful, finding.precedence, -finding.weight, finding.key


def faults(ordered: Iterable[Finding], cluster: Cluster) -> list[list[Finding]]:
    groups: list[list[Finding]] = []
    for finding in ordered:
        below = _below(finding, cluster)
        for group in groups:
            if any(_explains(one, finding, below) for one in group):
                group.append(finding)
                break
        else:
            groups.append([finding])
    return groups


def _below(finding: Finding, cluster: Cluster) -> set[str]:
    """Only what may follow from a callee's trouble is looked up in the call graph."""
    if finding.precedence != Precedence.UNEXPLAINED:
        return set()
    apps = (app for app in cluster.apps if app.entity == finding.entity)
    return {callee.name for app in apps for callee in cluster.depends_on(app)}


def _explains(cause: Finding, other: Finding, below: set[str]) -> bool:
    if cause.entity == other.entity:
        return True
    is_victim = other.entity.kind is EntityKind.SERVICE and other.entity.name in cause.victims
    return is_victim or bool(below & {cause.entity.name, *cause.victims})
