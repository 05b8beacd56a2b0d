"""Whether a patch is what its kind says, and whether it hands out power."""

import re

from rootward.analysis.cluster.fields import differing, nest, readable
from rootward.events.actions import ActionKind, Patch
from rootward.events.objects import MAX_VALUE

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
KINDS = (*WORKLOADS, "Service", "ConfigMap", "Ingress", "NetworkPolicy")

_POD = "/spec/template/spec"
_CONTAINER = rf"{_POD}/(?:containers|initContainers)/[^/]+"
_PLACEMENT = "nodeSelector|nodeName|affinity|tolerations|topologySpreadConstraints|schedulerName"
_MAY_CHANGE = {
    ActionKind.RESTORE: (KINDS, "/spec|/data"),
    ActionKind.ROLL_BACK: (WORKLOADS, "/spec/template"),
    ActionKind.SCALE: (("Deployment", "StatefulSet"), "/spec/replicas"),
    ActionKind.SET_RESOURCES: (WORKLOADS, f"{_CONTAINER}/resources"),
    ActionKind.REPAIR_SERVICE: (("Service",), "/spec/(?:selector|ports)"),
    ActionKind.REPAIR_PROBE: (WORKLOADS, f"{_CONTAINER}/(?:liveness|readiness|startup)Probe"),
    ActionKind.REPAIR_PLACEMENT: (WORKLOADS, f"{_POD}/(?:{_PLACEMENT})"),
    ActionKind.RESTORE_CONFIG_MAP: (("ConfigMap",), "/data"),
}
_MAY_CREATE = (ActionKind.RESTORE, ActionKind.RESTORE_CONFIG_MAP)

# Setting one of these grants something, and taking it away does not.
_POWER = re.compile(
    rf"{_POD}/(?:host(?:PID|IPC|Network)|shareProcessNamespace)$"
    rf"|{_POD}/volumes/[^/]+/hostPath/path$|{_CONTAINER}/ports/[^/]+/hostPort$"
    rf"|{_CONTAINER}/securityContext/(?:privileged$|capabilities/add/)|/spec/externalIPs/"
)
# These allow something unless they are false.
_SWITCH = re.compile(r".*/(?:allowPrivilegeEscalation|automountServiceAccountToken)$")
# These forbid something while they are true.
_GUARD = re.compile(r".*/securityContext/(?:runAsNonRoot|readOnlyRootFilesystem)$")
_USER = re.compile(r".*/securityContext/(?:runAsUser|runAsGroup)$")
_CONFINEMENT = re.compile(r".*/securityContext/(?!fsGroup)|/spec/template/spec/hostUsers$")


def flaw(patch: Patch) -> str:
    """Why it must not be applied by anyone's leave. Empty if it is sound."""
    kinds, pattern = _MAY_CHANGE.get(patch.kind, ((), ""))
    if patch.object.kind not in kinds:
        return f"{patch.kind} is not an action on a {patch.object.kind}"
    if not patch.uid and (patch.kind not in _MAY_CREATE or patch.before):
        return f"{patch.object} can be made again only by a restore, and only from nothing"
    paths = differing(patch.before, patch.after)
    if patch.uid and not paths:
        return f"it changes nothing in {patch.object}"
    top = "/data" if patch.object.kind == "ConfigMap" else "/spec"
    for path in paths:
        if not re.match(f"(?:{pattern})(?:/|$)", path) or not f"{path}/".startswith(f"{top}/"):
            return f"{patch.kind} may not change {readable(path) or repr(path)}"
        if len(str(patch.after.get(path))) > MAX_VALUE:
            return f"only the beginning of {readable(path)} is known, since it is so long"
    try:
        nest(patch.before)
        nest(patch.after)
    except (AttributeError, TypeError, ValueError):
        return f"its fields do not make up a {patch.object.kind}"
    return ""


def grant(patch: Patch) -> str:
    """A field by which it may give pods more power, or open a Service to the outside."""
    paths = differing(patch.before, patch.after)
    return next((readable(path) for path in paths if _grants(path, patch)), "")


def _grants(path: str, patch: Patch) -> bool:
    old, new = patch.before.get(path), patch.after.get(path)
    if path in (f"{_POD}/serviceAccountName", f"{_POD}/serviceAccount"):
        # What an account may do cannot be seen from here. One of the workload's name is its own.
        return new not in (None, "default", patch.object.name)
    if path == "/spec/type":
        return new in ("NodePort", "LoadBalancer", "ExternalName")
    if _POWER.match(path):
        return bool(new)
    if _SWITCH.match(path):
        return new is True or old is False
    if _GUARD.match(path):
        return old is True
    if _USER.match(path):
        return not new
    if "/securityContext/capabilities/drop/" in path:
        return old is not None
    return bool(_CONFINEMENT.match(path)) and (old, new) != (None, None)
