"""Which differences between two versions of an object count, and how they are shown."""

import re

from rootward.analysis.cluster.fields import Fields, differing, readable
from rootward.analysis.cluster.quantities import amount
from rootward.analysis.redaction import REDACTED, redact
from rootward.events.incidents import FieldChange
from rootward.events.objects import AnyObject, Scalar

_LONGEST_VALUE = 300
# Chosen by the cluster, and anew when an object is made again.
_ASSIGNED = re.compile(
    r"/spec/(?:clusterIPs?|healthCheckNodePort|volumeName|podCIDRs?|providerID|ports/[^/]+/nodePort"
    r"|template/metadata/creationTimestamp)(?:/|$)"
)
# The server fills in much that a manifest leaves out, but never these.
_NEVER_DEFAULTED = re.compile(
    r"^/data/|^/spec/selector/|/(?:env|envFrom|command|args|nodeSelector|affinity)/|/privileged$"
)
_QUANTITY = re.compile(r"/(?:resources/(?:limits|requests)|hard)/")
_SECRET_NAME = re.compile(
    r"passw|passphrase|pwd|secret|token|credential|(?:api|private|access).?key"
    r"|(?<![a-z])(?:pass|auth|key|salt|dsn|pin)(?![a-z])",
    re.IGNORECASE,
)
_ARGUMENT = re.compile(r"(.*/(?:args|command)/\[#)(\d+)\]")


def changed_paths(before: AnyObject | None, after: AnyObject | None) -> list[str]:
    paths = differing(before.fields if before else {}, after.fields if after else {})
    return [path for path in paths if not _ASSIGNED.match(path)]


def drifted_paths(declared: AnyObject, current: AnyObject) -> list[str]:
    """Where a manifest asks for something else than there is."""
    wanted, there = declared.fields, current.fields

    def counts(path: str) -> bool:
        if path in wanted and path in there:
            return not _is_same(path, wanted[path], there[path], current.partial)
        if current.partial:
            return False
        # The server drops what is empty or false.
        if path in wanted:
            return bool(wanted[path])
        is_default = path.endswith("/fieldRef/apiVersion") or not there[path]
        return bool(_NEVER_DEFAULTED.search(path)) and not is_default

    return [path for path in changed_paths(declared, current) if counts(path)]


def _is_same(path: str, one: Scalar, other: Scalar, is_described: bool) -> bool:
    if _QUANTITY.search(path):
        return amount(one) == amount(other)
    if is_described:  # tabs are shown as spaces
        return str(one).split() == str(other).split()
    return str(one).strip() == str(other).strip()


def shown(paths: list[str], before: Fields, after: Fields, *, most: int = 20) -> list[FieldChange]:
    diff = []
    for path in paths[:most]:
        old, new = (_text(fields[path]) if path in fields else None for fields in (before, after))
        if old and new and "\n" in old + new:
            old, new = _lines_only_in(old, new), _lines_only_in(new, old)
        diff.append(FieldChange(readable(path), _safe(path, old, before), _safe(path, new, after)))
    return diff


def _text(value: Scalar) -> str:
    return "{}" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _lines_only_in(text: str, other: str) -> str:
    others = set(other.splitlines())
    return "\n".join(line.strip() for line in text.splitlines() if line not in others)


def hidden(path: str, value: str, beside: Fields) -> str:
    """A field's value without its credentials. An argument is named by the flag before it."""
    name = ""
    if path.startswith("/data/") or path.endswith("/value"):
        name = path.removesuffix("/value").rpartition("/")[2]
    elif argument := _ARGUMENT.fullmatch(path):
        flag = str(beside.get(f"{argument[1]}{int(argument[2]) - 1}]", ""))
        name = flag if flag.startswith("-") and "=" not in flag else ""
    return REDACTED if _SECRET_NAME.search(name) else redact(value)


def _safe(path: str, value: str | None, beside: Fields) -> str | None:
    if not value:
        return value
    value = hidden(path, value, beside)
    return value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}..."
