"""The live stream's clock: it moves on whether or not anything arrives."""

from rootward.events.telemetry import LIVE, Watermark
from rootward.settings.model import WindowSettings
from rootward.times import nanoseconds


def live_watermark(source: str, now_ns: int, windows: WindowSettings) -> Watermark:
    return Watermark(LIVE, source, now_ns - nanoseconds(windows.lateness_s), now_ns)


def interval_s(windows: WindowSettings) -> float:
    return min(1.0, windows.length_s / 4)
