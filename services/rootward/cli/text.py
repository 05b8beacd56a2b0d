"""Output that telemetry cannot turn into terminal commands."""

import json
import sys
from typing import Any

from rootward.texts import spelled_out


def printable(text: str) -> str:
    """Control characters spelled out; line breaks stay."""
    return spelled_out(text, but="\n")


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
