"""Log records for the compressor's tests."""

import random
from itertools import product

from rootward.analysis.compression.digest import digest_of
from rootward.analysis.compression.marking import Entry
from rootward.analysis.compression.windows import compress_logs
from rootward.events.telemetry import Level
from rootward.settings.model import CompressorSettings

NEEDLE = "write to ledger 10.4.7.19:5432 failed with error code 53300"
_SHAPES = [
    f"{who} {does} {what}"
    for who, does, what in product(
        ["worker {0}", "scheduler", "cache shard {0}", "session {1:x}", "peer 10.0.{0}.8:7000"],
        ["opened", "closed", "finished reading", "sent", "has started to write", "received"],
        ["batch {1} in {0} ms", "the index", "/data/part-{1}", "{0} rows", "a lease until {1}"],
    )
]


def routine(number, seed=0):
    dice = random.Random(seed)
    for _ in range(number):
        yield dice.choice(_SHAPES).format(dice.randrange(250), dice.randrange(10**9))


def entries(lines):
    """Each line is a body, or a pair of a level and a body."""
    for number, line in enumerate(lines, 1):
        level, body = line if isinstance(line, tuple) else (Level.UNKNOWN, line)
        yield Entry(body, level, file="app.log", line=number)


def compressed(lines, max_tokens=None, **settings):
    ledger = compress_logs(entries(lines), CompressorSettings(**settings))
    return digest_of(ledger.findings.values(), max_tokens, ledger.left_out)


def line_with(digest, text):
    (line,) = [line for line in digest.text.splitlines() if text in line]
    return line


def word(number):
    """A different word for each number, with no digit by which masking could tell."""
    return "w" + "".join("ghijklmnop"[int(digit)] for digit in str(number))
