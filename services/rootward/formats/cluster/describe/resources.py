"""Descriptions of nodes, storage, configuration, quotas, autoscalers and bindings."""

import re

from rootward.formats.cluster.describe.outline import Entry, conditions_of, shown, taint_of
from rootward.formats.cluster.values import Json

_ACCESS_MODES = {
    "RWO": "ReadWriteOnce",
    "ROX": "ReadOnlyMany",
    "RWX": "ReadWriteMany",
    "RWOP": "ReadWriteOncePod",
}
_DATA_KEY = re.compile(r"^([\w.-]+):\n----\n", re.MULTILINE)
_BINARY_KEY = re.compile(r"^([\w.-]+): \d+ bytes$", re.MULTILINE)


def node(entry: Entry) -> Json:
    requested: dict[str, str | int] = {
        row["Resource"]: row["Requests"].partition(" ")[0]
        for row in entry["Allocated resources"].table()
        if "Resource" in row and "Requests" in row
    }
    return {
        "spec": shown(
            unschedulable=entry["Unschedulable"].value == "true" or None,
            taints=[taint_of(one) for one in entry["Taints"].values],
        ),
        "status": shown(
            conditions=conditions_of(entry),
            allocatable=entry["Allocatable"].pairs,
            requested=requested | shown(pods=entry["Non-terminated Pods"].count("in total")),
        ),
    }


def node_lease(entry: Entry) -> Json | None:
    lease = entry["Lease"]
    if not (renewed := lease["RenewTime"].time):
        return None
    return {
        "kind": "Lease",
        "metadata": {"name": entry["Name"].value, "namespace": "kube-node-lease"},
        "spec": shown(holderIdentity=lease["HolderIdentity"].value, renewTime=renewed),
    }


def config_map(entry: Entry) -> Json:
    """Values are printed as they are, at the margin, so the outline says nothing of them."""
    text = "\n".join(entry.below).partition("\nData\n====\n")[2]
    data, heading, binary = f"\n{text}\n".rpartition("\nBinaryData\n====\n")
    parts = _DATA_KEY.split(data if heading else binary)
    # kubectl ends each with a line break and, in newer versions, an empty line.
    values = (one.removesuffix("\n").removesuffix("\n") for one in parts[2::2])
    return shown(
        data=dict(zip(parts[1::2], values, strict=True)),
        binaryData=dict.fromkeys(_BINARY_KEY.findall(binary) if heading else (), ""),
    )


def quota(entry: Entry) -> Json:
    rows = [words for line in entry.below if len(words := line.split()) == 3]
    rows = [row for row in rows if row[1][0].isdigit() and row[2][0].isdigit()]
    return {
        "spec": shown(hard={name: hard for name, _, hard in rows}),
        "status": shown(used={name: used for name, used, _ in rows}),
    }


def claim(entry: Entry) -> Json:
    spec = _storage(entry) | shown(
        volumeName=entry["Volume"].value,
        resources=shown(requests=shown(storage=entry["Capacity"].value)),
    )
    return {"spec": spec, "status": _phase(entry, is_bound=bool(entry["Volume"].value))}


def volume(entry: Entry) -> Json:
    namespace, _, name = entry["Claim"].value.rpartition("/")
    spec = _storage(entry) | shown(
        claimRef=shown(namespace=namespace, name=name),
        capacity=shown(storage=entry["Capacity"].value),
    )
    return {"spec": spec, "status": _phase(entry, is_bound=bool(name))}


def _storage(entry: Entry) -> Json:
    modes = entry["Access Modes"].value.split(",")
    return shown(
        storageClassName=entry["StorageClass"].value,
        accessModes=[_ACCESS_MODES[one] for one in modes if one in _ACCESS_MODES],
        volumeMode=entry["VolumeMode"].value,
    )


def _phase(entry: Entry, is_bound: bool) -> Json:
    phase = entry["Status"].value
    if phase.startswith("Terminating"):  # which is shown in place of the phase
        phase = "Bound" if is_bound else ""
    return shown(phase=phase)


def storage_class(entry: Entry) -> Json:
    return shown(
        provisioner=entry["Provisioner"].value, volumeBindingMode=entry["VolumeBindingMode"].value
    )


def autoscaler(entry: Entry) -> Json:
    kind, _, name = entry["Reference"].value.partition("/")
    return {
        "spec": shown(
            scaleTargetRef=shown(kind=kind, name=name),
            minReplicas=entry["Min replicas"].number,
            maxReplicas=entry["Max replicas"].number,
        ),
        "status": shown(currentReplicas=entry[f"{kind} pods"].count("current")),
    }


def binding(entry: Entry) -> Json:
    return shown(
        roleRef=shown(kind=entry["Role"]["Kind"].value, name=entry["Role"]["Name"].value),
        subjects=[
            shown(kind=row.get("Kind"), name=row.get("Name"), namespace=row.get("Namespace"))
            for row in entry["Subjects"].table()
        ],
    )
