"""A container that fails because it may not read or write its files."""

import re
from collections.abc import Iterator

from rootward.analysis.cluster.fields import item
from rootward.analysis.cluster.rules.stating import finding, from_log, spec_path
from rootward.analysis.cluster.symptoms import Heard, ailing, heard, suffers
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.events.cluster import Finding, Precedence
from rootward.events.objects import Container, Mount

_PATH = re.compile(r"(?<![\w/:.])/[\w.@/-]+")
_STORAGE = ("persistentVolumeClaim", "hostPath", "emptyDir", "nfs", "csi", "ephemeral")


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app in cluster.apps:
        said = heard(cluster, app, ComplaintKind.PERMISSION)
        if not suffers(cluster, app, said):
            continue
        failing = [run.container for run in ailing(cluster).get(app, ())]
        for one in said:
            for container in failing or app.spec.containers:
                if one.container in ("", container.name):
                    yield from _denied(cluster, app, container, one, bool(failing))


def _mount_meant(app: App, container: Container, text: str) -> Mount | None:
    """The one that holds a path in the line; for a relative path, the container's storage."""
    paths = _PATH.findall(text)
    storage = {one.name for one in app.spec.volumes if one.kind in _STORAGE}
    for mount in sorted(container.mounts, key=lambda one: -len(one.path)):
        if any(f"{path}/".startswith(f"{mount.path.rstrip('/')}/") for path in paths):
            return mount
    # A StatefulSet's claims are not among its template's volumes.
    others = {one.name for one in app.spec.volumes} - storage
    stores = (m for m in container.mounts if m.volume not in others and "/secrets/" not in m.path)
    return None if paths else next(stores, None)


def _denied(
    cluster: Cluster, app: App, container: Container, said: Heard, is_failing: bool
) -> Iterator[Finding]:
    mount = _mount_meant(app, container, said.line.text)
    if mount is None and not is_failing:
        return
    path, user = spec_path(app, container), container.run_as_user
    if mount and mount.read_only and "read-only" in said.line.text.lower():
        path, found = f"{path}/volumeMounts/{item(mount.volume)}/readOnly", "true"
        conflict, advice = f"the container writes to {mount.path}", "Mount the volume writable."
    else:
        path = f"{path}/securityContext/runAsUser"
        found = "not set" if user is None else str(user)
        files = f"volume {mount.volume} at {mount.path}" if mount else "a file that it needs"
        conflict = f"the container's user has no access to {files}"
        advice = (
            "Give that user the files: correct their owner and mode, set fsGroup, "
            "or mount a writable volume there."
        )
    yield finding(
        app.entity,
        "volume.permission",
        Precedence.EXPLAINED_CRASH if mount else Precedence.UNEXPLAINED,
        f"{app.name} is denied access to its {'volume' if mount else 'files'}",
        object=app.ref,
        path=path,
        found=found,
        conflict=conflict,
        advice=advice,
        evidence=[from_log(app, said.line)],
        victims=wiring_of(cluster).upstream(app),
        weight=3,
        harmful=is_failing,
    )
