"""Serves MCP on standard input and output, until the assistant closes them."""

import sys
from argparse import Namespace
from contextlib import closing

from rootward.assistant.reader import Reader
from rootward.assistant.server import Server
from rootward.cli.client import connect
from rootward.cli.text import notice


def run(options: Namespace) -> None:
    with closing(connect(options)) as api:
        if sys.stdin.isatty():
            notice(
                "This speaks MCP on standard input: have your assistant start it. Ctrl-D ends it."
            )
        Server(Reader(api)).run()
