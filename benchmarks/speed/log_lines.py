"""Seeded log messages of many shapes, whose variables differ from line to line."""

import random
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, product
from uuid import UUID

USERS = 2000
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_FIELD = re.compile(r"\{(\w+)\}")

_SHAPES = [
    '{ip} "{method} {url} HTTP/1.1" {status} {n} {ms}',
    "request {uuid} completed in {ms} status={status} bytes={n}",
    "cache hit for key {hex}:{n} ttl={n}s",
    "wrote {n} bytes to {path} in {ms}",
    "accepted connection from {ip}:{port} on worker {small}",
    "trace_id={trace} span_id={hex} sampled after {ms}",
    "user {user} signed in from {ip} with session {hex}",
    "query took {ms} and read {n} rows from shard {small}",
    "committed offset {n} of partition orders-{small} for consumer {uuid}",
    "pod shop/{pod} is ready on node ip-{small}-{small} at {time}",
    "sent receipt {n} to {user}@example.com through {ip}",
    "quota check user={user} used={n} limit={n}",
    "GC pause {ms}, heap {n}K -> {n}K at {pointer}",
    "replicating segment {hex} to {ips}",
    "fetched https://cdn.example.com{url} in {ms}",
    "wrong password for {user} from {ip} port {port}",
    "lease {mac} renewed for {ip} until {time}",
    "process {n} exited with code {exit}",
    "connect to {ip}:{port} failed: errno {errno}",
    "statement {hex} failed: ORA-{ora}: see {path}",
]
_SUBJECTS = ["scheduler", "billing job", "index writer", "upload manager", "session reaper"]
_VERBS = ["started", "finished", "skipped", "retried", "failed"]
_OBJECTS = [
    "task {uuid} after {ms}",
    "batch {n} of {n} for {ip}:{port}",
    "the copy of {path} with checksum {hex}",
    "snapshot {hex} at {time}",
    "lock {pointer} held by thread {small}",
    "export {n} to {path}, {n} rows",
    "a probe of {ip} with timeout {ms}",
    "rebalance generation={n} members={small}",
]
SHAPES = _SHAPES + [" ".join(words) for words in product(_SUBJECTS, _VERBS, _OBJECTS)]


def lines(count: int, seed: int) -> Iterator[str]:
    """Shapes are as uneven as in real logs: the nth is 1/n as frequent as the first."""
    rng = random.Random(seed)
    fill = filler(rng)
    weights = list(accumulate(1 / rank for rank in range(1, len(SHAPES) + 1)))
    for _ in range(count):
        yield fill(*rng.choices(SHAPES, cum_weights=weights))


def word(rng: random.Random) -> str:
    """One of millions, and with no digit by which a mask could tell that it is a variable."""
    return "".join(rng.choices(_SYLLABLES, k=rng.randrange(3, 5)))


def filler(rng: random.Random) -> Callable[[str], str]:
    """Gives a shape new values each time."""
    number, pick = rng.randrange, rng.choice
    users = [word(rng) for _ in range(USERS)]
    folders = ["data", "cache", "spool", "archive", "tmp", "uploads"]

    def ip() -> str:
        return f"10.{number(256)}.{number(256)}.{number(256)}"

    def hexadecimal(digits: int) -> str:
        return f"{rng.getrandbits(4 * digits):0{digits}x}"

    values: dict[str, Callable[[], object]] = {
        "n": lambda: number(10 ** number(1, 9)),
        "small": lambda: number(64),
        "port": lambda: number(1024, 65536),
        "ms": lambda: f"{rng.expovariate(0.02):.2f}ms",
        "ip": ip,
        "ips": lambda: ", ".join(ip() for _ in range(number(1, 6))),
        "mac": lambda: "02:42:0a:" + rng.randbytes(3).hex(":"),
        "hex": lambda: hexadecimal(16),
        "trace": lambda: hexadecimal(32),
        "pointer": lambda: "0x" + hexadecimal(12),
        "uuid": lambda: UUID(int=rng.getrandbits(128)),
        "pod": lambda: f"{pick(folders)}-{hexadecimal(9)}-{hexadecimal(5)}",
        "path": lambda: f"/var/{pick(folders)}/{pick(users)}/{hexadecimal(8)}.dat",
        "url": lambda: f"/api/{pick(folders)}/{number(10**6)}",
        "user": lambda: pick(users),
        "time": lambda: f"2026-01-{number(1, 29):02}T{number(24):02}:{number(60):02}:00Z",
        "method": lambda: pick(["GET", "GET", "GET", "POST", "PUT"]),
        "status": lambda: pick([200] * 30 + [201, 304, 404, 500, 503]),
        "exit": lambda: pick([0, 0, 0, 1, 137]),
        "errno": lambda: pick([104, 110, 111]),
        "ora": lambda: pick(["00060", "00600", "01555"]),
    }
    return lambda shape: _FIELD.sub(lambda name: str(values[name[1]]()), shape)
