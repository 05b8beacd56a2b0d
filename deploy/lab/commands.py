"""Running the lab's programs, and waiting for their effects."""

import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent


class LabError(Exception):
    """The message says what failed and, where known, what would help."""


def run(*command: str | Path, stdin: str = "", timeout_s: float = 120) -> str:
    """The standard output. Raises LabError if the program fails or takes too long."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=timeout_s
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"{name} failed: {error}") from None
    if done.returncode:
        raise LabError(f"{name} failed: {(done.stderr or done.stdout).strip()[-2000:]}")
    return done.stdout


@cache
def tools() -> Path:
    """The folder whose bin/ holds Kubernetes and Prometheus. The first call downloads them."""
    return Path(run(HERE / "fetch-tools.sh", timeout_s=900).strip())


def wait_until(holds: Callable[[], object], timeout_s: float, every_s: float = 0.3) -> bool:
    deadline = time.monotonic() + timeout_s
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(every_s)
    return True
