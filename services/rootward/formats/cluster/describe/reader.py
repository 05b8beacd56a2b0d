"""Cuts the output of `kubectl describe` into objects, and tells their kinds by their keys."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rootward.formats.cluster.describe import network, resources, workloads
from rootward.formats.cluster.describe.events import AgedEvent, events_in
from rootward.formats.cluster.describe.outline import BREAK, Entry, shown
from rootward.formats.cluster.pasted import FRAME
from rootward.formats.cluster.values import Json
from rootward.formats.decoded import Rejection

_SECOND_KEY = r"(?:Namespace|Labels|Roles?|Selector|IsDefaultClass):"
_FIRST = re.compile(rf"^[ \t]*+Name:[ \t]++\S++[ \t]*+\n([ \t]*+){_SECOND_KEY}", re.MULTILINE)
_START = re.compile(rf"^Name:[ \t]++\S++[ \t]*+\n{_SECOND_KEY}", re.MULTILINE)
# A container's last words and a probe's script go on at the margin.
_UNINDENTED = re.compile(
    r"^ {6}Message:.*\n(?:.*\n){0,200}?(?= {6}Exit Code:| {4}(?:Last State|Ready):)"
    r"|^ {4}\w+: +exec \[(?:.*\n){0,200}?.*\] delay=.*\n",
    re.MULTILINE,
)
_ANNOTATION = re.compile(r"([\w./-]+):(?: (.*))?")
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def _nothing(_: Entry) -> Json:
    return {}


# The first kind whose keys are all there.
_KINDS: list[tuple[str, tuple[str, ...], Callable[[Entry], Json]]] = [
    ("Secret", ("Type", "Data", "===="), _nothing),
    ("ConfigMap", ("Data", "===="), resources.config_map),
    ("", ("API Version", "Kind"), _nothing),
    ("", ("Schedule", "Concurrency Policy"), _nothing),
    ("Pod", ("Node", "Status"), workloads.pod),
    ("Deployment", ("StrategyType",), workloads.deployment),
    ("DaemonSet", ("Desired Number of Nodes Scheduled",), workloads.daemon_set),
    ("StatefulSet", ("Replicas", "CreationTimestamp", "Pods Status"), workloads.replica_set),
    ("ReplicaSet", ("Replicas", "Pods Status"), workloads.replica_set),
    ("Job", ("Parallelism",), workloads.job),
    ("Service", ("Selector", "Type"), network.service),
    ("Endpoints", ("Subsets",), network.endpoints),
    ("EndpointSlice", ("AddressType",), network.endpoint_slice),
    ("Ingress", ("Rules", "Address"), network.ingress),
    ("NetworkPolicy", ("Spec", "Created on"), network.policy),
    ("Node", ("Taints",), resources.node),
    ("PersistentVolume", ("Claim", "Reclaim Policy"), resources.volume),
    ("PersistentVolumeClaim", ("StorageClass", "Volume"), resources.claim),
    ("StorageClass", ("IsDefaultClass",), resources.storage_class),
    ("HorizontalPodAutoscaler", ("Reference", "Max replicas"), resources.autoscaler),
    ("ServiceAccount", ("Image pull secrets",), _nothing),
    ("RoleBinding", ("Role", "Subjects"), resources.binding),
]
_QUOTA_HEADING = ["Resource", "Used", "Hard"]


class Described(NamedTuple):
    """`document` has no namespace if none was shown, as for bindings and some DaemonSets."""

    document: Json
    events: list[AgedEvent]


def is_description(head: str) -> bool:
    return "Name:" in head and _FIRST.search(head) is not None


def descriptions(text: str) -> Iterator[Described | Rejection]:
    """Objects of kinds that the rules have no use for are passed over."""
    text = _at_margin(text.replace(BREAK, ""))
    starts = [match.start() for match in _START.finditer(text)]
    line, counted = 1, 0
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start), start
        yield from _described(text[start:end], line)


def _at_margin(text: str) -> str:
    """Undoes the indenting of a paste, whose first line is often indented differently."""
    if not (first := _FIRST.search(text)):
        return ""
    before = "\n" * text.count("\n", 0, first.start())
    text = text[first.start() :].lstrip().replace(f"\n{first[1]}", "\n")
    is_padded = " \n" in first[0]  # as some terminals copy their lines
    return before + ("\n".join(map(str.rstrip, text.split("\n"))) if is_padded else text)


def _described(block: str, line: int) -> Iterator[Described | Rejection]:
    body, heading, table = block.rpartition("\nEvents:")
    body, table = (body, FRAME.split(table, 1)[0]) if heading else (block, "")
    if "\nContainers:" in body or "\nPod Template:" in body:
        body = _UNINDENTED.sub(lambda m: m[0][:-1].replace("\n", BREAK) + "\n", body)
    entry = Entry("object", body.split("\n"))
    kind, read = _kind(entry)
    if kind is None and list(entry)[-1].key in ("Namespace", "Priority", "Service Account"):
        yield Rejection(f"line {line}", "begins a description that is cut short; paste all of it")
    if not kind:
        return
    document = {"kind": kind, "metadata": _metadata(entry, kind), **read(entry)}
    yield Described(document, events_in(table))
    if kind == "Node" and (lease := resources.node_lease(entry)):
        yield Described(lease, [])


def _kind(entry: Entry) -> tuple[str | None, Callable[[Entry], Json]]:
    # What follows a ConfigMap's heading is its own text, which may hold any key.
    keys = [one.key for one in entry]
    own = set(keys[: keys.index("====") + 1] if "====" in keys else keys)
    for kind, needed, read in _KINDS:
        if own.issuperset(needed):
            return kind, read
    if "Namespace" not in own and entry["Status"].value in ("Active", "Terminating"):
        return "Namespace", _nothing
    if any(key.split() == _QUOTA_HEADING for key in keys):
        return "ResourceQuota", resources.quota
    return None, _nothing


def _metadata(entry: Entry, kind: str) -> Json:
    owner_kind, _, owner = entry["Controlled By"].value.partition("/")
    annotations = _annotations(entry["Annotations"])
    if kind == "StorageClass":  # whose annotations are run together
        annotations = {_DEFAULT_CLASS: "true"} if entry["IsDefaultClass"].value == "Yes" else {}
    return shown(
        name=entry["Name"].value,
        namespace=entry["Namespace"].value,
        # A pod shows only when its node took it on.
        creationTimestamp=(
            entry["CreationTimestamp"] or entry["Created on"] or entry["Start Time"]
        ).time,
        deletionTimestamp="unknown" if entry["Status"].value.startswith("Terminating") else None,
        labels=entry["Labels"].labels,
        annotations=annotations,
        ownerReferences=[{"kind": owner_kind, "name": owner, "controller": True}] if owner else [],
    )


def _annotations(entry: Entry) -> dict[str, str]:
    """A long value begins on the next line, further in."""
    annotations = {}
    column = len(entry.line) - len(entry.raw_value)
    for one in Entry("annotations", [" " * column + entry.value, *entry.below]):
        if match := _ANNOTATION.fullmatch(one.line):
            annotations[match[1]] = match[2] or "\n".join(map(str.strip, one.below)).strip()
    return annotations
