"""A cluster that may be broken: our own, or a disposable one that was named explicitly.

Every kubectl call names its kubeconfig, so the user's own is never read.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .commands import HERE, LabError, run, tools

Json = dict[str, Any]

NATIVE_IMAGE = "localhost/python:3"
NODE_ADDRESS = "10.244.0.1"

_SCRIPT = HERE / "cluster.sh"


@dataclass(frozen=True)
class Cluster:
    kubeconfig: Path
    """An administrator's."""
    image: str
    """Holds Python 3.11. Name `python3` as the command: the image may have no shell."""
    state: Path | None = None
    """The folder of cluster.sh, if the cluster is our own."""

    @property
    def is_native(self) -> bool:
        return self.state is not None

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        program = (not self.is_native and shutil.which("kubectl")) or tools() / "bin/kubectl"
        # Beside our own cluster's kubeconfig, or nowhere: never in the user's ~/.kube.
        cache = f"--cache-dir={self.state / '.kube' if self.state else ''}"
        return run(program, f"--kubeconfig={self.kubeconfig}", cache, *arguments, stdin=stdin)

    def apply(self, *objects: Json) -> None:
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--validate=false", "--filename=-", stdin=json.dumps(listed))

    def get(self, *arguments: str) -> Json:
        found: Json = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found

    def kubeconfig_for(self, account: str, namespace: str, path: Path) -> Path:
        """Writes a kubeconfig that acts as an existing ServiceAccount, for a day."""
        token = self.kubectl("create", "token", account, "-n", namespace, "--duration=24h")
        config = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
        config["users"] = [{"name": account, "user": {"token": token.strip()}}]
        config["contexts"][0]["context"]["user"] = account
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path

    def stop_api_server(self) -> None:
        """Kills it. Pods keep running."""
        self._script("api", "stop")

    def start_api_server(self) -> None:
        """Returns once it is ready again, at the same address and with the same objects."""
        self._script("api", "start")

    def expose(self, port: int) -> str:
        """Lets pods reach a loopback port of this machine, and returns their address for it."""
        self._script("expose", str(port))
        return f"{NODE_ADDRESS}:{port}"

    def add_image(self, name: str, **variables: str) -> None:
        """The Python image under another name, with variables that no manifest shows."""
        self._script("image", name, *(f"{key}={value}" for key, value in variables.items()))

    def _script(self, command: str, *arguments: str) -> None:
        if self.state is None:
            raise LabError(f"'{command}' works only on a cluster that the lab started itself")
        run(_SCRIPT, command, self.state, *arguments)


def why_not_native() -> str | None:
    """What keeps this machine from running a cluster of our own, if anything."""
    if not Path("/sys/fs/cgroup/memory").is_dir():
        return "it needs Linux with cgroup v1"
    if Path("/proc/self").stat().st_uid != 0:
        return "it needs root"
    needed = ("gcc", "openssl", "curl", "ip", "pgrep", "unshare", "nsenter", "/usr/bin/python3")
    if missing := [name for name in needed if not shutil.which(name)]:
        return f"it needs {', '.join(missing)}"
    return None


@contextmanager
def native(state: Path) -> Iterator[Cluster]:
    """Runs a one-node cluster in namespaces of its own. Its logs stay in `state`/log."""
    stop(state)
    try:
        run(_SCRIPT, "up", state, tools(), timeout_s=300)
        yield Cluster(state / "kubeconfig", NATIVE_IMAGE, state)
    finally:
        stop(state)


def stop(state: Path) -> None:
    """Ends the cluster in `state`, if there is one, such as one whose owner was killed."""
    run(_SCRIPT, "down", state)
