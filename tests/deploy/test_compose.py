"""docker-compose.yml, as the real Compose reads it. No container is started."""

import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from rootward.cli.main import SERVICES
from rootward.demo.runbook import write_runbook
from rootward.demo.shop.config import CALLS
from rootward.runtime.keys import approval_key
from rootward.settings.load import load
from tests.deploy.native import DEPLOY, port_of
from tests.servers import kafka, search

SHOP = [f"shop-{name}" for name in CALLS]
REQUIRED = "ROOTWARD_TOKEN ROOTWARD_INGEST_TOKEN ROOTWARD_REPAIR_APPROVAL_KEY GRAFANA_PASSWORD"


@pytest.fixture(scope="module")
def services(read_compose):
    return read_compose()


@pytest.mark.parametrize("missing", REQUIRED.split())
def test_no_secret_is_built_in_and_the_error_says_what_to_do(read_compose, missing):
    with pytest.raises(ValueError, match=rf"{missing}.*deploy/make-secrets\.sh"):
        read_compose(**{missing: ""})


def test_secrets_are_random_private_and_never_replaced(tmp_path, made_secrets, secrets_file):
    file = tmp_path / ".env"
    file.write_text("ROOTWARD_TOKEN=mine")
    subprocess.run([DEPLOY / "make-secrets.sh"], cwd=tmp_path, check=True)

    made = [line.split("=") for line in file.read_text().splitlines()]
    assert [name for name, _ in made] == list(made_secrets)
    assert made[0] == ["ROOTWARD_TOKEN", "mine"]
    assert len({*dict(made).values(), *made_secrets.values()}) == 2 * len(made)
    assert secrets_file.stat().st_mode & 0o777 == 0o600


def test_every_service_is_there_and_the_shop_only_when_asked_for(read_compose, services):
    usual = {*SERVICES, "kafka", "elasticsearch", "prometheus", "grafana"}

    assert read_compose(COMPOSE_PROFILES="").keys() == usual
    assert services.keys() == usual | set(SHOP)


def test_each_has_settings_that_load_and_is_checked_on_its_own_port(services, made_secrets):
    for name in SERVICES:
        assert services[name]["command"][:-1] == ["run", name, "--port"]
        token = load(services[name]["environment"]).token
        assert token.get_secret_value() == made_secrets["ROOTWARD_TOKEN"]
    for name in (*SERVICES, *SHOP):
        port = port_of(services[name])
        assert f":{port}/healthz" in services[name]["healthcheck"]["test"][-1]
        assert all(one["target"] == port for one in services[name].get("ports", []))


def test_only_the_console_and_the_executor_hold_the_approval_key(services):
    keys = {name: approval_key(load(services[name]["environment"]), None) for name in SERVICES}

    assert {name for name, key in keys.items() if key} == {"console", "executor"}
    assert keys["console"] == keys["executor"]


def test_own_settings_reach_every_service_and_win_over_the_defaults(read_compose, tmp_path):
    file = tmp_path / "rootward.env"
    file.write_text('ROOTWARD_PROMETHEUS_URL=http://ours:9090\nROOTWARD_REPAIR_AUTO={"a": ["*"]}')
    services = read_compose(SETTINGS_FILE=str(file), CONSOLE_PORT="8999")

    for name in SERVICES:
        settings = load(services[name]["environment"])
        assert settings.prometheus.url == "http://ours:9090"
        assert settings.repair.auto == {"a": ("*",)}
        assert settings.notify.console_url == "http://127.0.0.1:8999"


def test_a_cluster_is_read_and_changed_only_with_the_identities_given(read_compose, services):
    def uses(services):
        collector, probe, executor = (
            load(services[name]["environment"]) for name in ("collector", "probe", "executor")
        )
        return collector.kubernetes.watch, probe.probe.kubeconfig, executor.repair.kubeconfig

    files = {"collector": "/srv/reader", "probe": "/srv/reader", "executor": "/srv/writer"}
    given = read_compose(COLLECTOR_KUBECONFIG="/srv/reader", EXECUTOR_KUBECONFIG="/srv/writer")

    assert uses(services) == (False, None, None)
    assert all(uses(given))
    for name in SERVICES:
        mounts = [one for one in given[name].get("volumes", []) if one["source"] != "/dev/null"]
        assert [one["source"] for one in mounts] == ([files[name]] if name in files else [])
        assert all(one["read_only"] for one in mounts)


def test_ports_are_on_loopback_and_servers_without_passwords_have_none(services):
    published = {name: one["ports"] for name, one in services.items() if "ports" in one}

    assert {port["host_ip"] for ports in published.values() for port in ports} == {"127.0.0.1"}
    assert published.keys() - set(SHOP) == {"gateway", "console", "grafana"}
    on_the_bus = {name for name, one in services.items() if "servers" in one["networks"]}
    assert on_the_bus == {*SERVICES, "kafka", "elasticsearch"}


def test_the_servers_keep_their_data_and_are_the_versions_that_the_tests_run(services):
    for name, version in (
        ("kafka", kafka.VERSION),
        ("elasticsearch", search.ELASTICSEARCH_VERSION),
    ):
        assert services[name]["image"].endswith(f"{name}:{version}")
        assert [volume["type"] for volume in services[name]["volumes"]] == ["volume"]


def test_prometheus_scrapes_every_service(services):
    jobs = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    targets = {one for job in jobs for group in job["static_configs"] for one in group["targets"]}

    scraped = {*SERVICES, *SHOP} - {"shop-load"}
    assert targets == {f"{name}:{port_of(services[name])}" for name in scraped}


def test_grafanas_files_name_only_what_compose_gives_it(services):
    grafana = services["grafana"]
    mounts = {one["target"]: Path(one["source"]) for one in grafana["volumes"]}
    texts = [one.read_text() for one in mounts["/etc/grafana/provisioning"].glob("*/*.yaml")]
    files = {key: value for text in texts for key, value in yaml.safe_load(text).items()}
    (source,), (contact,), (provider,) = (
        files[key] for key in ("datasources", "contactPoints", "providers")
    )

    assert set(re.findall(r"\$(\w+)", "".join(texts))) <= grafana["environment"].keys()
    assert source["url"] == load(services["collector"]["environment"]).prometheus.url
    address = urlsplit(contact["receivers"][0]["settings"]["url"]).netloc
    assert address == f"gateway:{port_of(services['gateway'])}"
    assert files["policies"][0]["receiver"] == contact["name"]
    (rule,) = files["groups"][0]["rules"]
    assert [step["datasourceUid"] for step in rule["data"]] == [source["uid"], "__expr__"]
    assert rule["condition"] == rule["data"][-1]["refId"]
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"]
    assert (mounts[str(home.parent)] / home.name).exists()


def test_the_shops_runbook_is_the_demos(tmp_path):
    write_runbook(tmp_path, {name: f"http://shop-{name}:8080" for name in CALLS})

    assert (DEPLOY / "shop/shop.toml").read_text().endswith((tmp_path / "shop.toml").read_text())
