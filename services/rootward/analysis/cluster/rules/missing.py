"""A pod needs a service account, a Secret or a ConfigMap that does not exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rootward.analysis.cluster.fields import item
from rootward.analysis.cluster.rules.shortfall import (
    BEING_SET_UP,
    FOR_VOLUME,
    SAME_APPLY_S,
    grace_s,
    live_pods,
    set_up_failures,
    severity,
    shortfalls,
)
from rootward.analysis.cluster.rules.stating import finding, quoted, spec_path
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.objects import ConfigMap, Object, Pod, PodSpec, Ref

_KINDS = {
    "ServiceAccount": "missing.service_account",
    "Secret": "missing.secret",
    "ConfigMap": "missing.config_map",
}
_SPELLED = {kind.lower(): kind for kind in _KINDS} | {"config": "ConfigMap"}
_BAD_CONFIG = "CreateContainerConfigError"
_COMPLAINTS = (
    re.compile(r'\b(?P<kind>secret|configmap|serviceaccount)s? "(?P<name>[^"]+)" not found'),
    re.compile(r"find key (?P<key>\S+) in (?P<kind>Secret|ConfigMap) \S+/(?P<name>\S+)"),
    re.compile(
        r'volume "(?P<volume>[^"]+)".*non-existent (?P<kind>secret|config) key: (?P<key>\S+)'
    ),
)


@dataclass(frozen=True)
class _Need:
    """`path` is where the app asks for it, and `said` the cluster's own complaint."""

    ref: Ref
    path: str
    key: str = ""
    said: str = ""


def findings(cluster: Cluster) -> Iterator[Finding]:
    for short in shortfalls(cluster):
        app = short.app
        need = _complaint(cluster, app, app.spec, short.refusal)
        if need := need or next(_unmet(cluster, _account(app, app.spec)), None):
            # The API server admits no pod without its account, so nothing else can be seen yet.
            yield _finding(app, need, Precedence.ADMISSION)
    for app in cluster.apps:
        if not (pods := live_pods(app)):
            continue
        if need := next((need for pod in pods for need in _waited_for(cluster, app, pod)), None):
            yield _finding(app, need, Precedence.CANNOT_START)
        # The default account is made again by itself.
        account = _account(app, app.spec) if app.spec.service_account not in ("", "default") else []
        for need in _unmet(cluster, account + _needs(app, app.spec)):
            yield _finding(app, need, Precedence.CANNOT_START, harmful=False)


def _waited_for(cluster: Cluster, app: App, pod: Pod) -> Iterator[_Need]:
    states = [s.state for s in pod.statuses if s.state.reason in (_BAD_CONFIG, *BEING_SET_UP)]
    if not states:
        return
    messages = [state.message for state in states if state.message]
    is_misconfigured = any(state.reason == _BAD_CONFIG for state in states)
    if is_misconfigured and not messages:  # `kubectl describe` has it only as an event
        messages += [e.message for e in cluster.events_about(pod) if e.reason == "Failed"][:1]
    messages += (e.message for e in set_up_failures(cluster, pod) if e.reason == "FailedMount")
    yield from filter(None, (_complaint(cluster, app, pod.spec, one) for one in messages))
    # The environment is put together only after the volumes are mounted and the image is pulled.
    if is_misconfigured:
        yield from _unmet(cluster, _needs(app, pod.spec))
    elif all(status.state.reason in BEING_SET_UP for status in pod.statuses):
        yield from _unmet(cluster, _mounted(app, pod.spec))


def _complaint(cluster: Cluster, app: App, spec: PodSpec, message: str) -> _Need | None:
    """What the message says is missing, unless that has since appeared."""
    match = next(filter(None, (pattern.search(message) for pattern in _COMPLAINTS)), None)
    if match is None:
        return None
    told = match.groupdict()
    sources = (one.source for one in spec.volumes if one.name == told.get("volume"))
    name, key = told.get("name") or next(sources, ""), told.get("key", "")
    ref = Ref(_SPELLED[told["kind"].lower()], app.ref.namespace, name)
    found = cluster.get(Object, ref)
    if found and (not key or (isinstance(found, ConfigMap) and key in found.data)):
        return None
    needs = [need for need in (*_account(app, spec), *_needs(app, spec)) if need.ref == ref]
    if volume := FOR_VOLUME.search(message):  # a projected volume's sources are not in the model
        needs.append(_Need(ref, f"{spec_path(app)}/volumes/{item(volume[1])}"))
    need = min(needs, key=lambda one: one.key != key, default=None)
    if need is None and ref.kind == "ServiceAccount":
        return None  # the template has been corrected
    return _Need(ref, need.path if need else spec_path(app), key, message)


def _account(app: App, spec: PodSpec) -> list[_Need]:
    ref = Ref("ServiceAccount", app.ref.namespace, spec.service_account or "default")
    return [_Need(ref, f"{spec_path(app)}/serviceAccountName")]


def _mounted(app: App, spec: PodSpec) -> list[_Need]:
    kinds = {"secret": "Secret", "configMap": "ConfigMap"}
    path = f"{spec_path(app)}/volumes"
    return [
        _Need(Ref(kinds[one.kind], app.ref.namespace, one.source), f"{path}/{item(one.name)}")
        for one in spec.volumes
        if one.kind in kinds and not one.optional
    ]


def _needs(app: App, spec: PodSpec) -> list[_Need]:
    return _mounted(app, spec) + [
        _Need(
            Ref(one.kind, app.ref.namespace, one.name),
            spec_path(app, container) + (f"/env/{item(one.variable)}" if one.key else "/envFrom"),
            one.key,
        )
        for container in spec.containers
        for one in container.borrowed
        if not one.optional
    ]


def _unmet(cluster: Cluster, needs: list[_Need]) -> Iterator[_Need]:
    for need in needs:
        found = cluster.get(ConfigMap, need.ref)
        if cluster.is_absent(need.ref):
            yield _Need(need.ref, need.path)
        elif found and need.key and need.key not in found.data:
            yield need


def _finding(app: App, need: _Need, precedence: Precedence, harmful: bool = True) -> Finding:
    ref = need.ref
    what = f"{ref.kind} {ref.name}".strip()
    if need.key:
        lacked = f"the key {need.key} of {what}"
        conflict = f"that {ref.kind} has no such key"
        advice = f"Add the key {need.key} to {what}, or name one that it has."
    else:
        lacked = what
        conflict = f"there is no such {ref.kind} in the namespace {ref.namespace}"
        advice = f"Create {what}, or name one that exists."
    return finding(
        app.entity,
        _KINDS[ref.kind],
        precedence,
        f"{app.name} cannot start {'' if harmful else 'another pod '}without {lacked}",
        object=app.ref,
        path=need.path,
        found=lacked if need.key else ref.name,
        conflict=conflict,
        advice=advice,
        evidence=quoted(app.ref, need.said),
        weight=severity(app),
        harmful=harmful,
        wait_s=grace_s(app, SAME_APPLY_S),
    )
