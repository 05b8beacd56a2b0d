"""Files of JSON: one document, one on each line, or several in a row."""

import json
import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import chain, islice
from typing import IO, NamedTuple

from rootward.errors import BadInput, TooLarge
from rootward.formats import alerts, jaeger, otlp, zipkin
from rootward.formats.decoded import Decoded, Rejection
from rootward.formats.reading import Piece, Reading
from rootward.formats.text import TextFile

# A document is parsed whole, which takes several times its size in memory.
MAX_DOCUMENT_CHARACTERS = 2**29
_BLOCK_CHARACTERS = 2**18
_UNMEASURED_CHARACTERS = 2**24
_DOCUMENTS_TRIED = 20
_EXPECTED = (
    "OTLP (resourceSpans, resourceLogs or resourceMetrics), Jaeger traces, Zipkin v2 spans, "
    "or a Grafana or Alertmanager webhook"
)
# Pasting brings along a Markdown fence, a comment or a prompt.
_BETWEEN = re.compile(r"(?:[\s\ufeff\x1e]++|(?:```|//|#|\$ )[^\n]*+)*+")
# Also on the second line, since `tail` cuts the first. A log line may begin with "[" too.
_BEGINNING = re.compile(_BETWEEN.pattern + r'(?:\{\s*+["}]|\[\s*+[\[{\]])|[^\n]*+\n\{"')
_AT_MARGIN = re.compile(r"\n[^ \t\n]")
# After an error: the lines that are indented or close a bracket belong to the same document.
_CONTINUATION = re.compile(r"(?:[ \t}\]][^\n]*+\n?|\n)*+")
_DECODER = json.JSONDecoder()
_READERS = {
    "OTLP JSON": (otlp.recognises, otlp.read_json),
    "Jaeger JSON": (jaeger.recognises, jaeger.read),
    "Zipkin JSON": (zipkin.recognises, zipkin.read),
}
_ALERTS = "alerts"


class Document(NamedTuple):
    line: int
    value: object


def read_json(file: TextFile, zone: tzinfo) -> Reading | None:
    """None if the file is not JSON. Raises BadInput if it is JSON of another kind, or broken."""
    if not _BEGINNING.match(file.head):
        return None
    documents = _opened(json_documents(file.from_start()))
    tried: list[Document | Rejection] = []
    for document in islice(documents, _DOCUMENTS_TRIED):
        tried.append(document)
        if isinstance(document, Document) and (kind := _kind(document.value)):
            return Reading(kind, _pieces(chain(iter(tried), documents)))
    if isinstance(first := tried[0], Rejection):
        raise BadInput(f"looks like JSON, but {first.where} {first.reason}")
    raise BadInput(f"is JSON, but not {_EXPECTED}")


def _kind(value: object) -> str | None:
    kinds = (kind for kind, (recognises, _) in _READERS.items() if recognises(value))
    return next(kinds, _ALERTS if alerts.recognises(value) else None)


def _opened(documents: Iterator[Document | Rejection]) -> Iterator[Document | Rejection]:
    """Undoes `jq --slurp`, which puts documents in an array, and `jq '.[]'` of Zipkin's array."""
    for document in documents:
        if isinstance(document, Rejection) or _kind(document.value):
            yield document
        elif isinstance(document.value, list) and any(map(_kind, document.value)):
            yield from (Document(document.line, value) for value in document.value)
        elif zipkin.recognises([document.value]):
            yield Document(document.line, [document.value])
        else:
            yield document


def _pieces(documents: Iterator[Document | Rejection]) -> Iterator[Piece]:
    for document in documents:
        if isinstance(document, Rejection):
            yield document
            continue
        where, kind = f"line {document.line}", _kind(document.value)
        decoded = Decoded()
        try:
            if kind == _ALERTS:
                # Whoever replays them names the stream.
                yield from alerts.read(document.value, "", None)
            elif kind:
                decoded = _READERS[kind][1](document.value)
            elif document.value not in ({}, []):  # an export with nothing in it
                yield Rejection(where, f"is not {_EXPECTED}")
        except BadInput as error:
            yield Rejection(where, str(error))
        yield from decoded.tables
        yield from (Rejection(f"{where}, {one.where}", one.reason) for one in decoded.rejected)


def json_documents(text: IO[str]) -> Iterator[Document | Rejection]:
    """Holds only the document in hand. A broken one costs no other."""
    buffer, at, line = "", 0, 1
    in_broken = False

    def move(to: int) -> None:
        nonlocal at, line
        at, line = to, line + buffer.count("\n", at, to)

    while (more := _more(text, len(buffer) - at)) or at < len(buffer):
        buffer, at = buffer[at:] + more, 0
        content_end = len(buffer.rstrip())
        while at < len(buffer):
            gap = (_CONTINUATION if in_broken else _BETWEEN).match(buffer, at)
            move(gap.end() if gap else at)
            if at == len(buffer):
                break
            try:
                value, end = _DECODER.raw_decode(buffer, at)
            except (ValueError, RecursionError) as error:
                # The buffer ends with a whole line, so only an error at its end may be cured.
                if getattr(error, "pos", 0) >= content_end and more:
                    break
                yield _broken(error, buffer, at, line)
                move(buffer.find("\n", at) + 1 or len(buffer))
                in_broken = True
            else:
                yield Document(line, value)
                move(end)
                in_broken = False


def _more(text: IO[str], held: int) -> str:
    """Whole lines. The amount grows quickly, since a long document is parsed anew each time."""
    room = MAX_DOCUMENT_CHARACTERS - held
    if 15 * held > _UNMEASURED_CHARACTERS:
        _measure_ahead(text, room)
    more = text.read(max(min(max(_BLOCK_CHARACTERS, 15 * held), room), 1))
    more += text.readline(min(_UNMEASURED_CHARACTERS, max(room - len(more), 0)))
    if more and not more.endswith("\n"):
        _measure_ahead(text, room - len(more))
        more += text.readline()
    if more and room <= 0:
        raise _too_large()
    return more


def _measure_ahead(text: IO[str], room: int) -> None:
    """Refuses without holding the document, which goes on at least while lines are indented."""
    place, last = text.tell(), ""
    while block := text.read(_BLOCK_CHARACTERS):
        margin = _AT_MARGIN.search(last + block)
        room -= margin.start() if margin else len(block)
        if room < 0:
            raise _too_large()
        if margin:
            break
        last = block[-1]
    text.seek(place)


def _too_large() -> TooLarge:
    return TooLarge(
        f"has a JSON document of more than {MAX_DOCUMENT_CHARACTERS // 2**20} MiB; "
        "export it in parts, or as one document on each line"
    )


def _broken(error: Exception, buffer: str, start: int, line: int) -> Rejection:
    if not isinstance(error, json.JSONDecodeError):
        return Rejection(f"line {line}", "is nested too deeply, or has an endless number")
    found_on = line + buffer.count("\n", start, error.pos)
    return Rejection(
        f"line {line}",
        f"begins no valid JSON: {error.msg.removesuffix(' at')} "
        f"at line {found_on}, column {error.colno}",
    )
