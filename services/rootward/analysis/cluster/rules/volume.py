"""A pod waits for a volume that cannot be bound, attached or mounted."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rootward.analysis.cluster.fields import item
from rootward.analysis.cluster.rules.claims import PROVISIONING_S, field_of, why_unbound
from rootward.analysis.cluster.rules.shortfall import (
    FOR_VOLUME,
    SAME_APPLY_S,
    grace_s,
    is_claim_absent,
    is_early,
    live_pods,
    scheduler_says,
    set_up_failures,
    severity,
)
from rootward.analysis.cluster.rules.stating import finding, quoted, spec_path
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.objects import Claim, KubeEvent, Pod, PodVolume, Ref

_ABOUT_VOLUMES = re.compile(r"volume|free storage", re.IGNORECASE)
# Those of Secrets and ConfigMaps belong to the family `missing`, and the rest pass by themselves.
_NOT_STORAGE = re.compile(r"secret|configmap|serviceaccount|not registered|sync \w+ cache")
_MOVING_S = 60  # for a volume to leave the node of the pod that had it


@dataclass(frozen=True)
class _Trouble:
    """`reason` is a kind of this family, or empty."""

    reason: str
    object: Ref
    path: str
    found: str
    conflict: str
    advice: str
    said: str
    wait_s: float


def findings(cluster: Cluster) -> Iterator[Finding]:
    holders = defaultdict(list)
    for pod in cluster.all(Pod):
        if pod.phase == "Running":
            for ref in _claims(pod):
                holders[ref].append(pod)
    for app in cluster.apps:
        pods = (pod for pod in live_pods(app) if pod.phase == "Pending" and pod.spec.volumes)
        troubles = (one for pod in pods for one in _troubles(cluster, app, pod, holders))
        if trouble := next(troubles, None):
            yield finding(
                app.entity,
                f"volume.{trouble.reason}".removesuffix("."),
                Precedence.CANNOT_START,
                f"{app.name} cannot get its volume",
                object=trouble.object,
                path=trouble.path,
                found=trouble.found,
                conflict=trouble.conflict,
                advice=trouble.advice,
                evidence=quoted(trouble.object, trouble.said),
                weight=severity(app),
                wait_s=trouble.wait_s,
            )


def _claims(pod: Pod) -> dict[Ref, PodVolume]:
    return {
        Ref("PersistentVolumeClaim", pod.ref.namespace, one.source): one
        for one in pod.spec.volumes
        if one.kind == "persistentVolumeClaim"
    }


def _troubles(
    cluster: Cluster, app: App, pod: Pod, holders: dict[Ref, list[Pod]]
) -> Iterator[_Trouble]:
    if pod.spec.node:
        yield from _unmounted(cluster, app, pod, holders)
        return
    said, claims = scheduler_says(cluster, pod), _claims(pod)
    is_due = bool(_ABOUT_VOLUMES.search(said))
    for ref, volume in claims.items():
        claim = cluster.get(Claim, ref)
        if is_claim_absent(cluster, ref, [app]):
            advice = "Create the claim, or name one that exists."
            yield _of_volume(app, volume, "there is no such claim", advice, said)
        elif claim and claim.phase == "Lost":
            conflict, advice = f"its volume {claim.volume} is gone", "Restore the volume."
            yield _Trouble("", ref, "/status/phase", "Lost", conflict, advice, said, 0)
        elif claim and claim.phase == "Pending" and (why := why_unbound(cluster, claim, is_due)):
            # Provisioning takes its time even where no replica is up, as at a first start.
            wait_s = PROVISIONING_S if why.may_pass else grace_s(app, SAME_APPLY_S)
            path, found = field_of(claim, why.reason)
            yield _Trouble(why.reason, ref, path, found, why.conflict, why.advice, why.said, wait_s)
    if claims and is_due:
        yield from _refused(cluster, app, pod, holders, said)


def _refused(
    cluster: Cluster, app: App, pod: Pod, holders: dict[Ref, list[Pod]], said: str
) -> Iterator[_Trouble]:
    """What only the scheduler's message shows."""
    claims = _claims(pod)
    volume = next(iter(claims.values()))
    unseen = [one for ref, one in claims.items() if cluster.get(Claim, ref) is None]
    if "ReadWriteOncePod" in said:
        yield from _shared(cluster, app, pod, holders, said, _since_ns(pod))
    elif "node affinity conflict" in said or "PersistentVolume's node affinity" in said:
        conflict = "its volume is only within reach of nodes that cannot take the pod"
        yield _of_volume(app, volume, conflict, "Make room on a node beside the volume.", said)
    elif unseen:
        advice = f"See why with: kubectl describe pvc -n {pod.ref.namespace} {unseen[0].source}"
        yield _of_volume(app, unseen[0], "that claim is not bound to a volume", advice, said)
    elif "unbound" not in said and "not found" not in said:  # else the claims have moved on
        advice = "Provide a volume that one of the nodes can use."
        yield _of_volume(app, volume, "no node can give it a volume", advice, said)


def _since_ns(pod: Pod, event: KubeEvent | None = None) -> int:
    return (event.first_ns if event else 0) or pod.created_ns


def _unmounted(
    cluster: Cluster, app: App, pod: Pod, holders: dict[Ref, list[Pod]]
) -> Iterator[_Trouble]:
    events = cluster.events_about(pod)
    attached_ns = next((e.last_ns for e in events if e.reason == "SuccessfulAttachVolume"), -1)
    for event in set_up_failures(cluster, pod):
        said, named = event.message, FOR_VOLUME.search(event.message)
        is_unattached = event.reason == "FailedAttachVolume" and event.last_ns > attached_ns
        if is_unattached and "Multi-Attach" in said:
            yield from _shared(cluster, app, pod, holders, said, _since_ns(pod, event))
        elif (is_unattached or event.reason == "FailedMount") and named:
            if _NOT_STORAGE.search(said) or is_early(cluster, _since_ns(pod, event), _MOVING_S):
                continue
            # The kubelet calls a claim's volume by the PersistentVolume's name.
            volumes = (one for one in pod.spec.volumes if one.name == named[1])
            if volume := next(volumes, None) or next(iter(_claims(pod).values()), None):
                conflict = f"the node {pod.spec.node} cannot mount it"
                advice = "Check the storage behind it, and its driver on that node."
                yield _of_volume(app, volume, conflict, advice, said, _MOVING_S)


def _shared(
    cluster: Cluster, app: App, pod: Pod, holders: dict[Ref, list[Pod]], said: str, since_ns: int
) -> Iterator[_Trouble]:
    """Another pod has a volume that only one may have."""
    for ref in sorted(_claims(pod), key=lambda ref: not holders.get(ref))[:1]:
        claim = cluster.get(Claim, ref) or Claim(ref=ref)
        holder = next((one for one in holders.get(ref, ()) if not one.deleting), None)
        other = cluster.app_of(holder) if holder else None
        if holder is None and is_early(cluster, since_ns, _MOVING_S):
            continue
        wait_s = grace_s(app, _MOVING_S) if holder else _MOVING_S
        if other is app or (holder is None and f"pod(s) {app.ref.name}-" in said):
            modes = ", ".join(claim.access_modes) or "exclusive"
            conflict = f"more than one pod of {app.name} needs the volume"
            advice = "Run one replica with the Recreate strategy, or use ReadWriteMany storage."
            yield _Trouble(
                "access_mode", ref, "/spec/accessModes", modes, conflict, advice, said, wait_s
            )
        else:
            conflict = f"{other.name if other else 'another node'} has that volume to itself"
            advice = "Give each workload a claim of its own, or detach the volume there."
            path, found = "/spec/volumeName", claim.volume or "set"
            yield _Trouble("already_bound", ref, path, found, conflict, advice, said, wait_s)


def _of_volume(
    app: App, volume: PodVolume, conflict: str, advice: str, said: str, wait_s: float = 0
) -> _Trouble:
    path, found = f"{spec_path(app)}/volumes/{item(volume.name)}", volume.source or volume.kind
    wait_s = wait_s or grace_s(app, _MOVING_S)
    return _Trouble("", app.ref, path, found, conflict, advice, said, wait_s)
