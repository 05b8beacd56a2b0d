"""When a value is bad, for each thing that a series can mean."""

from rootward.analysis.series import Series, SeriesRule
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, SECOND

_SLOWLY_SAMPLED_NS = 240 * SECOND
_LEAK_FROM = 0.85  # of the limit
_LEAK_STEP = 0.03


def _is_unusual(series: Series, value: float, settings: DetectionSettings) -> bool:
    return abs(series.ewma.z(value)) > settings.z_threshold


def _is_daily(series: Series, value: float, settings: DetectionSettings) -> bool:
    """Whether it was about this high at this hour on earlier days."""
    _, high = series.history.range_at_this_hour(series.last_ns) or (0.0, 0.0)
    return value <= 1.2 * max(high, series.recurring(settings, at_this_hour=True)[1])


def _slower(series: Series, seconds: float, settings: DetectionSettings) -> bool:
    limit = max(2 * series.history.usual, series.history.usual + settings.slow_floor_ms / 2000)
    # The EWMA follows a slow drift, so its having arrived is as telling as a jump.
    moved = series.ewma.smoothed >= 0.9 * limit or _is_unusual(series, seconds, settings)
    return seconds >= limit and moved and not _is_daily(series, seconds, settings)


def _failing(series: Series, rate: float, settings: DetectionSettings) -> bool:
    limit = series.history.usual + settings.error_rate
    moved = series.ewma.smoothed >= 3 * limit or _is_unusual(series, rate, settings)
    return rate >= limit and moved


def _out_of_cpu(series: Series, share: float, settings: DetectionSettings) -> bool:
    limit = max(settings.cpu_saturation, series.history.usual + settings.cpu_rise)
    return share >= limit and not _is_daily(series, share, settings)


def _throttled(series: Series, share: float, settings: DetectionSettings) -> bool:
    return share >= series.history.usual + settings.cpu_rise and not _is_daily(
        series, share, settings
    )


def _out_of_memory(series: Series, share: float, settings: DetectionSettings) -> bool:
    if share >= max(settings.memory_saturation, series.history.usual + settings.memory_rise):
        return True
    # A heap that is collected has been this full before; a leak never has.
    history = series.history
    leaks = share > _LEAK_FROM and history.steady_rise() >= _LEAK_STEP
    _, before = history.range_before(history.starts[-2]) if leaks else (0.0, 1.0)
    return leaks and share > max(
        before, series.recurring(settings, at_this_hour=False)[1] + _LEAK_STEP
    )


def _multiplied(series: Series, value: float, settings: DetectionSettings) -> bool:
    """For a measure with no limit or unit to go by."""
    usual = series.history.usual
    if usual <= 0 or value < 2 * usual:
        return False
    _, high = series.history.range_before(series.last_ns - series.history.span_ns // 4)
    return value > 1.5 * max(high, series.recurring(settings, at_this_hour=False)[-1])


def _out_of_range(series: Series, value: float, settings: DetectionSettings) -> bool:
    history, now_ns = series.history, series.last_ns
    if series.interval_ns >= _SLOWLY_SAMPLED_NS and history.span_ns < DAY:
        return False  # what is sampled so slowly is watched for days, and has a daily cycle
    if _is_unusual(series, value, settings):
        recurring = series.recurring(settings, at_this_hour=False)
        low, high = history.range_without_records()
        low, high = min(low, recurring[0]), max(high, recurring[-1])
        # The fewer values it has had, the likelier the next is a record by chance.
        margin = (0.1 + 20 / sum(history.counts)) * max(high - low, abs(history.usual) / 2)
        if low == high:  # a constant has shown no scale, and a count moves by one
            margin = abs(low) / 2 or 1.0
        if not low - margin <= value <= high + margin:
            return True
    # The slower tests wait for a new bucket, or follow up what they found.
    is_due = series.excursion is not None or now_ns - history.starts[-1] >= history.width_ns
    return is_due and history.span_ns >= 3 * DAY and _out_of_rhythm(series, value)


def _out_of_rhythm(series: Series, value: float) -> bool:
    """It has drifted out of its earlier range, or is far from what this hour is like."""
    history = series.history
    low, high = history.range_before(series.last_ns - 2 * DAY)
    margin = max(high - low, abs(history.usual) / 2) / 2
    low, high = history.range_at_this_hour(series.last_ns - DAY) or (low, high)
    # The last value that was learned must agree, or this is a spike and not a level.
    settled = series.ewma.smoothed if series.excursion is None else value
    return max(value, settled) < low - margin or min(value, settled) > high + margin


LATENCY = SeriesRule(_slower, warm_up=5, persistence=6)
ERROR_RATE = SeriesRule(_failing, warm_up=3, persistence=3)
CPU = SeriesRule(_out_of_cpu, warm_up=1, persistence=2)
THROTTLING = SeriesRule(_throttled, warm_up=2, persistence=3)
MEMORY = SeriesRule(_out_of_memory, warm_up=3, persistence=3)
MEASURE = SeriesRule(_multiplied, warm_up=10, persistence=4)
ANY_METRIC = SeriesRule(_out_of_range, warm_up=30, persistence=3, enough_ns=_SLOWLY_SAMPLED_NS)
