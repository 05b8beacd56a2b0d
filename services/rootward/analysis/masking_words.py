"""Which words of a line are variable by their form, and which say what happened."""

import re
import string

# A skeleton is a line with a mark in place of each variable word. All else that is known about a
# line's shape follows from its skeleton, so that is the key of every cache.
MARK = "\x01"
PLAIN_MARK = "\x02"  # of a word that is known not to be a code by its form
DOTS = "\x03\x03"  # stands for "..", which joins no words: "enabled.....1"

VARIABLE_CHARACTERS = string.digits + "@"
OTHER_WORD_CHARACTERS = string.ascii_letters + "_./%+~-"
KEPT_ENDINGS = ("rror", "tion")  # psycopg2.OperationalError, AmazonS3Exception
MAX_LINE = 4096

_OTHER = re.escape(OTHER_WORD_CHARACTERS)
_WORD = re.escape(VARIABLE_CHARACTERS) + _OTHER
VARIABLE_WORD = re.compile(
    rf"(?<![{_WORD}])((?:/|[{_OTHER}]*+[{VARIABLE_CHARACTERS}])[{_WORD}]*+)"
    + "".join(f"(?<!{ending})" for ending in KEPT_ENDINGS)
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")

_FAILURE = (
    "abort|bad|blocked|broke|broken|cannot|corrupt|crash|critical|dead|deadlock|denied|deny|died|down"
    "|drop|err|error|exceed|exception|exhaust|expire|fail|failure|fatal|fault|forbidden|illegal"
    "|invalid|kill|lost|missing|oom|overflow|panic|refuse|reject|segfault|timed|timeout|unable"
    "|unauthorized|unavailable|unhealthy|unreachable|unsuccessful"
)
_OUTCOME = (
    "accept|active|add|alive|allow|attach|begin|bind|busy|cancel|close|commit|complete|connect"
    "|create|debug|delete|destroy|detach|disable|disconnect|done|empty|enable|end|enter|exit"
    "|finish|found|full|good|grant|healthy|high|hit|idle|in|inactive|info|insert|join|leave|left"
    "|load|lock|login|logoff|logon|logout|low|miss|mount|never|no|none|not|off|offline|ok|on|online"
    "|open|out|pass|pause|pending|read|ready|receive|register|reload|remove|reset|restart|resume"
    "|retry|rollback|run|send|sent|shutdown|skip|slow|start|startup|stop|succeed|success|successful"
    "|suspend|terminate|unknown|unload|unlock|unmount|unregister|up|update|valid|warn|warning"
    "|without|write|yes|get|put|post|patch|head"
)


def _inflected(words: str) -> frozenset[str]:
    """More forms than English has; those that it lacks do no harm."""
    return frozenset(
        stem + ending
        for word in words.split("|")
        for stem, endings in (
            (word, ("", "s", "es", "ly")),
            (word.removesuffix("e"), ("ed", "ing")),
            (word + word[-1], ("ed", "ing")),
        )
        for ending in endings
    )


_FAILURE_WORDS = _inflected(_FAILURE)
_OUTCOME_WORDS = _inflected(_OUTCOME) | _FAILURE_WORDS
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def clipped(text: str) -> str:
    """Without colours and marks. A long text loses its middle: a status often comes last."""
    if len(text) > MAX_LINE:
        text = f"{text[: MAX_LINE * 3 // 4 - 1]} {text[-MAX_LINE // 4 :]}"
    if has_controls(text):
        text = _COLOUR.sub("", text).replace(MARK, " ").replace(PLAIN_MARK, " ")
    return text


def has_controls(text: str) -> bool:
    return "\x1b" in text or MARK in text or PLAIN_MARK in text


def tells_outcome(word: str) -> bool:
    """Whether a word, or a part of a compound such as onStop, says how something went."""
    if word.isalpha() and word.islower() and word.isascii():  # as most are
        return word in _OUTCOME_WORDS
    if "." in word and not word.endswith(("Error", "Exception")):
        word = word.rpartition(".")[2]
    return not _OUTCOME_WORDS.isdisjoint(map(str.lower, _PARTS.findall(word)))


def tells_failure(text: str) -> bool:
    return not _FAILURE_WORDS.isdisjoint(map(str.lower, _PARTS.findall(text)))
