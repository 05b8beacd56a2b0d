"""What is submitted for a diagnosis, in AIOpsLab's words."""

from rootward.aiopslab.diagnosis import Diagnosis
from rootward.aiopslab.protocol import Call, Task

_SYSTEM, _KUBERNETES, _APPLICATION = "Operating System", "Virtualization", "Application"
_SETTING, _CODE, _OPERATION = "Misconfiguration", "Code Defect", "Operation Error"
_ACCESS, _PLUMBING = "Authentication Issue", "Network/Storage Issue"

# By kind, else by family. The level is where the mistake lives: in a Kubernetes object, in what a
# process runs or is told, or on a node. Nothing that Rootward sees tells of hardware.
_CLASSES = {
    "resource": (_KUBERNETES, _SETTING),
    "network": (_KUBERNETES, _PLUMBING),
    "code": (_APPLICATION, _CODE),
    "dependency": (_APPLICATION, "Dependency Problem"),
    "dependency.credentials": (_APPLICATION, _ACCESS),
    "runtime": (_APPLICATION, _CODE),
    "runtime.out_of_memory": (_KUBERNETES, _SETTING),
    "runtime.scaled_to_zero": (_KUBERNETES, _OPERATION),
    "runtime.port_conflict": (_APPLICATION, _SETTING),
    "probe": (_KUBERNETES, _SETTING),
    "image": (_KUBERNETES, _SETTING),
    "image.unauthorized": (_KUBERNETES, _ACCESS),
    "image.registry_unreachable": (_KUBERNETES, _PLUMBING),
    "missing": (_KUBERNETES, _SETTING),
    "scheduling": (_KUBERNETES, _SETTING),
    "scheduling.cordon": (_KUBERNETES, _OPERATION),
    "volume": (_KUBERNETES, _PLUMBING),
    "volume.already_bound": (_KUBERNETES, _OPERATION),
    "routing": (_KUBERNETES, _SETTING),
    "routing.address": (_APPLICATION, _SETTING),
    "quota": (_KUBERNETES, _SETTING),
    "node": (_SYSTEM, _OPERATION),
    "node.network_delay": (_SYSTEM, _PLUMBING),
    "node.packet_loss": (_SYSTEM, _PLUMBING),
    "config": (_APPLICATION, _SETTING),
    "config.rollout": (_APPLICATION, _CODE),
    "security": (_APPLICATION, _ACCESS),
    "security.privilege_change": (_KUBERNETES, _SETTING),
    "unknown": (_APPLICATION, _SETTING),
}


def classified(kind: str) -> dict[str, str]:
    known = (_CLASSES[key] for key in (kind, kind.partition(".")[0], "unknown") if key in _CLASSES)
    return dict(zip(("system_level", "fault_type"), next(known), strict=True))


def submission(task: Task, seen: Diagnosis | None) -> Call:
    """With nothing found, what the task's instructions give for that."""
    cause = seen.likeliest if seen else None
    if task is Task.DETECTION:
        return Call("submit", ("Yes" if seen and seen.causes else "No",))
    if task is Task.LOCALIZATION:
        if seen is None or cause is None:
            return Call("submit", ([],))
        # A workload may give its telemetry another name than it has in the cluster.
        names = (app.ref.name for app in seen.cluster.apps if app.entity == cause.entity)
        return Call("submit", ([next(names, cause.entity.name)],))
    if task is Task.ANALYSIS and cause:
        return Call("submit", (classified(cause.kind),))
    return Call("submit")
