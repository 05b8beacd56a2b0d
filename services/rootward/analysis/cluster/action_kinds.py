"""Which fields of which objects each kind of action may change.

The observer names a patch by this table, and the executor holds it to it.
"""

import re
from collections.abc import Collection

from rootward.events.actions import ActionKind

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
KINDS = (*WORKLOADS, "Service", "ConfigMap", "Ingress", "NetworkPolicy")
POD = "/spec/template/spec"
CONTAINER = rf"{POD}/(?:containers|initContainers)/[^/]+"

_PLACEMENT = "nodeSelector|nodeName|affinity|tolerations|topologySpreadConstraints|schedulerName"
# The narrowest first.
_MAY_CHANGE = {
    ActionKind.SCALE: (("Deployment", "StatefulSet"), "/spec/replicas"),
    ActionKind.ROLL_BACK: (WORKLOADS, f"{CONTAINER}/(?:image|command|args)"),
    ActionKind.SET_RESOURCES: (WORKLOADS, f"{CONTAINER}/resources"),
    ActionKind.REPAIR_PROBE: (WORKLOADS, f"{CONTAINER}/(?:liveness|readiness|startup)Probe"),
    ActionKind.REPAIR_PLACEMENT: (WORKLOADS, f"{POD}/(?:{_PLACEMENT})"),
    ActionKind.REPAIR_SERVICE: (("Service",), "/spec/(?:selector|ports)"),
    ActionKind.RESTORE_CONFIG_MAP: (("ConfigMap",), "/data"),
    ActionKind.RESTORE: (KINDS, "/spec|/data"),
}
MAY_CREATE = (ActionKind.RESTORE, ActionKind.RESTORE_CONFIG_MAP)


def acts_on(action: ActionKind, object_kind: str) -> bool:
    return action in _MAY_CHANGE and object_kind in _MAY_CHANGE[action][0]


def may_change(action: ActionKind, object_kind: str, path: str) -> bool:
    top = "/data/" if object_kind == "ConfigMap" else "/spec/"
    return (
        acts_on(action, object_kind)
        and f"{path}/".startswith(top)
        and re.match(f"(?:{_MAY_CHANGE[action][1]})(?:/|$)", path) is not None
    )


def narrowest_action(object_kind: str, paths: Collection[str], creates: bool) -> ActionKind:
    fitting = (
        action
        for action in _MAY_CHANGE
        if action in MAY_CREATE or not creates
        if all(may_change(action, object_kind, path) for path in paths)
    )
    return next(fitting, ActionKind.RESTORE)
