"""Who may do what in the lab. Each entry becomes a ServiceAccount with a kubeconfig."""

from .cluster import Json
from .manifests import named

HOME = "monitoring"


def _may(verbs: str, group: str, resources: str) -> Json:
    return {"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split()}


_READ = "get list watch"

RULES = {
    "collector": [
        _may(_READ, "", "pods pods/log services nodes events configmaps resourcequotas"),
        _may(_READ, "", "persistentvolumeclaims persistentvolumes serviceaccounts"),
        _may(_READ, "apps", "deployments statefulsets daemonsets replicasets"),
        _may(_READ, "autoscaling", "horizontalpodautoscalers"),
        _may(_READ, "batch", "jobs"),
        _may(_READ, "coordination.k8s.io", "leases"),
        _may(_READ, "discovery.k8s.io", "endpointslices"),
        _may(_READ, "events.k8s.io", "events"),
        _may(_READ, "networking.k8s.io", "networkpolicies ingresses"),
        _may(_READ, "rbac.authorization.k8s.io", "rolebindings clusterrolebindings"),
        _may(_READ, "storage.k8s.io", "storageclasses"),
    ],
    "prometheus": [_may("get", "", "nodes/proxy pods/proxy")],
}


def objects() -> list[Json]:
    return [
        one
        for account, rules in RULES.items()
        for one in (
            named("ServiceAccount", account, HOME),
            named("ClusterRole", f"{HOME}-{account}", None, rules=rules),
            binding(f"{HOME}-{account}", f"{HOME}-{account}", account, HOME),
        )
    ]


def binding(name: str, role: str, account: str, namespace: str) -> Json:
    return named(
        "ClusterRoleBinding",
        name,
        None,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    )
