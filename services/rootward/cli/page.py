"""Indented lines of plain text on a terminal or in a pipe."""

import sys
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rootward.cli.text import one_line, printable

Json = dict[str, Any]


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    # Into a pipe, nothing is wrapped: a line of evidence stays one line for grep.
    return Console(width=None if stream.isatty() else 10_000, highlight=False, stderr=stderr)


def plain(*parts: str | tuple[str, str]) -> Text:
    """Plain text, never markup."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text("  ").join(Text(one_line(text), style) for text, style in styled if text)


def moment(text: str) -> str:
    return text[:19].replace("T", " ")


class Page:
    def __init__(self, *, stderr: bool = False) -> None:
        self.console = console(stderr=stderr)

    def line(self, indent: int, *parts: str | tuple[str, str]) -> None:
        self._put(indent, plain(*parts))

    def heading(self, text: str, note: str = "") -> None:
        self.console.print()
        self.line(2, (text, "bold"), (note, "dim"))

    def block(self, indent: int, lines: Sequence[str], style: str = "") -> None:
        """Keeps each line's own spaces, which a command in a runbook may need."""
        for line in lines:
            self._put(indent, Text(printable(line.expandtabs(4)), style))

    def command(self, indent: int, line: str) -> None:
        """Never broken into lines, so that it can be copied."""
        self.console.print(Text(" " * indent + one_line(line), "cyan"), soft_wrap=True)

    def _put(self, indent: int, text: Text) -> None:
        self.console.print(Padding(text, (0, 0, 0, indent), expand=False))
