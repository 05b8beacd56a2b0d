"""The shop in its cluster, and the edits that people make to it with kubectl."""

import json
from dataclasses import dataclass

from .cluster import Cluster, Json
from .commands import LabError, wait_until
from .manifests import NAMESPACE, PORT, Site, declared


@dataclass(frozen=True)
class Shop:
    cluster: Cluster
    site: Site

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        return self.cluster.kubectl(f"--namespace={NAMESPACE}", *arguments, stdin=stdin)

    def declaration(self, reference: str) -> Json:
        """A fresh copy of the healthy manifest of `kind/name`."""
        return next(
            one
            for one in declared(self.site)
            if f"{one['kind'].lower()}/{one['metadata']['name']}" == reference
        )

    def patch(self, reference: str, change: Json) -> None:
        self.kubectl("patch", reference, "--patch", json.dumps(change))

    def patch_pod(self, name: str, **fields: object) -> None:
        self.patch(f"deployment/{name}", {"spec": {"template": {"spec": fields}}})

    def patch_container(self, name: str, **fields: object) -> None:
        self.patch_pod(name, containers=[{"name": name, **fields}])

    def configure(self, name: str, **variables: str) -> None:
        """Edits a service's ConfigMap, and restarts it: a pod reads its variables only once."""
        self.patch(f"configmap/{name}-config", {"data": variables})
        self.kubectl("rollout", "restart", f"deployment/{name}")

    def create_again(self, manifest: Json) -> None:
        """Deletes the object and creates it anew, which loses its history."""
        self.kubectl("replace", "--force", "--filename=-", stdin=json.dumps(manifest))

    def delete_pods(self, name: str) -> None:
        self.kubectl("delete", "pods", f"--selector=app={name}", "--wait=false")

    def restore(self, *references: str) -> None:
        """Makes each object what was declared, whatever has been done to it."""
        for reference in references:
            exists = self.kubectl("get", reference, "--ignore-not-found", "--output=name")
            manifest = json.dumps(self.declaration(reference))
            self.kubectl("replace" if exists else "create", "--filename=-", stdin=manifest)

    def unsettled(self, namespace: str = NAMESPACE) -> list[str]:
        """The Deployments that lack a pod, or still have an old one."""
        found = self.cluster.get("deployments,pods", f"--namespace={namespace}")["items"]
        pods = [one["metadata"]["labels"].get("app") for one in found if one["kind"] == "Pod"]
        return [
            one["metadata"]["name"]
            for one in found
            if one["kind"] == "Deployment" and not _settled(one, pods)
        ]

    def settle(self, namespace: str = NAMESPACE, timeout_s: float = 180) -> None:
        if not wait_until(lambda: not self.unsettled(namespace), timeout_s, every_s=1):
            pods = self.cluster.kubectl("get", "pods", f"--namespace={namespace}")
            raise LabError(f"{', '.join(self.unsettled(namespace))} did not become ready:\n{pods}")

    def ask(self, name: str, path: str, at: str = NAMESPACE) -> str:
        """A GET to a Service in the namespace `at`, through the API server."""
        url = f"/api/v1/namespaces/{at}/services/{name}:{PORT}/proxy{path}"
        return self.cluster.kubectl("get", "--raw", url)


def _settled(deployment: Json, pods: list[str]) -> bool:
    status, metadata = deployment.get("status", {}), deployment["metadata"]
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas")}
    counts.add(pods.count(metadata["name"]))
    seen = status.get("observedGeneration") == metadata["generation"]
    return seen and counts == {deployment["spec"]["replicas"]}
