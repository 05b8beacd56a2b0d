"""Finds status and error codes, which masking would otherwise hide: a 500 among 200s.

The words around a variable say whether it may be a code, and they are the same in all lines of one
skeleton. So the places are found once, and each line only has its values there looked at.
"""

import errno
import re
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from rootward.analysis.masking_words import MARK, PLAIN_MARK

MAX_CODE = 16  # characters
_MAX_PLACES = 32
_V = f"[{MARK}{PLAIN_MARK}]"
_GAP = r"""[ =:"'\[(#\\]{0,6}"""
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"})
_METHOD = rf"\b(?:{'|'.join(sorted(_METHODS))})"
_REASONS = "|".join(re.escape(status.phrase) for status in HTTPStatus)
_NO_UNIT = r"(?! ?(?:ms|[kKMG]i?B|[a-z]{2,12}s)\b(?![=:]))"

# What stands just before a variable names its kind. The longest cue wins.
_CUES = {
    cue: kind
    for kind, cues in {
        "SQLSTATE": "sqlstate|sql state",
        "errno": "errno|os error|winerror",
        "exit": "exit|exited|exited with|exiting with|exited abnormally with|exit code|exit status"
        "|exit value|with exit|exited with code|exited with status|exiting with code",
        "signal": "signal",
        "status": "status|status code|statuscode|status of|status is|status was|status code of"
        "|http code|response code",
        "code": "code|errcode|errorcode|retcode|returncode|rc|ret|retval|hr|hresult",
        "error": "err|error|error number|error state",
        "http": "http|response|returned|responded|replied|answered|got|completed|failed with"
        "|responded with|replied with|answered with|completed with",
    }.items()
    for cue in cues.split("|")
}
_GAP_CHARACTERS = " =:\"'[(#\\"
_CUE_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^A-Za-z _.-]")
_CUE_ENDINGS = tuple({cue.split()[-1] for cue in _CUES})
_CUE_REACH = 36
_CUE_BACKWARDS = re.compile(
    f"{_V}[{re.escape(_GAP_CHARACTERS)}]*+(?:{'|'.join(sorted(cue[::-1] for cue in _CUE_ENDINGS))})"
)
_MAYBE_REASON = re.compile(f"{_V}[ :(]{{1,2}}[A-Z]")
_NOT_STATUS_CODES = frozenset({"area", "country", "coupon", "postal", "verification", "zip"})
_VARIABLE = re.compile(_V)
_COUNTS_NOTHING = re.compile(_NO_UNIT)
_REASON = re.compile(rf"[ :(]{{1,2}}(?:{_REASONS}|(?:Client|Server) Error)\b")
_AFTER_REQUEST = re.compile(
    rf'{_METHOD} +[^ ]{{1,200}}+(?: {_V}")?"?(?: +(?:->|=>|-|\|))? +({_V}){_NO_UNIT}'
)
_IN_COLUMN = re.compile(rf"\| *({_V}) *\|")
# With no keyword, a status is the outcome of a request: "request 7 -> 500", "/pay => 503 in 2ms".
_REQUEST = re.compile(
    r"\b(?:req|request|resp|response|reply|call|https?|upstream|backend|proxy|webhook|fetch|curl"
    r"|probe|healthcheck|get|post|put|patch|delete)\b",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    r"\bcount|total|size|bytes|length|limit|quota|timeout|latency|duration|elapsed|took|\brate|depth"
    r"|queue|pool|retries|attempts|connections|workers|replicas|flight|pending|\bport\b|\bmax|\bms\b"
    r"|\bseq|offset|weight|version|delay|interval|\btime\b|\bchang|\bscal|_ms\b",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    rf"(?:(?:->|=>|→|\b(?:finished|done|ended) with|\bresult[=:]|\bresulted in) *)({_V})"
    # Whatever else follows a number is taken for its unit, or for what it counts.
    rf"(?= *(?:$|[,;)\]|\"\n]| [(\[]| {_V}| (?:in|after|for|from|took|OK)\b| \w+=))"
)
_OUTCOME_SIGN = re.compile("->|=>|→|ed with|done with|result")  # several times quicker to look for
_OUTCOME_REACH = 80

_GRPC = (
    "CANCELLED|INVALID_ARGUMENT|DEADLINE_EXCEEDED|NOT_FOUND|ALREADY_EXISTS|PERMISSION_DENIED"
    "|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|ABORTED|OUT_OF_RANGE|UNIMPLEMENTED|UNAVAILABLE"
    "|DATA_LOSS|UNAUTHENTICATED"
)
_ERRNO_NAMES = frozenset(errno.errorcode.values()) | {"ENOTFOUND", "EAI_AGAIN"}
_CAPITALS = re.compile(r"[A-Z](?<!\w.)[A-Z_]{2,23}\b")
_NAMED = re.compile(rf"{_GRPC}|SIG(?:ABRT|BUS|FPE|ILL|KILL|SEGV|TERM)|ERR_[A-Z_]+")
_GRPC_AFTER_KEY = re.compile(
    rf"(?:[Cc]ode|[Ss]tatus){_GAP}"
    rf"(OK|INTERNAL|UNKNOWN|Internal|Unknown|Canceled|{_GRPC.title().replace('_', '')})\b"
)

_MAYBE_VERSION = (f"{MARK} ", f'{MARK}" ', f'{MARK}\\" ')
_VERSION = re.compile(r"HTTP/\d(?:\.\d)?")
_HTTP = re.compile(r"[1-5]\d\d")
_KNOWN_STATUSES = frozenset(str(int(one)) for one in (*HTTPStatus, 499, *range(520, 527)))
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
                if not _VERSION.fullmatch(value(first + index - 1)):
                    continue
                kind = "http"
            if len(text) <= MAX_CODE and (code := _code(kind, text)) and code not in codes:
                codes += (code,)
        return codes

    def inputs(self) -> list[int]:
        """The variables that `read` looks at."""
        versions = [index - 1 for index, kind in self.variables if kind == "after_version"]
        return versions + [index for index, _ in self.variables]


_NO_PLACES = Places((), ())


def places_in(skeleton: str) -> Places:
    statuses, capitals = set(), _CAPITALS.findall(skeleton)
    if not _METHODS.isdisjoint(capitals):
        found = _AFTER_REQUEST.search(skeleton) or _IN_COLUMN.search(skeleton)
        statuses = {found.start(1)} if found else set()
    outcomes = _outcomes(skeleton) if _OUTCOME_SIGN.search(skeleton) else ()
    named = _named(skeleton, capitals)
    if not (statuses or outcomes or _may_have_places(skeleton)):
        return Places(named, ()) if named else _NO_PLACES
    cued: list[tuple[int, str]] = []
    others: list[tuple[int, str]] = []
    for index, match in enumerate(_VARIABLE.finditer(skeleton)):
        at = match.start()
        if kind := "http" if at in statuses else _kind_at(skeleton, at):
            cued.append((index, kind))
        elif at in outcomes:
            cued.append((index, "outcome"))
        elif match[0] == MARK:
            others.append((index, ""))
        if kind != "http" and skeleton.endswith(_MAYBE_VERSION, 0, at):
            others.append((index, "after_version"))
    return Places(named, tuple(sorted(cued[:_MAX_PLACES] + others)))


def is_failure(code: str) -> bool:
    """False for the codes that mean success, such as "status 200" and "exit 0"."""
    return not _FINE.fullmatch(code)


def _may_have_places(skeleton: str) -> bool:
    """Rules out most lines at once. Backwards, a search stops only at the variables."""
    return bool(
        MARK in skeleton
        or _CUE_BACKWARDS.search(skeleton.lower()[::-1])
        or _MAYBE_REASON.search(skeleton)
    )


def _outcomes(skeleton: str) -> set[int]:
    """Where a request's outcome stands, unless the line speaks of a quantity that changed."""
    found = set()
    for match in islice(_OUTCOME.finditer(skeleton), _MAX_PLACES):
        before = skeleton[max(0, match.start() - _OUTCOME_REACH) : match.start()]
        before = before.rpartition("\n")[2]
        if _REQUEST.search(before) and not _QUANTITY.search(before):
            found.add(match.start(1))
    return found


def _kind_at(skeleton: str, at: int) -> str:
    kind = _cued(skeleton[max(0, at - _CUE_REACH) : at].rstrip(_GAP_CHARACTERS))
    if kind in ("http", "error") and not _COUNTS_NOTHING.match(skeleton, at + 1):
        return ""  # "returned 200 rows"
    return kind or ("http" if _REASON.match(skeleton, at + 1) else "")


@lru_cache(maxsize=4096)
def _cued(before: str) -> str:
    if not before.lower().endswith(_CUE_ENDINGS):
        return ""
    words = [word.lower() for word in _CUE_WORD.findall(before)]  # statusCode, exit_code
    if len(words) > 1 and words[-1] == "code" and words[-2] in _NOT_STATUS_CODES:
        return ""
    return next(filter(None, (_CUES.get(" ".join(words[-n:])) for n in (3, 2, 1))), "")


def _named(skeleton: str, capitals: list[str]) -> tuple[str, ...]:
    names = [word for word in capitals if word in _ERRNO_NAMES or _NAMED.fullmatch(word)]
    if "ode" in skeleton or "tatus" in skeleton:
        names += [f"code {name}" for name in _GRPC_AFTER_KEY.findall(skeleton)]
    return tuple(dict.fromkeys(names))[:_MAX_PLACES] if names else ()


@lru_cache(maxsize=4096)
def _code(kind: str, value: str) -> str:
    value = value.removesuffix(".")
    if _BY_FORM.fullmatch(value):
        return value
    if kind == "outcome":  # a weak cue, so only a status that exists will do
        return f"status {value}" if value in _KNOWN_STATUSES else ""
    if kind and _VALUES.get(kind, _NUMBER).fullmatch(value):
        return f"{'status' if kind == 'http' else kind} {value}"
    return ""
