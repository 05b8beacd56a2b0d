"""From an object in Kubernetes' JSON to the typed model. Every source comes through here."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from rootward.analysis.cluster.fields import flatten
from rootward.events import objects as model
from rootward.events.objects import MAX_VALUE, AnyObject, Ref, Scalar
from rootward.formats.cluster import network
from rootward.formats.cluster import values as v
from rootward.formats.cluster.pods import container_statuses, pod_spec

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")
NOT_NAMESPACED = ("Node", "Namespace", "PersistentVolume", "StorageClass", "ClusterRoleBinding")
_MAX_ANNOTATION = 1024
_MAX_MESSAGE = 2000
# It repeats the whole object, a Secret's values included.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# What people set. Pods and ReplicaSets only repeat their owner's template.
_SETTABLE = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "Service", "Ingress"), ("spec",)),
    **dict.fromkeys(("ResourceQuota", "NetworkPolicy", "HorizontalPodAutoscaler"), ("spec",)),
    **dict.fromkeys(("PersistentVolumeClaim", "Node"), ("spec",)),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), ("roleRef", "subjects")),
    "ConfigMap": ("data",),
}


def typed(document: v.Json, partial: bool = False) -> AnyObject | None:
    """None for a kind that the rules have no use for. Of a Secret, only the name is kept."""
    kind, name = v.text(document, "kind"), v.text(document, "metadata.name")
    if kind not in _READERS or not name:
        return None
    namespace = "" if kind in NOT_NAMESPACED else v.text(document, "metadata.namespace", "default")
    cls, particulars = _READERS[kind]
    made: AnyObject = cls(
        ref=Ref(kind, namespace, name),
        uid=v.text(document, "metadata.uid"),
        created_ns=v.moment(document, "metadata.creationTimestamp"),
        deleting=v.at(document, "metadata.deletionTimestamp") is not None,
        labels=v.mapping(document, "metadata.labels"),
        annotations={} if kind == "Secret" else _annotations(document),
        owner=_owner(document, namespace),
        fields=_fields(document, kind),
        partial=partial,
        **particulars(document),
    )
    return made


def _annotations(document: v.Json) -> dict[str, str]:
    annotations = v.mapping(document, "metadata.annotations")
    return {k: value[:_MAX_ANNOTATION] for k, value in annotations.items() if k != _LAST_APPLIED}


def _owner(document: v.Json, namespace: str) -> Ref | None:
    owners = v.items(document, "metadata.ownerReferences")
    owner = next((one for one in owners if v.flag(one, "controller")), None)
    return Ref(v.text(owner, "kind"), namespace, v.text(owner, "name")) if owner else None


def _fields(document: v.Json, kind: str) -> dict[str, Scalar]:
    fields = flatten({key: document.get(key) for key in _SETTABLE.get(kind, ())})
    return {
        path: _shortened(value) if isinstance(value, str) else value
        for path, value in fields.items()
    }


def _shortened(value: str) -> str:
    """Still differs when the value does."""
    if len(value) <= MAX_VALUE:
        return value
    digest = blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()
    return f"{value[:MAX_VALUE]}... ({len(value)} characters, {digest})"


def _workload(document: v.Json) -> v.Json:
    if document["kind"] == "DaemonSet":
        desired = v.number(document, "status.desiredNumberScheduled")
        available = v.number(document, "status.numberAvailable")
        updated = v.number(document, "status.updatedNumberScheduled")
    else:
        desired = v.number(document, "spec.replicas", 1)
        ready = v.number(document, "status.readyReplicas")
        available = v.number(document, "status.availableReplicas", ready)
        updated = v.number(document, "status.updatedReplicas")
    seen = v.number(document, "status.observedGeneration")
    is_unseen = seen < v.number(document, "metadata.generation")
    return {
        "desired": desired,
        "available": available,
        "updated": updated,
        "rolling": is_unseen or updated < max(desired, v.number(document, "status.replicas")),
        "selector": v.selector(document, "spec.selector"),
        "pod_labels": v.mapping(document, "spec.template.metadata.labels"),
        "template": pod_spec(v.at(document, "spec.template.spec")),
        "conditions": v.conditions(document),
    }


def _pod(document: v.Json) -> v.Json:
    return {
        "spec": pod_spec(document.get("spec")),
        **{key: v.text(document, f"status.{key}") for key in ("phase", "reason", "message")},
        "ip": v.text(document, "status.podIP"),
        "conditions": v.conditions(document),
        "statuses": container_statuses(document),
    }


def _node(document: v.Json) -> v.Json:
    return {
        "unschedulable": v.flag(document, "spec.unschedulable"),
        "taints": [
            model.Taint(v.text(one, "key"), v.text(one, "value"), v.text(one, "effect"))
            for one in v.items(document, "spec.taints")
        ],
        "allocatable": v.amounts(document, "status.allocatable"),
        "requested": v.amounts(document, "status.requested"),
        "conditions": v.conditions(document),
    }


def _event(document: v.Json) -> v.Json:
    """Of either API: core/v1 or events.k8s.io."""

    def first_of(read: Callable[[Any, str], int], *paths: str) -> int:
        return next(filter(None, (read(document, path) for path in paths)), 0)

    about = document.get("involvedObject") or document.get("regarding")
    began = ("firstTimestamp", "deprecatedFirstTimestamp", "eventTime")
    ended = ("series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp")
    return {
        "about": _ref(about),
        "about_uid": v.text(about, "uid"),
        "warning": v.text(document, "type") == "Warning",
        "reason": v.text(document, "reason"),
        "message": (v.text(document, "message") or v.text(document, "note"))[:_MAX_MESSAGE],
        "count": first_of(v.number, "series.count", "count", "deprecatedCount") or 1,
        "first_ns": first_of(v.moment, *began, "metadata.creationTimestamp"),
        "last_ns": first_of(v.moment, *ended, *began, "metadata.creationTimestamp"),
    }


def _ref(document: Any, kind: str = "") -> Ref:
    kind = v.text(document, "kind", kind)
    namespace = "" if kind in NOT_NAMESPACED else v.text(document, "namespace")
    return Ref(kind, namespace, v.text(document, "name"))


def _config_map(document: v.Json) -> v.Json:
    data = dict.fromkeys(v.mapping(document, "binaryData"), "") | v.mapping(document, "data")
    return {"data": {key: _shortened(value) for key, value in data.items()}}


def _quota(document: v.Json) -> v.Json:
    hard = v.amounts(document, "spec.hard") or v.amounts(document, "status.hard")
    return {"hard": hard, "used": v.amounts(document, "status.used")}


def _claim(document: v.Json) -> v.Json:
    has_class = v.at(document, "spec.storageClassName") is not None
    return {
        "phase": v.text(document, "status.phase"),
        "volume": v.text(document, "spec.volumeName"),
        "storage_class": v.text(document, "spec.storageClassName") if has_class else None,
        "access_modes": v.texts(document, "spec.accessModes"),
        "size": v.amounts(document, "spec.resources.requests").get("storage", 0.0),
        "selector": v.selector(document, "spec.selector"),
    }


def _volume(document: v.Json) -> v.Json:
    claim = v.at(document, "spec.claimRef")
    return {
        "phase": v.text(document, "status.phase"),
        "claim": _ref(claim, "PersistentVolumeClaim") if claim else None,
        "storage_class": v.text(document, "spec.storageClassName"),
        "access_modes": v.texts(document, "spec.accessModes"),
        "size": v.amounts(document, "spec.capacity").get("storage", 0.0),
    }


def _storage_class(document: v.Json) -> v.Json:
    waits = v.text(document, "volumeBindingMode") == "WaitForFirstConsumer"
    return {"provisioner": v.text(document, "provisioner"), "waits_for_pod": waits}


def _autoscaler(document: v.Json) -> v.Json:
    target = _ref(v.at(document, "spec.scaleTargetRef"))
    return {
        "target": Ref(target.kind, v.text(document, "metadata.namespace", "default"), target.name),
        "least": v.number(document, "spec.minReplicas", 1),
        "most": v.number(document, "spec.maxReplicas", 1),
        "current": v.number(document, "status.currentReplicas"),
    }


def _binding(document: v.Json) -> v.Json:
    subjects = [_ref(one) for one in v.items(document, "subjects")]
    return {"role": _ref(document.get("roleRef")), "subjects": subjects}


def _lease(document: v.Json) -> v.Json:
    return {
        "holder": v.text(document, "spec.holderIdentity"),
        "renewed_ns": v.moment(document, "spec.renewTime"),
        "duration_s": v.number(document, "spec.leaseDurationSeconds"),
    }


_READERS: dict[str, tuple[Callable[..., AnyObject], Callable[[v.Json], v.Json]]] = {
    **dict.fromkeys(WORKLOADS, (model.Workload, _workload)),
    **dict.fromkeys(("Secret", "ServiceAccount", "Namespace"), (model.Object, lambda _: {})),
    **dict.fromkeys(("Endpoints", "EndpointSlice"), (model.Endpoints, network.endpoints)),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), (model.Binding, _binding)),
    "Pod": (model.Pod, _pod),
    "Service": (model.KubeService, network.service),
    "NetworkPolicy": (model.NetworkPolicy, network.policy),
    "Ingress": (model.Ingress, network.ingress),
    "Node": (model.Node, _node),
    "Event": (model.KubeEvent, _event),
    "ConfigMap": (model.ConfigMap, _config_map),
    "ResourceQuota": (model.Quota, _quota),
    "PersistentVolumeClaim": (model.Claim, _claim),
    "PersistentVolume": (model.Volume, _volume),
    "StorageClass": (model.StorageClass, _storage_class),
    "HorizontalPodAutoscaler": (model.Autoscaler, _autoscaler),
    "Lease": (model.Lease, _lease),
}
KINDS = frozenset(_READERS)
