"""Why a pending claim is not bound: no volume suits it, or none is being made for it."""

import re
from dataclasses import dataclass

from rootward.analysis.cluster.quantities import spelled
from rootward.analysis.cluster.rules.shortfall import is_early
from rootward.analysis.cluster.selectors import selects, spelled_selector
from rootward.analysis.cluster.view import Cluster
from rootward.events.objects import Claim, KubeEvent, Ref, StorageClass, Volume

PROVISIONING_S = 120
_BY_HAND = "kubernetes.io/no-provisioner"
_TOLD = {
    "already_bound": r"already bound",
    "storage_class": r"storageclass\S* \S+ not found|storageclassname does not match",
    "access_mode": r"access ?mode|capabilit|readwritemany|multi.node",
    "selector": r"selector",
    "capacity": r"too small|capacity|not enough|insufficient|no space|out ?of ?range|exhausted",
}
_ADVICE = {
    "already_bound": "Provide another volume, or free this one once its data is safe.",
    "access_mode": "Recreate the claim with modes that the storage offers.",
    "capacity": "Recreate the claim with a smaller size, or provide more storage.",
    "selector": "Label the volume, or recreate the claim with a selector that matches.",
    "storage_class": "Provide that class of storage, or recreate the claim with another.",
    "": "Provide a volume that suits the claim.",
}


@dataclass(frozen=True)
class Unbound:
    """`reason` is a kind of the volume family, or empty. `said` is the controller's word."""

    reason: str
    conflict: str
    said: str = ""
    may_pass: bool = False

    @property
    def advice(self) -> str:
        return _ADVICE[self.reason]


def field_of(claim: Claim, reason: str) -> tuple[str, str]:
    """The path and the value of what the claim asks for in vain."""
    size = spelled(claim.size, "storage") if claim.size else ""
    path, value = {
        "already_bound": ("/spec/volumeName", claim.volume or "empty"),
        "access_mode": ("/spec/accessModes", ", ".join(claim.access_modes)),
        "capacity": ("/spec/resources/requests/storage", size),
        "selector": ("/spec/selector", spelled_selector(claim.selector)),
        "storage_class": ("/spec/storageClassName", claim.storage_class or "empty"),
        "": ("/status/phase", claim.phase),
    }[reason]
    return path, value or "not shown"


def why_unbound(cluster: Cluster, claim: Claim, is_due: bool) -> Unbound | None:
    """`is_due`: nothing but its claims holds the pod back, so even a lazy class should act."""
    name = claim.storage_class or ""
    class_ref = Ref("StorageClass", "", name)
    kind = cluster.get(StorageClass, class_ref)
    events = cluster.events_about(claim)
    complaints = (e for e in events if e.warning or e.reason == "FailedBinding")
    said = next((e.message for e in complaints if not (kind and _lacks_class(e.message))), "")
    waits = kind.waits_for_pod if kind else any(e.reason.startswith("WaitFor") for e in events[:1])
    if waits and not is_due and not said:
        return None
    volumes = [one for one in cluster.all(Volume) if claim.volume in ("", one.ref.name)]
    # Volumes made by hand may bear the name of a class that does not exist.
    is_absent = bool(name) and (cluster.is_absent(class_ref) or _lacks_class(said))
    if is_absent and not any(one.storage_class == name for one in volumes):
        known = ", ".join(one.ref.name for one in cluster.all(StorageClass))
        there = f" (there is {known})" if known else ""
        return Unbound("storage_class", f"no such class exists{there}", said)
    is_by_hand = kind.provisioner == _BY_HAND if kind else is_absent or not name
    if not is_by_hand and not claim.volume:
        return _unprovisioned(cluster, claim, events, said)
    return _unmatched(cluster, claim, volumes, said)


def _lacks_class(message: str) -> bool:
    return message.startswith("storageclass.") and message.endswith("not found")


def _told(said: str) -> str:
    return next((reason for reason, words in _TOLD.items() if re.search(words, said.lower())), "")


def _unprovisioned(
    cluster: Cluster, claim: Claim, events: list[KubeEvent], said: str
) -> Unbound | None:
    if reason := _told(said):
        return Unbound(reason, "the provisioner cannot make such a volume", said)
    # A claim that waited for its pod is older than the attempt to provision it.
    tried = (e.first_ns for e in events if "Provisioning" in e.reason)
    if is_early(cluster, min(tried, default=claim.created_ns), PROVISIONING_S):
        return None
    return Unbound("storage_class", "its provisioner has made no volume", said, may_pass=True)


def _unmatched(cluster: Cluster, claim: Claim, volumes: list[Volume], said: str) -> Unbound | None:
    if not volumes:
        if claim.volume and cluster.is_absent(Ref("PersistentVolume", "", claim.volume)):
            return Unbound("", f"its volume {claim.volume} does not exist", said)
        if cluster.picture.has_all("PersistentVolume", "") and not claim.volume:
            return Unbound("storage_class", "there is no volume, and no provisioner", said)
        return Unbound(_told(said), "no volume suits it", said)
    words = set(claim.ref.name.split("-"))

    def distance(volume: Volume) -> tuple[int, int, bool]:
        # Among equals, a likeness of names shows which one was meant for it.
        wrong = _mismatches(claim, volume)
        return len(wrong), -len(words & set(volume.ref.name.split("-"))), "already_bound" in wrong

    if wrong := _mismatches(claim, min(volumes, key=distance)):
        return Unbound(*next(iter(wrong.items())), said)
    # It is about to be bound, unless it asks for something that `kubectl describe` does not show.
    return Unbound(_told(said), "no volume suits it", said) if claim.partial and said else None


def _mismatches(claim: Claim, volume: Volume) -> dict[str, str]:
    it, wrong = f"the volume {volume.ref.name}", {}
    if volume.storage_class != (claim.storage_class or ""):
        has = f"the class {volume.storage_class}" if volume.storage_class else "no class"
        wrong["storage_class"] = f"{it} has {has}"
    if not set(claim.access_modes) <= set(volume.access_modes):
        wrong["access_mode"] = f"{it} offers only {', '.join(volume.access_modes)}"
    if claim.size > volume.size:
        wrong["capacity"] = f"{it} holds only {spelled(volume.size, 'storage')}"
    if not selects(claim.selector, volume.labels):
        labels = ",".join(f"{key}={value}" for key, value in volume.labels.items())
        wrong["selector"] = f"{it} has {f'the labels {labels}' if labels else 'no labels'}"
    if volume.phase in ("Released", "Failed"):
        wrong["already_bound"] = f"{it} is still reserved for a claim that was deleted"
    elif volume.claim and volume.claim != claim.ref:
        wrong["already_bound"] = f"{it} is bound to {volume.claim}"
    return wrong
