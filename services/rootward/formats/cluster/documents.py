"""Objects in JSON or YAML: those that a cluster gave, and those that someone wrote."""

import re
from collections.abc import Iterator
from io import StringIO
from typing import Any

from rootward.formats.cluster import values as v
from rootward.formats.cluster.objects import KINDS, typed
from rootward.formats.cluster.pasted import FRAME, is_narrowed, is_tool_message
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.decoded import Rejection
from rootward.formats.json_files import Document, json_documents
from rootward.formats.log_text import uncoloured

_JSON = re.compile(r"\s*+[\[{]\s*+[\"{]")
_JSON_VERSION = re.compile(r'"apiVersion"\s*:\s*"([^"]*)')
_VERSION = re.compile(r"[\"']?apiVersion[\"']?: *[\"']?(?:[\w.-]+/)?v\d")
_KIND = re.compile(r"^ *(?:kind|items):", re.MULTILINE)
# What may stand above apiVersion: comments, borders, template actions and other keys.
_YAML_LINE = re.compile(r"\s|$|#|---|%|\{\{|- |[a-z]\w*:(?: |$)")
# Half of a surrogate pair is no text. The group holds what only looks like one.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]\w\w", re.IGNORECASE)
# Where a no-break space comes from a web page. In a value it may be meant.
_LAYOUT = re.compile(r'^[ \xa0-]*+(?:[\w./"-]++:[ \xa0]*+)?', re.MULTILINE)
_FRAME_CHARACTERS = 2000
# Other groups have kinds of the same names, such as Knative's Service.
_GROUP = re.compile(
    r"|apps|batch|autoscaling|extensions"
    r"|(?:networking|discovery|storage|events|coordination|rbac\.authorization)\.k8s\.io"
)
_KINDS_IN_LOWER_CASE = {kind.lower(): kind for kind in KINDS}


def looks_like_objects(head: str) -> bool:
    if "apiVersion" not in head:
        return False
    head = _unframed(head)
    if _JSON.match(head):
        version = _JSON_VERSION.search(head, 0, _FRAME_CHARACTERS)
        is_object = version is not None and not version[1].startswith("audit.")  # that is a log
        return is_object and re.search(r'"(?:items|metadata)"\s*:', head) is not None
    for line in head.split("\n"):
        if _VERSION.match(line.lstrip()):
            return bool(_KIND.search(head)) or "\ndata:" in head
        if not _YAML_LINE.match(line):
            break
    return False


def _unframed(text: str) -> str:
    """Without the prompts, comments and warnings around it, but with as many lines."""
    if "\xa0" in text:
        text = _LAYOUT.sub(lambda match: match[0].replace("\xa0", " "), text)
    lines = (uncoloured(text) if "\x1b" in text else text).split("\n")
    for at, line in enumerate(lines):
        if line[:1] not in ' -"' and (
            line.startswith(("#", "//")) or FRAME.match(line) or is_tool_message(line)
        ):
            lines[at] = ""
    return "\n".join(lines)


def sightings(text: str, first_line: int = 1) -> Iterator[Sighting | Rejection]:
    narrowed = is_narrowed(text[:_FRAME_CHARACTERS])
    loose = Sighting(is_narrowed=narrowed)
    for document in _documents("\n" * (first_line - 1) + _unframed(text)):
        if isinstance(document, Rejection):
            yield document
            continue
        where, value = f"line {document.line}", document.value
        kind = v.text(value, "kind")
        if kind.strip().lower().endswith("list") and isinstance(value, dict) and "items" in value:
            is_page = bool(v.text(value, "metadata.continue"))
            listed = Sighting(is_list=True, is_narrowed=narrowed or is_page)
            for at, item in enumerate(v.items(value, "items"), 1):
                # The API's own lists name the kind and the version only once.
                shared = {"kind": kind.removesuffix("List"), "apiVersion": value.get("apiVersion")}
                whole = shared | item if isinstance(item, dict) and "kind" not in item else item
                yield from _add(whole, listed, f"{where}, item {at}")
            yield listed
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from _add(item, loose, where)
    yield loose


def _documents(text: str) -> Iterator[Document | Rejection]:
    if _JSON.match(text):
        return json_documents(StringIO(_ESCAPE.sub(lambda match: match[1] or "?", text)))
    from rootward.formats.cluster.yaml_documents import yaml_documents

    return yaml_documents(text)


def _add(item: Any, sighting: Sighting, where: str) -> Iterator[Rejection]:
    kind = v.text(item, "kind")
    if not kind:
        yield Rejection(where, "is no Kubernetes object: it has no kind")
    elif (meant := _KINDS_IN_LOWER_CASE.get(kind.strip().lower(), kind)) != kind:
        yield Rejection(where, f"has the kind {kind}, which Kubernetes spells {meant}")
    elif kind not in KINDS or not _GROUP.fullmatch(v.text(item, "apiVersion").rpartition("/")[0]):
        return
    elif not v.text(item, "metadata.name"):
        if not v.text(item, "metadata.generateName"):
            yield Rejection(where, f"is a {kind} without metadata.name")
    elif _is_too_deep(item):
        yield Rejection(where, f"is nested more than {v.MAX_DEPTH} levels deep")
    elif not _is_observed(item):
        kept = ("kind", "metadata") if kind == "Secret" else item
        sighting.declared.append({key: item[key] for key in kept})
    elif one := typed(item):
        sighting.observed.append(one)


def _is_too_deep(item: v.Json) -> bool:
    level: list[Any] = [item]
    for _ in range(v.MAX_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        level = [one for values in inner for one in values if isinstance(one, dict | list)]
        if not level:
            return False
    return True


def _is_observed(item: v.Json) -> bool:
    stamps = (v.text(item, f"metadata.{key}") for key in ("uid", "resourceVersion"))
    return any(stamps) or item["kind"] == "Event" or _says_anything(item.get("status"))


def _says_anything(status: Any) -> bool:
    """`kubectl create --dry-run` writes a status of zeros and empty objects."""
    return any(map(_says_anything, status.values())) if isinstance(status, dict) else bool(status)


def in_namespace(document: v.Json, namespace: str) -> v.Json:
    """Unless it names one itself."""
    if v.text(document, "metadata.namespace"):
        return document
    return document | {"metadata": document["metadata"] | {"namespace": namespace}}
