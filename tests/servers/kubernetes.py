"""A one-node Kubernetes cluster with real pods, and a Prometheus. The lab holds the recipes."""

import os
from contextlib import contextmanager
from pathlib import Path

from deploy.lab import cluster, prometheus
from deploy.lab.commands import LabError, tools
from tests.servers.downloads import Missing
from tests.servers.processes import scratch_folder


def disposable(kubeconfig):
    image = os.environ.get("ROOTWARD_TEST_KUBERNETES_IMAGE", "python:3.11-slim")
    return cluster.Cluster(Path(kubeconfig).resolve(), image)


@contextmanager
def native():
    if reason := cluster.why_not_native():
        raise Missing(f"{reason}; or name a disposable one in ROOTWARD_TEST_KUBECONFIG")
    download()
    with scratch_folder("kubernetes") as folder, cluster.native(folder) as running:
        yield running


@contextmanager
def native_prometheus():
    download()
    with scratch_folder("prometheus") as folder, prometheus.running(folder) as server:
        yield server


def static_job(name, *addresses, **labels):
    """For `prometheus.scrape`: each `host:port` is read every second, and given the labels."""
    targets = [{"targets": addresses, "labels": labels}]
    return {"job_name": name, "scrape_interval": "1s", "static_configs": targets}


def download():
    try:
        tools()
    except LabError as error:
        raise Missing(str(error)) from None
