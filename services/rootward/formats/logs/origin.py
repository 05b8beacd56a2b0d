"""Whose log a file is, by its path."""

import re
from pathlib import PurePath
from typing import NamedTuple

from rootward.formats.names import UNKNOWN_SERVICE, workload_of

# Extensions, and what rotation adds: a number, a date, or a word.
_SUFFIXES = re.compile(
    r"(?:\.(?:txt|out|err|jsonl?|ndjson|gz|tgz|xz|bz2|zip|tar|old|\d{1,4})"
    r"|[._-](?:previous|log|\d{4}-?\d\d-?\d\d(?:[T_-][\d:.-]{2,12}?)?))+$",
    re.IGNORECASE,
)
_GENERIC = re.compile(
    r"(?:logs?|output|out|stdout|stderr|stdin|current|previous|access|errors?|debug|[\W_\d])*",
    re.IGNORECASE,
)
# What a machine's programs all write to.
_SHARED = re.compile(r"syslog|messages|journal|daemon|auth|secure")
# The kubelet's two places for a container's log.
_KUBELET = (
    re.compile(r"(?:^|/)(?P<pod>[^_/]+)_(?P<namespace>[^_/]+)_[^_/]+-[\da-f]{64}\.log[^/]*$"),
    re.compile(
        r"(?:^|/)(?P<namespace>[^_/]+)_(?P<pod>[^_/]+)_[\da-f-]{32,36}/[^/]+/\d+\.log[^/]*$"
    ),
)


class Origin(NamedTuple):
    service: str
    pod: str = ""
    namespace: str = ""
    is_shared: bool = False


def origin_of(file_name: str) -> Origin:
    path = PurePath(file_name)
    for pattern in _KUBELET:
        if match := pattern.search(path.as_posix()):
            return Origin(workload_of(match["pod"]), match["pod"], match["namespace"])
    stems = [_SUFFIXES.sub("", part) for part in reversed(path.parts[-3:])]
    stem = next((stem for stem in stems if not _GENERIC.fullmatch(stem)), stems[0])
    service = workload_of(stem)
    pod = stem if service != stem else ""
    return Origin(service or UNKNOWN_SERVICE, pod, is_shared=bool(_SHARED.fullmatch(stems[0])))
