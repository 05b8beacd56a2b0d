"""Finds status and error codes, which masking would otherwise hide: a 500 among 200s.

The words around a variable say whether it may be a code, and they are the same in all lines of one
skeleton. So the places are found once, and each line only has its values there looked at.
"""

import errno
import re
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from rootward.analysis.masking_words import MARK, PLAIN_MARK

_MAX_PLACES = 32
_MAX_VALUE = 24
_V = f"[{MARK}{PLAIN_MARK}]"
_GAP = r"""[ =:"'\[(#\\]{0,6}"""
_METHOD = r"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT)\b"
_REASONS = "|".join(re.escape(status.phrase) for status in HTTPStatus)
_NO_UNIT = r"(?! ?(?:ms|[kKMG]i?B|[a-z]{2,12}s)\b(?![=:]))"

# The first cue that matches just before a variable names its kind.
_CUE = re.compile(
    r"(?:(?P<SQLSTATE>sql[ _]?state)"
    r"|(?P<errno>errno|os error|winerror)"
    r"|(?P<exit>exit(?:ed|ing)?(?: \w+ly)?(?: with)?(?:[ _-]?(?:code|status|value))?)"
    r"|(?P<signal>\bsignal)"
    r"|(?P<status>status(?:[ _.-]?code)?(?: of| is| was)?|(?:http|response)[ _.-]?code)"
    r"|(?P<code>(?:\b|_|err|error|return|result|reason)code|\b(?:rc|hr|hresult|ret|retval))"
    r"|(?P<error>\berr(?:or)?(?: number| state)?)"
    r"|(?P<http>\b(?:https?|response|returned|responded|replied|answered|got|failed|completed)"
    rf"(?: with)?)){_GAP}\Z",
    re.IGNORECASE,
)
_CUE_REACH = 36
_VARIABLE = re.compile(_V)
_COUNTS_NOTHING = re.compile(_NO_UNIT)
_REASON = re.compile(rf"[ :(]{{1,2}}(?:{_REASONS}|(?:Client|Server) Error)\b")
_REQUEST = re.compile(_METHOD)
_AFTER_REQUEST = re.compile(
    rf'{_METHOD} +[^ ]{{1,200}}+(?: {_V}")?"?(?: +(?:->|=>|-|\|))? +({_V}){_NO_UNIT}'
)
_IN_COLUMN = re.compile(rf"\| *({_V}) *\|")

_GRPC = (
    "CANCELLED|INVALID_ARGUMENT|DEADLINE_EXCEEDED|NOT_FOUND|ALREADY_EXISTS|PERMISSION_DENIED"
    "|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|ABORTED|OUT_OF_RANGE|UNIMPLEMENTED|UNAVAILABLE"
    "|DATA_LOSS|UNAUTHENTICATED"
)
_ERRNO_NAMES = frozenset(errno.errorcode.values()) | {"ENOTFOUND", "EAI_AGAIN"}
_CAPITALS = re.compile(r"\b[A-Z][A-Z_]{2,23}\b")
_NAMED = re.compile(rf"{_GRPC}|SIG(?:ABRT|BUS|FPE|ILL|KILL|SEGV|TERM)|ERR_[A-Z_]+")
_GRPC_AFTER_KEY = re.compile(
    rf"(?:[Cc]ode|[Ss]tatus){_GAP}"
    rf"(OK|INTERNAL|UNKNOWN|Internal|Unknown|Canceled|{_GRPC.title().replace('_', '')})\b"
)

_HTTP = re.compile(r"[1-5]\d\d")
_NUMBER = re.compile(r"-?\d{1,10}|0[xX][0-9a-fA-F]{1,8}|[A-Z]{1,8}[_-]?\d{1,6}|\d\d[0-9A-Z]{3}")
_VALUES = {
    "http": _HTTP,
    "SQLSTATE": re.compile(r"[0-9A-Z]{5}"),
    "error": re.compile(r"-?\d{1,5}|0[xX][0-9a-fA-F]{1,8}"),
}
# A vendor's prefix is listed because ORD-10234 and INV-20001 have the same form and are ids.
_BY_FORM = re.compile(
    r"(?:ORA|TNS|PLS|RMAN|MY|ERR|ERROR|E)[_-]\d{3,6}|(?:E|ERR|AH|CS|TS|AADSTS)\d{3,6}"
    r"|(?:SQL|AMQ)\d{4,5}[A-Z]|0x(?:80[0-9]|[cC]0[0-9])[0-9a-fA-F]{5}"
)
_FINE = re.compile(r"status [123]\d\d|\w+ (?:0|0x0+|00000|OK)")


class Places(NamedTuple):
    named: tuple[str, ...]  # codes that the skeleton itself spells out
    variables: tuple[tuple[int, str], ...]  # which variables to look at, and as what kind

    def read(self, value: Callable[[int], str], first: int = 0) -> tuple[str, ...]:
        """The codes of one line, whose variables are `value(first)` and those after it."""
        codes = self.named
        for index, kind in self.variables:
            text = value(first + index)
            if kind == "after_version":
                if not value(first + index - 1).startswith("HTTP/"):
                    continue
                kind = "http"
            if len(text) <= _MAX_VALUE and (code := _code(kind, text)) and code not in codes:
                codes += (code,)
        return codes


def places_in(skeleton: str) -> Places:
    statuses = set()
    if _REQUEST.search(skeleton):
        found = _AFTER_REQUEST.search(skeleton) or _IN_COLUMN.search(skeleton)
        statuses = {found.start(1)} if found else set()
    cued: list[tuple[int, str]] = []
    others: list[tuple[int, str]] = []
    for index, match in enumerate(_VARIABLE.finditer(skeleton)):
        at = match.start()
        if kind := "http" if at in statuses else _kind_at(skeleton, at):
            cued.append((index, kind))
        elif match[0] == MARK:
            others.append((index, ""))
        if kind != "http" and skeleton.endswith((f"{MARK} ", f'{MARK}" ', f'{MARK}\\" '), 0, at):
            others.append((index, "after_version"))
    return Places(_named(skeleton), tuple(sorted(cued[:_MAX_PLACES] + others)))


def is_failure(code: str) -> bool:
    """False for the codes that mean success, such as "status 200" and "exit 0"."""
    return not _FINE.fullmatch(code)


def _kind_at(skeleton: str, at: int) -> str:
    cue = _CUE.search(skeleton, max(0, at - _CUE_REACH), at)
    kind = cue.lastgroup or "" if cue else ""
    if kind in ("http", "error") and not _COUNTS_NOTHING.match(skeleton, at + 1):
        return ""  # "returned 200 rows"
    return kind or ("http" if _REASON.match(skeleton, at + 1) else "")


def _named(skeleton: str) -> tuple[str, ...]:
    words = _CAPITALS.findall(skeleton)
    names = [word for word in words if word in _ERRNO_NAMES or _NAMED.fullmatch(word)]
    names += [f"code {name}" for name in _GRPC_AFTER_KEY.findall(skeleton)]
    return tuple(dict.fromkeys(names))[:_MAX_PLACES]


@lru_cache(maxsize=4096)
def _code(kind: str, value: str) -> str:
    value = value.rstrip(".")
    if _BY_FORM.fullmatch(value):
        return value
    if kind and _VALUES.get(kind, _NUMBER).fullmatch(value):
        return f"{'status' if kind == 'http' else kind} {value}"
    return ""
