"""Ids and service names, spelled the same whichever format they came in."""

import re
from functools import lru_cache
from hashlib import blake2b

UNKNOWN_SERVICE = "unknown"
_NO_ID = frozenset({"", "root", "null", "none", "nan", "nil", "n/a", "-", "-1"})

# Kubernetes draws generated names from an alphabet without vowels, 0, 1 or 3.
_RANDOM = "[bcdfghjklmnpqrstvwxz24-9]"
_POD_SUFFIX = re.compile(rf"(?<=.)(?:(?:-{_RANDOM}{{6,10}}|-\d{{8,}})?-{_RANDOM}{{5}}|-\d{{1,3}})$")
_DEPLOYMENT_SUFFIX = re.compile(r"(?<=.)-(?=[a-z]*\d)[0-9a-z]{8,10}-[0-9a-z]{5}$")


def span_number(text: str) -> int:
    """A span id as 64 bits; 0 for the usual spellings of "none". Other ids than hex are hashed."""
    text = text.strip().lower()
    if text in _NO_ID:
        return 0
    if len(text) <= 16 and text.isascii() and text.isalnum():
        try:
            return int(text, 16)
        except ValueError:
            pass
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def trace_text(text: str) -> str:
    """A trace id in lower case; empty for the usual spellings of "none", and for all zeros."""
    text = text.strip().lower()
    return "" if text in _NO_ID or (len(text) >= 16 and not text.strip("0")) else text


@lru_cache(maxsize=4096)
def workload_of(pod: str) -> str:
    """The name of a pod without what its Deployment, DaemonSet, Job or StatefulSet added."""
    workload, changes = _DEPLOYMENT_SUFFIX.subn("", pod)
    return workload if changes else _POD_SUFFIX.sub("", pod)
