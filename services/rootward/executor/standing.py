"""How one service is doing, from counts that may be small."""

from collections.abc import Sequence
from enum import Enum
from itertools import groupby
from math import exp, lgamma, log
from typing import NamedTuple

from rootward.events.repairs import Served, ServiceHealth

_BY_CHANCE = 0.02
_LEAST_REQUESTS = 5
_LATEST_WINDOWS = 3
_LONGEST_LULL = 5  # in windows


class Standing(Enum):
    WELL = "well"
    UNSURE = "unsure"
    BREACH = "breach"


class Sample(NamedTuple):
    """The windows with any request among some that cover `seconds`."""

    windows: Sequence[Served]
    seconds: float

    @property
    def requests(self) -> int:
        return sum(one.requests for one in self.windows)

    @property
    def failures(self) -> int:
        return sum(one.failures for one in self.windows)

    @property
    def error_rate(self) -> float:
        return self.failures / max(1, self.requests)


class Past(NamedTuple):
    """A service before a write.

    `fault_rate` is the share of requests that showed its breach, and 0 if it was in none. `lull`
    is the most windows in a row in which that hid. The peaks are those of the latest windows.
    """

    fault_rate: float
    lull: int
    peak_rate: float
    peak_p95_s: float


def past_of(service: ServiceHealth, starts: list[int], length_ns: int, since_ns: int) -> Past:
    def sample(among: list[int]) -> Sample:
        counted = {start // length_ns for start in among}
        windows = [one for one in service.windows if one.start_ns // length_ns in counted]
        return Sample(windows, len(among) * length_ns / 1e9)

    def undiluted(one: Served) -> float:
        share = (one.end_ns - max(one.start_ns, since_ns)) / max(1, one.end_ns - one.start_ns)
        return min(1.0, one.failures / max(1, one.requests) / max(share, 0.1))

    whole, latest, last = sample(starts), sample(starts[-_LATEST_WINDOWS:]), sample(starts[-1:])
    rate = next((one.error_rate for one in (whole, last) if _fails(service, one)), 0.0)
    if any(_is_silent(service, one) or _is_slow(service, one) for one in (latest, last)):
        rate = rate or 0.5
    bad = [one.failures > 0 or 0 < service.max_p95_s < one.p95_s for one in whole.windows]
    runs = [(is_bad, len(list(run))) for is_bad, run in groupby(bad)]
    lull = max((length for is_bad, length in runs[1:-1] if not is_bad), default=0)
    return Past(
        rate,
        min(lull, _LONGEST_LULL),
        1.0 if _is_silent(service, last) else max(map(undiluted, latest.windows), default=0.0),
        max((one.p95_s for one in latest.windows), default=0.0),
    )


def standing(service: ServiceHealth, past: Past, whole: Sample, latter: Sample) -> Standing:
    """`latter` is the second half of `whole`, and excuses a slow start.

    A service that was in breach is well only once its fault would have shown again.
    """
    # A second look is a second chance to be fooled, so it needs more.
    found = _standing(service, past, whole, _BY_CHANCE)
    later = _standing(service, past, latter, _BY_CHANCE / 10) if latter.seconds else found
    if later is Standing.BREACH:
        return later
    if Standing.WELL in (found, later):
        return Standing.WELL
    return Standing.UNSURE if past.fault_rate else found


def _standing(service: ServiceHealth, past: Past, sample: Sample, chance: float) -> Standing:
    is_beyond = _fails(service, sample) and _exceeds(sample, service.max_error_rate)
    if is_beyond or _is_silent(service, sample) or _is_slow(service, sample):
        return Standing.BREACH
    if not sample.requests or _fails(service, sample):
        return Standing.UNSURE
    if not past.fault_rate:
        return Standing.WELL
    is_shown = _at_most(sample.failures, sample.requests, min(past.fault_rate, 0.5)) < chance
    return Standing.WELL if is_shown and len(sample.windows) > past.lull else Standing.UNSURE


def has_collapsed(past: Past, sample: Sample) -> bool:
    """From mostly working to mostly failing, and not by a wobble around one half."""
    is_far = sample.error_rate > max(0.5, past.peak_rate + 0.3)
    return past.peak_rate < 0.5 and is_far and _exceeds(sample, 0.5)


def has_worsened(service: ServiceHealth, past: Past, sample: Sample) -> bool:
    """Deeper in a breach, which a count of breaches does not show."""
    if _is_silent(service, sample):
        return past.peak_rate < 0.5
    if sample.error_rate > past.peak_rate + 0.1 and _exceeds(sample, past.peak_rate + 0.1):
        return True
    # Requests that failed at once may rightly take longer now that they work.
    is_comparable = sample.error_rate >= past.peak_rate - 0.1 and past.peak_rate < 0.5
    limit_s = 3 * max(past.peak_p95_s, service.max_p95_s)
    return is_comparable and service.max_p95_s > 0 and _is_slower(sample, limit_s)


def _fails(service: ServiceHealth, sample: Sample) -> bool:
    return sample.failures > 1 and sample.error_rate > service.max_error_rate


def _is_silent(service: ServiceHealth, sample: Sample) -> bool:
    expected = service.usual_rate * sample.seconds
    return expected >= _LEAST_REQUESTS and sample.requests < expected / 10


def _is_slow(service: ServiceHealth, sample: Sample) -> bool:
    return service.max_p95_s > 0 and _is_slower(sample, service.max_p95_s)


def _is_slower(sample: Sample, limit_s: float) -> bool:
    slow = sum(one.requests for one in sample.windows if one.p95_s > limit_s)
    return slow >= _LEAST_REQUESTS and 2 * slow > sample.requests


def _exceeds(sample: Sample, rate: float) -> bool:
    """Whether so many failures are too many to come from that rate by chance."""
    return _at_most(sample.requests - sample.failures, sample.requests, 1 - rate) < _BY_CHANCE


def _at_most(count: int, trials: int, chance: float) -> float:
    """The binomial distribution's lower tail; 1 from the mean on, where no caller cares."""
    if count >= trials * chance:
        return 1.0
    if chance >= 1:
        return 0.0
    ways = lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)
    term, total = exp(ways + count * log(chance) + (trials - count) * log(1 - chance)), 0.0
    while term > total * 1e-9:
        total += term
        term *= count / (trials - count + 1) * (1 - chance) / chance
        count -= 1
    return total
