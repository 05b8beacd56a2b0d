"""Finds workloads and identities that have gained power over their node or the cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from rootward.analysis.cluster.action_kinds import POD
from rootward.analysis.cluster.fields import item
from rootward.analysis.cluster.ledger import Tracked
from rootward.analysis.cluster.reach import account_of, apps_under
from rootward.analysis.cluster.rules.stating import finding
from rootward.analysis.cluster.view import Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import AnyObject, Binding, PodSpec, Workload

KIND = "security.privilege_change"
_AS_GOOD_AS_ROOT = {"ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_PTRACE", "SYS_RAWIO", "NET_ADMIN"}
_SENSITIVE_PATHS = ("", "/etc", "/root", "/proc", "/var/lib/kubelet", "/etc/kubernetes")
_ADVICE = "If nobody meant this, undo it and find out who did; else mark this incident false."


class Power(NamedTuple):
    path: str
    found: str
    meaning: str


def privileges_gained(tracked: Tracked, cluster: Cluster) -> Iterator[Finding]:
    current = tracked.current
    if not isinstance(current, Workload | Binding) or not current.fields:
        return
    # Until a version has been accepted, the first that was seen says less than a manifest.
    before = tracked.good if tracked.proven else tracked.declared or tracked.good
    is_declared = tracked.declared is not None and before is tracked.declared
    conflict = (
        f"{'its manifest' if is_declared else 'its last good version'} grants no such thing"
        if before
        else "it has only just been created"
    )
    allowed = [one for one in (before, tracked.declared) if one]
    if isinstance(current, Binding):
        yield from _bindings(current, allowed, conflict, cluster)
    # Network plug-ins and storage drivers are installed there, and need all this.
    elif before or current.ref.namespace != "kube-system":
        yield from _workload(current, allowed, conflict, cluster)


def _workload(
    workload: Workload, allowed: list[AnyObject], conflict: str, cluster: Cluster
) -> Iterator[Finding]:
    had = {p.meaning for one in allowed if isinstance(one, Workload) for p in _powers(one.template)}
    [app] = apps_under(workload, cluster)
    for power in _powers(workload.template):
        if power.meaning not in had:
            yield finding(
                app.entity,
                KIND,
                Precedence.SECURITY,
                f"{app.name} now {power.meaning}",
                object=workload.ref,
                path=f"{POD}/{power.path}",
                found=power.found,
                conflict=conflict,
                advice=_ADVICE,
            )
            return


def _powers(spec: PodSpec) -> Iterator[Power]:
    for one in spec.containers:
        context = f"{'initContainers' if one.is_init else 'containers'}/{item(one.name)}"
        context += "/securityContext"
        if one.privileged:
            yield Power(f"{context}/privileged", "true", "runs privileged")
        for name in sorted({n.removeprefix("CAP_") for n in one.capabilities} & _AS_GOOD_AS_ROOT):
            yield Power(f"{context}/capabilities/add", name, f"has the capability {name}")
    if spec.host_pid:
        yield Power("hostPID", "true", "sees its node's processes")
    if spec.host_network:
        yield Power("hostNetwork", "true", "shares its node's network")
    for volume in spec.volumes:
        is_sensitive = volume.source.rstrip("/") in _SENSITIVE_PATHS or ".sock" in volume.source
        if volume.kind == "hostPath" and volume.source and is_sensitive:
            path = f"volumes/{item(volume.name)}/hostPath/path"
            yield Power(path, volume.source, f"mounts its node's {volume.source}")


def _bindings(
    binding: Binding, allowed: list[AnyObject], conflict: str, cluster: Cluster
) -> Iterator[Finding]:
    if (binding.role.kind, binding.role.name) != ("ClusterRole", "cluster-admin"):
        return
    alike = [one for one in allowed if isinstance(one, Binding) and one.role == binding.role]
    for subject in binding.subjects:
        if any(subject in one.subjects for one in alike):
            continue
        users = [app.entity for app in cluster.apps if account_of(app) == subject]
        # A person or a group belongs to no service, and has power over every namespace.
        namespace = subject.namespace or binding.ref.namespace or "*"
        entity = users[0] if len(users) == 1 else Entity(EntityKind.NAMESPACE, namespace)
        yield finding(
            entity,
            KIND,
            Precedence.SECURITY,
            f"{entity.name if len(users) == 1 else subject} is now bound to cluster-admin",
            object=binding.ref,
            path="/subjects",
            found=f"{subject}, with the role cluster-admin",
            conflict=conflict,
            advice=_ADVICE,
        )
