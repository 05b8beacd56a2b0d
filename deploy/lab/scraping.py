"""What the lab's Prometheus scrapes. It runs outside the cluster, so it asks the API server.

Debian builds Prometheus without Kubernetes discovery, so the lab keeps its targets in files.
"""

import base64
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from .cluster import Cluster, Json
from .commands import LabError
from .manifests import NAMESPACE, PORT
from .prometheus import Prometheus

_REFRESH_S = 5


@contextmanager
def scraped(cluster: Cluster, kubeconfig: Path, server: Prometheus) -> Iterator[None]:
    """cadvisor and the shop's pods, with the identity in `kubeconfig`."""
    config = json.loads(kubeconfig.read_text())
    api = config["clusters"][0]["cluster"]
    authority = base64.b64decode(api.get("certificate-authority-data", "")).decode()
    (server.folder / "ca.crt").write_text(authority)

    def job(name: str, interval: str) -> Json:
        return {
            "job_name": f"kubernetes-{name}",
            "scrape_interval": interval,
            "scheme": "https",
            "tls_config": {"ca_file": "ca.crt"} if authority else {},
            "authorization": {"credentials": config["users"][0]["user"]["token"]},
            "file_sd_configs": [{"files": [f"{name}.json"]}],
        }

    def publish(name: str, targets: list[Json]) -> None:
        groups = [{"targets": [urlsplit(api["server"]).netloc], "labels": one} for one in targets]
        draft = server.folder / "targets.new"
        draft.write_text(json.dumps(groups))
        draft.replace(server.folder / f"{name}.json")

    def follow_pods() -> None:
        while not stop.wait(_REFRESH_S):
            with suppress(LabError):
                pods = cluster.get("pods", "-n", NAMESPACE, "--field-selector=status.phase=Running")
                publish("pods", [_pod(one) for one in pods["items"]])

    publish("cadvisor", [_node(one) for one in cluster.get("nodes")["items"]])
    server.scrape(job("cadvisor", "10s"), job("pods", "5s"))
    stop = threading.Event()
    follower = threading.Thread(target=follow_pods)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()


def _node(node: Json) -> Json:
    name = node["metadata"]["name"]
    path = f"/api/v1/nodes/{name}/proxy/metrics/cadvisor"
    return {"__metrics_path__": path, "instance": name, "node": name}


def _pod(pod: Json) -> Json:
    name = pod["metadata"]["name"]
    return {
        "__metrics_path__": f"/api/v1/namespaces/{NAMESPACE}/pods/{name}:{PORT}/proxy/metrics",
        "instance": name,
        "namespace": NAMESPACE,
        "service": pod["metadata"].get("labels", {}).get("app", ""),
        "pod": name,
        "node": pod["spec"]["nodeName"],
    }
