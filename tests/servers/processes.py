"""Starting a server on loopback, waiting for it, and leaving nothing behind."""

import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx

from tests.servers.downloads import tool

START_TIMEOUT_S = 240


def free_ports(count):
    with reserved_ports(count) as ports:
        return ports


@contextmanager
def reserved_ports(count):
    """For a server that sets SO_REUSEADDR. While it is down, nobody else is given its ports."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
            one.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        ports = [one.getsockname()[1] for one in sockets]
        if sys.platform != "linux":  # elsewhere two sockets cannot be bound to one address
            held.close()
        yield ports


@contextmanager
def scratch_folder(name):
    """Unlike pytest's tmp_path, it can be handed to another user."""
    with tempfile.TemporaryDirectory(prefix=f"rootward-{name}-", ignore_cleanup_errors=True) as at:
        yield Path(at)


class Server:
    """A native server, which may be killed and started again. It logs to `folder`/server.log."""

    def __init__(self, command, folder, is_ready, options):
        self._command, self._folder, self._options = command, folder, options
        self._is_ready, self._process = is_ready, None

    def start(self):
        """Returns once it is ready."""
        log = self._folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **self._options,
            )
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                tail = log.read_text(errors="replace")[-4000:]
                raise RuntimeError(f"the server in {self._folder.name} did not start:\n{tail}")
            time.sleep(0.25)

    def kill(self):
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()


@contextmanager
def running(command, folder, is_ready, **options):
    """Yields the Server once `is_ready()`."""
    server = Server(command, folder, is_ready, options)
    try:
        server.start()
        yield server
    finally:
        server.kill()  # its data is thrown away, so there is no reason to wait for a shutdown


def unprivileged(folder):
    """The search servers and PostgreSQL refuse to run as root. Returns the options for Popen."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def prepare(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    if done.returncode:
        raise RuntimeError(f"could not prepare a server:\n{done.stdout}{done.stderr}")


def self_signed_certificate(keystore, password, ca_file):
    """Writes a key for loopback to a PKCS#12 keystore, and its certificate as PEM."""
    keytool = [tool("keytool"), "-keystore", keystore, "-storepass", password, "-alias", "server"]
    names = ["-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1,dns:localhost"]
    prepare(*keytool, "-genkeypair", "-keyalg", "EC", "-validity", "2", *names)
    prepare(*keytool, "-exportcert", "-rfc", "-file", ca_file)


@cache
def docker_runs():
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


@contextmanager
def container(image, ports, environment, is_ready):
    """`ports` maps the container's ports to the host's, which are published on loopback."""
    from testcontainers.core.container import DockerContainer

    server = DockerContainer(image).with_envs(**environment)
    for inside, outside in ports.items():
        server.with_bind_ports(inside, ("127.0.0.1", outside))
    with server:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_ready():
            if time.monotonic() > deadline:
                tail = b"".join(server.get_logs()).decode(errors="replace")[-4000:]
                raise RuntimeError(f"{image} did not start:\n{tail}")
            time.sleep(0.25)
        yield


def answers(url, **access):
    try:
        return httpx.get(url, trust_env=False, **access).is_success
    except httpx.TransportError:
        return False
