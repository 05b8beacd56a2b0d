"""One node of Elasticsearch or OpenSearch."""

import os
import pwd
import shutil
import subprocess
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from tests.servers.downloads import cached, conda_packages, maven_artifacts, tool
from tests.servers.processes import container, free_ports, running, scratch_folder

ELASTICSEARCH_VERSION = "8.17.0"
OPENSEARCH_VERSION = "3.5.0"

_JAVA_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"
_ONE_NODE = {
    "discovery.type": "single-node",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}


@dataclass(frozen=True)
class SearchServer:
    url: str


def native_elasticsearch():
    """Maven has the server with its core modules only: no `GET /`, scripts or delete-by-query."""
    java_home = _java_home()
    download = cached(f"elasticsearch-{ELASTICSEARCH_VERSION}", _fetch_elasticsearch)
    home = download / f"elasticsearch-{ELASTICSEARCH_VERSION}"
    return _native("elasticsearch", "ES", home, java_home, {"xpack.security.enabled": "false"})


def native_opensearch():
    prefix = cached(f"opensearch-{OPENSEARCH_VERSION}", _fetch_opensearch) / "env"
    home = prefix / "libexec" / "opensearch"
    return _native("opensearch", "OPENSEARCH", home, prefix / "lib" / "jvm", {})


def elasticsearch_in_container():
    environment = {"ES_JAVA_OPTS": _JAVA_OPTIONS, "xpack.security.enabled": "false"}
    return _in_container(f"elasticsearch:{ELASTICSEARCH_VERSION}", environment)


def opensearch_in_container():
    environment = {
        "OPENSEARCH_JAVA_OPTS": _JAVA_OPTIONS,
        "DISABLE_SECURITY_PLUGIN": "true",
        "DISABLE_INSTALL_DEMO_CONFIG": "true",
    }
    return _in_container(f"opensearchproject/opensearch:{OPENSEARCH_VERSION}", environment)


@contextmanager
def _in_container(image, environment):
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    with container(image, {9200: port}, _ONE_NODE | environment, lambda: _answers(url)):
        yield SearchServer(url)


@contextmanager
def _native(name, variable_prefix, home, java_home, own_settings):
    http_port, transport_port = free_ports(2)
    url = f"http://127.0.0.1:{http_port}"
    with scratch_folder(name) as folder:
        for part in ("data", "logs", "tmp"):
            (folder / part).mkdir()
        shutil.copytree(home / "config", folder / "config")
        # The shipped options write logs into the installation, which test runs share.
        (folder / "config" / "jvm.options").write_text(f"-Djava.io.tmpdir={folder}/tmp\n")
        settings = {
            **_ONE_NODE,
            **own_settings,
            "network.host": "127.0.0.1",
            "http.port": http_port,
            "transport.port": transport_port,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
        }
        environment = {
            "PATH": os.environ["PATH"],
            f"{variable_prefix}_JAVA_HOME": str(java_home),
            f"{variable_prefix}_JAVA_OPTS": _JAVA_OPTIONS,
            f"{variable_prefix}_PATH_CONF": str(folder / "config"),
            f"{variable_prefix}_TMPDIR": str(folder / "tmp"),
        }
        command = [home / "bin" / name, *(f"-E{key}={value}" for key, value in settings.items())]
        user = _hand_to_unprivileged_user(folder)
        with running(command, folder, lambda: _answers(url), env=environment, **user):
            yield SearchServer(url)


def _hand_to_unprivileged_user(folder):
    """Both servers refuse to run as root. Returns the options for Popen."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _java_home():
    """Java is asked, since the command on the PATH may be a link or a shim."""
    command = [tool("java"), "-XshowSettings:properties", "-version"]
    properties = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return properties.partition("java.home = ")[2].splitlines()[0]


def _fetch_elasticsearch(folder):
    group = "org.elasticsearch.distribution.integ-test-zip"
    maven_artifacts(folder, f"{group}:elasticsearch:{ELASTICSEARCH_VERSION}:zip")
    archive = folder / f"elasticsearch-{ELASTICSEARCH_VERSION}.zip"
    with zipfile.ZipFile(archive) as packed:
        packed.extractall(folder)
    archive.unlink()
    for script in folder.glob("*/bin/*"):
        script.chmod(0o755)


def _fetch_opensearch(folder):
    conda_packages(folder, f"opensearch={OPENSEARCH_VERSION}", "openjdk=21")
    (folder / "env" / "libexec" / "opensearch" / "plugins").mkdir(exist_ok=True)


def _answers(url):
    health = f"{url}/_cluster/health?wait_for_status=yellow&timeout=1s"
    try:
        return httpx.get(health, trust_env=False).is_success
    except httpx.TransportError:
        return False
