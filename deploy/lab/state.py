"""The folder of the lab that is up, through which other commands find it."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from . import cluster as clusters
from .cluster import Cluster
from .commands import LabError
from .manifests import Site
from .shop import Shop


def _home() -> Path:
    name = os.environ.get("LAB_NAME", "default")
    if not name.replace("-", "").isalnum():
        raise LabError(f"LAB_NAME may hold letters, digits and hyphens, not {name!r}")
    home = Path(tempfile.gettempdir()).resolve() / f"rootward-lab-{os.getuid()}-{name}"
    home.mkdir(mode=0o700, exist_ok=True)
    if home.lstat().st_uid != os.getuid():
        raise LabError(f"{home} belongs to another user: point TMPDIR elsewhere")
    return home


@contextmanager
def owned_folder() -> Iterator[Path]:
    """An empty folder. Ends the cluster of a lab that was killed, and refuses beside a live one."""
    folder = _home() / "run"

    def clear() -> None:
        clusters.stop(folder / "cluster")
        shutil.rmtree(folder, ignore_errors=True)

    with (_home() / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError("a lab is running: stop it, or give this one a LAB_NAME") from None
        clear()
        folder.mkdir()
        try:
            yield folder
        finally:
            clear()


def publish(shop: Shop, folder: Path) -> None:
    (folder / "lab.json").write_text(json.dumps(asdict(shop), default=str))


def find() -> Shop:
    try:
        saved = json.loads((_home() / "run/lab.json").read_text())
    except FileNotFoundError:
        raise LabError("no lab is running: start one with `make lab`") from None
    kubeconfig, image, state = (saved["cluster"][key] for key in ("kubeconfig", "image", "state"))
    return Shop(Cluster(Path(kubeconfig), image, state and Path(state)), Site(**saved["site"]))
