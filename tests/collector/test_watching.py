"""The collector and `analyze --cluster`, on a real cluster."""

import base64
import json
import secrets
import signal
import threading
import time
from contextlib import closing
from dataclasses import dataclass, replace

import pytest
import yaml
from prometheus_client import REGISTRY

from rootward.adapters import kubernetes_reads
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import decoder_for
from rootward.collector import watcher
from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import Batch, Level, Watermark
from rootward.events.topics import Topic
from rootward.settings.load import load
from tests.support.commands import eventually, rootward, running
from tests.support.fake_api import collecting

SECRET = "s3cr3t-" + secrets.token_hex(8)
COUNTING = """
import itertools, time
for n in itertools.count():
    print('INFO counted', n, flush=True)
    time.sleep(0.05)
"""
CRASHING = """
import atexit, time
atexit.register(time.sleep, 0.3)  # a busy runtime can lose what is written at the very end
print('INFO run', time.time_ns(), flush=True)
time.sleep(0.1)
raise ValueError('no cow in the barn')
"""


@dataclass
class Farm:
    """A namespace, and identities that may read it."""

    cluster: object
    name: str
    folder: object

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("--namespace", self.name, *arguments, **options)

    def object(self, kind, name, api="v1", **rest):
        metadata = {"name": name, "namespace": self.name}
        return {"apiVersion": api, "kind": kind, "metadata": metadata, **rest}

    def deployment(self, name, program, **container):
        container |= {"name": "app", "image": self.cluster.image}
        template = {
            "metadata": {"labels": {"app": name}},
            "spec": {
                "terminationGracePeriodSeconds": 0,
                "containers": [container | {"command": ["python3", "-c", program]}],
            },
        }
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        return self.object("Deployment", name, "apps/v1", spec=spec)

    def reader(self, account, *, everywhere):
        """With the documented role: in the whole cluster, or only here."""
        self.kubectl("create", "serviceaccount", account)
        binding = "clusterrolebinding" if everywhere else "rolebinding"
        self.grant(binding, account)
        path = self.cluster.kubeconfig_for(account, self.name, self.folder / account)
        replace(self.cluster, kubeconfig=path).kubectl(
            "config", "set-context", "--current", f"--namespace={self.name}"
        )
        return path

    def grant(self, binding, account):
        subject = f"--serviceaccount={self.name}:{account}"
        self.kubectl(
            "create", binding, f"{self.name}-{account}", f"--clusterrole={self.name}", subject
        )


@pytest.fixture(scope="module")
def farm(kubernetes, tmp_path_factory, pytestconfig):
    farm = Farm(kubernetes, f"farm-{secrets.token_hex(4)}", tmp_path_factory.mktemp("farm"))
    kubernetes.kubectl("create", "namespace", farm.name)
    role = pytestconfig.rootpath / "deploy/kubernetes/common/collector-role.yaml"
    borrowing = [{"secretRef": {"name": "keys"}}]
    kubernetes.apply(
        yaml.safe_load(role.read_text()) | {"metadata": {"name": farm.name}},
        farm.object("Secret", "keys", stringData={"PASSWORD": SECRET}),
        farm.deployment("counter", COUNTING, envFrom=borrowing),
        *(farm.object("ConfigMap", f"field-{n}", data={"crop": "oats"}) for n in range(7)),
    )
    farm.kubectl("rollout", "status", "deployment/counter", "--timeout=90s")
    yield farm
    kubernetes.kubectl("delete", "namespace", farm.name, "--wait=false")


@pytest.fixture(scope="module")
def everywhere(farm):
    return farm.reader("everywhere", everywhere=True)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def test_the_documented_role_reads_every_kind_page_by_page_and_no_secret(
    farm, everywhere, monkeypatch
):
    monkeypatch.setattr(kubernetes_reads, "PAGE_SIZE", 3)
    began_ns = time.time_ns()
    with collecting(kubeconfig=everywhere) as got:
        eventually(lambda: got.settled and got.logs("counter") and got.objects("LogTail"))
        farm.kubectl("patch", "configmap", "field-0", "--patch", '{"data": {"crop": "rye"}}')
        eventually(lambda: got.objects("ConfigMap")["field-0"].data == {"crop": "rye"})

    assert {kind for kind, _ in got.listings} >= {*kubernetes_reads.RESOURCES, "LogTail"}
    assert None not in got.listings.values()
    assert {f"{farm.name}/field-{n}" for n in range(7)} <= set(got.listings["ConfigMap", ""])
    assert set(got.listings["Lease", "kube-system"]) <= {"kube-system/kube-scheduler"}
    (node,) = got.objects("Node")
    assert f"/{node}" in got.listings["Node", ""]
    first = got.logs("counter")[0]
    assert (first.namespace, first.node, first.level) == (farm.name, node, Level.INFO)
    assert first.instance in got.objects("Pod")
    assert first.time_ns >= began_ns
    everything = repr(got.updates) + repr(got.logs("counter"))
    assert "name='keys'" in everything
    assert SECRET not in everything
    assert base64.b64encode(SECRET.encode()).decode() not in everything


def test_kinds_that_may_not_be_read_are_unknown_until_they_may(farm, caplog):
    def unreadable():
        labels = {"kind": "Node", "namespace": ""}
        return REGISTRY.get_sample_value("rootward_kubernetes_unreadable", labels)

    config = farm.reader("local", everywhere=False)
    with collecting(kubeconfig=config, namespaces=[farm.name]) as got:
        eventually(lambda: got.settled)
        assert got.listings["Node", ""] is None
        assert list(got.objects("Deployment")) == ["counter"]
        assert unreadable() == 1

        farm.grant("clusterrolebinding", "local")
        eventually(lambda: got.objects("Node"))

    assert unreadable() == 0
    assert caplog.text.count("going on without Node") == 1


def test_each_run_of_a_crashing_container_is_read_once_and_its_tail_goes_with_it(farm, everywhere):
    def tail():
        return next((t for t in got.objects("LogTail").values() if t.service == "crasher"), None)

    def crashes():
        lines = tail().lines if tail() else []
        return sum(line.count for line in lines if line.text == "ValueError: no cow in the barn")

    with collecting(kubeconfig=everywhere, namespaces=[farm.name], max_followed_logs=1) as got:
        eventually(lambda: got.logs("counter"))  # which has to make room
        farm.cluster.apply(farm.deployment("crasher", CRASHING))
        eventually(lambda: crashes() >= 2)
        farm.kubectl("delete", "deployment", "crasher")
        eventually(lambda: tail() is None)

    bodies = [row.body for row in got.logs("crasher")]
    runs, traces = bodies[::2], bodies[1::2]
    assert len(set(runs)) == len(runs) >= 2
    assert all(run.startswith("run ") for run in runs)
    assert all(one.startswith("Traceback") and one.endswith("in the barn") for one in traces)


def test_one_look_finds_a_fault_and_says_what_it_could_not_read(farm):
    lacking = [{"configMapRef": {"name": "feeding-times"}}]
    farm.cluster.apply(farm.deployment("feeder", COUNTING, envFrom=lacking))
    environment = {"KUBECONFIG": str(farm.reader("visitor", everywhere=False))}
    eventually(lambda: "CreateContainerConfigError" in farm.kubectl("get", "pods"))

    done = rootward("analyze", "--cluster", "--json", environment=environment)
    farm.kubectl("delete", "deployment", "feeder")

    (incident,) = json.loads(done.stdout)["incidents"]
    cause = incident["causes"][0]
    assert (cause["entity"]["name"], cause["kind"]) == ("feeder", "missing.config_map")
    assert f"so looked at {farm.name}" in done.stderr
    assert "could not read Node, PersistentVolume" in done.stderr
    assert "and 1 log from" in done.stderr
    refused = rootward("analyze", "--cluster", "-n", "default", environment=environment, status=2)
    assert "cannot list pods" in refused.stderr


def test_after_an_api_restart_nothing_is_missed_and_nothing_stale_was_settled(
    farm, everywhere, kafka, monkeypatch
):
    if not farm.cluster.is_native:
        pytest.skip("only our own cluster's API server can be stopped")
    environment = {
        "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
        "ROOTWARD_KAFKA_PREFIX": farm.name,
        "ROOTWARD_KAFKA_PARTITIONS": "1",
        "ROOTWARD_KUBERNETES_WATCH": "true",
        "ROOTWARD_KUBERNETES_KUBECONFIG": str(everywhere),
    }
    may_list = threading.Event()

    def list_when_let(*arguments):
        may_list.wait()
        return kubernetes_reads.list_all(*arguments)

    def counted():
        return [int(row.body.split()[1]) for row in got.logs("counter")]

    monkeypatch.setattr(watcher, "list_all", list_when_let)
    may_list.set()
    with (
        running("run", "collector", environment=environment) as service,
        collecting(kubeconfig=everywhere, namespaces=[farm.name]) as got,
    ):
        eventually(lambda: got.settled and counted())
        may_list.clear()
        farm.cluster.stop_api_server()
        try:
            eventually(lambda: not got.settled and not service.is_ready())
            away_from = len(got.updates)
            eventually(lambda: "cannot reach Kubernetes" in service.http.get("/readyz").text)
            eventually(lambda: service.metric("rootward_kubernetes_connected") == 0)
        finally:
            farm.cluster.start_api_server()
        farm.kubectl("delete", "configmap", "field-6")
        assert "field-6" in got.objects("ConfigMap")
        assert not any(one.settled for one in got.updates[away_from:])
        back_ns = time.time_ns()
        may_list.set()

        eventually(lambda: got.settled and got.logs("counter")[-1].time_ns > back_ns)
        eventually(service.is_ready)
        assert service.end(signal.SIGTERM) == 0

    assert "field-6" not in got.objects("ConfigMap")
    assert "field-5" in got.objects("ConfigMap")
    assert counted() == list(range(counted()[0], counted()[-1] + 1))
    with closing(KafkaBus(load(environment))) as bus:
        assert first_on(bus, Topic.OBSERVATIONS, ClusterUpdate).stream == "live"
        assert first_on(bus, Topic.TELEMETRY, Watermark, Batch).stream == "live"


def first_on(bus, topic, wanted, *others):
    decoder = decoder_for([wanted, *others], bus)
    with closing(bus.subscribe("test", topic, lambda _: 0, lambda _: None)) as subscription:

        def poll():
            events = (decoder.decode(one.payload) for one in subscription.poll(1))
            return next((one for one in events if isinstance(one, wanted)), None)

        return eventually(poll)
