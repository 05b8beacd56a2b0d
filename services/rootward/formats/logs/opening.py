"""Opens one log by its name on a command line."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rootward.errors import BadInput
from rootward.formats import archives
from rootward.formats.text import TextFile


@contextmanager
def open_log(name: str | Path) -> Iterator[TextFile]:
    """A file, packed or not, or standard input for "-".

    Raises BadInput. For an archive that is damaged or holds further files it does so on leaving,
    after what could be read has been.
    """
    if str(name) == "-":
        found = archives.unpacked("standard input", sys.stdin.buffer)
    elif Path(name).is_dir():
        raise BadInput(f"{name} is a folder; give one log file")
    else:
        found = archives.members([Path(name)])
    with closing(found):
        member = next(found, None)
        if member is None:
            raise BadInput(f"{name} holds no file; give one log file")
        if isinstance(member, archives.Unreadable):
            raise BadInput(f"{member.name} {member.reason}")
        file = TextFile(member.name, member.data)
        try:
            if file.is_binary:
                raise BadInput(f"{member.name} is not text, nor gzip, xz or bzip2; give a log file")
            yield file
        finally:
            file.let_go()
        if member.damage:
            raise BadInput(f"{member.name} {member.damage}")
        if next(found, None):
            raise BadInput(f"{name} holds several files; unpack it and give one of them")
