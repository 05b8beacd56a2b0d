"""How severe a log record is, also when it does not say."""

import re

from rootward.events.telemetry import Level

_JUDGED_CHARACTERS = 1000

_WORDS = {
    Level.FATAL: r"panic(?:ked)?|fatal|segfault|segmentation fault|core dumped|out of memory"
    r"|oom-?kill(?:ed|er)?|sig(?:segv|abrt|bus)",
    Level.ERROR: r"errors?|err|fail(?:s|ed|ing|ures?)?|exceptions?|traceback|refused|denied"
    r"|unreachable|unavailable|unauthori[sz]ed|forbidden|crash(?:ed|es|loopbackoff)?"
    r"|corrupt(?:ed|ion)?|deadlock(?:ed)?|abort(?:ed|ing)|timed out|deadline exceeded"
    r"|cannot|can't|could not|couldn't|unable to|no space left|broken pipe|reset by peer"
    r"|no route to host|too many open files",
    Level.WARNING: r"warn(?:ings?)?|invalid|illegal|rejected|timeout|retrying|deprecated|killed"
    r"|not found|no such|exceeded|exhausted|throttl(?:ed|ing)|unexpected(?:ly)?|unhealthy",
}
_LEVELS = list(_WORDS)
# Not inside a path, a host name or an identifier: "/errors/404.html" and "on_error" are names.
_ALARM = re.compile(
    r"(?<![\w/.-])(?:" + "|".join(f"({words})" for words in _WORDS.values()) + r")(?![\w/-]|\.\w)",
    re.ASCII,
)
_NONE_BEFORE = re.compile(r"(?:(?<![\w.:=/-])(?<![:=] )0|\b(?:no|zero|without|not)(?: any)?) $")
_NONE_AFTER = re.compile(
    r"(?: ?(?:count|code|rate))?[\"']? ?[=:]? ?[\"'<(\[]?"
    r"(?:(?:0(?:\.0+|x0+)?|nil|null|(?<!\w )(?:none|false|ok|success))(?![\w-]|[.:]\w)"
    r"|\"\"|''|\[\]|\{\})"
)
_A_SETTING = re.compile(r"[\"']? ?(?:[=:] ?|is |of |set to )\"?\d")  # timeout=30
_EXCEPTION = re.compile(r"[a-z](?:Exception|Error)\b(?![=.(]\w|=)")
_ERRNO = re.compile(
    r"\bE(?:CONN(?:REFUSED|RESET|ABORTED)|TIMEDOUT|NOSPC|NOMEM|ACCES|PIPE|MFILE|\w+UNREACH)\b"
)
_STATUS = re.compile(
    r"(?:http/\d(?:\.\d)?\"?|\bhttp|status(?:[ _]?code)?\"? ?[=:]?"
    r"|\b(?:get|post|put|patch|delete|head) /\S*+(?: ->)?) ?\"?\b([45])\d\d\b(?!\.\d| ?(?:ms|b))"
)
_EXIT = re.compile(r"exit(?:ed)?(?: with)?[ _](?:code|status)[ =:]+-?[1-9]")


def severity(level: int, body: str) -> Level:
    """The record's own level; if it has none, what its words and codes suggest, or else INFO."""
    if Level.UNKNOWN < level <= Level.FATAL:
        return Level(level)
    text = body[:_JUDGED_CHARACTERS]
    lower = text.lower()
    worst = max(_by_words(lower), _by_codes(lower))
    if worst < Level.ERROR and "E" in text and (_EXCEPTION.search(text) or _ERRNO.search(text)):
        return Level.ERROR
    return worst


def _by_words(lower: str) -> Level:
    worst = Level.INFO
    for match in _ALARM.finditer(lower):
        start, end = match.span()
        if _NONE_BEFORE.search(lower, max(0, start - 16), start) or _NONE_AFTER.match(lower, end):
            continue
        if match[0] != "timeout" or not _A_SETTING.match(lower, end):
            worst = max(worst, _LEVELS[(match.lastindex or 1) - 1])
    return worst


def _by_codes(lower: str) -> Level:
    if "exit" in lower and _EXIT.search(lower):
        return Level.ERROR
    if status := _STATUS.search(lower):
        return Level.ERROR if status[1] == "5" else Level.WARNING
    return Level.INFO
