"""Tells the store how far each stream is searchable, from the watermarks of one partition."""

from collections.abc import Callable

from rootward.adapters.store import Store
from rootward.events.plumbing import Searchable
from rootward.events.telemetry import LIVE, Batch, Watermark
from rootward.settings.model import WindowSettings
from rootward.times import HOUR, LATEST, MILLISECOND, nanoseconds

# Just under the time between two live watermarks. A replay's come many times a second.
_MARK_EVERY_NS = 900 * MILLISECOND


class Marks:
    """Give it the partition's events in order, and a batch only once it has been added."""

    def __init__(
        self,
        store: Store,
        now_ns: Callable[[], int],
        windows: WindowSettings,
        partition: int,
        partitions: int,
    ) -> None:
        self._store, self._now_ns = store, now_ns
        self._expiry_ns = nanoseconds(windows.source_expiry_s)
        self._partition, self._partitions = partition, partitions
        self._sources: dict[tuple[str, str], Watermark] = {}
        self._unsaid: dict[str, int] = {}
        self._said_ns = 0
        self._is_fresh = False  # an earlier owner of the partition may have just added a batch

    def passed(self, event: Batch | Watermark) -> None:
        """After Unavailable, call it again."""
        if isinstance(event, Batch):
            self._is_fresh = False
        else:
            self._advance(event)

    def _advance(self, watermark: Watermark) -> None:
        stream, has_ended = watermark.stream, watermark.final and watermark.stream != LIVE
        self._sources = {
            key: last
            for key, last in self._sources.items()
            if watermark.sent_ns - last.sent_ns <= (self._expiry_ns if key[0] == stream else HOUR)
        } | {(stream, watermark.source): watermark}
        least_ns = min(last.time_ns for last in self._sources.values() if last.stream == stream)
        self._unsaid[stream] = LATEST if has_ended else max(least_ns, 0)
        now_ns = self._now_ns()
        if has_ended or abs(now_ns - self._said_ns) >= _MARK_EVERY_NS:
            if not self._is_fresh:
                self._store.refresh()
                self._is_fresh = True
            for name, through_ns in self._unsaid.items():
                mark = Searchable(name, self._partition, self._partitions, through_ns)
                self._store.put_searchable(mark)
            self._unsaid, self._said_ns = {}, now_ns
