"""When a value is bad, for each thing that a series can mean."""

from rootward.analysis.series import Series, SeriesRule
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, SECOND

_SLOWLY_SAMPLED_NS = 240 * SECOND
_LEAK_NEAR, _LEAK_FAR = 0.85, 0.7  # of the limit
_LONG_LEAK_NS = 1200 * SECOND
_LEAK_STEP = 0.03
_OFTEN_SAMPLED_NS = 30 * SECOND
_WARM, _SETTLED = 10, 18  # values
_LEAP = 5
_NEXT_TO_NO_CPU = 0.1  # in cores, and even less in any other unit


def _is_unusual(series: Series, value: float, settings: DetectionSettings) -> bool:
    return abs(series.ewma.z(value)) > settings.z_threshold


def _is_daily(series: Series, value: float, settings: DetectionSettings) -> bool:
    """Whether it was about this high at this hour on earlier days."""
    _, high = series.history.range_at_this_hour(series.last_ns) or (0.0, 0.0)
    return value <= 1.2 * max(high, series.recurring(settings, at_this_hour=True)[1])


def _slower(series: Series, seconds: float, settings: DetectionSettings) -> bool:
    history, usual = series.history, series.history.usual
    if seconds > usual and history.steady_rise() > usual / 20:
        usual = sorted(history.means)[len(history.means) // 4]  # the median follows a drift halfway
    limit = max(2 * usual, usual + settings.slow_floor_ms / 2000)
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
    history = series.history
    is_near = share > _LEAK_NEAR and history.steady_rise() >= _LEAK_STEP
    is_bound_for_it = share > _LEAK_FAR and history.steady_rise(_LONG_LEAK_NS) >= 2 * _LEAK_STEP
    return (is_near or is_bound_for_it) and _is_a_record(series, share, settings)


def _is_a_record(series: Series, value: float, settings: DetectionSettings) -> bool:
    """A heap that is collected has been this full before; a leak never has."""
    _, high = series.history.range_before(series.history.starts[-2])
    return value > max(high, 1.04 * series.recurring(settings, at_this_hour=False)[1])


def _uses_more_memory(series: Series, size: float, settings: DetectionSettings) -> bool:
    history = series.history
    leaks = size >= 2 * min(history.lows) and history.steady_rise(_LONG_LEAK_NS) > size / 20 > 0
    return (leaks and _is_a_record(series, size, settings)) or _multiplied(series, size, settings)


def _uses_more_cpu(series: Series, use: float, settings: DetectionSettings) -> bool:
    return use >= series.history.usual + _NEXT_TO_NO_CPU and _multiplied(series, use, settings)


def _multiplied(series: Series, value: float, settings: DetectionSettings) -> bool:
    """For a measure with no limit or unit to go by."""
    usual = series.history.usual
    if usual <= 0 or value < 2 * usual:
        return False
    _, high = series.history.range_before(series.last_ns - series.history.span_ns // 4)
    return value > 1.5 * max(high, series.recurring(settings, at_this_hour=False)[-1])


def _far_slower(series: Series, value: float, settings: DetectionSettings) -> bool:
    """While its range is unknown or spoilt by a slow start, only a leap counts.

    What is sampled seldom leaps by chance in its first values, and waits for more.
    """
    count = series.ewma.count
    if count < _SETTLED and series.interval_ns <= _OFTEN_SAMPLED_NS and series.history.usual > 0:
        return value >= _LEAP * min(series.history.usual, series.ewma.smoothed)
    return count >= _WARM and _multiplied(series, value, settings)


def _retransmitting(series: Series, rate: float, settings: DetectionSettings) -> bool:
    return rate >= max(5 * series.history.usual, series.history.usual + 1)


def _out_of_range(series: Series, value: float, settings: DetectionSettings) -> bool:
    history, now_ns = series.history, series.last_ns
    if series.interval_ns >= _SLOWLY_SAMPLED_NS and history.span_ns < DAY:
        # What is sampled so slowly is watched for days. Its daily cycle is not known yet.
        return value > 5 * max(history.highs) > 0 and history.span_ns >= DAY // 4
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
    slower_test = _out_of_rhythm if history.span_ns >= 3 * DAY else _left_the_flat
    return is_due and slower_test(series, value)


def _left_the_flat(series: Series, value: float) -> bool:
    """It has drifted far from a flat start. A daily wave is never five times flatter at first."""
    history = series.history
    low, high = history.range_before(history.starts[0] + history.span_ns // 2)
    margin = max(5 * (high - low), abs(high) / 2) or 1.0
    return not low - margin <= value <= high + margin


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
CPU_USE = SeriesRule(_uses_more_cpu, warm_up=10, persistence=4)
LATENCY_METRIC = SeriesRule(_far_slower, warm_up=3, persistence=4)
RETRANSMITS = SeriesRule(_retransmitting, warm_up=2, persistence=3)
OOM_KILLS = SeriesRule(lambda _, kills, __: kills > 0, warm_up=0, persistence=1)
MEMORY_USE = SeriesRule(_uses_more_memory, warm_up=10, persistence=4)
ANY_METRIC = SeriesRule(_out_of_range, warm_up=30, persistence=3, enough_ns=_SLOWLY_SAMPLED_NS)
