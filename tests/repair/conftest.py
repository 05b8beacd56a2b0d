"""A small app on the real cluster, and the settings under which Rootward may repair it."""

import json
import secrets
from dataclasses import dataclass

import pytest

from deploy.lab import identities
from deploy.lab.cluster import Cluster
from tests.cluster.conftest import cluster  # noqa: F401 (a fixture)
from tests.support.commands import eventually

SERVER = """
import http.server, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
print("listening on port 8080")
http.server.HTTPServer(("", 8080), http.server.SimpleHTTPRequestHandler).serve_forever()
"""
QUICK = {
    "ROOTWARD_WINDOWS_LENGTH_S": "2",
    "ROOTWARD_WINDOWS_LATENESS_S": "3",
    "ROOTWARD_WINDOWS_SKEW_S": "1",
    "ROOTWARD_KUBERNETES_PATIENCE_S": "2",
    "ROOTWARD_REPAIR_WATCH_S": "6",
    "ROOTWARD_REPAIR_ROLLOUT_S": "40",
}


@dataclass
class Site:
    cluster: Cluster
    namespace: str
    settings: dict

    def kubectl(self, *arguments):
        return self.cluster.kubectl("--namespace", self.namespace, *arguments)

    def get(self, reference):
        return self.cluster.get(reference, "--namespace", self.namespace)

    def make(self, kind, name, version="v1", **body):
        metadata = {"name": name, "namespace": self.namespace}
        self.cluster.apply({"apiVersion": version, "kind": kind, "metadata": metadata, **body})

    def patch(self, reference, spec):
        self.kubectl("patch", reference, "--patch", json.dumps({"spec": spec}))

    def deploy(self, name, code):
        labels = {"app": name}
        container = {
            "name": "main",
            "image": self.cluster.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["python3", "-u", "-c", code],
            "ports": [{"containerPort": 8080}],
        }
        pod = {"containers": [container], "serviceAccountName": "web"}
        pod |= {"terminationGracePeriodSeconds": 1}
        spec = {
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        self.make("Deployment", name, "apps/v1", spec=spec)
        self.wait_until_available(name)

    def wait_until_available(self, name="web"):
        self.kubectl("rollout", "status", f"deployment/{name}", "--timeout=90s")

    def wait_until_watched(self, console):
        """Until a change shows in the timeline, and so the healthy specs have been seen."""

        def is_seen():
            self.make("ConfigMap", "knock", data={"knock": secrets.token_hex(4)})
            return console.http.get("/api/changes").json()["changes"]

        eventually(is_seen)


@pytest.fixture
def site(kubernetes, tmp_path):
    namespace = f"repair-{secrets.token_hex(3)}"
    kubernetes.kubectl("create", "namespace", namespace)
    site = Site(kubernetes, namespace, dict(QUICK))
    site.make("ServiceAccount", "web")
    rbac = "rbac.authorization.k8s.io"
    for account, setting in (
        ("collector", "KUBERNETES"),
        ("probe", "PROBE"),
        ("executor", "REPAIR"),
    ):
        site.make("ServiceAccount", account)
        site.make("Role", account, f"{rbac}/v1", rules=identities.RULES[account])
        subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
        role = {"apiGroup": rbac, "kind": "Role", "name": account}
        site.make("RoleBinding", account, f"{rbac}/v1", roleRef=role, subjects=subjects)
        kubeconfig = kubernetes.kubeconfig_for(account, namespace, tmp_path / account)
        site.settings[f"ROOTWARD_{setting}_KUBECONFIG"] = str(kubeconfig)
    site.settings |= {
        "ROOTWARD_KUBERNETES_WATCH": "true",
        "ROOTWARD_KUBERNETES_NAMESPACES": json.dumps([namespace]),
        "ROOTWARD_REPAIR_MODE": "auto",
        "ROOTWARD_REPAIR_AUTO": json.dumps({namespace: ["*"]}),
    }
    ports = [{"port": 80, "targetPort": 8080}]
    site.make("Service", "web", spec={"selector": {"app": "web"}, "ports": ports})
    site.deploy("web", SERVER)
    yield site
    kubernetes.kubectl("delete", "namespace", namespace, "--wait=false")
