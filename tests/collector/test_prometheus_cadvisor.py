"""The default queries, on the cadvisor of a real kubelet."""

import base64
import json
import threading
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from rootward.collector.prometheus import PrometheusCollector
from rootward.settings.cluster import PrometheusSettings
from tests.servers.kubernetes import static_job
from tests.support.commands import eventually

MIB = 2**20


def cadvisor_job(cluster, node, folder):
    config = json.loads(cluster.kubectl("config", "view", "--minify", "--flatten", "-ojson"))
    server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    if "token" not in user:
        pytest.skip("Prometheus is given a token, and this kubeconfig has none")
    (folder / "ca.pem").write_bytes(base64.b64decode(server["certificate-authority-data"]))
    return static_job(node, urlsplit(server["server"]).netloc, node=node) | {
        "scheme": "https",
        "scrape_interval": "2s",
        "metrics_path": f"/api/v1/nodes/{node}/proxy/metrics/cadvisor",
        "tls_config": {"ca_file": str(folder / "ca.pem")},
        "authorization": {"credentials": user["token"]},
    }


def test_a_starved_container_and_one_with_no_limit(kubernetes, prometheus):
    namespace = f"cadvisor-{uuid4().hex[:8]}"
    kubernetes.kubectl("create", "namespace", namespace)
    kubernetes.kubectl("create", "serviceaccount", "worker", "-n", namespace)

    def container(name, code, **limits):
        command, resources = ["python3", "-c", code], {"limits": limits}
        return {"name": name, "image": kubernetes.image, "command": command, "resources": resources}

    spec = {
        "serviceAccountName": "worker",
        "terminationGracePeriodSeconds": 0,
        "containers": [
            container("busy", "held = b'x' * 2**24\nwhile True: pass", cpu="50m", memory="64Mi"),
            container("free", "import time; time.sleep(600)"),
        ],
    }
    metadata = {"name": "mill-0", "namespace": namespace}
    kubernetes.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    nodes = [one["metadata"]["name"] for one in kubernetes.get("nodes")["items"]]
    prometheus.scrape(*(cadvisor_job(kubernetes, node, prometheus.folder) for node in nodes))
    latest = {}

    def publish(batches):
        latest.update({(one.labels, one.name): one for one in batches[0].rows.rows()})

    settings = PrometheusSettings(url=prometheus.url, start_up_s=0)
    collector = PrometheusCollector(settings, [namespace], None, publish, threading.Event())

    def of(name):
        return {key[1]: one.value for key, one in latest.items() if key[0] == f"container={name}"}

    def is_starved():
        collector.poll()
        # On a crowded machine it may not get even its limit for a while.
        shares = (of("busy").get(f"container_{name}_share", 0) for name in ("cpu", "throttled"))
        return min(shares) > 0.5 and "container_cpu_cores" in of("free")

    try:
        eventually(is_starved)
    finally:
        kubernetes.kubectl("delete", "namespace", namespace, "--wait=false")

    busy = of("busy")
    assert busy["container_memory_share"] == busy["container_memory_bytes"] / (64 * MIB) > 0.25
    assert busy["container_oom_events_total"] == 0
    assert "container_cpu_cores" not in busy
    assert not any(name.endswith("share") for name in of("free"))
    assert {labels for labels, _ in latest} == {"container=busy", "container=free"}
    places = {(one.service, one.namespace, one.instance, one.node) for one in latest.values()}
    assert places in [{("mill", namespace, "mill-0", node)} for node in nodes]
