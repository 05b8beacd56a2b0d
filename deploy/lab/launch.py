"""Brings up the whole lab, and leaves nothing behind."""

import json
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from rootward.demo.launch import free_port, start_rootward
from rootward.demo.processes import Children, Failed
from rootward.errors import BadInput

from . import cluster as clusters
from . import identities, manifests, prometheus, releases, scraping
from .cluster import Cluster, Json
from .commands import LabError
from .faults.security import BINDING
from .manifests import NAMESPACE, OUTSIDE, Site, named
from .shop import Shop

_NAMESPACES = (NAMESPACE, OUTSIDE, identities.HOME)
# Faults come minutes apart here, which the usual limits would take for a repair that flaps.
REPAIRING_BY_ITSELF = {
    "ROOTWARD_REPAIR_MODE": "auto",
    "ROOTWARD_REPAIR_AUTO": json.dumps({NAMESPACE: ["*"]}),
    "ROOTWARD_REPAIR_COOL_DOWN_S": "0",
    "ROOTWARD_REPAIR_MOST_PER_HOUR": "100",
}


@dataclass(frozen=True)
class Lab:
    shop: Shop
    url: str
    """Rootward's."""
    prometheus: prometheus.Prometheus
    processes: Children
    """Holds Rootward. Its `pause` raises if Rootward has died."""


def uses_own_cluster() -> bool:
    return not os.environ.get("LAB_KUBECONFIG")


@contextmanager
def some_cluster(folder: Path) -> Iterator[Cluster]:
    """The one that LAB_KUBECONFIG names, else our own."""
    if not uses_own_cluster():
        for needed in ("LAB_IMAGE", "LAB_OTLP_URL"):
            if not os.environ.get(needed):
                raise LabError(f"with LAB_KUBECONFIG, set {needed} too: see docs/lab.md")
        yield Cluster(Path(os.environ["LAB_KUBECONFIG"]).resolve(), os.environ["LAB_IMAGE"])
        return
    if reason := clusters.why_not_native():
        raise LabError(f"cannot start a cluster: {reason}. Name a disposable one in LAB_KUBECONFIG")
    say("Starting Kubernetes ...")
    with clusters.native(folder / "cluster") as cluster:
        yield cluster


@contextmanager
def running(
    cluster: Cluster,
    folder: Path,
    *,
    port: int = 0,
    watched: bool = True,
    settings: Mapping[str, str] | None = None,
) -> Iterator[Lab]:
    """The shop under load, Prometheus, and Rootward with any further `settings`.

    Unless `watched`, there is no Rootward, and telemetry is thrown away.
    """
    # A cluster that is not ours reaches this machine at an address with a fixed port.
    port = free_port(port if cluster.is_native else port or 4318)
    with ExitStack() as stack:
        shop = Shop(cluster, _site(cluster, port))
        say("Deploying the shop ...")
        _claim_namespaces(cluster)
        stack.callback(_remove, cluster)
        _deploy(shop, folder / "manifests")
        kubeconfigs = {
            name: cluster.kubeconfig_for(name, identities.HOME, folder / f"{name}.kubeconfig")
            for name in identities.RULES
        }
        metrics = stack.enter_context(prometheus.running(folder / "prometheus"))
        stack.enter_context(scraping.scraped(cluster, kubeconfigs["prometheus"], metrics))
        shop.settle()

        processes = Children(folder, os.environ)
        stack.callback(processes.stop)
        if watched:
            say("Starting Rootward ...")
            variables = {
                "ROOTWARD_KUBERNETES_WATCH": "true",
                "ROOTWARD_KUBERNETES_KUBECONFIG": str(kubeconfigs["collector"]),
                "ROOTWARD_KUBERNETES_NAMESPACES": json.dumps([NAMESPACE]),
                "ROOTWARD_KUBERNETES_MANIFESTS": str(folder / "manifests"),
                "ROOTWARD_PROMETHEUS_URL": metrics.url,
                "ROOTWARD_PROBE_KUBECONFIG": str(kubeconfigs["probe"]),
                "ROOTWARD_REPAIR_KUBECONFIG": str(kubeconfigs["executor"]),
            }
            start_rootward(processes, port, {**variables, **(settings or {})})
        else:
            stack.enter_context(_discarding_telemetry(port))
        cluster.apply(*manifests.customers(shop.site))
        shop.settle(OUTSIDE)
        yield Lab(shop, f"http://127.0.0.1:{port}", metrics, processes)


def as_command(main: Callable[[], int]) -> int:
    """The exit status. A signal unwinds `main`, and a second one cannot cut its cleaning short."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def interrupt(number: int, _frame: object) -> None:
        for one in numbers:
            signal.signal(one, signal.SIG_IGN)
        say("Stopping ...")
        raise SystemExit(128 + number)

    for number in numbers:
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)
    try:
        return main()
    except (LabError, Failed, BadInput) as error:
        say(f"lab: {error}")
        return 2


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _site(cluster: Cluster, port: int) -> Site:
    if not cluster.is_native:
        return Site(cluster.image, os.environ["LAB_OTLP_URL"], mounts_code=False)
    releases.build(cluster)
    return Site(releases.CURRENT, f"http://{cluster.expose(port)}", mounts_code=True)


def _claim_namespaces(cluster: Cluster) -> None:
    """They are deleted at the end, so they must not be anyone else's."""
    if taken := cluster.kubectl("get", "ns", *_NAMESPACES, "--ignore-not-found", "-o", "name"):
        names = ", ".join(taken.split())
        raise LabError(f"the cluster already has {names}; the lab needs one without")
    cluster.apply(*(named("Namespace", name, None) for name in _NAMESPACES))


def _deploy(shop: Shop, folder: Path) -> None:
    declared = manifests.declared(shop.site)
    folder.mkdir()
    for one in declared:
        file = folder / f"{one['metadata']['name']}.{one['kind'].lower()}.yaml"
        file.write_text(yaml.safe_dump(one, sort_keys=False))
    passwords = {key: secrets.token_hex(12) for key in manifests.SECRET_KEYS}
    secret = named("Secret", manifests.SECRET, stringData=passwords)
    shop.cluster.apply(secret, *identities.objects(), *declared)


def _remove(cluster: Cluster) -> None:
    objects: list[Json] = [
        *(named("Namespace", name, None) for name in _NAMESPACES),
        *(one for one in identities.objects() if "namespace" not in one["metadata"]),
        named("PersistentVolume", manifests.VOLUME, None),
        named("StorageClass", manifests.STORAGE_CLASS, None),
        named("ClusterRoleBinding", BINDING, None),
    ]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    wait = f"--wait={not cluster.is_native}"
    cluster.kubectl("delete", "--ignore-not-found", wait, "--filename=-", stdin=listed)


class _Discard(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response_only(200)
        self.end_headers()


@contextmanager
def _discarding_telemetry(port: int) -> Iterator[None]:
    """So that the shop does the same work as when it is watched."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Discard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
