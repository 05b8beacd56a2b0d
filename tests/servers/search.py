"""One node of Elasticsearch or OpenSearch."""

import os
import secrets
import shutil
import ssl
import subprocess
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.servers.downloads import cached, conda_packages, maven_artifacts, tool
from tests.servers.processes import (
    Server,
    answers,
    container,
    free_ports,
    prepare,
    reserved_ports,
    running,
    scratch_folder,
    self_signed_certificate,
    unprivileged,
)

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
    process: Server | None = None  # if it was started natively

    @contextmanager
    def own_prefix(self):
        """A value for search.prefix. Its indices and templates are deleted afterwards."""
        prefix = f"test-{secrets.token_hex(6)}"
        try:
            yield prefix
        finally:
            with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as http:
                for index in http.get(f"/{prefix}*/_alias").json():
                    http.delete(f"/{index}")
                http.delete(f"/_index_template/{prefix}*")


@dataclass(frozen=True)
class SecureSearchServer:
    url: str
    ca_file: Path
    username: str
    password: str


@contextmanager
def native_elasticsearch():
    with _elasticsearch() as node:
        node.settings["xpack.security.enabled"] = "false"
        with node.started("http", _answers) as server:
            yield server


@contextmanager
def secure_elasticsearch():
    """With TLS. A second user, `reader`, has the same password and may only read."""
    user, password = "rootward", secrets.token_hex(12)
    with _elasticsearch() as node:
        ca_file = node.folder / "ca.pem"
        self_signed_certificate(node.folder / "config" / "http.p12", password, ca_file)
        for name, role in ((user, "superuser"), ("reader", "viewer")):
            add_user = ["useradd", name, "-p", password, "-r", role]
            prepare(node.home / "bin" / "elasticsearch-users", *add_user, env=node.environment)
        node.settings |= {
            "xpack.security.enabled": "true",
            "xpack.security.http.ssl.enabled": "true",
            "xpack.security.http.ssl.keystore.path": "http.p12",
            "xpack.security.http.ssl.keystore.password": password,
        }
        access = {"auth": (user, password), "verify": ssl.create_default_context(cafile=ca_file)}
        with node.started("https", lambda url: _answers(url, **access)) as server:
            yield SecureSearchServer(server.url, ca_file, user, password)


@contextmanager
def _elasticsearch():
    """Maven has the server with its core modules only: no `GET /`, scripts or delete-by-query."""
    java_home = _java_home()
    name = f"elasticsearch-{ELASTICSEARCH_VERSION}"
    home = cached(name, _fetch_elasticsearch) / name
    with scratch_folder("elasticsearch") as folder:
        yield _Node("elasticsearch", "ES", home, java_home, folder)


@contextmanager
def native_opensearch():
    prefix = cached(f"opensearch-{OPENSEARCH_VERSION}", _fetch_opensearch) / "env"
    home, java_home = prefix / "libexec" / "opensearch", prefix / "lib" / "jvm"
    with scratch_folder("opensearch") as folder:
        node = _Node("opensearch", "OPENSEARCH", home, java_home, folder)
        with node.started("http", _answers) as server:
            yield server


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


class _Node:
    """A native server whose installation is in `home`, and all that it writes in `folder`."""

    def __init__(self, program, variable_prefix, home, java_home, folder):
        self.program, self.home, self.folder = program, home, folder
        for part in ("data", "logs", "tmp"):
            (folder / part).mkdir()
        shutil.copytree(home / "config", folder / "config")
        # The shipped options write logs into the installation, which test runs share.
        options = folder / "config" / "jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{folder}/logs/"))
        self.settings = {
            **_ONE_NODE,
            "network.host": "127.0.0.1",
            "path.data": folder / "data",
            "path.logs": folder / "logs",
        }
        self.environment = {
            "PATH": os.environ["PATH"],
            f"{variable_prefix}_JAVA_HOME": str(java_home),
            f"{variable_prefix}_JAVA_OPTS": _JAVA_OPTIONS,
            f"{variable_prefix}_PATH_CONF": str(folder / "config"),
            f"{variable_prefix}_TMPDIR": str(folder / "tmp"),
        }

    @contextmanager
    def started(self, scheme, answers):
        with reserved_ports(2) as (http_port, transport_port):
            url = f"{scheme}://127.0.0.1:{http_port}"
            settings = {**self.settings, "http.port": http_port, "transport.port": transport_port}
            program = self.home / "bin" / self.program
            command = [program, *(f"-E{key}={value}" for key, value in settings.items())]
            options = {"env": self.environment, **unprivileged(self.folder)}
            with running(command, self.folder, lambda: answers(url), **options) as process:
                yield SearchServer(url, process)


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


def _answers(url, **access):
    return answers(f"{url}/_cluster/health?wait_for_status=yellow&timeout=1s", **access)
