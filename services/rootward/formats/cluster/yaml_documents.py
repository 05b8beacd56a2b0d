"""YAML, one document at a time, so that a bad one costs no other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent

import yaml

from rootward.errors import BadInput
from rootward.formats.cluster.values import MAX_DEPTH
from rootward.formats.decoded import Rejection
from rootward.formats.json_files import Document

MAX_ALIASED = 1_000_000  # values and their characters, that a file repeats through aliases
_BORDER = re.compile(r"^(?:(?:---|\.\.\.)(?=\s|$)|apiVersion:)", re.MULTILINE)
_TEMPLATE = re.compile(r"^[^#\n\"']*?\{\{", re.MULTILINE)
_HELM_VALUE = re.compile(r"\{\{-? *\$?\.(?:Values|Release|Chart)\.")
_ITEMS = re.compile(r"^items:\n(- .*+\n(?:(?:- | ).*+\n|\n)*+)", re.MULTILINE)
_BATCH_CHARACTERS = 2**16
_BASE: type = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_BASE):  # type: ignore[misc]
    """To Kubernetes a date is text, and so is a lone equals sign."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


def yaml_documents(text: str) -> Iterator[Document | Rejection]:
    aliased = 0
    for line, part in _parts(dedent(text) if text.lstrip("\n")[:1] == " " else text):
        # In quotes, a template's action is valid YAML.
        if (action := _HELM_VALUE.search(part)) and "resourceVersion:" not in part:
            yield _template(action, line)
            continue
        try:
            repeated = _checked_size(part, MAX_ALIASED + len(text) - aliased)
            aliased += repeated
            value = yaml.load(part, _Loader) if repeated else _loaded_in_batches(part)
        except BadInput as error:
            yield Rejection(f"line {line}", str(error))
        except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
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


def _loaded_in_batches(text: str) -> object:
    """Loading takes 60 times the text in memory, so a long List is loaded some items at a time."""
    if len(text) > _BATCH_CHARACTERS and (found := _ITEMS.search(text)):
        with suppress(yaml.YAMLError, TypeError):  # then what looked like a border was in a value
            items, (at, end) = [], found.span(1)
            while at < end:
                border = text.find("\n- ", at + _BATCH_CHARACTERS, end) + 1 or end
                items += yaml.load(text[at:border], _Loader)
                at = border
            rest = yaml.load(text[: found.start(1)] + text[end:], _Loader)
            if "items" in rest and rest["items"] is None:
                return rest | {"items": items}
    return yaml.load(text, _Loader)


def _checked_size(text: str, most_aliased: int) -> int:
    """How much its aliases repeat. Comes first, since deep nesting crashes the C loader."""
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
            if aliased > most_aliased:
                raise BadInput("repeats too much through aliases; write the values out")
        if deepest[-1] > MAX_DEPTH:
            raise BadInput(f"is nested more than {MAX_DEPTH} levels deep")
    return aliased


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
