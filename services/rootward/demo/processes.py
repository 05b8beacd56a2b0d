"""The demo's child processes: started in one folder, watched while waiting, always stopped."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

T = TypeVar("T")

_POLL_S = 0.1
_GRACE_S = 5
_TAIL_LINES = 20


class Failed(Exception):
    """The demo cannot go on. The message says why."""


class Interrupted(Exception):
    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number


def inherited(environ: Mapping[str, str]) -> dict[str, str]:
    """The user's environment without what would configure the children or divert their traffic."""
    return {
        name: value
        for name, value in environ.items()
        if not re.fullmatch(r"(ROOTWARD|OTEL|SHOP)_.*|.*_PROXY", name, re.IGNORECASE)
    }


class Children:
    """They stay in our process group, so that whoever kills the group leaves none behind."""

    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self.folder = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._environ = {
            **inherited(environ),
            "TMPDIR": str(folder),
            "PYTHONUNBUFFERED": "1",
            # Without any proxy variable, macOS would apply the system's proxy.
            "no_proxy": "*",
        }
        self._signal: int | None = None

    def start(self, name: str, arguments: Sequence[str], variables: Mapping[str, str]) -> None:
        """Runs this Python with the arguments."""
        with self._log(name).open("wb") as output:
            self.processes[name] = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder,
                env={**self._environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def output(self, name: str) -> str:
        return self._log(name).read_text(errors="replace")

    def failure(self, name: str, what: str) -> Failed:
        tail = [f"  {line}" for line in self.output(name).splitlines()[-_TAIL_LINES:]]
        ending = "\n".join(["Its output ends:", *tail]) if tail else "It printed nothing."
        return Failed(f"{name} {what}. {ending}")

    def pause(self, seconds: float) -> None:
        """Sleeps. Raises Interrupted after a signal, and Failed if a child has died."""
        deadline = time.monotonic() + seconds
        while True:
            ended = [name for name, child in self.processes.items() if child.poll() is not None]
            # Looked at second, because Ctrl-C also ends the children.
            if self._signal is not None:
                raise Interrupted(self._signal)
            if ended:
                status = self.processes[ended[0]].returncode
                how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                raise self.failure(ended[0], how)
            if time.monotonic() >= deadline:
                return
            time.sleep(_POLL_S)

    def wait_until_ready(self, name: str, ready: Callable[[], T | None], seconds: float) -> T:
        deadline = time.monotonic() + seconds
        while not (result := ready()):
            if time.monotonic() >= deadline:
                raise self.failure(name, f"was not ready after {seconds:.0f} s")
            self.pause(_POLL_S)
        return result

    def interrupt(self, number: int, _frame: object) -> None:
        # Only noted: raising here could lose a child that is being started, or cut `stop` short.
        self._signal = number

    def stop(self) -> None:
        """The first child goes last: the others would wait to flush their telemetry to it."""
        deadline = time.monotonic() + _GRACE_S
        children = list(reversed(self.processes.values()))
        for group in (children[:-1], children[-1:]):
            for child in group:
                child.terminate()
            for child in group:
                try:
                    child.wait(max(0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    child.kill()
                    child.wait()

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"


@contextmanager
def supervised(environ: Mapping[str, str]) -> Iterator[Children]:
    """Leaves no process and no file, however the block ends. For the main thread."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    folder = TemporaryDirectory(prefix="rootward-demo-")
    children = Children(Path(folder.name), environ)
    previous = {number: signal.signal(number, children.interrupt) for number in numbers}
    try:
        yield children
    finally:
        children.stop()
        folder.cleanup()
        for number, handler in previous.items():
            signal.signal(number, handler)
