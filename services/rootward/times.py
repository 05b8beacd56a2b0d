"""Every time in Rootward is an integer: nanoseconds since 1970, UTC."""

from datetime import UTC, datetime, timedelta

MILLISECOND = 10**6
SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
# The year 2200: far enough below the end of int64 that adding to a time cannot overflow.
LATEST = 7_258_118_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNITS = (SECOND, MILLISECOND, 1000, 1)
# March 1973. From then until LATEST a count since 1970 has a different size in each unit.
EARLIEST_EPOCH = 10**8 * SECOND


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def to_datetime(time_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_ns // 1000)


def from_datetime(moment: datetime) -> int:
    """A datetime without a zone is taken as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - _EPOCH) // timedelta(microseconds=1) * 1000


def iso(time_ns: int) -> str:
    """Such as 2026-01-05T10:02:15Z, with a fraction only if there is one."""
    return to_datetime(time_ns).isoformat().replace("+00:00", "Z")


def clock(time_ns: int) -> str:
    """Such as 10:02:15, for sentences whose date is clear."""
    return to_datetime(time_ns).strftime("%H:%M:%S")
