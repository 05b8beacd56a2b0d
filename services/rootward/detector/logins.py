"""The signal of repeated failed logins from one source."""

from collections.abc import Iterator

from rootward.analysis.logins import Attempts
from rootward.detector.state import ServiceBaselines
from rootward.detector.window import Window
from rootward.events.windows import Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import nanoseconds

_MOST_SIGNALS = 10


class LoginWatch:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        self._within_ns = nanoseconds(settings.brute_force_s)

    def observe(self, known: ServiceBaselines, window: Window) -> None:
        now_ns, settings = window.window_ns, self._settings
        logins = {
            k: one for k, one in known.logins.items() if one.last_ns > now_ns - self._within_ns
        }
        for source, number in window.failed_logins.most_common():
            if source in logins or len(logins) < settings.max_baselines:
                attempts = logins.setdefault(source, Attempts(now_ns, now_ns))
                attempts.add(now_ns, number, self._within_ns, settings.brute_force_failures)
        known.logins = logins

    def signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        attacks = [(source, one) for source, one in known.logins.items() if one.is_attack]
        for source, attempts in sorted(attacks, key=lambda item: -item[1].total)[:_MOST_SIGNALS]:
            yield Signal(
                SignalKind.BRUTE_FORCE,
                known.service,
                source,
                "",
                score=self._settings.open_score + attempts.total,
                confirmed=True,
                since_ns=attempts.since_ns,
                last_ns=attempts.last_ns,
                expires_ns=attempts.last_ns + self._within_ns,
                before=None,
                after=attempts.total,
                events=attempts.total,
            )
