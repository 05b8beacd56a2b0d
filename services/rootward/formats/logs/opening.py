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
    """A file, packed or not, or standard input for "-". Raises BadInput."""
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
        yield TextFile(member.name, member.data)
