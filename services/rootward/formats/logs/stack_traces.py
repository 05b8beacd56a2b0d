"""Tells which lines go on from the one before: stack traces, and whatever is indented."""

import re
from enum import Enum, auto

from rootward.events.telemetry import Level
from rootward.formats.logs.record import Record

# Beyond either, the next line begins a new record, so nothing is dropped.
MAX_LINES = 500
MAX_CHARACTERS = 2**16

# Collectors may strip the indentation, so frames are also known by their shape.
_LINE = re.compile(
    r"(?P<frame>at [\w$.<>/`\[\],+|-]++ ?\(|at \S+:\d++$|Caused by: |Suppressed: "
    r"|\.\.\. \d++ (?:more|common frames)|---> |--- End of )"
    r"|(?P<traceback>(?:\+ Exception Group )?Traceback \(most recent call last\):)"
    r'|(?P<file>File "[^"]*+", line \d)'
    r"|(?P<chain>During handling of the above exception|The above exception was the direct cause)"
    r"|(?P<panic>panic: |fatal error: )"
    r"|(?P<goroutine>goroutine \d++ .*\]:$)"
    r"|(?P<exception>(?:[\w$]++\.)*+[A-Z_][\w$]*+(?:(?<=Error)|(?<=Exception)|(?<=Throwable))"
    r"(?::|$))"
)
_RAISED = re.compile(r"[\w.]++(?:: |:?$)")
_UNDER_CODE = re.compile(r"[~^]++$|\[Previous line repeated")
_GO_FRAME = re.compile(
    r"[^\s(]++\(.*\)$|created by |\[signal |exit status \d"
    r"|\S+\.(?:go|s):\d|\.\.\.\d* ?\w* ?frames elided|runtime stack:"
)
_SEVERE = re.compile(r"\[?(?:ERROR|FATAL|SEVERE|CRITICAL)\b")
_TROUBLE = re.compile(r"error|exception|fail|fatal", re.IGNORECASE)


class _In(Enum):
    TEXT = auto()
    EXCEPTION = auto()  # after its name, or in frames such as Java's
    PYTHON = auto()
    PYTHON_FRAME = auto()  # whose source line comes next
    PYTHON_CHAIN = auto()
    GO = auto()


_ENTERS = {
    "frame": _In.EXCEPTION,
    "exception": _In.EXCEPTION,
    "traceback": _In.PYTHON,
    "file": _In.PYTHON_FRAME,
    "chain": _In.PYTHON_CHAIN,
    "panic": _In.GO,
    "goroutine": _In.GO,
}


def _kind(text: str) -> str:
    match = _LINE.match(text)
    return (match.lastgroup or "") if match else ""


class Joint:
    """A record, and the lines without a header that have been added to it."""

    def __init__(self, first: Record) -> None:
        self._first = first
        self._parts = [first.body]
        self._lines = first.lines
        self._characters = len(first.body)
        self._in = _ENTERS.get(_kind(first.body.lstrip()), _In.TEXT)
        self._is_indented = not first.header and first.body[:1] in " \t"

    def takes(self, record: Record) -> bool:
        """Adds the record if it belongs here."""
        if len(self._parts) >= MAX_LINES or self._characters >= MAX_CHARACTERS:
            return False
        writer = record.pod or record.service
        if writer and writer not in (self._first.pod, self._first.service):
            return False
        text = record.body.strip()
        if text:
            if (now_in := self._after(text, record.body[0] in " \t")) is None:
                return False
            self._in = now_in
        self._parts.append(record.body if text else "")
        self._lines += record.lines
        self._characters += len(record.body)
        return True

    def _after(self, text: str, is_indented: bool) -> _In | None:
        """Where the record stands after this line, or None if the line begins another."""
        kind = _kind(text)
        if self._in in (_In.PYTHON, _In.PYTHON_FRAME) and kind not in ("traceback", "chain"):
            return self._in_python(text, kind, is_indented)
        if self._in is _In.GO and (is_indented or _GO_FRAME.match(text)):
            return _In.GO
        if kind in ("frame", "file", "chain", "goroutine"):
            return _ENTERS[kind]
        if kind in ("traceback", "exception") and not is_indented:
            return _ENTERS[kind] if self._announces(kind) else None
        stands_alone = self._in is _In.TEXT and (self._is_indented or _SEVERE.match(text))
        if is_indented and not stands_alone:
            return _ENTERS.get(kind, self._in)
        # A header alone on its line has its message on the next.
        is_bare = self._first.header and self._parts == [""] and self._first.component
        return _In.TEXT if is_bare else None

    def _in_python(self, text: str, kind: str, is_indented: bool) -> _In | None:
        if kind == "file":
            return _In.PYTHON_FRAME
        is_source = self._in is _In.PYTHON_FRAME and kind != "exception"
        if is_indented or is_source or _UNDER_CODE.match(text):
            return _In.PYTHON
        return _In.EXCEPTION if _RAISED.match(text) else None

    def _announces(self, kind: str) -> bool:
        """A crash must not be buried in the routine line that happens to precede it."""
        if self._in is not _In.TEXT:
            return self._in is _In.PYTHON_CHAIN and kind == "traceback"
        level = self._first.level
        return level >= Level.WARNING or bool(_TROUBLE.search(self._first.body))

    def record(self) -> Record:
        if len(self._parts) == 1:
            return self._first
        body = "\n".join(self._parts).rstrip("\n")
        header = self._first.header
        if not self._parts[0] and body:  # the message began on the next line
            text = body.lstrip()
            header, body = header + body[: len(body) - len(text)], text
        return self._first._replace(lines=self._lines, header=header, body=body)
