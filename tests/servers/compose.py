"""Docker Compose, which can read a file without a Docker engine."""

import shutil
import subprocess

from tests.servers.downloads import cached, conda_packages


def command():
    for installed in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(installed[0]) and _is_current(installed):
            return installed
    folder = cached("docker-compose", lambda folder: conda_packages(folder, "docker-compose"))
    return [folder / "env" / "bin" / "docker-compose"]


def _is_current(compose):
    """Version 1 reads an older file format."""
    done = subprocess.run([*compose, "version", "--short"], capture_output=True, text=True)
    return done.returncode == 0 and not done.stdout.startswith("1.")
