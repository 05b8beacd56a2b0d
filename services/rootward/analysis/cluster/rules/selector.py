"""A Service whose selector misses the pods that it is meant for."""

from collections.abc import Iterator
from difflib import get_close_matches

from rootward.analysis.cluster.fields import step
from rootward.analysis.cluster.rules.stating import finding, from_log
from rootward.analysis.cluster.selectors import exactly, spelled_selector
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import entity_of, gist, wiring_of
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import Endpoints, KubeService, Labels

_PER_POD = ("pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name")


def findings(cluster: Cluster) -> Iterator[Finding]:
    wiring = wiring_of(cluster)
    served = {(one.ref.namespace, one.service) for one in cluster.all(Endpoints) if one.ready}
    unserved: dict[str, list[App]] = {}
    for app in cluster.apps:
        if not wiring.services_of(app) and app.ref.kind not in ("Job", "CronJob"):
            unserved.setdefault(app.ref.namespace, []).append(app)
    for service in cluster.all(KubeService):
        if not service.selector or service.deleting or service.type == "ExternalName":
            continue
        namesake = wiring.app_named(service.ref)
        if behind := wiring.behind[service.ref]:
            is_left_out = namesake and not wiring.services_of(namesake)
            if namesake and is_left_out and all(_has_own_service(cluster, one) for one in behind):
                yield _missed(cluster, service, namesake, f"it selects {behind[0].name}")
        elif (service.ref.namespace, service.ref.name) not in served:
            meant = namesake or _nearest(service, unserved.get(service.ref.namespace, []))
            if meant:
                yield _missed(cluster, service, meant, "no pod has those labels")
            elif wiring.is_needed(service) and cluster.picture.has_all(
                "Pod", service.ref.namespace
            ):
                yield _empty(cluster, service)


def _has_own_service(cluster: Cluster, app: App) -> bool:
    return any(one.ref.name == app.ref.name for one in wiring_of(cluster).services_of(app))


def _nearest(service: KubeService, apps: list[App]) -> App | None:
    """Of the workloads that no Service selects, the one whose name or labels are a slip away."""
    named = {gist(app.ref.name): app for app in apps}
    if alike := named.get(gist(service.ref.name)):
        return alike
    labelled = {_values(app.labels, service.selector): app for app in apps}
    close = get_close_matches(_values(service.selector, service.selector), labelled, 1, 0.85)
    return labelled[close[0]] if close else None


def _values(labels: Labels, selector: Labels) -> str:
    return " ".join(labels.get(key, "") for key in sorted(selector))


def _edits(service: KubeService, app: App) -> list[Edit]:
    """To the workload's own selector, which Kubernetes has checked against its pods."""
    selector = app.workload.selector if app.workload else []
    right = {one.key: one.values[0] for one in selector if one.operator == "In" and one.values}
    if not right or not right.items() <= app.labels.items():
        return []
    wrong = {key for key, value in service.selector.items() if app.labels.get(key) != value}
    # A label that the pods get as they run, such as a leader's role, is not ours to drop.
    if any(key in pod.labels for pod in app.pods for key in wrong - app.labels.keys()):
        return []
    paths = {key: f"/spec/selector/{step(key)}" for key in (*wrong, *right)}
    return [
        *(Edit(service.ref, paths[k], v) for k, v in right.items() if service.selector.get(k) != v),
        *(Edit(service.ref, paths[key], remove=True) for key in sorted(wrong - right.keys())),
    ]


def _missed(cluster: Cluster, service: KubeService, app: App, outcome: str) -> Finding:
    wiring = wiring_of(cluster)
    labels = {key: value for key, value in app.labels.items() if key not in _PER_POD}
    callers = [call.caller for call in wiring.calls_to(service)]
    is_meant = app.ref.name == service.ref.name or not wiring.services_of(app)
    is_idle = app.workload is not None and not app.workload.desired
    return finding(
        app.entity,
        "routing.selector",
        Precedence.WIRING,
        f"the Service of {app.name} does not select its pods",
        object=service.ref,
        path="/spec/selector",
        found=spelled_selector(exactly(service.selector)),
        conflict=f"{outcome}; the pods of {app.ref} have {spelled_selector(exactly(labels))}",
        advice="Make the selector match the pods' labels.",
        evidence=[from_log(by, said.line) for by, said in wiring.failures_to_reach(service)[:2]],
        victims=wiring.upstream(*callers),
        edits=_edits(service, app),
        weight=5,
        harmful=wiring.is_needed(service) or (is_meant and not is_idle),
    )


def _empty(cluster: Cluster, service: KubeService) -> Finding:
    wiring = wiring_of(cluster)
    failures = wiring.failures_to_reach(service)
    return finding(
        entity_of(service.ref),
        "routing.selector",
        Precedence.WIRING,
        f"{service.ref.name} has no pods behind it",
        object=service.ref,
        path="/spec/selector",
        found=spelled_selector(exactly(service.selector)),
        conflict="no pod or workload has those labels",
        advice="Restore the workload, or correct the selector.",
        evidence=[from_log(by, said.line) for by, said in failures[:2]],
        victims=wiring.upstream(*(call.caller for call in wiring.calls_to(service))),
        harmful=bool(failures),
    )
