"""Waits a little for the indexer, so that the next page shows what a person has just said."""

import time
from collections.abc import Callable
from contextlib import suppress

from rootward.errors import Unavailable
from rootward.events.memory import Feedback
from rootward.events.silences import Silence

WAITS_S = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.6, 1.0)


def arrives(read: Callable[[], Feedback | Silence | None], time_ns: int) -> bool:
    """Whether the store has come to hold the version of that time, or a later one."""
    with suppress(Unavailable):
        for wait_s in WAITS_S:
            time.sleep(wait_s)
            if (stored := read()) and stored.time_ns >= time_ns:
                return True
    return False
