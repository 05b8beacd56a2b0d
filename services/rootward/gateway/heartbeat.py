"""The live stream's clock: it moves on whether or not anything arrives."""

from rootward.events.telemetry import LIVE, Watermark
from rootward.settings.model import WindowSettings
from rootward.times import nanoseconds


class Heartbeat:
    def __init__(self, source: str, windows: WindowSettings) -> None:
        self.interval_s = min(1.0, windows.length_s / 4)
        self._source, self._lateness_ns = source, nanoseconds(windows.lateness_s)
        self._refused_ns = 0

    def note_refusal(self, now_ns: int) -> None:
        """So that what is missing for a while is not held against its sender."""
        self._refused_ns = now_ns

    def watermark(self, now_ns: int) -> Watermark:
        time_ns = now_ns - self._lateness_ns
        return Watermark(LIVE, self._source, time_ns, now_ns, refused_ns=self._refused_ns)
