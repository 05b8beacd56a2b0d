"""Fills in what `kubectl describe` leaves out, from the manifest of an object or of its owner."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from rootward.analysis.cluster.view import is_ready
from rootward.events.objects import AnyObject, Claim, Container, Pod, PodSpec, Ref, Workload

_MAX_OWNERS = 3


def filled(objects: Mapping[Ref, AnyObject], declared: Mapping[Ref, AnyObject]) -> list[AnyObject]:
    """Leaves `fields` alone: they hold what was seen, and are compared with the manifests."""
    full = {**declared, **{ref: one for ref, one in objects.items() if not one.partial}}
    pods: defaultdict[Ref | None, list[Pod]] = defaultdict(list)
    for one in objects.values():
        if isinstance(one, Pod):
            pods[one.owner].append(one)
    done: list[AnyObject] = []
    for one in objects.values():
        if one.partial and isinstance(one, Claim):
            one = _claim(one, full.get(one.ref))
        elif one.partial and isinstance(one, Pod):
            one = replace(one, spec=_spec(one.spec, _full_spec(one, objects, full)))
        elif one.partial and isinstance(one, Workload):
            one = replace(one, template=_spec(one.template, _full_spec(one, objects, full)))
            if one.ref.kind in ("ReplicaSet", "StatefulSet") and (own := pods[one.ref]):
                one = replace(one, available=sum(is_ready(p) and not p.deleting for p in own))
        done.append(one)
    return done


def _full_spec(
    one: AnyObject, objects: Mapping[Ref, AnyObject], full: Mapping[Ref, AnyObject]
) -> PodSpec | None:
    refs = [one.ref]
    while (known := objects.get(refs[-1])) and known.owner and len(refs) <= _MAX_OWNERS:
        refs.append(known.owner)
    # Without the ReplicaSet, its name still gives the Deployment's.
    if refs[-1].kind == "ReplicaSet" and (suffix := one.labels.get("pod-template-hash")):
        refs.append(Ref("Deployment", one.ref.namespace, refs[-1].name.removesuffix(f"-{suffix}")))
    for source in map(full.get, refs):
        if isinstance(source, Pod | Workload):
            return source.spec if isinstance(source, Pod) else source.template
    return None


def _spec(seen: PodSpec, full: PodSpec | None) -> PodSpec:
    if full is None:
        return seen
    containers = {one.name: one for one in full.containers}
    return replace(
        seen,
        containers=[_container(one, containers.get(one.name)) for one in seen.containers],
        pull_secrets=full.pull_secrets,
        node_affinity=full.node_affinity,
        affinity=full.affinity,
        anti_affinity=full.anti_affinity,
        dns_policy=full.dns_policy,
        name_servers=full.name_servers,
        host_network=full.host_network,
        host_pid=full.host_pid,
        fs_group=full.fs_group,
    )


def _container(seen: Container, full: Container | None) -> Container:
    if full is None:
        return seen
    names = {(port.number, port.protocol): port.name for port in full.ports}
    return replace(
        seen,
        ports=[
            replace(port, name=port.name or names.get((port.number, port.protocol), ""))
            for port in seen.ports
        ],
        privileged=full.privileged,
        capabilities=full.capabilities,
        run_as_user=full.run_as_user,
    )


def _claim(seen: Claim, full: AnyObject | None) -> Claim:
    if not isinstance(full, Claim):
        return seen
    # No class and an empty one look alike, and only the latter stays so.
    is_classless = seen.storage_class is None and full.storage_class == ""
    return replace(
        seen,
        size=seen.size or full.size,
        access_modes=seen.access_modes or full.access_modes,
        selector=full.selector,
        storage_class="" if is_classless else seen.storage_class,
    )
