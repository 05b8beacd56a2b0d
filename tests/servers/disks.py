"""A small file system of a test's own, which it may fill."""

import errno
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers.downloads import Missing
from tests.servers.processes import scratch_folder


@dataclass(frozen=True)
class Disk:
    """Where nothing may be mounted, it is a plain folder that cannot be filled."""

    folder: Path
    refusal: str

    def fill(self):
        if self.refusal:
            raise Missing(f"run as root on Linux ({self.refusal})")
        try:
            with (self.folder / "ballast").open("ab", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    def free(self):
        (self.folder / "ballast").unlink(missing_ok=True)


@contextmanager
def small_disk(mebibytes):
    with scratch_folder("disk") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", folder]
        done = subprocess.run(mount, capture_output=True, text=True)
        try:
            yield Disk(folder, "" if folder.is_mount() else f"mount: {done.stderr.strip()}")
        finally:
            if folder.is_mount():
                subprocess.run(["umount", "--lazy", folder], check=True)
