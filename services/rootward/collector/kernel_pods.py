"""Which of the watched pods run on this machine, and in which network namespace."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from rootward.collector.pods import WatchedPod

# The kubelet names a pod's cgroup by its uid; under systemd, with underscores.
_POD_UID = re.compile(r"pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})")


def local_pods(pods: Iterable[WatchedPod], proc: Path = Path("/proc")) -> dict[int, WatchedPod]:
    """By the namespace's inode. A pod on the host's network has none of its own, and is left out.

    So is one that is being deleted: the kernel will give its inode to the next pod.
    """
    wanted = {
        one.pod.uid: one
        for one in pods
        if one.pod.ip and not (one.pod.spec.host_network or one.pod.deleting)
    }
    found = {}
    for process in proc.glob("[0-9]*") if wanted else ():
        with suppress(OSError, ValueError):  # it has just ended, or is not ours to look at
            named = _POD_UID.search((process / "cgroup").read_text())
            uid = named[1].replace("_", "-") if named else ""
            if uid in wanted and _has_address(process, wanted[uid].pod.ip):
                network = (process / "ns/net").stat().st_ino
                found[network] = wanted.pop(uid)
    return found


def _has_address(process: Path, ip: str) -> bool:
    """A runtime's own helpers may be in a pod's cgroup, but are not in its network."""
    address = ip_address(ip)
    if address.version == 6:
        return address.packed.hex() in (process / "net/if_inet6").read_text().split()
    routes = " ".join((process / "net/fib_trie").read_text().split())
    return f"|-- {address} /32 host LOCAL" in routes
