"""Finds the controller that would only put a change back."""

from collections.abc import Iterable

from rootward.analysis.cluster.drift import REPLICAS
from rootward.analysis.cluster.fields import differing
from rootward.events.actions import Patch, Restart
from rootward.events.objects import AnyObject, Autoscaler

_MARKS = {
    "argocd.argoproj.io/instance": "Argo CD",
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
}
_MANAGERS = {
    "argocd-controller": "Argo CD",
    "argocd-application-controller": "Argo CD",
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
}


def owner_of(one: AnyObject, field_managers: Iterable[str] = ()) -> str:
    marked = (_MARKS[key] for key in (*one.labels, *one.annotations) if key in _MARKS)
    managed = (_MANAGERS[name] for name in field_managers if name in _MANAGERS)
    operator = f"{one.owner.kind} {one.owner.name}" if one.owner else ""
    return next(marked, "") or next(managed, "") or operator


def touches_replicas(action: Patch | Restart) -> bool:
    return isinstance(action, Patch) and REPLICAS in differing(action.before, action.after)


def autoscaler_of(action: Patch | Restart, objects: Iterable[AnyObject]) -> str:
    for one in objects:
        if isinstance(one, Autoscaler) and one.target == action.object:
            return f"HorizontalPodAutoscaler {one.ref.name}" if touches_replicas(action) else ""
    return ""
