"""Whether text that nobody called a log is one. A folder holds manifests and notes too."""

import re
from collections.abc import Sequence

from rootward.formats.logs.record import Record

_LOG_NAME = re.compile(r"\.(?:log|out|err)(?:[._-][\w.-]*)?$|(?<![a-z])logs?\.txt$", re.IGNORECASE)
_LAST_WORDS = re.compile(r"panic|fatal|error|exception|emerg", re.IGNORECASE)
# The first line of Markdown, YAML, XML, a script, a table of kubectl's, or its description.
_DOCUMENT = re.compile(r"#{1,3} \w|#!|---$|<[?!a-z]|apiVersion:|Name:\s|NAME(?:SPACE)?  +[A-Z]")
# A line of one of those, of a JSON document, or of a file of settings.
_MARKUP = re.compile(
    r'[\w./"-]+:(?:\s|$)|[-*] |#|```|\|'
    r'|[{}\[\]],?$|\[?\{\s*"|\[[\[{"]|\[[\w. -]+\]$|[\w.]+ ?= ?\S*$'
)
_LETTER = re.compile(r"[^\W\d_]")
_CELL_BORDER = re.compile(r"[,;\t](?! )")
_VARIABLE = re.compile(r"\S*\d\S*")
_MIN_LINES = 10


def is_log(name: str, head: str, sample: Sequence[Record]) -> bool:
    """`sample` is the first records with any text."""
    most = len(sample) / 2
    if sum(1 for record in sample if _LETTER.search(record.body)) <= most / 2:
        return False  # such as a table of numbers
    first = sample[0]
    if not first.header and _DOCUMENT.match(first.body):
        return False
    bare = [record.body for record in sample if not (record.header or record.level)]
    if len(bare) < most:
        return True
    if len(sample) == 1 and head.startswith("{"):
        return False  # a JSON document that happens to have a message
    if _LOG_NAME.search(name) and len(sample) < _MIN_LINES and _LAST_WORDS.search(bare[-1]):
        return True  # a program that died at once, and whose "panic: why" looks like a setting
    if sum(1 for body in bare if _MARKUP.match(body)) > most:
        return False
    borders = {len(_CELL_BORDER.findall(body)) for body in bare}
    if len(borders) == 1 and borders != {0}:
        return False  # a table whose header is missing or unknown
    if _LOG_NAME.search(name):
        return True
    # What is left to tell a log from prose is that it says the same things again and again.
    openings = [_VARIABLE.sub("0", body[:200]).split()[:3] for body in bare]
    sentences = [tuple(words) for words in openings if len(words) > 1]
    return len(sentences) >= max(_MIN_LINES, most, 2 * len(set(sentences)))
