"""Descriptions of pods, and of what makes them."""

import re

from rootward.formats.cluster.describe.containers import container, status
from rootward.formats.cluster.describe.outline import (
    Entry,
    conditions_of,
    port_of,
    selector_of,
    shown,
    taint_of,
)
from rootward.formats.cluster.values import Json

_SECONDS = re.compile(r" for (\d{1,18})s$")
_ROLLING = re.compile(r"(\S+) max unavailable, (\S+) max surge")
# For each type of volume, the API's key and those of what is shown of it.
_VOLUMES = {
    "Secret": ("secret", {"SecretName": "secretName"}),
    "ConfigMap": ("configMap", {"Name": "name"}),
    "PersistentVolumeClaim": ("persistentVolumeClaim", {"ClaimName": "claimName"}),
    "HostPath": ("hostPath", {"Path": "path", "HostPathType": "type"}),
    "EmptyDir": ("emptyDir", {"Medium": "medium", "SizeLimit": "sizeLimit"}),
    "NFS": ("nfs", {"Server": "server", "Path": "path"}),
    "CSI": ("csi", {"Driver": "driver"}),
    "Projected": ("projected", {}),
    "DownwardAPI": ("downwardAPI", {}),
    "EphemeralVolume": ("ephemeral", {}),
}


def pod(entry: Entry) -> Json:
    statuses = [status(one) for one in entry["Containers"]]
    phase = entry["Status"].value
    if phase.startswith("Terminating"):  # which is shown in place of the phase
        phase = "Running" if any("running" in one.get("state", ()) for one in statuses) else ""
    return {
        "spec": _pod_spec(entry) | shown(nodeName=entry["Node"].value.partition("/")[0]),
        "status": shown(
            phase=phase,
            reason=entry["Reason"].value,
            message=entry["Message"].value,
            podIP=entry["IP"].value,
            conditions=conditions_of(entry),
            containerStatuses=[one for one in statuses if "state" in one],
            initContainerStatuses=[status(c) for c in entry["Init Containers"] if "State" in c],
        ),
    }


def deployment(entry: Entry) -> Json:
    replicas = entry["Replicas"]
    strategy = shown(type=entry["StrategyType"].value)
    if match := _ROLLING.match(entry["RollingUpdateStrategy"].value):
        limits = {"maxUnavailable": port_of(match[1]), "maxSurge": port_of(match[2])}
        strategy["rollingUpdate"] = limits
    pause = entry["MinReadySeconds"].number or None
    return {
        "spec": _spec(entry) | shown(strategy=strategy, minReadySeconds=pause),
        "status": shown(
            availableReplicas=replicas.count("available"),
            updatedReplicas=replicas.count("updated"),
            conditions=conditions_of(entry),
        ),
    }


def replica_set(entry: Entry) -> Json:
    """Or a StatefulSet. Neither says how many pods are ready; `filling` counts them if it can."""
    found = shown(
        readyReplicas=entry["Pods Status"].count("Running"),
        updatedReplicas=entry["Replicas"].count("total"),
        conditions=conditions_of(entry),
    )
    return {"spec": _spec(entry), "status": found}


def daemon_set(entry: Entry) -> Json:
    found = shown(
        desiredNumberScheduled=entry["Desired Number of Nodes Scheduled"].number,
        updatedNumberScheduled=entry["Number of Nodes Scheduled with Up-to-date Pods"].number,
        numberAvailable=entry["Number of Nodes Scheduled with Available Pods"].number,
    )
    return {"spec": _spec(entry), "status": found}


def job(entry: Entry) -> Json:
    ended = entry["Completed At"].time
    complete = [{"type": "Complete", "status": "True", "lastTransitionTime": ended}]
    return {"spec": _spec(entry), "status": {"conditions": complete if ended else []}}


def _spec(entry: Entry) -> Json:
    template, desired = entry["Pod Template"], entry["Replicas"].count("desired")
    return shown(
        # Older versions of kubectl print a memory address for a StatefulSet's.
        replicas=entry["Replicas"].count("total") if desired is None else desired,
        selector=selector_of(entry["Selector"].value),
        template=shown(metadata=shown(labels=template["Labels"].labels), spec=_pod_spec(template)),
    )


def _pod_spec(entry: Entry) -> Json:
    return shown(
        serviceAccountName=entry["Service Account"].value,
        priorityClassName=entry["Priority Class Name"].value,
        initContainers=[container(one) for one in entry["Init Containers"]],
        containers=[container(one) for one in entry["Containers"]],
        volumes=[_volume(one) for one in entry["Volumes"]],
        nodeSelector=entry["Node-Selectors"].labels,
        tolerations=[_toleration(one) for one in entry["Tolerations"].values],
    )


def _volume(entry: Entry) -> Json:
    kind, keys = _VOLUMES.get(entry["Type"].value.partition(" ")[0], ("", {}))
    source = shown(**{name: entry[key].value for key, name in keys.items()})
    if kind != "projected":  # whose flags belong to its sources
        flags = {"optional": entry["Optional"].value, "readOnly": entry["ReadOnly"].value}
        source |= {name: True for name, value in flags.items() if value == "true"}
    return {"name": entry.key, kind: source} if kind else {"name": entry.key}


def _toleration(text: str) -> Json:
    seconds = _SECONDS.search(text)
    taint = "" if text.startswith("op=Exists") else text.partition(" ")[0]
    return taint_of(taint) | shown(
        operator="Exists" if "op=Exists" in text else None,
        tolerationSeconds=int(seconds[1]) if seconds else None,
    )
