"""Counts events in the kernel with bpftrace, for some network namespaces and no others.

A pod is told by its network namespace. Its address would not do: pods of nested clusters share
addresses, an OOM kill has none, and the TCP tracepoints lay them out differently by kernel.
"""

import json
import shutil
import signal
import subprocess
import threading
from collections import Counter, deque
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from rootward.errors import BadInput, Unavailable

_TRACEFS = (Path("/sys/kernel/tracing"), Path("/sys/kernel/debug/tracing"))
# The mount is private to bpftrace, and ends with it.
_WITH_TRACEFS = (
    *("unshare", "--mount", "sh", "-c"),
    *(f'mount -n -t tracefs tracefs {_TRACEFS[0]} && exec "$@"', "sh"),
)
_START_S, _STOP_S = 60, 5
_REMEDY = (
    "run the collector as root on the node, or privileged with hostPID, on a kernel with BTF;"
    " or set kernel.enabled = false"
)


class Event(StrEnum):
    """The values name the program's maps."""

    RETRANSMIT = "@retransmits"
    RESET = "@resets"
    OOM_KILL = "@oom_kills"


Counts = Counter[tuple[Event, int]]  # by the inode of a network namespace

# The maps only grow: to clear one would lose what was counted since it was printed.
_PROGRAM = """
tracepoint:tcp:tcp_retransmit_skb {
  $net = ((struct sock *)args->skaddr)->__sk_common.skc_net.net->ns.inum;
  if (WATCHED) { @retransmits[$net] = count(); }
}
tracepoint:tcp:tcp_receive_reset {
  $net = ((struct sock *)args->skaddr)->__sk_common.skc_net.net->ns.inum;
  if (WATCHED) { @resets[$net] = count(); }
}
tracepoint:tcp:tcp_send_reset {
  // A closed port has no socket.
  $net = args->skaddr != 0
    ? ((struct sock *)args->skaddr)->__sk_common.skc_net.net->ns.inum
    : ((struct sk_buff *)args->skbaddr)->dev->nd_net.net->ns.inum;
  if (WATCHED) { @resets[$net] = count(); }
}
// This runs in whoever asked for memory. Whose the victim is shows only when that exits.
tracepoint:oom:mark_victim {
  $net = curtask->nsproxy->net_ns->ns.inum;
  if (WATCHED) { @victims[(int64)args->pid] = 1; }
}
tracepoint:sched:sched_process_exit /@victims[(int64)args->pid]/ {
  delete(@victims[(int64)args->pid]);
  $net = curtask->nsproxy->net_ns->ns.inum;
  if (WATCHED) { @oom_kills[$net] = count(); }
}
// Output at every turn is what ends it, by SIGPIPE, if its reader has been killed.
interval:s:1 { print(@began); print(@retransmits); print(@resets); print(@oom_kills); }
interval:ms:100 /!@began/ { @began = 1; printf("attached"); }
"""


def find(executable: str) -> str:
    if found := shutil.which(executable):
        return found
    raise Unavailable(f"{executable} was not found; install bpftrace, or set kernel.bpftrace")


def program(networks: Collection[int]) -> str:
    """Nothing but numbers goes into it."""
    return _PROGRAM.replace("WATCHED", " || ".join(f"$net == {one:d}" for one in sorted(networks)))


class Message(NamedTuple):
    is_attached: bool
    totals: dict[tuple[Event, int], int]


def message_in(line: str) -> Message:
    """Raises BadInput for a line that is not the program's, and so a complaint of bpftrace's."""
    try:
        message = json.loads(line)
        maps = message["data"] if message["type"] == "map" else {}
        totals = {
            (event, int(network)): int(total)
            for event in Event
            for network, total in maps.get(event, {}).items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BadInput("not a message of the program") from None
    return Message(message["type"] == "printf", totals)


class Tracer:
    """One bpftrace process."""

    def __init__(self, executable: str, networks: Collection[int]) -> None:
        """Raises Unavailable."""
        self._totals: Counts = Counter()
        self._taken: Counts = Counter()
        self._lock, self._attached = threading.Lock(), threading.Event()
        self._complaints: deque[str] = deque(maxlen=4)
        command = [executable, "-f", "json", "-B", "line", "-e", program(networks)]
        try:
            self._process = subprocess.Popen(
                command if _has_tracefs() else [*_WITH_TRACEFS, *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,  # Ctrl-C is for us, and we end it
            )
        except OSError as error:
            raise Unavailable(f"bpftrace cannot be started: {error}; {_REMEDY}") from None
        self._reader = threading.Thread(target=self._read, name="bpftrace", daemon=True)
        self._reader.start()

    def wait_until_attached(self, stopping: threading.Event) -> None:
        """Or until `stopping`. Raises Unavailable."""
        for _ in range(10 * _START_S):
            if self._attached.wait(0.1) or stopping.is_set():
                return
            self.check()
        raise Unavailable(f"bpftrace did not start within {_START_S} s; give it more CPU")

    def check(self) -> None:
        """Raises Unavailable if it has ended."""
        if (status := self._process.poll()) is not None:
            self._reader.join(_STOP_S)
            said = " ".join(self._complaints)[-600:] or "nothing"
            raise Unavailable(f"bpftrace ended with status {status} and said: {said}; {_REMEDY}")

    def take(self) -> Counts:
        """What was counted since the last call."""
        with self._lock:
            new, self._taken = self._totals - self._taken, self._totals.copy()
        return new

    def stop(self) -> None:
        """It prints its maps a last time, so `take` has everything afterwards."""
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join(_STOP_S)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in filter(None, map(str.strip, lines)):
                try:
                    message = message_in(line)
                except BadInput:
                    if line.strip("~"):  # not the underlining of a quoted line
                        self._complaints.append(line[:300])
                    continue
                if message.is_attached:
                    self._attached.set()
                with self._lock:
                    for key, total in message.totals.items():
                        self._totals[key] = total


def _has_tracefs() -> bool:
    try:
        return any((one / "events").is_dir() for one in _TRACEFS)
    except PermissionError:  # mounted, and bpftrace will say that it may not read it
        return True
