"""Splitting text into tokens. Every store indexes these, so a search finds the same in each.

A change here changes what is stored, and needs a new format version of every store.
"""

import re
import unicodedata
from hashlib import blake2b

from rootward.errors import TooLarge

MAX_QUERY_CHARACTERS = 1000
# Lucene would cut a longer token in pieces. It counts some characters twice.
_LONGEST_TOKEN = 127

# Thai, kana and Han put no space between words, so each character is a token.
_UNSPACED = r"\u0e01-\u0e2e\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ASCII_FOLD = bytes(
    ord(char.lower() if char.isascii() and char.isalnum() else " ") for char in map(chr, range(256))
)


def tokens(text: str) -> str:
    """The runs of letters and digits, without case, with a space between them."""
    found = _split(text)
    if len(text) > _LONGEST_TOKEN or not text.isascii():
        found = [_digest(token) if len(token) > _LONGEST_TOKEN else token for token in found]
    return " ".join(found)


def is_plain(text: str) -> bool:
    """Whether its tokens are just its runs of ASCII letters and digits, which SQLite can find."""
    return text.isascii() and (
        len(text) <= _LONGEST_TOKEN or max(map(len, _split(text)), default=0) <= _LONGEST_TOKEN
    )


def phrases(query: str) -> list[str] | None:
    """The tokens of each word, which a log must hold side by side: 10.0.0.1 is not 10.1.0.0.

    No phrases match every log. None matches no log: the query is all punctuation.
    """
    if len(query) > MAX_QUERY_CHARACTERS:
        raise TooLarge(f"A search may have {MAX_QUERY_CHARACTERS} characters: use fewer words.")
    found = list(dict.fromkeys(filter(None, map(tokens, query.split()))))
    return None if query.strip() and not found else found


def _split(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_FOLD).decode().split()
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _digest(token: str) -> str:
    return blake2b(token.encode(), digest_size=16).hexdigest()
