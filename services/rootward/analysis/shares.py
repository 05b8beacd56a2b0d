"""Whether a share is really higher after some moment than before it."""

from math import log
from typing import NamedTuple


class Share(NamedTuple):
    events: float
    total: float

    @property
    def rate(self) -> float:
        return self.events / self.total if self.total else 0.0


def _log_likelihood(events: float, total: float) -> float:
    return sum(part * log(part / total) for part in (events, total - events) if part > 1e-9)


def rise_score(before: Share, after: Share) -> float:
    """The log-likelihood ratio of the 2 by 2 table (G/2), or 0 if the share did not rise."""
    if not before.total or after.rate <= before.rate:
        return 0.0
    pooled = _log_likelihood(before.events + after.events, before.total + after.total)
    return _log_likelihood(*before) + _log_likelihood(*after) - pooled
