"""What the compressor makes of telemetry."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Context:
    """What mattered in one service's telemetry from `from_ns` up to `to_ns`.

    `received_ns` is when the last of that telemetry arrived, from which retention counts.
    """

    stream: str
    id: str
    service: str
    from_ns: int
    to_ns: int
    received_ns: int
