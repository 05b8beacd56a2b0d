"""What the rows share: CPU clocks, peers in environments of their own, and checks."""

import gc
import os
import resource
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rootward.events.incidents import Incident
from rootward.runtime.tuning import tune_for_serving

ROOT = Path(__file__).parents[2]
Figures = dict[str, float]
Command = list[str | Path]


class NotDone(Exception):
    """The work that was timed was not really done, so its figure would mean nothing."""


class Finished(NamedTuple):
    cpu_s: float
    wall_s: float
    output: str


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise NotDone(otherwise)


def require_blamed(incidents: Iterable[Incident], services: Iterable[str]) -> None:
    """Each of the services is the first cause of one incident, and there is no other incident."""
    blamed = sorted(one.causes[0].entity.name if one.causes else "" for one in incidents)
    require(blamed == sorted(services), f"the incidents blame {blamed}, not {sorted(services)}")


def wait_until(is_done: Callable[[], object], otherwise: str, within_s: float = 180) -> None:
    deadline = time.monotonic() + within_s
    while not is_done():
        require(time.monotonic() < deadline, otherwise)
        time.sleep(0.25)


@contextmanager
def set_aside() -> Iterator[None]:
    """The garbage collector does not walk the input meanwhile, which no real process holds."""
    gc.collect()
    usual = gc.get_threshold()
    tune_for_serving()  # as a service does
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*usual)


def cpu_of(pid: int) -> float:
    """Seconds so far, user and system, of all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes_of(pid: int, which: str = "VmRSS") -> float:
    """VmHWM is the most that it has ever been."""
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(status.partition(f"{which}:")[2].split()[0]) * 1024 / 1e6, 1)


def whole_process(command: Command, environment: Mapping[str, str] | None = None) -> Finished:
    """No other child of this process may end meanwhile."""

    def children_s() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    cpu_s, wall_s = children_s(), time.monotonic()
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    require(not done.returncode, f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return Finished(children_s() - cpu_s, time.monotonic() - wall_s, done.stdout)


def with_bytecode(folder: Path) -> dict[str, str]:
    """An environment in which a second run finds its modules compiled, as pip leaves them."""
    return os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}


def python_with(requirement: str) -> Path:
    """An interpreter that has this peer, which Rootward's own environment must not."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rootward"
    home = cache / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        print(f"Installing {requirement} in {home}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        whole_process([python, "-m", "pip", "install", "--quiet", requirement])
        ready.touch()
    return python
