"""The two terms of Eq. 5 that the paper names but does not define."""

from collections.abc import Mapping
from statistics import correlation

from rootward.analysis.graphrca.activity import least_observations
from rootward.settings.model import Settings
from rootward.times import nanoseconds

Latencies = Mapping[int, float]  # by window


def priority(name: str, onsets: Mapping[str, int]) -> float:
    """Tau: the share of the alerting candidates that began no earlier."""
    if name not in onsets:
        return 0.0
    return sum(onset >= onsets[name] for onset in onsets.values()) / len(onsets)


def strength(name: str, latencies: Mapping[str, Latencies], settings: Settings) -> float:
    """Kappa: how well its latency foretells that of the other candidates, on average."""
    leads = [_lead(latencies[name], one, settings) for key, one in latencies.items() if key != name]
    return sum(leads) / max(1, len(leads))


def _lead(first: Latencies, second: Latencies, settings: Settings) -> float:
    best, length_ns = 0.0, nanoseconds(settings.windows.length_s)
    for lag in range(1, settings.graphrca.correlation_lag + 1):
        paired = [at for at in first if at + lag * length_ns in second]
        earlier, later = (
            [first[at] for at in paired],
            [second[at + lag * length_ns] for at in paired],
        )
        varies = len({*earlier}) > 1 and len({*later}) > 1
        if len(paired) >= least_observations(settings) and varies:
            best = max(best, correlation(earlier, later))
    return best
