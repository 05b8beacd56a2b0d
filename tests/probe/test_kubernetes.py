"""Reads of a real cluster, with nothing more than the collector's documented role."""

import secrets
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml

from rootward.adapters.kubernetes import Api, Refused
from rootward.adapters.kubernetes_readonly import ReadOnlyApi
from rootward.adapters.kubernetes_reads import Scope, list_all, path_of
from rootward.collector.scopes import kept
from rootward.events.probes import Command, KubeRead, KubeVerb, Outcome
from tests.support.commands import eventually
from tests.support.fake_api import fake_api, kubeconfig
from tests.support.probing import Probe

GET, DESCRIBE, LOGS, EVENTS = KubeVerb
# The first run fails, and the next stays up, so that both logs hold still.
FAILS_ONCE = """
import os, sys, time
if os.path.exists('/scratch/ran'):
    print('INFO milking again', flush=True)
    time.sleep(3600)
open('/scratch/ran', 'w').close()
for n in range(4):  # on one stream, so that the traceback joins the last of them
    print(f'ERROR pail {n} is missing, token=abcd1234efgh', file=sys.stderr, flush=True)
import atexit; atexit.register(time.sleep, 0.5)
raise ValueError('no cow in the barn')
"""


@pytest.fixture(scope="module")
def dairy(kubernetes, tmp_path_factory, pytestconfig):
    name = f"dairy-{secrets.token_hex(4)}"

    def made(kind, title, api="v1", **rest):
        metadata = {"name": title, "namespace": name}
        return {"apiVersion": api, "kind": kind, "metadata": metadata, **rest}

    def deployment(title, **pod):
        container = {
            "name": "app",
            "image": kubernetes.image,
            "command": ["python3", "-c", FAILS_ONCE],
            "env": [{"name": "DB_PASSWORD", "value": "hunter2"}],
            "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
        }
        pod |= {"containers": [container], "volumes": [{"name": "scratch", "emptyDir": {}}]}
        labels = {"app": title}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        return made("Deployment", title, "apps/v1", spec=spec)

    role = pytestconfig.rootpath / "deploy/kubernetes/common/probe-role.yaml"
    kubernetes.kubectl("create", "namespace", name)
    kubernetes.apply(
        yaml.safe_load(role.read_text()) | {"metadata": {"name": name}},
        made("ServiceAccount", "probe"),
        made("ConfigMap", "recipe", data={"cheese": "brie", "api_key": "hunter2"}),
        made("Service", "parlour", spec={"selector": {"app": "parlour"}, "ports": [{"port": 80}]}),
        deployment("parlour", terminationGracePeriodSeconds=0),
        deployment("churn", nodeSelector={"no": "where"}),
    )
    binding = [name, f"--clusterrole={name}", f"--serviceaccount={name}:probe"]
    kubernetes.kubectl("create", "clusterrolebinding", *binding)
    reader = kubernetes.kubeconfig_for("probe", name, tmp_path_factory.mktemp("dairy") / "reader")
    probe = Probe(probe={"kubeconfig": reader, "timeout_s": 60})

    def has_restarted():
        (found,) = probe.script(KubeRead(GET, "Pod", name, selector="app=parlour"))
        return any(one.restarts and one.ready for pod in found.objects for one in pod.statuses)

    eventually(has_restarted)
    yield SimpleNamespace(name=name, reader=reader, probe=probe)
    kubernetes.kubectl("delete", "namespace", name, "--wait=false")


@pytest.mark.parametrize(
    ("kind", "name"), [("Deployment", "churn"), ("Service", "parlour"), ("ConfigMap", "recipe")]
)
def test_get_gives_the_object_as_the_collector_has_it_and_text_without_secrets(dairy, kind, name):
    result = dairy.probe(KubeRead(GET, kind, dairy.name, name))
    with closing(Api(dairy.reader)) as api:
        collected, _ = list_all(api, Scope(kind, dairy.name), kept)

    assert result.objects == [one for one in collected if one.ref.name == name] != []
    assert name in result.text and "hunter2" not in result.text + result.raw


def test_an_absent_object_is_an_answer_and_an_empty_list_is_not_absence(dairy):
    absent = dairy.probe(KubeRead(GET, "Deployment", dairy.name, "silo"))
    assert (absent.status, absent.objects) == (404, [])

    none = dairy.probe(KubeRead(GET, "HorizontalPodAutoscaler", dairy.name))
    assert (none.status, none.objects) == (0, [])


def test_describe_and_events_tell_of_a_workloads_pods(dairy):
    def run(line):
        return dairy.probe(Command(f"kubectl -n {dairy.name} {line}"))

    eventually(lambda: "Warning FailedScheduling" in run("events --for deploy/churn").raw)
    described = run("describe deploy churn")
    assert "0 of 1 available" in described.text and "node affinity/selector" in described.text
    assert "nodeSelector.no: where" in described.raw and "FailedScheduling" in described.raw
    assert "1 restarts, last terminated Error exit code 1" in run("describe deploy/parlour").text
    assert "FailedScheduling" not in run("events --for deploy/parlour").raw
    assert "FailedScheduling" in run("events").raw
    assert "Ready=True" in run("describe nodes").text


def test_logs_of_a_workload_are_its_pods_now_or_before_the_restart(dairy):
    before = dairy.probe(KubeRead(LOGS, "Deployment", dairy.name, "parlour", previous=True))
    pails, *rest = before.quotes
    assert (pails.service, pails.count) == ("parlour", 3)
    assert "pail 0 is missing, token=[redacted]" in pails.text
    assert any("no cow in the barn" in one.text for one in rest)

    now = KubeRead(LOGS, "Service", dairy.name, "parlour")
    eventually(lambda: "milking again" in dairy.probe(now).text)
    assert dairy.probe(now).quotes == []
    assert "no container x" in dairy.probe(Command("logs deploy/parlour -c x")).text


def test_only_the_watched_namespaces_are_read(dairy):
    watching = {"watch": True, "kubeconfig": dairy.reader, "namespaces": [dairy.name]}
    everywhere = KubeRead(GET, "ServiceAccount")

    def namespaces(probe):
        return {one.ref.namespace for one in probe(everywhere).objects}

    assert namespaces(dairy.probe) > namespaces(Probe(kubernetes=watching)) == {dairy.name}
    assert "namespaces" in Probe(kubernetes=watching).refusal(KubeRead(GET, "Pod", "kube-system"))


def test_the_client_cannot_write_even_as_an_administrator(dairy, kubernetes):
    path = path_of("ConfigMap", dairy.name, "recipe")
    with closing(ReadOnlyApi(kubernetes.kubeconfig)) as api:
        with pytest.raises(Refused, match="only reads"):
            api.request("DELETE", path)
        assert api.get(path)["data"]["cheese"] == "brie"


@pytest.mark.parametrize("status", [200, 403, 404, 500])
def test_an_answer_that_is_no_list_is_never_taken_for_absence(tmp_path, status):
    with fake_api(lambda exchange: exchange.reply({"message": "no"}, status)) as server:
        probe = Probe(probe={"kubeconfig": kubeconfig(tmp_path / "config", server)})

        assert probe(KubeRead(GET, "Pod", "farm", "barn"), Outcome.FAILED).status == 0
