"""Compose's own commands and files, run natively, with each service as a Kafka user of its own."""

import json
import re
import subprocess
import threading
from contextlib import suppress

import httpx
import pytest
import yaml

from deploy.lab.commands import tools
from rootward.cli.main import SERVICES
from rootward.demo.shop.config import CALLS
from tests.conftest import skipped_if_missing
from tests.deploy.kafka_users import Users
from tests.deploy.native import DEPLOY, Native
from tests.llm.conftest import endpoint  # noqa: F401 (a fixture)
from tests.servers import alertmanager, kubernetes
from tests.support.commands import eventually, rootward
from tests.support.wire import webhook

BROWSING = ["shop-inventory", "shop-catalog"]
SETTINGS = """
ROOTWARD_WINDOWS_LENGTH_S=2
ROOTWARD_WINDOWS_LATENESS_S=8
ROOTWARD_WINDOWS_SKEW_S=1
ROOTWARD_DETECTION_WARM_UP_S=4
ROOTWARD_COMPRESSOR_CONTEXT_S=10
ROOTWARD_PROMETHEUS_INTERVAL_S=3
# A busy machine must not be a second fault.
ROOTWARD_DETECTION_SLOW_FLOOR_MS=60000
ROOTWARD_LLM_MODEL=scripted
"""


@pytest.fixture(scope="module")
def programs():
    with skipped_if_missing("Prometheus and Alertmanager"):
        kubernetes.download()
        return tools() / "deb/usr/bin", alertmanager.programs()


def test_promtool_and_amtool_accept_the_files(read_compose, made_secrets, programs, tmp_path):
    def output(*command):
        return subprocess.check_output(command, cwd=folder, text=True).strip()

    def receivers(*labels):
        amtool = programs[1] / "amtool", "config", "routes", "test"
        return output(*amtool, "--config.file=alertmanager.yml", *labels)

    with Native(read_compose(), made_secrets, tmp_path) as native:
        folder = native.copy(DEPLOY / "prometheus")

    assert "2 rule files found" in output(
        programs[0] / "promtool", "check", "config", "prometheus.yml"
    )
    assert receivers("alertname=RequestsFailing") == "rootward,people"
    assert receivers("alertname=RootwardServiceDown") == "people"


def test_the_shops_commands_make_a_shop_that_takes_orders(read_compose, made_secrets, tmp_path):
    names = [f"shop-{name}" for name in CALLS]
    with Native(read_compose(), made_secrets, tmp_path) as native:
        for name in names:
            native.start(name, OTEL_SDK_DISABLED="true")
        native.wait_for(names, "/healthz")

        order = {"user": 1, "sku": "mug"}
        eventually(lambda: native.ask("shop-frontend", "/checkout", "POST", json=order).is_success)
        eventually(lambda: native.ask("shop-load", "/results").json()["requests"])


@pytest.fixture
def native(read_compose, made_secrets, tmp_path, endpoint):  # noqa: F811
    settings = tmp_path / "rootward.env"
    settings.write_text(f"{SETTINGS}ROOTWARD_LLM_URL={endpoint.url}\n")
    services = read_compose(SETTINGS_FILE=str(settings), ACTIONS_FOLDER="./deploy/shop")
    with Native(services, made_secrets, tmp_path) as native:
        yield native


def start_rootward(native, users, search):
    rootward("topics", environment=users.of("setup"))
    stored = {"ROOTWARD_SEARCH_URL": search.url, "ROOTWARD_SEARCH_PREFIX": users.prefix}
    actions = {"ROOTWARD_REPAIR_ACTIONS": str(native.copy(DEPLOY / "shop"))}
    for name in SERVICES:
        native.start(name, **users.of(name), **stored, **(actions if name == "executor" else {}))
    native.wait_for(SERVICES, "/readyz")


def start_browsing(native):
    """Two of the shop's services, since its tighter deadlines fail on a busy machine."""
    for name in BROWSING:
        native.start(name, OTEL_BSP_SCHEDULE_DELAY="500", OTEL_BLRP_SCHEDULE_DELAY="500")
    native.wait_for(BROWSING, "/healthz")
    done = threading.Event()

    def browse():
        while not done.wait(0.1):
            with suppress(httpx.TransportError):
                native.ask("shop-catalog", "/products")

    thread = threading.Thread(target=browse)
    thread.start()
    native.callback(lambda: (done.set(), thread.join()))


def incident_of(native, alert, holds=lambda incident: True):
    def look():
        found[:] = native.ask("console", "/api/incidents").json()["incidents"]
        named = (one for one in found if alert in json.dumps(one["alerts"]))
        return next(filter(holds, named), None)

    found = []
    try:
        return eventually(look, 180)
    except AssertionError:
        pytest.fail(json.dumps(found, indent=1))


def queries():
    dashboard = json.loads((DEPLOY / "grafana/dashboards/rootward.json").read_text())
    for panel in dashboard["panels"]:
        yield from (re.sub(r"\$__\w+", "1m", target["expr"]) for target in panel["targets"])
    for file in (DEPLOY / "prometheus").glob("*.rules.yml"):
        groups = yaml.safe_load(file.read_text())["groups"]
        yield from (rule["expr"] for group in groups for rule in group["rules"])


def check_queries(prometheus):
    def get(path):
        return httpx.get(f"{prometheus.url}/api/v1/{path}", trust_env=False).json()["data"]

    assert [one["value"][1] for one in prometheus.query('up{job="rootward"}')] == ["1"] * len(
        SERVICES
    )
    # A counter that has not counted yet has no series, but is declared.
    known = {*get("label/__name__/values"), *get("metadata")}
    for query in queries():
        prometheus.query(query)
        names = re.findall(r"\b(?:up|(?:rootward|process|http_server)_\w+)\b", query)
        assert names and set(names) <= known, query


def check_grafana(native, prometheus):
    """Does by hand what its rule and its contact point say."""
    folder = DEPLOY / "grafana/provisioning/alerting"
    (rule,) = yaml.safe_load((folder / "shop-rule.yaml").read_text())["groups"][0]["rules"]
    (contact,) = yaml.safe_load((folder / "contact-point.yaml").read_text())["contactPoints"]
    to = contact["receivers"][0]["settings"]
    token = native.services["grafana"]["environment"][to["authorization_credentials"][1:]]

    failing = prometheus.query(rule["data"][0]["model"]["expr"])
    labels = next(one["metric"] for one in failing if one["metric"]["service"] == "inventory")
    body = webhook({"alertname": "FromGrafana", **labels, **rule["labels"]})
    signed = {"Authorization": f"{to['authorization_scheme']} {token}"}
    answer = native.http.request(
        to["httpMethod"], native.local(to["url"]), json=body, headers=signed
    )
    assert answer.is_success, answer.text


@pytest.mark.timeout(600, func_only=True)
def test_an_alert_from_prometheus_is_diagnosed_and_the_approved_repair_is_made(
    native, native_kafka, elasticsearch, programs
):
    users = Users(*native_kafka)
    prometheus = native.start_monitoring(programs[0] / "prometheus")
    start_rootward(native, users, elasticsearch)
    # Every group that may be joined is, so none of those grants is spare.
    granted = {one.name for one in users.granted if one.restype.name == "GROUP"}
    eventually(lambda: users.groups() == granted - {f"{users.prefix}."})
    start_browsing(native)
    eventually(lambda: len(native.ask("console", "/api/graph").json()["services"]) >= 2)
    eventually(lambda: prometheus.query("sum(http_server_request_duration_seconds_count) > 200"))

    native.ask("shop-inventory", "/admin/config", "PATCH", json={"error_share": 0.6})

    incident = incident_of(
        native, "RequestsFailing", lambda one: one["status"] == "awaiting_approval"
    )
    cause = incident["causes"][0]
    assert (cause["entity"]["name"], cause["kind"]) == ("inventory", "code.exception")
    check_queries(prometheus)
    check_grafana(native, prometheus)

    path, plan = f"/api/incidents/{incident['id']}", {"plan": incident["plan"]["digest"]}
    native.ask("console", f"{path}/approve", "POST", json=plan).raise_for_status()
    eventually(lambda: native.ask("shop-inventory", "/admin/config").json()["error_share"] == 0)
    eventually(lambda: "applying" in native.ask("console", path).text)
    assert native.ask("console", "/api/dead-letters").json() == {"dead_letters": []}
    assert native.ask("console", "/api/status").json()["sources"]
    for name in SERVICES:
        assert native.processes[name].poll() is None
        assert "does not let" not in native.log(name)
