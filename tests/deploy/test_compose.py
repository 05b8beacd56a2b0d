"""docker-compose.yml, as the real Compose reads it. No container is started."""

import json
import os
import subprocess

import pytest

from tests.servers import kafka, search

OWN_SERVICES = {
    "gateway",
    "summarizer",
    "detector",
    "compressor",
    "indexer",
    "observer",
    "probe",
    "executor",
    "console",
    "notifier",
}


@pytest.fixture(scope="module")
def read_config(docker_compose, pytestconfig):
    def read(**environment):
        return subprocess.run(
            [*docker_compose, "--env-file", os.devnull, "config", "--format", "json"],
            cwd=pytestconfig.rootpath,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    return read


@pytest.fixture(scope="module")
def services(read_config):
    done = read_config(ROOTWARD_TOKEN="from-the-environment")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_built_in_token(read_config):
    done = read_config()

    assert done.returncode != 0
    assert "ROOTWARD_TOKEN" in done.stderr


def test_each_service_runs_with_the_token_and_is_checked_on_its_own_port(services):
    assert services.keys() == OWN_SERVICES | {"kafka", "elasticsearch"}
    for name in OWN_SERVICES:
        *command, port = services[name]["command"]
        assert command == ["run", name, "--port"]
        assert f":{port}/healthz" in services[name]["healthcheck"]["test"][-1]
        assert services[name]["environment"]["ROOTWARD_TOKEN"] == "from-the-environment"


def test_the_collector_watches_only_a_cluster_that_it_is_given(read_config):
    def collector(kubeconfig):
        asked = {"COMPOSE_PROFILES": "collector", "COLLECTOR_KUBECONFIG": kubeconfig}
        done = read_config(ROOTWARD_TOKEN="secret", **asked)
        return json.loads(done.stdout)["services"]["collector"]

    assert not collector("")["environment"]["ROOTWARD_KUBERNETES_WATCH"]
    given = collector("/srv/reader")
    assert given["environment"]["ROOTWARD_KUBERNETES_WATCH"] == "true"
    assert [(one["source"], one["read_only"]) for one in given["volumes"]] == [
        ("/srv/reader", True)
    ]


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_servers_keep_their_data_and_are_the_versions_that_the_tests_run(services):
    for name, version in (
        ("kafka", kafka.VERSION),
        ("elasticsearch", search.ELASTICSEARCH_VERSION),
    ):
        assert services[name]["image"].endswith(f"{name}:{version}")
        assert [volume["type"] for volume in services[name]["volumes"]] == ["volume"]
