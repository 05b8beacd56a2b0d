"""The cluster runs real pods and enforces identities, and Prometheus scrapes."""

from dataclasses import replace
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from deploy.lab.commands import LabError, wait_until
from tests.servers.kubernetes import static_job


@pytest.fixture
def namespace(kubernetes):
    name = f"fixture-{uuid4().hex[:8]}"
    kubernetes.kubectl("create", "namespace", name)
    kubernetes.kubectl("create", "serviceaccount", "reader", "-n", name)
    yield name
    kubernetes.kubectl("delete", "namespace", name, "--wait=false")


def test_a_pod_runs(kubernetes, namespace):
    container = {"name": "sum", "image": kubernetes.image}
    spec = {
        "serviceAccountName": "reader",
        "restartPolicy": "Never",
        "containers": [{**container, "command": ["python3", "-c", "print(6 * 7)"]}],
    }
    metadata = {"name": "sum", "namespace": namespace}
    kubernetes.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    kubernetes.kubectl(
        "wait",
        "pod/sum",
        "-n",
        namespace,
        "--for=jsonpath=.status.phase=Succeeded",
        "--timeout=90s",
    )

    assert kubernetes.kubectl("logs", "sum", "-n", namespace) == "42\n"


def test_an_account_can_do_only_what_it_was_given(kubernetes, namespace, tmp_path):
    binding = ("rolebinding", "reader", "--clusterrole=view", "-n", namespace)
    kubernetes.kubectl("create", *binding, f"--serviceaccount={namespace}:reader")
    kubeconfig = kubernetes.kubeconfig_for("reader", namespace, tmp_path / "reader")
    reader = replace(kubernetes, kubeconfig=kubeconfig)

    assert reader.get("pods", "-n", namespace)["items"] == []
    with pytest.raises(LabError, match="forbidden"):
        reader.get("secrets", "-n", namespace)


def test_prometheus_scrapes_what_it_is_given(prometheus):
    prometheus.scrape(static_job("itself", urlsplit(prometheus.url).netloc, team="blue"))

    assert wait_until(lambda: prometheus.query('up{job="itself", team="blue"} == 1'), 60)
