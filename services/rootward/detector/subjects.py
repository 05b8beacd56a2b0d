"""Signals from a service's spans and logs: shares of slow, failed and unfinished work."""

from collections.abc import Iterator
from dataclasses import replace

from rootward.analysis import histogram
from rootward.analysis.rules import BurstRule, LogErrorRule, Rule, SlowRule, SpanErrorRule
from rootward.analysis.samples import Sample, Shift
from rootward.analysis.tracks import Track
from rootward.analysis.trends import series_id
from rootward.detector.state import ServiceBaselines, TrackedSubject
from rootward.detector.window import ANY_ERROR, LOGS, Subject, Window
from rootward.events.windows import Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, MILLISECOND, nanoseconds

_BURSTS = Subject(SignalKind.LOG_BURST, "")
_TOLD_BY_LOGS = {SignalKind.LOG_BURST, SignalKind.STEP_FAILS}
_MISSED_SAMPLES = 10
_MOST_FOR_EACH = 3


class SubjectWatch:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        rules: dict[SignalKind, Rule] = {
            SignalKind.GAP: SlowRule(settings),
            SignalKind.SELF_TIME: SlowRule(settings, weight=0.5),
            SignalKind.SLOW_DEPENDENCY: SlowRule(settings),
            SignalKind.OWN_ERRORS: SpanErrorRule(settings),
            SignalKind.LOST_CALLS: SpanErrorRule(settings),
            SignalKind.ENDS_EARLY: Rule(settings),
            SignalKind.STEP_FAILS: Rule(settings),
            SignalKind.LOG_ERRORS: LogErrorRule(settings),
            SignalKind.LOG_BURST: BurstRule(settings),
        }
        self._rules = {k: rule for k, rule in rules.items() if k not in settings.disabled_signals}

    def observe(self, known: ServiceBaselines, window: Window) -> None:
        settings, now_ns = self._settings, window.window_ns
        self._make_room(known, now_ns)
        if window.samples and known.first_ns is None:
            known.first_ns = now_ns
        warm_ns = (known.first_ns or 0) + nanoseconds(settings.warm_up_s)
        if LOGS in window.samples:
            _forget_what_lacked_logs(known)
        for subject, sample in self._samples(known, window):
            if not (rule := self._rules.get(subject.kind)) or not sample.total:
                continue
            if not (tracked := known.subjects.get(key := "\t".join(subject))):
                if len(known.subjects) >= settings.max_baselines:
                    continue
                tracked = TrackedSubject(*subject, Track(now_ns, Sample(now_ns)))
                known.subjects[key] = tracked
            if messages := window.messages.get(LOGS if subject.kind in _TOLD_BY_LOGS else subject):
                tracked.message = messages.most_common(1)[0][0]
            tracked.track.observe(sample, rule, warm_ns)
        if window.requests.total > window.failures:
            self._end_vanished(known, now_ns)

    def signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        for tracked in known.subjects.values():
            if (shifts := tracked.track.shifts) and (rule := self._rules.get(tracked.kind)):
                best = sorted(
                    shifts.values(), key=lambda one: (not one.confirmed, -rule.score(one))
                )
                if any(one.confirmed and one.outcome != ANY_ERROR for one in best):
                    best = [one for one in best if one.outcome != ANY_ERROR]  # it says less
                for shift in best[: 1 if best[0].limit_s else _MOST_FOR_EACH]:
                    signal = self._signal(known.service, tracked, shift, rule)
                    yield (
                        replace(signal, confirmed=False) if _lacks_logs(known, tracked) else signal
                    )

    def _samples(self, known: ServiceBaselines, window: Window) -> Iterator[tuple[Subject, Sample]]:
        yield from window.samples.items()
        if logs := window.samples.get(LOGS):
            # Errors for each millisecond since the last log. Where they are a minority, their
            # share is the better measure, since it does not rise with healthy traffic.
            previous = known.subjects.get("\t".join(_BURSTS))
            errors = logs.counts.get(ANY_ERROR, 0.0)
            elapsed_ns = window.window_ns - previous.track.last_ns if previous else 0
            burst = Sample(window.window_ns, errors + min(elapsed_ns, DAY) / MILLISECOND)
            if errors >= logs.total / 2:
                burst.count(ANY_ERROR, errors, logs.examples.get(ANY_ERROR, ""))
            yield _BURSTS, burst

    def _end_vanished(self, known: ServiceBaselines, now_ns: int) -> None:
        """After a rollback the faulty operation is gone, while the service works."""
        scan_ns = nanoseconds(self._settings.scan_s)
        for tracked in known.subjects.values():
            track = tracked.track
            if track.shifts and now_ns - track.last_ns > max(
                scan_ns, _MISSED_SAMPLES * track.interval_ns
            ):
                track.give_up()

    def _make_room(self, known: ServiceBaselines, now_ns: int) -> None:
        """Unused names go after a day, or as soon as there is no room for new ones."""
        limit = self._settings.max_baselines
        is_full = len(known.subjects) >= limit
        if is_full or now_ns // DAY != known.last_ns // DAY:
            oldest_ns = known.last_ns - (nanoseconds(self._settings.scan_s) if is_full else DAY)
            known.subjects = {
                k: v for k, v in known.subjects.items() if v.track.last_ns >= oldest_ns
            }
        known.bound_callees(limit)

    def _signal(self, service: str, tracked: TrackedSubject, shift: Shift, rule: Rule) -> Signal:
        track, is_duration = tracked.track, shift.limit_s > 0
        before, after, unit = shift.before.rate, shift.after.rate, "share"
        if is_duration:
            before, after, unit = shift.usual_s, histogram.median(shift.bad), "s"
        elif tracked.kind is SignalKind.LOG_BURST:
            before, after, unit = 60_000 * before, 60_000 * after, "a minute"
        is_pattern = tracked.kind in (SignalKind.LOG_ERRORS, SignalKind.STEP_FAILS)
        outcome = shift.outcome if is_pattern and shift.outcome != ANY_ERROR else ""
        is_handler = tracked.step.startswith("child")  # the log says more than a handler's name
        brief_ns = track.last_ns + nanoseconds(self._settings.scan_s)
        return Signal(
            tracked.kind,
            service,
            tracked.name,
            (tracked.message or outcome) if is_handler else (outcome or tracked.message),
            score=round(rule.score(shift), 3),
            confirmed=shift.confirmed,
            since_ns=shift.since_ns,
            last_ns=shift.last_ns,
            expires_ns=track.expires_ns(self._settings) if shift.confirmed else brief_ns,
            before=before if shift.usual_total else None,
            after=after,
            unit=unit,
            events=round(shift.after.events),
            total=round(shift.total),
            trace_id=shift.example,
            step=tracked.step.partition("\t")[2],
            facet=f"{tracked.step}\t{outcome}",
            instance=shift.lone_instance,
            faint=rule.is_faint(shift, track.recent[-1] if track.recent else Sample(0)),
            series=series_id(tracked.kind, tracked.name, tracked.step),
        )


def _forget_what_lacked_logs(known: ServiceBaselines) -> None:
    """Or it would be believed as soon as the logs are back."""
    for tracked in known.subjects.values():
        if (track := tracked.track).shifts and _lacks_logs(known, tracked):
            stopped_ns = known.subjects["\t".join(LOGS)].track.last_ns
            if all(shift.since_ns >= stopped_ns for shift in track.shifts.values()):
                track.recent = [one for one in track.recent if one.window_ns < stopped_ns]
                track.shifts = {}


def _lacks_logs(known: ServiceBaselines, tracked: TrackedSubject) -> bool:
    """When all of a service's logs stop, it is their shipping that failed, more likely than not."""
    logs = known.subjects.get("\t".join(LOGS))
    is_log_step = tracked.step.startswith("logs")
    return is_log_step and logs is not None and logs.track.last_ns < tracked.track.last_ns
