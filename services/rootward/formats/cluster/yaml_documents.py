"""YAML, one document at a time, so that a bad one costs no other."""

import re
from collections.abc import Iterator
from textwrap import dedent

import yaml

from rootward.errors import BadInput
from rootward.formats.decoded import Rejection
from rootward.formats.json_files import Document

MAX_DEPTH = 100
MAX_ALIASED = 1_000_000  # values and their characters, that a document repeats through aliases
_BORDER = re.compile(r"^(?:(?:---|\.\.\.)(?=\s|$)|apiVersion:)", re.MULTILINE)
_TEMPLATE = re.compile(r"^[^#\n\"']*?\{\{", re.MULTILINE)
_HELM_VALUE = re.compile(r"\{\{-? *\$?\.(?:Values|Release|Chart)\.")
_BASE: type = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_BASE):  # type: ignore[misc]
    """To Kubernetes a date is text, and so is a lone equals sign."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


def yaml_documents(text: str) -> Iterator[Document | Rejection]:
    for line, part in _parts(dedent(text) if text.lstrip("\n")[:1] == " " else text):
        # In quotes, a template's action is valid YAML.
        if (action := _HELM_VALUE.search(part)) and "resourceVersion:" not in part:
            yield _template(action, line)
            continue
        try:
            _check_size(part)
            value = yaml.load(part, _Loader)
        except BadInput as error:
            yield Rejection(f"line {line}", str(error))
        except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
            yield _broken(error, part, line)
        else:
            if value is not None:
                yield Document(line, value)


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Output that was appended to a file has no `---`; there, a second apiVersion is the border."""
    start, line, has_version = 0, 1, False
    for border in _BORDER.finditer(text):
        is_version = border[0] == "apiVersion:"
        if has_version or not is_version:
            part = text[start : border.start()]
            yield line, part
            start, line = border.start() if is_version else border.end(), line + part.count("\n")
        has_version = is_version
    yield line, text[start:]


def _check_size(text: str) -> None:
    """Before loading, since the C loader overflows the stack on deep nesting."""
    anchored: dict[str, tuple[int, int]] = {}  # the size and the height of each
    opened: list[tuple[str | None, int]] = []
    deepest = [0]  # that was reached inside each that is open
    size = aliased = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            size += 1 + len(event.value)
            if event.anchor:
                anchored[event.anchor] = 1 + len(event.value), 0
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            deepest.append(len(opened))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, began), reached = opened.pop(), deepest.pop()
            deepest[-1] = max(deepest[-1], reached)
            if anchor:
                anchored[anchor] = size - began, reached - len(opened)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise BadInput("has an alias of itself, or of nothing before it")
            repeated, height = anchored[event.anchor]
            size, aliased = size + repeated, aliased + repeated
            deepest[-1] = max(deepest[-1], len(opened) + height)
            if aliased > MAX_ALIASED:
                raise BadInput("repeats too much through aliases; write the values out")
        if deepest[-1] > MAX_DEPTH:
            raise BadInput(f"is nested more than {MAX_DEPTH} levels deep")


def _template(action: re.Match[str], line: int) -> Rejection:
    line += action.string.count("\n", 0, action.end())
    return Rejection(f"line {line}", "is a template; render it first, as `helm template` does")


def _broken(error: Exception, text: str, line: int) -> Rejection:
    """Quotes nothing of the text, which may be a Secret."""
    if template := _TEMPLATE.search(text):
        return _template(template, line)
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem = (error.problem or "").partition(" '")[0]
        return Rejection(f"line {line + error.problem_mark.line}", f"is not valid YAML: {problem}")
    return Rejection(f"line {line}", "begins YAML with a character or value that cannot be read")
