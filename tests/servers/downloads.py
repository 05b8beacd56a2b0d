"""Server software, fetched on first use by Maven or micromamba and kept for later runs."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

DOWNLOAD_TIMEOUT_S = 900

REMEDIES = {
    "java": "install a JDK, version 17 or later",
    "keytool": "install a JDK, version 17 or later",
    "mvn": "install Maven",
    "micromamba": "install micromamba",
}


class Missing(Exception):
    """A server cannot be had on this machine. The message says what would help."""


def tool(name):
    if path := shutil.which(name):
        return path
    raise Missing(f"{name} is not on the PATH: {REMEDIES[name]}")


def cache_folder():
    """Not under the home folder: root runs the search servers as nobody, who must reach it."""
    folder = Path(tempfile.gettempdir()) / f"rootward-test-servers-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise Missing(f"{folder} belongs to another user: point TMPDIR elsewhere")
    folder.chmod(0o755)
    return folder


def cached(name, fill):
    """The folder that `fill(folder)` made, in this run or an earlier one.

    A conda environment cannot be moved, so a marker, not a rename, says that it is whole.
    """
    folder = cache_folder() / name
    complete = folder / ".complete"
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
            complete.touch()
    return folder


def maven_artifacts(folder, *coordinates):
    """Copies each `group:artifact:version:type`, and all it needs to run, into `folder`."""
    entry = (
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId>"
        "<version>{}</version><type>{}</type></dependency>"
    )
    dependencies = "".join(entry.format(*one.split(":")) for one in coordinates)
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>rootward</groupId>"
        "<artifactId>test-server</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    _download([tool("mvn"), "--batch-mode", "--quiet", goal, f"-DoutputDirectory={folder}"], folder)


def conda_packages(folder, *packages):
    """Installs the packages in `folder`/env."""
    create = [tool("micromamba"), "create", "--yes", "--quiet", "--prefix", folder / "env"]
    _download([*create, "--override-channels", "--channel", "conda-forge", *packages], folder)


def _download(command, folder):
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=DOWNLOAD_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise Missing(f"{name} did not finish its download: check the network") from None
    if done.returncode:
        output = (done.stdout + done.stderr)[-2000:]
        raise Missing(f"{name} could not download {folder.name}: check the network\n{output}")
