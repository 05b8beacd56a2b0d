"""Takes the variable parts out of text, so that what is left can be counted.

Every result depends on the text alone, so that all workers agree on it.
"""

import re
from functools import lru_cache
from hashlib import blake2b

from rootward.analysis.codes import places_in
from rootward.analysis.masking_words import (
    DOTS,
    MARK,
    MAX_LINE,
    PLAIN_MARK,
    VARIABLE_WORD,
    clipped,
    tells_outcome,
)

VARIABLE = "<*>"
_MAX_PATTERN = 300
_MAX_SKELETON = 4 * _MAX_PATTERN

_ID_IN_NAME = re.compile(r"(?<![\w.-])(?:\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?![\w.-])", re.IGNORECASE)

# These read skeletons. Each alternative starts only at the start of a word, or has a bounded
# length, which keeps them linear.
_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_UNIT = (
    "[kKMGTP]i?[Bb](?:ps|/s)?|B|bytes?|[nuµm]?s|m?secs?|(?:milli|micro|nano)?seconds?|millis"
    "|mins?|minutes?|hours?|days?|[kMG]Hz|[AP]M|UTC|GMT|[A-Z]{1,2}[SD]T"
)
_HEX_PAIRS = r"(?::[a-fA-F]{2}\b)"
_REST = r"""[^\s"'<>()\[\],;]*+"""
_BY_FORM = re.compile(
    rf"{MARK}(?:\?[^\s\"']++| (?:{_UNIT})(?![\w=/-])|{_HEX_PAIRS}++)"
    rf"|<{MARK} (?:{_UNIT})\b"
    # The look-ahead spares a plain word, which none of the rest could match, all these tries.
    r"|(?<![\w./\\-])(?![a-z]{1,7}+[ =]|[ =])"
    rf"(?:(?:https?|wss?|s?ftp|file):[{MARK}/]{_REST}"
    rf"|(?:[A-Za-z]:|\\)\\{_REST}"  # C:\dir and \\host\share
    rf"|(?:{_DAY},? )?(?:{MARK} )?{_MONTH} +(?={MARK})"
    rf"|(?:[a-fA-F]{{2,4}}::?){{1,7}}{MARK}{_HEX_PAIRS}*+"  # a MAC or IPv6 address
    r"|[a-f]{8,}+\b"
    r"|[.~]{1,2}/[\w./-]++"
    r"|[\w.-]++/(?:[\w.-]++/[\w./-]*+|[\w-]++\.\w++)"  # a relative path, but not I/O
    rf"|[a-z][a-z-]*+(?:\.[a-z-]++)++(?::{MARK}|(?<=\.com|\.net|\.org|\.edu|\.gov|\.svc)"
    r"|(?<=\.io)|(?<=\.local)|(?<=\.internal))(?![\w(]|\.\w))"
)
_SPARED = re.compile(r"(?<![\w./@%+~-])(?:/|[A-Za-z_./%+~-]*+[\d@])[\w./@%+~-]*+", re.ASCII)
_NAME_KEY = r"(?:user|login|account|host|name|id|path|file|dir|key|token|password|session|tenant)"
_NAME = r"(?P<name>[^\W\d][\w.$/-]*+)"
_NAMES = (
    ("=", re.compile(rf"(?i:{_NAME_KEY})={_NAME}")),
    ("ser ", re.compile(rf"\b(?i:for|invalid|illegal|unknown) user +{_NAME}(?= |$)")),
    ("'", re.compile(rf"'(?<!\w'){_NAME}'(?! ?:\s?['\"\[{{{MARK}])")),
    ('"', re.compile(rf'"{_NAME}"(?! ?:\s?["\[{{{MARK}tfn])')),
    ('" "', re.compile(rf'" "(?P<name>{MARK} [^"]*+)"')),  # the user agent of an access log
)
_MESSAGE_KEY = re.compile(
    r"(?:msg|message|event|action|op|type|err|error|reason|status|state|code|level|result|method)"
    r"""["']? ?[=:] ?["']?\Z""",
    re.IGNORECASE,
)
_RUN = re.compile(rf"{MARK}(?:[ ,:;|/-]*+(?:{MARK}|\({MARK}\)))++")


def log_pattern(text: str) -> str:
    """The first line of `text`, with <*> for whatever is variable by its form."""
    line = clipped(text).lstrip().partition("\n")[0]
    return pattern_of(VARIABLE_WORD.sub(MARK, line.replace("..", DOTS)))


def pattern_id(masked: str) -> str:
    return blake2b(masked.encode(errors="surrogatepass"), digest_size=6).hexdigest()


def codes_in(text: str) -> tuple[str, ...]:
    """Status and error codes, each once, such as "status 503", "errno 111" and "ORA-00600"."""
    parts = VARIABLE_WORD.split(clipped(text).replace("..", DOTS))
    skeleton = MARK.join(parts[::2])
    find = _cached_places if len(skeleton) <= MAX_LINE // 8 else places_in
    return find(skeleton).read(parts[1::2].__getitem__)


@lru_cache(maxsize=4096)
def operation_name(name: str) -> str:
    """GET /orders/1234?page=2 and GET /orders/77 are one operation."""
    path = name.partition("?")[0] if "/" in name else name
    return _ID_IN_NAME.sub(VARIABLE, path[:_MAX_PATTERN])


def pattern_of(skeleton: str) -> str:
    return _pattern_of(skeleton.lstrip()[:_MAX_SKELETON])


_cached_places = lru_cache(maxsize=4096)(places_in)


@lru_cache(maxsize=4096)
def _pattern_of(skeleton: str) -> str:
    text = " ".join(skeleton.replace(PLAIN_MARK, MARK).replace(DOTS, "..").split())
    if "rror" in text or "tion" in text:
        text = _SPARED.sub(_unless_exception, text)
    text = _BY_FORM.sub(MARK, text)
    for sign, names in _NAMES:
        if sign in text:
            text = names.sub(_without_name, text)
    return _RUN.sub(MARK, text).replace(MARK, VARIABLE)[:_MAX_PATTERN].rstrip()


def _unless_exception(match: re.Match[str]) -> str:
    word = match[0]
    return word if word.endswith(("Error", "Exception")) and "/" not in word else MARK


def _without_name(match: re.Match[str]) -> str:
    text, (start, end) = match.string, match.span("name")
    says_what_happened = " " not in match["name"] and (
        tells_outcome(match["name"]) or _MESSAGE_KEY.search(text, max(0, start - 12), start)
    )
    if says_what_happened:
        return match[0]
    return text[match.start() : start] + MARK + text[end : match.end()]
