"""Compresses what a probe brought back."""

from itertools import pairwise

from rootward.analysis.compression.digest import Digest, check_budget, digest_of
from rootward.analysis.compression.marking import Entry
from rootward.analysis.compression.stacks import continues
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.compression.windows import compress_logs
from rootward.analysis.compression.wording import plain
from rootward.events.contexts import LeftOut
from rootward.settings.model import CompressorSettings


def compress_result(
    name: str, text: str, max_tokens: int | None, settings: CompressorSettings
) -> Digest:
    """A result that fits the budget is kept whole, with no findings: each cell may count.

    Otherwise the findings lead back to the result's `name` and their lines in it.
    """
    check_budget(max_tokens)
    lines = text.split("\n")
    if max_tokens is not None and len(text) <= 8 * max_tokens:
        whole = "\n".join(filter(None, map(plain, [f"{name}:", *lines])))
        if estimate(whole + "\n") <= max_tokens:
            return Digest(whole, [], LeftOut())
    starts = [at for at, line in enumerate(lines) if not at or not continues(line, lines[at - 1])]
    entries = (
        Entry("\n".join(lines[start:end]).strip(), file=name, line=start + 1)
        for start, end in pairwise([*starts, len(lines)])
    )
    ledger = compress_logs(entries, settings)
    return digest_of(ledger.findings.values(), max_tokens, ledger.left_out)
