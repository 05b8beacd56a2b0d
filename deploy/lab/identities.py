"""Who may do what in the lab. Each entry becomes a ServiceAccount with a kubeconfig."""

import yaml

from .cluster import Json
from .commands import HERE
from .manifests import NAMESPACE, named

HOME = "monitoring"


def _shipped(role: str) -> list[Json]:
    """The lab runs on the roles that users are given, and so shows that they suffice."""
    text = (HERE.parent / "kubernetes" / f"{role}-role.yaml").read_text()
    rules: list[Json] = yaml.safe_load(text)["rules"]
    return rules


RULES = {
    "collector": _shipped("common/collector"),
    "probe": _shipped("common/probe"),
    "executor": _shipped("repairs/executor"),
    "prometheus": [
        {"verbs": ["get"], "apiGroups": [""], "resources": ["nodes/proxy", "pods/proxy"]}
    ],
}


def objects() -> list[Json]:
    found = []
    for account, rules in RULES.items():
        name = f"{HOME}-{account}"
        bound = binding(name, name, account, HOME)
        if account == "executor":  # only in the shop
            bound |= {"kind": "RoleBinding", "metadata": {"name": name, "namespace": NAMESPACE}}
        role = named("ClusterRole", name, None, rules=rules)
        found += [named("ServiceAccount", account, HOME), role, bound]
    return found


def binding(name: str, role: str, account: str, namespace: str) -> Json:
    return named(
        "ClusterRoleBinding",
        name,
        None,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    )
