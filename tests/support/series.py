"""Seeded metric series. A shape is a number, or a function of the time in seconds."""

import math
import random
from itertools import accumulate

from rootward.events.telemetry import Metric, MetricKind
from tests.support.traffic import Traffic, at

HOUR, DAY = 3600, 86_400
MIB = 2**20


def gauge(name, seconds, shape, *, every=15, noise=0.02, service="billing", **more):
    """`noise` is the deviation, as a share of the value."""
    source, more = random.Random(name), {"instance": f"{service}-0", **more}

    def point(second):
        value = shape(second) if callable(shape) else shape
        return Metric(at(second), service, name, value * source.gauss(1, noise), **more)

    return Traffic(metrics=[point(second) for second in range(0, seconds, every)])


def counter(name, seconds, rate, *, every=15, reset=None, **more):
    """A running total that grows by `rate` a second, and starts again at the second `reset`."""
    points = gauge(name, seconds, rate, every=every, kind=MetricKind.COUNTER, **more).metrics

    def grow(total, point):
        is_reset = reset is not None and point.time_ns == at(reset)
        return (0 if is_reset else total) + point.value * every

    _, *totals = accumulate(points, grow, initial=1e6)
    return Traffic(metrics=[p._replace(value=v) for p, v in zip(points, totals, strict=True)])


def smooth_days(low, high):
    """Lowest at the start of each day of the timeline, and highest twelve hours in."""
    return lambda second: low + (high - low) * (1 - math.cos(2 * math.pi * second / DAY)) / 2


def square_days(low, high):
    """High from the eighth to the sixteenth hour of each day of the timeline."""
    return lambda second: high if 8 * HOUR <= second % DAY < 16 * HOUR else low
