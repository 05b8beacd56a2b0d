"""Whether a patch is what its kind says, and whether it hands out power."""

import re

from rootward.analysis.cluster.action_kinds import CONTAINER, MAY_CREATE, POD, acts_on, may_change
from rootward.analysis.cluster.fields import differing, nest, readable
from rootward.events.actions import Patch
from rootward.events.objects import MAX_VALUE

# Setting one of these grants something, and taking it away does not.
_POWER = re.compile(
    rf"{POD}/(?:host(?:PID|IPC|Network)|shareProcessNamespace)$"
    rf"|{POD}/volumes/[^/]+/hostPath/path$|{CONTAINER}/ports/[^/]+/hostPort$"
    rf"|{CONTAINER}/securityContext/(?:privileged$|capabilities/add/)|/spec/externalIPs/"
)
# These allow something unless they are false.
_SWITCH = re.compile(r".*/(?:allowPrivilegeEscalation|automountServiceAccountToken)$")
# These forbid something while they are true.
_GUARD = re.compile(
    r".*/(?:securityContext/(?:runAsNonRoot|readOnlyRootFilesystem)|volumeMounts/[^/]+/readOnly)$"
)
_USER = re.compile(r".*/securityContext/(?:runAsUser|runAsGroup)$")
_CONFINEMENT = re.compile(r".*/securityContext/(?!fsGroup)|/spec/template/spec/hostUsers$")


def flaw(patch: Patch) -> str:
    """Why it must not be applied by anyone's leave. Empty if it is sound."""
    if not acts_on(patch.kind, patch.object.kind):
        return f"{patch.kind} is not an action on a {patch.object.kind}"
    if not patch.uid and (patch.kind not in MAY_CREATE or patch.before):
        return f"{patch.object} can be made again only by a restore, and only from nothing"
    paths = differing(patch.before, patch.after)
    if patch.uid and not paths:
        return f"it changes nothing in {patch.object}"
    for path in paths:
        if not may_change(patch.kind, patch.object.kind, path):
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
    if path in (f"{POD}/serviceAccountName", f"{POD}/serviceAccount"):
        # What an account may do cannot be seen from here. One of the workload's name is its own.
        return new not in (None, "default", patch.object.name)
    if patch.object.kind == "Ingress" and not patch.uid:  # it may have been deleted to close a door
        return True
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
    if "/securityContext/capabilities/drop/" in path or "/loadBalancerSourceRanges/" in path:
        return old is not None
    return bool(_CONFINEMENT.match(path)) and (old, new) != (None, None)
