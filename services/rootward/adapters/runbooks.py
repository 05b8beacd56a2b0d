"""The Markdown runbooks in a folder, read again whenever they change."""

import logging
import os
import re
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from rootward.errors import Unavailable
from rootward.formats.text import TextFile

log = logging.getLogger(__name__)

MOST_RUNBOOKS = 2000
_MOST_CHARACTERS = 200_000  # of each

_SUFFIXES = (".md", ".markdown")
_FRONT_MATTER = re.compile(r"---\n(.*?\n)(?:---|\.\.\.)\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title:(.+)", re.MULTILINE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t\xa0](.+)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*")


class Section(NamedTuple):
    heading: str
    text: str


class Runbook(NamedTuple):
    path: str  # within the folder
    title: str
    sections: tuple[Section, ...]


class RunbookFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser()
        self._read: dict[tuple[Path, int, int, int], Runbook | None] = {}
        self._lock = Lock()

    def current(self) -> list[Runbook]:
        """Without the files that cannot be read. Raises Unavailable if the folder cannot be."""
        try:
            os.scandir(self._folder).close()
        except OSError as error:
            raise Unavailable(
                f"cannot read {self._folder}: {error.strerror}; check memory.runbooks"
            ) from error
        with self._lock:
            self._read = {
                version: self._read[version] if version in self._read else self._load(version[0])
                for version in islice(self._versions(), MOST_RUNBOOKS)
            }
            return [runbook for runbook in self._read.values() if runbook]

    def _versions(self) -> Iterator[tuple[Path, int, int, int]]:
        for parent, folders, names in os.walk(self._folder):
            # Hidden ones hold Git's files, and a mounted ConfigMap's second copy of each file.
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                    try:
                        about = (path := Path(parent, name)).stat()
                    except OSError:  # a broken link, or deleted just now
                        continue
                    if stat.S_ISREG(about.st_mode):
                        yield path, about.st_ino, about.st_size, about.st_ctime_ns

    def _load(self, path: Path) -> Runbook | None:
        name = os.fsencode(path.relative_to(self._folder)).decode(errors="replace")
        try:
            with path.open("rb") as data:
                file = TextFile(name, data)
        except (OSError, UnicodeError) as error:
            log.warning("the runbook %r is left out: %s", name, error)
            return None
        if file.is_binary:
            log.warning("the runbook %r is left out: it is not text", name)
            return None
        return _parsed(name, file.head[:_MOST_CHARACTERS])


def _parsed(path: str, text: str) -> Runbook:
    titles = []
    if front := _FRONT_MATTER.match(text):
        titles = [title.strip(" \t'\"") for title in _TITLE_FIELD.findall(front[1])]
        text = text[front.end() :]
    sections = list(_sections(text))
    titles += [section.heading for section in sections]
    title = next(filter(None, titles), Path(path).stem)
    return Runbook(path, title, tuple(section for section in sections if any(section)))


def _sections(text: str) -> Iterator[Section]:
    """A # inside a block of code is a comment, not a heading."""
    heading, lines, fence = "", list[str](), ""
    for line in text.splitlines():
        following = None
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        elif not fence and (marked := _HEADING.match(line)):
            following = marked[1].strip(" \t#")
        elif not fence and _UNDERLINE.fullmatch(line) and lines and lines[-1].strip():
            following = lines.pop().strip()
        if following is None:
            lines.append(line)
        else:
            yield Section(heading, "\n".join(lines).strip("\n"))
            heading, lines = following, []
    yield Section(heading, "\n".join(lines).strip("\n"))
