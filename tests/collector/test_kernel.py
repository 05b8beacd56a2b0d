"""Kernel evidence, from real pods. The programs count for this module's own pods alone."""

import shutil
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from prometheus_client import REGISTRY

from deploy.lab.commands import HERE, run
from rootward.adapters.bpftrace import program
from rootward.collector.kernel import KernelCollector
from rootward.collector.kernel_pods import local_pods
from rootward.collector.kernel_watch import PodWatch
from rootward.collector.pods import WatchedPod
from rootward.events.objects import Pod, PodSpec, Ref
from rootward.events.telemetry import MetricKind
from rootward.settings.cluster import KernelSettings, KubernetesSettings
from tests.conftest import skipped_if_missing
from tests.servers.downloads import Missing
from tests.support.commands import eventually

RETRANSMITS, RESETS, KILLS = "kernel.tcp.retransmits", "kernel.tcp.resets", "kernel.oom.kills"
KNOCK = "import socket\nfor _ in range({2}): socket.socket().connect_ex(({0!r}, {1}))"
CALL = "import socket; s = socket.socket(); s.settimeout(1.5); s.connect_ex(({0!r}, {1}))"
GREEDY_CHILD = "import os; os.wait() if os.fork() else b'x' * 2**28"


class Collected:
    """A collector, and the watch that tells it of the pods."""

    def __init__(self, cluster, namespace, **settings):
        self.points, self._stopping = [], threading.Event()
        watched = KubernetesSettings(kubeconfig=cluster.kubeconfig, namespaces=[namespace])
        watch = PodWatch(watched, self._stopping)
        collector = KernelCollector(
            KernelSettings(interval_s=1, **settings), watch.pods, self._note, self._stopping
        )
        self._threads = [threading.Thread(target=one.run) for one in (watch, collector)]

    def _note(self, batches):
        self.points += batches[0].rows.rows()

    def totals(self):
        totals = Counter()
        for point in self.points:
            totals[point.instance, point.name] += point.value
        return totals

    @contextmanager
    def running(self):
        for thread in self._threads:
            thread.start()
        try:
            yield self
        finally:
            self._stopping.set()
            for thread in self._threads:
                thread.join()


def start(cluster, namespace, *names):
    container = {
        "name": "main",
        "image": cluster.image,
        "command": ["python3", "-c", "import time; time.sleep(600)"],
        "env": [{"name": "OTEL_SERVICE_NAME", "value": "till"}],
        "resources": {"limits": {"memory": "64Mi"}},
    }
    spec = {"serviceAccountName": "pods", "terminationGracePeriodSeconds": 0}
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec | {"containers": [container]}}
    cluster.apply(*(pod | {"metadata": {"name": name, "namespace": namespace}} for name in names))


@pytest.fixture(scope="module")
def namespaces(kubernetes):
    """One that is watched, with the pods caller and callee, and another with the pod stranger."""
    with skipped_if_missing("kernel tracing"):
        if not (kubernetes.is_native and shutil.which("bpftrace")):
            raise Missing("it needs bpftrace, and pods that run on this machine")
    names = [f"kernel-{uuid4().hex[:8]}" for _ in range(2)]
    for name, pods in zip(names, (["caller", "callee"], ["stranger"]), strict=True):
        kubernetes.kubectl("create", "namespace", name)
        kubernetes.kubectl("create", "serviceaccount", "pods", "-n", name)
        start(kubernetes, name, *pods)
    for name in names:
        kubernetes.kubectl("wait", "pods", "--all", "-n", name, "--for=condition=Ready")
    yield names
    kubernetes.kubectl("delete", "namespace", *names, "--wait=false")


@contextmanager
def dropping(cluster, address, port):
    """In the cluster's own network namespace."""
    nft = (HERE / "cluster.sh", "exec", cluster.state, "nft")
    chain = f"type filter hook forward priority 0; ip daddr {address} tcp dport {port} drop;"
    run(*nft, "-f", "-", stdin=f"table ip lossy {{ chain loss {{ {chain} }}; }}\n")
    try:
        yield
    finally:
        run(*nft, "delete", "table", "ip", "lossy")


def own_tracers():
    children = (path.read_text().split() for path in Path("/proc/self/task").glob("*/children"))
    names = (Path(f"/proc/{pid}/comm").read_text() for pids in children for pid in pids)
    return list(names).count("bpftrace\n")


def test_retransmits_resets_and_oom_kills_of_watched_pods(kubernetes, namespaces, caplog):
    watched, other = namespaces
    callee = kubernetes.get("pod", "callee", "-n", watched)

    def inside(pod, code, namespace=watched):
        kubernetes.kubectl("exec", pod, "-n", namespace, "--", "python3", "-c", code)

    with Collected(kubernetes, watched).running() as collected:
        eventually(lambda: len(collected.totals()) == 6)
        assert not collected.totals().total()
        address = callee["status"]["podIP"]
        with dropping(kubernetes, address, 81):
            inside("stranger", CALL.format(address, 81), other)
            inside("caller", CALL.format(address, 81))
        inside("stranger", KNOCK.format("127.0.0.1", 82, 3), other)
        inside("stranger", GREEDY_CHILD, other)
        inside("caller", KNOCK.format(address, 82, 5))
        inside("callee", GREEDY_CHILD)
        eventually(lambda: collected.totals()["callee", KILLS])
        start(kubernetes, watched, "latecomer")
        eventually(lambda: ("latecomer", KILLS) in collected.totals())
        inside("latecomer", GREEDY_CHILD)
        eventually(lambda: collected.totals()["latecomer", KILLS])
        assert own_tracers() == 1
        assert REGISTRY.get_sample_value("rootward_kernel_traced_pods") == 3

    totals = +collected.totals()
    assert totals.pop(("caller", RETRANSMITS)) >= 1
    assert totals == {
        ("caller", RESETS): 5,
        ("callee", RESETS): 5,
        ("callee", KILLS): 1,
        ("latecomer", KILLS): 1,
    }
    (status,) = kubernetes.get("pod", "callee", "-n", watched)["status"]["containerStatuses"]
    assert status["ready"] and status["restartCount"] == 0  # so nothing else shows the kill
    about = {(one.service, one.namespace, one.node, one.kind) for one in collected.points}
    assert about == {("till", watched, callee["spec"]["nodeName"], MetricKind.DELTA)}
    assert own_tracers() == 0
    assert not caplog.messages


def test_without_root_it_says_why_once(kubernetes, namespaces, tmp_path, caplog):
    as_nobody = tmp_path / "bpftrace"
    as_nobody.write_text('#!/bin/sh\nexec setpriv --reuid=65534 bpftrace "$@"\n')
    as_nobody.chmod(0o755)

    with Collected(kubernetes, namespaces[0], bpftrace=str(as_nobody)).running() as collected:
        eventually(lambda: caplog.messages)

    (said,) = caplog.messages
    assert "no kernel evidence: bpftrace ended" in said
    assert "root user" in said and "kernel.enabled" in said
    assert not collected.points


class Turns:
    """Stands for `stopping`, and lets so many turns pass at once."""

    def __init__(self, turns):
        self._left = iter(range(turns))

    def wait(self, _):
        return next(self._left, None) is None


def test_a_missing_bpftrace_is_reported_once(tmp_path, caplog):
    settings = KernelSettings(bpftrace=str(tmp_path / "absent"))
    KernelCollector(settings, list, pytest.fail, Turns(200)).run()
    (said,) = caplog.messages
    assert "absent was not found; install bpftrace" in said


def test_seeing_no_pod_is_reported_once(caplog):
    KernelCollector(KernelSettings(bpftrace="true"), list, pytest.fail, Turns(200)).run()
    (said,) = caplog.messages
    assert "no watched pod is seen" in said and "hostPID" in said


def test_only_numbers_go_into_the_program():
    assert "$net == 7 || $net == 9" in program({9, 7})
    with pytest.raises(ValueError, match="format code"):
        program(["1) { exit(); }"])


def test_a_pod_is_found_by_its_cgroup_and_its_address(tmp_path):
    def process(pid, uid, routes="", ipv6=""):
        files = {
            "cgroup": f"0::/kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice/c.scope",
            "net/fib_trie": routes,
            "net/if_inet6": ipv6,
            "ns/net": "",
        }
        for name, text in files.items():
            (tmp_path / pid / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / pid / name).write_text(text)
        return (tmp_path / pid / "ns/net").stat().st_ino

    def pod(ip, **more):
        return WatchedPod(Pod(ref=Ref("Pod", "shop", ip), uid=str(uuid4()), ip=ip, **more), "till")

    def routes(ip, kind="host LOCAL"):
        return f"  |-- {ip}\n     /32 {kind}\n"

    four, six, elsewhere = pod("10.0.0.7"), pod("fd00::7"), pod("10.0.1.7")
    hosted, leaving = (
        pod("10.9.0.1", spec=PodSpec(host_network=True)),
        pod("10.0.0.8", deleting=True),
    )
    process("1", four.pod.uid, routes("10.0.0.7", "link UNICAST"))  # the runtime's helper
    process("2", hosted.pod.uid, routes("10.9.0.1"))
    process("3", leaving.pod.uid, routes("10.0.0.8"))
    expected = {
        process("4", four.pod.uid, routes("10.0.0.7")): four,
        process("5", six.pod.uid, ipv6=f"fd00{7:028x} 02 40 00 80 eth0"): six,
    }
    (tmp_path / "6").mkdir()  # it has just ended

    assert local_pods([four, six, elsewhere, hosted, leaving], tmp_path) == expected
