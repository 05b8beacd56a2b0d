"""Real servers, and a clean environment, for every test.

A server comes from its ROOTWARD_TEST_* variable, else from Docker, else it is started natively.
Tests share it, so each uses topics or indices with a prefix of its own.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from rootward.settings.model import SearchSettings
from tests.servers import compose, search
from tests.servers import kafka as brokers
from tests.servers import kubernetes as clusters
from tests.servers import llama as models
from tests.servers import postgres as databases
from tests.servers.downloads import Missing
from tests.servers.processes import docker_runs
from tests.support.searching import ENGINES

STACK_FIXTURES = {
    "kafka",
    "native_kafka",
    "elasticsearch",
    "secure_elasticsearch",
    "opensearch",
    "docker_compose",
    "llama",
    "kubernetes",
    "prometheus",
    "postgres",
    "chromium",
}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    """A test that gets its server by `request.getfixturevalue` has to mark itself."""
    for item in items:
        if STACK_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.stack)
        if "kubernetes" in item.fixturenames:
            item.add_marker(pytest.mark.pods)
        if "opensearch" in (*item.fixturenames, *_parameters(item)):
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("stack") and not item.get_closest_marker("timeout"):
            # A first download may take long, and has a deadline of its own.
            limit = config.getoption("timeout") or float(config.getini("timeout"))
            item.add_marker(pytest.mark.timeout(limit, func_only=True))


def _parameters(item):
    """But for an `engine`, which only chooses the client."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return [one for name, one in given.items() if isinstance(one, str) and name != "engine"]


@pytest.fixture(autouse=True, scope="session")
def without_own_settings():
    """The developer's settings must not point a test at a real system."""
    if Path("rootward.toml").exists():
        pytest.exit("Move rootward.toml aside: the tests would use the servers that it names.", 2)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ROOTWARD_") and not name.startswith("ROOTWARD_TEST_"):
                patch.delenv(name)
        yield


@contextmanager
def skipped_if_missing(what):
    try:
        yield
    except Missing as error:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"No {what} (see CONTRIBUTING.md): {error}")


@pytest.fixture(scope="session")
def native_kafka():
    with skipped_if_missing("Kafka"), brokers.native() as listeners:
        yield listeners


@pytest.fixture(scope="session")
def kafka(request):
    if address := os.environ.get("ROOTWARD_TEST_KAFKA"):
        yield brokers.Kafka(address)
    elif docker_runs():
        with brokers.in_container() as broker:
            yield broker
    else:
        yield request.getfixturevalue("native_kafka")[0]


@pytest.fixture(scope="session")
def secure_kafka(native_kafka):
    """Always native, since the test has to know the certificate and the user."""
    return native_kafka[1]


def search_server(name, in_container, native):
    if url := os.environ.get(f"ROOTWARD_TEST_{name.upper()}"):
        yield search.SearchServer(url)
        return
    with skipped_if_missing(name), (in_container if docker_runs() else native)() as server:
        yield server


@pytest.fixture(scope="session")
def elasticsearch():
    yield from search_server(
        "Elasticsearch", search.elasticsearch_in_container, search.native_elasticsearch
    )


@pytest.fixture(scope="module")
def secure_elasticsearch():
    with skipped_if_missing("Elasticsearch"), search.secure_elasticsearch() as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    yield from search_server("OpenSearch", search.opensearch_in_container, search.native_opensearch)


@pytest.fixture(
    name="search", params=[pytest.param(engine, marks=pytest.mark.stack) for engine in ENGINES]
)
def indexed(request):
    """Of each search server in turn, with a prefix that is the test's own."""
    server = request.getfixturevalue(request.param)
    with server.own_prefix() as prefix:
        yield SearchSettings(url=server.url, engine=request.param, prefix=prefix)


@pytest.fixture(scope="session")
def docker_compose():
    with skipped_if_missing("Docker Compose"):
        return compose.command()


@pytest.fixture(scope="session")
def llama():
    """Never from Docker: the weights have to be fetched and converted here anyway."""
    if url := os.environ.get("ROOTWARD_TEST_LLM"):
        yield models.ModelServer(url)
        return
    with skipped_if_missing("model server"), models.native() as server:
        yield server


@pytest.fixture(scope="session")
def kubernetes():
    """A `deploy.lab.cluster.Cluster`. Tests share it, so each uses a namespace of its own.

    Never the developer's own cluster: neither KUBECONFIG nor ~/.kube/config is read.
    """
    if kubeconfig := os.environ.get("ROOTWARD_TEST_KUBECONFIG"):
        yield clusters.disposable(kubeconfig)
        return
    with skipped_if_missing("Kubernetes cluster"), clusters.native() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def prometheus():
    """A `deploy.lab.prometheus.Prometheus`. Always native, since the test gives it targets."""
    with skipped_if_missing("Prometheus"), clusters.native_prometheus() as server:
        yield server


@pytest.fixture(scope="module")
def postgres():
    """A superuser's URL. Always native, since tests try to write where they should not."""
    with skipped_if_missing("PostgreSQL"), databases.native() as url:
        yield url
