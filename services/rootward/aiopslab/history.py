"""What a cluster itself remembers of earlier versions, for an agent that was not watching."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from rootward.analysis.cluster.action_kinds import KINDS, POD
from rootward.analysis.cluster.diffs import changed_paths
from rootward.analysis.cluster.drift import REPLICAS, REVISION
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.cluster import Edit
from rootward.events.incidents import Cause
from rootward.events.objects import Workload
from rootward.formats.cluster import values as v
from rootward.formats.cluster.objects import typed
from rootward.observer.agent import patches
from rootward.observer.agent.remedies import Remedy

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_SCALED_DOWN = re.compile(r"from (\d{1,4}) to 0\b|to 0 from (\d{1,4})\b")
_AT_ZERO = "runtime.scaled_to_zero"
_NOT_IN_A_TEMPLATE = (
    *(_AT_ZERO, "security.brute_force", "routing.selector", "routing.port", "routing.protocol"),
    *("routing.gateway", "routing.network_policy"),
)


def last_applied(documents: list[v.Json]) -> list[v.Json]:
    """As manifests. `kubectl patch`, `scale` and `set` leave these as they were."""
    manifests = []
    for one in documents:
        written = v.mapping(one, "metadata.annotations").get(_LAST_APPLIED)
        if written and v.text(one, "kind") in KINDS:
            with suppress(ValueError, RecursionError):
                applied = json.loads(written)
                # It speaks for the object that carries it, whichever it names.
                metadata = {key: v.text(one, f"metadata.{key}") for key in ("name", "namespace")}
                head = {"apiVersion": one.get("apiVersion"), "kind": one["kind"]}
                body = {key: v.at(applied, key) for key in ("spec", "data") if v.at(applied, key)}
                manifests += [head | {"metadata": metadata} | body] if body else []
    return manifests


def remembered(cause: Cause, cluster: Cluster, documents: list[v.Json]) -> Iterator[Remedy]:
    """Remedies from versions that nobody saw healthy, so that only a look afterwards can tell."""
    for app in cluster.apps:
        if app.workload and app.entity == cause.entity:
            if cause.kind == _AT_ZERO:
                yield _scaled_up(app, app.workload, cluster)
            elif not cause.kind.startswith(_NOT_IN_A_TEMPLATE):
                yield from _previous_template(app, app.workload, documents)


def _scaled_up(app: App, workload: Workload, cluster: Cluster) -> Remedy:
    said = (_SCALED_DOWN.search(event.message) for event in cluster.events_about(workload))
    count = next((int(match[1] or match[2]) for match in said if match), 0) or 1
    steps = patches.editing([Edit(app.ref, REPLICAS, count)], cluster)
    return Remedy(f"Scale {app.ref} to {count}", "it has no pods", steps, 0.5)


def _previous_template(app: App, workload: Workload, documents: list[v.Json]) -> Iterator[Remedy]:
    sets = {
        int(number): one
        for one in documents
        if isinstance(read := typed(one), Workload) and read.owner == app.ref
        if (number := read.annotations.get(REVISION, "")).isdecimal()
    }
    for revision in sorted(sets, reverse=True)[1:2]:
        spec = {"template": {"spec": v.at(sets[revision], "spec.template.spec")}}
        metadata = {"name": app.ref.name, "namespace": app.ref.namespace}
        older = typed({"kind": app.ref.kind, "metadata": metadata, "spec": spec})
        paths = [path for path in changed_paths(workload, older) if path.startswith(f"{POD}/")]
        if steps := patches.restoring(workload, older, paths):
            title = f"Roll {app.ref} back to the template of revision {revision}"
            yield Remedy(title, "it was changed last", steps, 0.55, pods=len(app.pods))
