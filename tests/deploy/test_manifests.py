"""deploy/kubernetes, applied with kubectl to a real API server, and run in real pods."""

import json
import secrets
import subprocess
import tomllib
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
import pytest

from deploy.lab.commands import tools
from deploy.lab.manifests import named
from rootward.adapters.kubernetes import Api, Refused
from rootward.cli.main import SERVICES
from rootward.settings.load import load
from tests.deploy.native import DEPLOY
from tests.deploy.pods import HOME, code_volumes, overlay, volume
from tests.repair.conftest import QUICK, SERVER, Site
from tests.servers.processes import free_ports
from tests.support.commands import eventually
from tests.support.doctoring import finding

AGENTS = ("collector", "probe", "executor")
READY = "jsonpath={.status.readyReplicas}"
# What each does through the product's own code, with nothing but its pod's settings and token.
IN_POD = {
    "collector": """
from rootward.collector.look import take_look
look = take_look(settings.kubernetes, [])
assert not look.unread and not look.unread_logs, look
print([str(one.ref) for one in look.objects])
""",
    "probe": """
from rootward.events.probes import Command
from rootward.probe.tools import Tools
step = Command(f"kubectl describe deployment web -n {namespace}")
print(Tools(settings).prepare(step, "live", None)())
""",
    "executor": """
from rootward.adapters.kubernetes_writer import writer_for
from rootward.events.objects import Ref
writer, ref = writer_for(settings.repair), Ref("Deployment", namespace, "web")
version = writer.get(ref)["metadata"]["resourceVersion"]
print(writer.patch(ref, version, {"spec": {"replicas": 3}}, dry_run=True)["metadata"]["name"])
""",
}
LOAD = """
import os
from rootward.settings.load import load
settings = load(os.environ)
(namespace,) = settings.kubernetes.namespaces
"""


@pytest.fixture(scope="module")
def site(kubernetes, secrets_file, tmp_path_factory):
    """`services` is installed with no replicas, and may repair this namespace."""
    if not kubernetes.is_native:
        pytest.skip("it installs into the whole cluster, and mounts this checkout")
    name = f"deployed-{secrets.token_hex(3)}"
    site = Site(kubernetes, name, QUICK | {"ROOTWARD_KUBERNETES_NAMESPACES": json.dumps([name])})
    site.kubectl("create", "namespace", name)
    site.make("ServiceAccount", "web")
    ports = [{"port": 80, "targetPort": 8080}]
    site.make("Service", "web", spec={"selector": {"app": "web"}, "ports": ports})

    install(site, "services", 0, tmp_path_factory.mktemp("services"))
    at_home(site, "create", "secret", "generic", "rootward", f"--from-env-file={secrets_file}")
    site.kubectl("apply", "-k", str(DEPLOY / "kubernetes/repairs"))
    kubernetes.apply(*code_volumes())
    site.deploy("web", SERVER)
    yield site
    left = [f"namespace/{one}" for one in (name, HOME)]
    left += [f"persistentvolume/{HOME}-{one}" for one in ("checkout", "packages", "data")]
    left += [f"clusterrolebinding/rootward-{one}" for one in ("collector", "probe", "single")]
    kubernetes.kubectl("delete", *left, "--wait=false", "--ignore-not-found")


def at_home(site, *arguments, **options):
    return site.cluster.kubectl("--namespace", HOME, *arguments, **options)


def install(site, base, replicas, folder):
    made = overlay(folder, base, site.cluster.image, replicas, **site.settings)
    site.cluster.kubectl("apply", "--warnings-as-errors", "-k", made)


@pytest.fixture(scope="module")
def templates(site):
    found = json.loads(at_home(site, "get", "deployments", "-o", "json"))["items"]
    return {one["metadata"]["name"]: one["spec"]["template"] for one in found}


def pod_of(name, template):
    return named("Pod", name, HOME, spec=template["spec"])


def test_every_service_is_admitted_as_restricted_and_only_three_get_a_token(site, templates):
    pods = {"apiVersion": "v1", "kind": "List"}
    pods["items"] = [pod_of(f"{name}-dry", templates[name]) for name in SERVICES]
    create = "create", "--dry-run=server", "-f-", "-o", "jsonpath={.spec}{'\\n'}"
    admitted = map(json.loads, at_home(site, *create, stdin=json.dumps(pods)).splitlines())

    for name, pod in zip(SERVICES, admitted, strict=True):
        assert pod["containers"][0]["args"] == ["run", name, "--port", "8080"]
        has_token = any("projected" in one for one in pod["volumes"])
        assert (pod["serviceAccountName"], has_token) == (
            (name, True) if name in AGENTS else ("default", False)
        )
    labels = site.cluster.get("namespace", HOME)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


def test_settings_load_and_each_secret_goes_only_where_it_is_needed(site, templates, made_secrets):
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    assert f"image: rootward:{version}\n" in (DEPLOY / "kubernetes/pod/pod.yaml").read_text()
    holders = {}
    for name in SERVICES:
        (container,) = templates[name]["spec"]["containers"]
        shared = container["envFrom"][0]["configMapRef"]["name"]
        variables = site.cluster.get("configmap", shared, "-n", HOME)["data"]
        for one in (one for one in container["env"] if "valueFrom" in one):
            key = one["valueFrom"]["secretKeyRef"]["key"]
            variables[one["name"]] = made_secrets[key]
            holders.setdefault(key, set()).add(name)
        assert load(variables).token

    assert holders == {
        "ROOTWARD_TOKEN": {"console"},
        "ROOTWARD_INGEST_TOKEN": {"gateway"},
        "ROOTWARD_REPAIR_APPROVAL_KEY": {"console", "executor"},
        "METRICS_TOKEN": set(SERVICES) - {"console"},
    }


@pytest.mark.parametrize("account", [*AGENTS, "default"])
def test_each_token_can_do_what_it_needs_and_no_more(site, account, tmp_path):
    pod = site.get("pods")["items"][0]["metadata"]["name"]
    core, apps = (f"/{api}/namespaces/{site.namespace}" for api in ("api/v1", "apis/apps/v1"))
    dry, readers = {"dryRun": "All"}, {"collector", "probe"}
    note = {"metadata": {"name": "note"}}
    requests = [
        (readers, "GET", "/api/v1/pods", {"limit": 1}, None),
        (readers, "GET", "/api/v1/nodes", None, None),
        (readers, "GET", f"{core}/pods/{pod}/log", None, None),
        ({"collector"}, "GET", f"{core}/pods", {"watch": "true", "timeoutSeconds": 1}, None),
        ({"executor"}, "GET", f"{apps}/deployments/web", None, None),
        ({"executor"}, "PATCH", f"{apps}/deployments/web", dry, {"spec": {"replicas": 2}}),
        ({"executor"}, "POST", f"{core}/configmaps", dry, note),
        ({"executor"}, "DELETE", f"{core}/services/web", dry, None),
        (set(), "POST", "/api/v1/namespaces/default/configmaps", dry, note),
        (set(), "PATCH", f"/apis/apps/v1/namespaces/{HOME}/deployments/probe", dry, {}),
        (set(), "GET", f"{core}/secrets", None, None),
        (set(), "GET", f"/api/v1/namespaces/{HOME}/secrets/rootward", None, None),
        (set(), "GET", f"{core}/pods/{pod}/exec", {"command": "true", "stdout": "true"}, None),
        (set(), "POST", f"{core}/pods/{pod}/exec", {"command": "true", "stdout": "true"}, None),
        (set(), "DELETE", f"{core}/pods/{pod}", dry, None),
        (set(), "POST", f"{core}/serviceaccounts/web/token", dry, {"spec": {}}),
    ]

    def is_allowed(method, path, query, body):
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            if method == "GET":
                with api.stream(path, query, 30):
                    return True
            return bool(api.request(method, path, query, body, form))
        except Refused as refusal:
            assert refusal.status == 403, refusal
            return False

    with closing(Api(site.cluster.kubeconfig_for(account, HOME, tmp_path / "kubeconfig"))) as api:
        wrong = [one for who, *one in requests if is_allowed(*one) != (account in who)]
    assert wrong == []


def test_the_doctor_knows_what_each_identity_lacks(site, tmp_path):
    def said(check, account, namespaces=(site.namespace,)):
        file = str(site.cluster.kubeconfig_for(account, HOME, tmp_path / account))
        environment = {f"ROOTWARD_{one}_KUBECONFIG": file for one in ("KUBERNETES", "REPAIR")}
        environment["ROOTWARD_KUBERNETES_NAMESPACES"] = json.dumps(namespaces)
        return finding(check, environment | {"ROOTWARD_KUBERNETES_WATCH": "true"})

    assert said("kubernetes", "collector").startswith("ok: ")
    assert said("kubernetes probes", "probe").startswith("ok: ")
    assert said("kubernetes repairs", "executor").startswith("ok: ")
    assert "collector-role.yaml" in said("kubernetes", "default")
    assert "cannot repair default;" in said("kubernetes repairs", "executor", ["default"])


def test_the_three_reach_the_api_from_their_own_pods(site, templates):
    for name in AGENTS:
        pod = json.loads(json.dumps(pod_of(name, templates[name])))
        pod["spec"]["restartPolicy"] = "Never"
        (container,) = pod["spec"]["containers"]
        container |= {"command": ["python3", "-c", LOAD + IN_POD[name]], "args": []}
        container |= dict.fromkeys(("startupProbe", "livenessProbe", "readinessProbe"))
        site.cluster.apply(pod)

    def ending(name):
        phase = site.cluster.get("pod", name, "-n", HOME)["status"]["phase"]
        return phase if phase in ("Succeeded", "Failed") else None

    for name in AGENTS:
        phase = eventually(lambda name=name: ending(name), 200)
        output = at_home(site, "logs", name)
        assert phase == "Succeeded" and "web" in output, output


@contextmanager
def forwarded(site, service, token):
    (port,) = free_ports(1)
    kubectl = [tools() / "bin/kubectl", f"--kubeconfig={site.cluster.kubeconfig}", "--cache-dir="]
    command = [*kubectl, "-n", HOME, "port-forward", "--address=127.0.0.1", service, f"{port}:http"]
    options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 60}
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as forwarder,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", **options) as client,
    ):
        try:
            assert b"Forwarding" in forwarder.stdout.readline()
            yield client
        finally:
            forwarder.kill()


@pytest.mark.timeout(600, func_only=True)
def test_the_single_pod_finds_a_fault_and_repairs_it_once_approved(site, made_secrets, tmp_path):
    # The kubelet applies fsGroup to a real volume, but not to a node's folder.
    data = site.cluster.state / "var/lib/rootward-data"
    data.mkdir()
    data.chmod(0o777)
    site.cluster.apply(volume("data", "/var/lib/rootward-data"))
    install(site, "single", 1, tmp_path)
    eventually(lambda: "1" in at_home(site, "get", "deploy/single", "-o", READY), 240)

    with forwarded(site, "service/console", made_secrets["ROOTWARD_TOKEN"]) as http:
        site.wait_until_watched(SimpleNamespace(http=http))
        site.patch("service/web", {"ports": [{"port": 80, "targetPort": 9090}]})

        def waiting():
            found = http.get("/api/incidents", params={"status": "awaiting_approval"})
            return found.json()["incidents"]

        (incident,) = eventually(waiting, 180)
        assert incident["causes"][0]["kind"] == "routing.port"
        plan = {"plan": incident["plan"]["digest"]}
        http.post(f"/api/incidents/{incident['id']}/approve", json=plan).raise_for_status()
        eventually(lambda: site.get("service/web")["spec"]["ports"][0]["targetPort"] == 8080)
