"""Which cluster is meant, and what is said when that cannot be told."""

import json
import os

import pytest
from kubernetes.config import incluster_config

from rootward.adapters.kubernetes import Api
from rootward.errors import BadInput
from tests.servers.processes import free_ports
from tests.support.commands import eventually, rootward, running
from tests.support.fake_api import fake_api, kubeconfig

NOWHERE = "http://127.0.0.1:1"  # only ever read, never contacted


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "current"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def test_the_setting_comes_first_then_the_pod_then_kubectl(tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    kubeconfig(tmp_path / ".kube/config", f"{NOWHERE}/home")
    kubeconfig(tmp_path / "current", f"{NOWHERE}/variable")
    assert Api().server.endswith("/variable")
    monkeypatch.delenv("KUBECONFIG")
    assert Api().server.endswith("/home")

    for name in ("SERVICE_TOKEN_FILENAME", "SERVICE_CERT_FILENAME"):
        (tmp_path / name).write_text("anything")
        monkeypatch.setattr(incluster_config, name, str(tmp_path / name))
    monkeypatch.setattr("rootward.adapters.kubernetes_identity._OWN_NAMESPACE", tmp_path / "none")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "2")
    assert Api().server == "https://127.0.0.1:2"
    assert Api(tmp_path / "current").server.endswith("/variable")


def test_of_several_files_the_first_names_the_context_as_for_kubectl(tmp_path, monkeypatch):
    files = [kubeconfig(tmp_path / name, f"{NOWHERE}/{name}", name=name) for name in ("a", "b")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))

    assert Api().server.endswith("/a")
    assert Api(context="b").server.endswith("/b")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "there is no kubeconfig at"),
        ("", "is empty"),
        ("token: hunter2: {", "is not a kubeconfig"),
        ("- a list", "is not a kubeconfig"),
        ({"current-context": ""}, "names no current context; .* one of test"),
        ({"current-context": "other"}, "has no context 'other'"),
        ({"clusters": []}, "Expected object with name test"),
        ({"clusters": [{"name": "test", "cluster": {"x": 1}}]}, "names no server"),
        ({"users": [{"name": "test", "user": {"tokenFile": "lost"}}]}, "cannot read .*lost"),
        ({"users": [{"name": "test", "token": "hunter2"}]}, "Expected key user"),
    ],
)
def test_a_bad_kubeconfig_is_explained_without_its_secrets(content, complaint, tmp_path):
    path = tmp_path / "current"
    if isinstance(content, dict):
        content = json.dumps(json.loads(kubeconfig(path, NOWHERE).read_text()) | content)
    if content is not None:
        path.write_text(content)

    with pytest.raises(BadInput, match=complaint) as raised:
        Api()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "collector"], "nothing to collect"),
        (["up", "--cluster", "--port", "0"], "there is no kubeconfig"),
        (["analyze"], "give a PATH, or --cluster"),
        (["analyze", ".", "--namespace", "farm"], "only with --cluster"),
        (["analyze", "--cluster", "--namespace", "Farm/x"], "no namespace's name"),
    ],
)
def test_a_command_that_cannot_work_says_why(arguments, complaint, tmp_path):
    assert complaint in rootward(*arguments, status=2, cwd=tmp_path).stderr


def test_a_look_at_a_server_that_is_away_ends_with_status_1(tmp_path):
    kubeconfig(tmp_path / "current", f"https://127.0.0.1:{free_ports(1)[0]}")

    assert "cannot reach Kubernetes" in rootward("analyze", "--cluster", status=1).stderr


def test_up_contacts_a_cluster_only_if_asked_and_serves_while_it_fails(tmp_path):
    asked = []

    def answer(request):
        asked.append(request.route)
        request.reply({"message": "etcd is away"}, 503)

    with fake_api(answer) as url:
        kubeconfig(tmp_path / "current", url)
        with running("up", "--data", tmp_path / "data") as server:
            eventually(lambda: server.metric("rootward_events_handled_total"))
        assert not asked

        with running("up", "--cluster", "--data", tmp_path / "data") as server:
            eventually(lambda: asked)
            assert server.is_ready()
            assert "rootward_kubernetes_connected 0.0" in server.http.get("/metrics").text
