"""Which reads of Kubernetes are allowed, and the one spelling in which they are then made."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rootward.adapters.kubernetes_reads import RESOURCES
from rootward.events.probes import KubeRead, KubeVerb
from rootward.formats.cluster.objects import NOT_NAMESPACED, WORKLOADS
from rootward.formats.text import quoted
from rootward.probe.reading import NotAllowed

_SHORT_NAMES = {
    "po": "Pod",
    "svc": "Service",
    "no": "Node",
    "ev": "Event",
    "cm": "ConfigMap",
    "quota": "ResourceQuota",
    "pvc": "PersistentVolumeClaim",
    "pv": "PersistentVolume",
    "sa": "ServiceAccount",
    "deploy": "Deployment",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "rs": "ReplicaSet",
    "sc": "StorageClass",
    "hpa": "HorizontalPodAutoscaler",
    "netpol": "NetworkPolicy",
    "ing": "Ingress",
}
_KINDS = _SHORT_NAMES | {
    spelling: kind for kind, (_, plural) in RESOURCES.items() for spelling in (kind.lower(), plural)
}
# None of these can end a part of a path, or a term of a field selector.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,252}")
_SELECTOR = re.compile(r"[A-Za-z0-9_./=!,() -]{1,1000}")


def checked(step: KubeRead, namespaces: Sequence[str]) -> KubeRead:
    """With its kind as Kubernetes spells it. Raises NotAllowed."""
    kind = _kind(step)
    for what in ("namespace", "name", "container"):
        if (name := getattr(step, what)) and not _NAME.fullmatch(name):
            raise NotAllowed(f"{quoted(name)} is not a {what} in Kubernetes")
    if step.selector and not _SELECTOR.fullmatch(step.selector):
        raise NotAllowed(f"{quoted(step.selector)} is not a label selector such as app=web")
    namespace = "" if kind in NOT_NAMESPACED else step.namespace
    if namespace and namespaces and namespace not in namespaces:
        raise NotAllowed(f"the namespace {namespace} is not among kubernetes.namespaces")
    if step.verb is KubeVerb.LOGS:
        if kind not in ("Pod", "Service", *WORKLOADS):
            raise NotAllowed(f"a {kind} has no logs; name a pod, a workload or a Service")
        if not (step.name or step.selector):
            raise NotAllowed("logs need a name or a selector")
    return replace(step, kind=kind, namespace=namespace)


def _kind(step: KubeRead) -> str:
    if not step.kind and step.verb is KubeVerb.EVENTS and not (step.name or step.selector):
        return ""
    if not step.kind and step.verb in (KubeVerb.LOGS, KubeVerb.EVENTS):
        return "Pod"
    name, _, suffix = step.kind.lower().partition(".")
    if "secret" in name:
        raise NotAllowed("Secrets are never read")
    if kind := _KINDS.get(name):
        *group, version = RESOURCES[kind][0].split("/")[2:]
        if suffix.rstrip(".") in ("", *group, ".".join([version, *group])):
            return kind
    raise NotAllowed(f"{quoted(step.kind)} is not one of the kinds read: {', '.join(RESOURCES)}")
