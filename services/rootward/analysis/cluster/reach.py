"""Which apps an object has a say over."""

from rootward.analysis.cluster.selectors import selects
from rootward.analysis.cluster.view import App, Cluster
from rootward.events import objects as model
from rootward.events.objects import AnyObject, Ref


def apps_under(one: AnyObject, cluster: Cluster) -> list[App]:
    namespace = one.ref.namespace
    near = (app for app in cluster.apps if app.ref.namespace == namespace)
    match one:
        case model.Workload():
            return [cluster.app_of(one) or App(one.ref, one.template, one.pod_labels)]
        case model.KubeService():
            return cluster.apps_behind(one)
        case model.ConfigMap() | model.Claim():
            return [app for app in near if one.ref.name in _used(app, one.ref.kind)]
        case model.NetworkPolicy():
            return [app for app in near if selects(one.pods, app.labels)]
        case model.Autoscaler():
            return [app for app in near if app.ref == one.target]
        case model.Ingress():
            refs = (Ref("Service", namespace, backend.service) for backend in one.backends)
            services = filter(None, (cluster.get(model.KubeService, ref) for ref in refs))
            return [app for service in services for app in cluster.apps_behind(service)]
        case model.Binding():
            return [app for app in cluster.apps if account_of(app) in one.subjects]
    return []


def account_of(app: App) -> Ref:
    return Ref("ServiceAccount", app.ref.namespace, app.spec.service_account or "default")


def _used(app: App, kind: str) -> set[str]:
    as_volume = kind[0].lower() + kind[1:]
    borrowed = (one for container in app.spec.containers for one in container.borrowed)
    return {
        *(one.name for one in borrowed if one.kind == kind),
        *(volume.source for volume in app.spec.volumes if volume.kind == as_volume),
    }
