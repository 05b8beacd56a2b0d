"""What is read of a cluster, and what is kept of each object."""

from collections.abc import Sequence
from dataclasses import replace

from rootward.adapters.bus import MAX_MESSAGE_BYTES
from rootward.adapters.kubernetes import Json
from rootward.adapters.kubernetes_reads import RESOURCES, Scope
from rootward.events.objects import AnyObject, KubeEvent, Object, Ref
from rootward.formats.cluster.objects import NOT_NAMESPACED, typed

_SCHEDULER = Scope("Lease", "kube-system", "metadata.name=kube-scheduler")
_ABOUT_NODES = Scope("Event", "default", "involvedObject.kind=Node")
# Named one by one, since some trouble is Normal too: a pull's BackOff, or FailedBinding.
_ROUTINE = frozenset(
    ("Created", "AddedInterface", "LeaderElection", "Sync", "SawCompletedJob", "Completed")
)
_MAX_CHARACTERS = MAX_MESSAGE_BYTES // 5  # one may take four bytes


def scopes_in(namespaces: Sequence[str]) -> list[Scope]:
    scopes = [
        Scope(kind, namespace)
        for kind in RESOURCES
        if kind != _SCHEDULER.kind
        for namespace in (namespaces if namespaces and kind not in NOT_NAMESPACED else [""])
    ]
    if namespaces and _ABOUT_NODES.namespace not in namespaces:
        scopes.append(_ABOUT_NODES)
    return list(dict.fromkeys([*scopes, _SCHEDULER]))


def kept(document: Json) -> AnyObject | None:
    """None for what no rule could use."""
    one = typed(document)
    if one is None or (isinstance(one, KubeEvent) and not one.warning and one.reason in _ROUTINE):
        return None
    return fitted(one)


def fitted(one: AnyObject) -> AnyObject:
    """Small enough for one message: if need be without its fields, or with only its name."""
    if len(repr(one)) <= _MAX_CHARACTERS:
        return one
    one = replace(one, fields={}, annotations={}, partial=True)
    if len(repr(one)) <= _MAX_CHARACTERS:
        return one
    return Object(ref=one.ref, uid=one.uid, owner=one.owner, partial=True)


def listed_name(ref: Ref) -> str:
    return f"{ref.namespace}/{ref.name}"
