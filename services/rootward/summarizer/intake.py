"""Notices when live telemetry cannot be whole because of how it reached Rootward."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rootward.events.gaps import EVERY_SERVICE, Gaps
from rootward.events.telemetry import LIVE, Batch, Metrics, Watermark
from rootward.settings.model import WindowSettings
from rootward.times import SECOND, nanoseconds

# A source speaks once a second, so a shorter pause is no interruption.
_LEAST_PAUSE_NS = 2 * SECOND
# Times the lateness: 50 s by default. The OpenTelemetry Collector tries again within 45 s.
_CATCH_UP = 5


@dataclass
class Intake:
    """`lost_a_source` holds from when one expires until another takes its place."""

    gaps: Gaps = field(default_factory=Gaps)
    lost_a_source: bool = False

    def hear(
        self, watermark: Watermark, sources: Mapping[str, Watermark], windows: WindowSettings
    ) -> None:
        """`sources` holds each one's last watermark before this."""
        if watermark.stream != LIVE:
            return
        lateness_ns, now_ns = nanoseconds(windows.lateness_s), watermark.sent_ns
        pause_ns = max((now_ns - last.sent_ns for last in sources.values()), default=0)
        is_successor = self.lost_a_source and watermark.source not in sources
        is_interrupted = is_successor or pause_ns > max(lateness_ns, _LEAST_PAUSE_NS)
        if troubled_ns := now_ns if is_interrupted else watermark.refused_ns:
            self.gaps.note(EVERY_SERVICE, troubled_ns + _CATCH_UP * lateness_ns)
        expiry_ns = nanoseconds(windows.source_expiry_s)
        others = (last for name, last in sources.items() if name != watermark.source)
        if watermark.source not in sources:
            self.lost_a_source = False
        elif any(now_ns - last.sent_ns > expiry_ns for last in others):
            self.lost_a_source = True

    def miss(self, batch: Batch, before_ns: int) -> None:
        """Its rows from before that time go uncounted, and more of them may be on their way."""
        rows = batch.rows
        if batch.stream == LIVE and not isinstance(rows, Metrics):
            missed = (rows.time_ns < before_ns) & (rows.trace != 0)
            for service in rows.distinct(rows.service[missed]):
                self.gaps.note(service, batch.received_ns)
