"""rootward doctor"""

import os
from argparse import Namespace

from rich.table import Table
from rich.text import Text

from rootward.cli.page import console, plain
from rootward.cli.text import print_json
from rootward.doctor.choosing import checks_for
from rootward.doctor.examining import Verdict, examine
from rootward.settings.load import load

_STYLES = {
    Verdict.OK: "green",
    Verdict.WARNING: "yellow",
    Verdict.FAILED: "bold red",
    Verdict.SKIPPED: "dim",
}


def run(options: Namespace) -> int:
    results = examine(checks_for(load(os.environ), options.service, options.url))
    if options.json:
        rows = [
            {"name": name, "status": one.verdict, "message": one.message} for name, one in results
        ]
        print_json({"checks": rows})
    else:
        table = Table.grid(padding=(0, 2))
        for name, (verdict, message) in results:
            table.add_row(Text(verdict, _STYLES[verdict]), plain((name, "bold")), plain(message))
        for column in table.columns:
            column.overflow = "fold"  # an address is never cut short
        with (terminal := console()).capture() as shown:
            terminal.print(table)
        print("\n".join(line.rstrip() for line in shown.get().splitlines()))
    return int(any(one.verdict is Verdict.FAILED for _, one in results))
