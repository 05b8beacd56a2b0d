"""A workload that is scaled to zero while something still needs it."""

import re
from collections.abc import Iterator

from rootward.analysis.cluster.rules.stating import finding
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import Autoscaler, Workload

_SCALES_TO_ZERO = re.compile(r"keda|knative|downscaler|openfaas|osiris|sablier|idling|kube-green")


def findings(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_observed:
        return
    on_demand = {
        one.target
        for one in cluster.all(Autoscaler)
        if not one.least or _SCALES_TO_ZERO.search(" ".join((one.ref.name, *one.labels)))
    }
    for app in cluster.apps:
        workload = app.workload
        if not workload or workload.desired or app.ref.kind not in ("Deployment", "StatefulSet"):
            continue
        marks = " ".join((*workload.labels, *workload.annotations, *app.labels))
        if app.ref not in on_demand and not _SCALES_TO_ZERO.search(marks):
            yield from _scaled_to_zero(cluster, app)


def _scaled_to_zero(cluster: Cluster, app: App) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    declared = cluster.declared(Workload, app.ref)
    wanted = declared.desired if declared else 0
    # The idle half of a blue and green pair leaves its Service with pods.
    emptied = [
        service
        for service in wiring.services_of(app)
        if not any(one.pods for one in wiring.behind[service.ref] if one is not app)
    ]
    needed = [service for service in emptied if wiring.is_needed(service)]
    if needed:
        callers = sorted({call.caller.name for call in wiring.calls_to(needed[0])})
        use = f"is called by {', '.join(callers[:5])}" if callers else "is exposed"
        conflict = f"{needed[0].ref} {use} and has no other pods"
    elif wanted:
        conflict = f"its manifest asks for {wanted}"
    elif emptied:
        conflict = f"{emptied[0].ref} has no other pods"
    else:
        return
    yield finding(
        app.entity,
        "runtime.scaled_to_zero",
        Precedence.EXHAUSTED,
        f"{app.name} is scaled to zero",
        object=app.ref,
        path="/spec/replicas",
        found="0",
        conflict=conflict,
        advice=f"Run kubectl scale {app.ref.kind.lower()}/{app.ref.name} -n {app.ref.namespace} "
        f"--replicas={wanted or 1}.",
        victims=wiring.upstream(app),
        edits=[Edit(app.ref, "/spec/replicas", wanted)] if wanted else [],
        harmful=bool(needed or wanted),
        weight=1,
    )
