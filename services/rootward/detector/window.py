"""Merges the tallies of one service and window, whichever partitions they came from."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from rootward.analysis import histogram
from rootward.analysis.samples import Sample
from rootward.events.telemetry import Level
from rootward.events.windows import (
    END,
    ERROR_HANDLER,
    FAILED_END,
    FAILED_STEP,
    Measure,
    Sequence,
    SignalKind,
    Tally,
)

FAILED = "failed"
ANY_ERROR = "any error"
_SEVERAL = "?"
_SEQUENCES = [sequence.name.lower() for sequence in Sequence]
_WORTH_ATTRIBUTING_S = 0.01
_NOT_OF_SPANS = {Measure.LOG, Measure.FAILED_LOGIN, Measure.PLACEMENT}
# Looking these up in their enums for each tally takes longer than the work.
_CALL, _ENDS_EARLY, _STEP_FAILS = Measure.CALL.value, SignalKind.ENDS_EARLY, SignalKind.STEP_FAILS


class Subject(NamedTuple):
    kind: SignalKind
    name: str
    step: str = ""


LOGS = Subject(SignalKind.LOG_ERRORS, "")


class Window:
    """A sample for each thing that is tracked, and the service's totals.

    `callees` maps the addresses that the service calls, and the places in its code from which it
    calls without one, to who answered. It is kept up to date, so that a call that nobody
    answers is still booked to the right callee. Instances that are `starting` may be slow.
    """

    def __init__(
        self,
        window_ns: int,
        tallies: Iterable[Tally],
        callees: dict[str, str],
        starting: Collection[str],
    ) -> None:
        self.window_ns = window_ns
        self.samples: dict[Subject, Sample] = {}
        self.requests = Sample(window_ns)
        self.requests_by: dict[str, Sample] = {}  # operation
        self.failures = self.unknown = self.roots = 0
        self.failed_example = ""
        self.calls: Counter[str] = Counter()
        self.call_seconds: dict[str, float] = {}
        self.nodes: dict[str, str] = {}
        self.namespace = ""
        self.messages: dict[Subject, Counter[str]] = {}
        self.failed_logins: Counter[str] = Counter()
        self._callees, self._starting = callees, starting
        # Sorting makes the result independent of the order of arrival. Answered calls come
        # first, to teach the others who is meant.
        in_order = sorted(tallies)
        in_order.sort(key=_is_answered, reverse=True)
        self.has_spans = any(tally.measure not in _NOT_OF_SPANS for tally in in_order)
        for tally in in_order:
            if add := _ADDERS.get(tally.measure):  # a newer summarizer may count more
                add(self, tally)

    def place(self, instance: str, node: str, namespace: str) -> None:
        self.namespace = namespace or self.namespace
        if node:
            self.nodes[instance] = node

    def excuse_missing_steps(self) -> None:
        self.samples = {
            subject: sample
            for subject, sample in self.samples.items()
            if subject.kind is not SignalKind.ENDS_EARLY
        }

    def _add_request(self, tally: Tally) -> None:
        if tally.subject not in self.requests_by:
            self.requests_by[tally.subject] = Sample(self.window_ns)
        _time(self.requests, tally)
        _time(self.requests_by[tally.subject], tally)

    def _add_failed_request(self, tally: Tally) -> None:
        self.failures += tally.number
        self.failed_example = min(tally.example, self.failed_example or tally.example)

    def _add_unknown_request(self, tally: Tally) -> None:
        self.unknown += tally.number

    def _add_root_request(self, tally: Tally) -> None:
        self.roots += tally.number

    def _add_operation(self, tally: Tally) -> None:
        self._sample(SignalKind.OWN_ERRORS, tally.subject).grow(tally.number, tally.instance)

    def _add_self_time(self, tally: Tally) -> None:
        if tally.instance not in self._starting:
            _time(self._sample(SignalKind.SELF_TIME, tally.subject), tally)

    def _add_gap(self, tally: Tally) -> None:
        _time(self._sample(SignalKind.GAP, tally.subject), tally)

    def _add_own_error(self, tally: Tally) -> None:
        callee = self._callees.get(tally.then, _SEVERAL)
        if callee == _SEVERAL:
            self._fail(Subject(SignalKind.OWN_ERRORS, tally.subject), tally, tally.detail)
        else:  # a span that names no peer, where a call to this callee has always stood
            self.calls[callee] += tally.number
            self._sample(SignalKind.LOST_CALLS, callee).grow(tally.number)
            self._fail(
                Subject(SignalKind.LOST_CALLS, callee), tally._replace(instance=""), tally.detail
            )

    def _add_call(self, tally: Tally) -> None:
        callee, peer, known = tally.subject, tally.detail, self._callees
        if _is_answered(tally):
            if peer:
                known[peer] = callee
            elif site := tally.then:
                known[site] = callee if known.get(site, callee) == callee else _SEVERAL
        target = callee or known.get(peer, peer)
        if tally.measure == Measure.LOST_CALL:
            self._fail(Subject(SignalKind.LOST_CALLS, target), tally, tally.then)
            return
        self.calls[target] += tally.number
        seconds = histogram.SECONDS[histogram.NAMES[tally.bucket]]
        self.call_seconds[target] = self.call_seconds.get(target, 0.0) + seconds * tally.number
        self._sample(SignalKind.LOST_CALLS, target).grow(tally.number)
        if not callee and peer not in known:
            _time(self._sample(SignalKind.SLOW_DEPENDENCY, target), tally)

    def _add_step(self, tally: Tally) -> None:
        if step := _step_of(tally):
            self._sample(_ENDS_EARLY, tally.subject, step).total += tally.number
            self._sample(_STEP_FAILS, tally.subject, step).total += tally.number

    def _add_transition(self, tally: Tally) -> None:
        if not (step := _step_of(tally)):
            return
        ends = self._sample(_ENDS_EARLY, tally.subject, step)
        if tally.then == END:
            ends.count(END, tally.number, tally.example)
        elif tally.then.startswith(FAILED_STEP):
            # Spans that say they failed have signals of their own, which know where it began.
            is_told = tally.bucket == Sequence.LOGS or ERROR_HANDLER.search(tally.then)
            if is_told and tally.then != FAILED_END:
                fails = self._sample(_STEP_FAILS, tally.subject, step)
                fails.count(tally.then.removeprefix(FAILED_STEP), tally.number, tally.example)
            # When an error stops, its spans end there instead, which is no early return.
            ends.total = max(ends.total - tally.number, ends.counts.get(END, 0.0))

    def _add_placement(self, tally: Tally) -> None:
        self.place(tally.instance, tally.subject, tally.detail)

    def _add_failed_login(self, tally: Tally) -> None:
        self.failed_logins[tally.subject] += tally.number

    def _add_log(self, tally: Tally) -> None:
        sample = self._sample(*LOGS)
        sample.grow(tally.number, tally.instance)
        if tally.bucket >= Level.ERROR:
            for outcome in (tally.subject, ANY_ERROR):
                sample.count(outcome, tally.number, tally.example, tally.instance)
            self.messages.setdefault(LOGS, Counter())[tally.subject] += tally.number

    def _fail(self, subject: Subject, tally: Tally, message: str) -> None:
        self._sample(*subject).count(FAILED, tally.number, tally.example, tally.instance)
        self.messages.setdefault(subject, Counter())[message] += tally.number

    def _sample(self, kind: SignalKind, name: str, step: str = "") -> Sample:
        subject: Any = kind, name, step  # equal to a Subject, and far quicker to make
        if (sample := self.samples.get(subject)) is None:
            sample = Sample(self.window_ns, 0.0, {}, {}, {}, {})
            self.samples[tuple.__new__(Subject, subject)] = sample
        return sample


_ADDERS: dict[int, Callable[[Window, Tally], None]] = {
    Measure.REQUEST: Window._add_request,
    Measure.FAILED_REQUEST: Window._add_failed_request,
    Measure.UNKNOWN_REQUEST: Window._add_unknown_request,
    Measure.ROOT_REQUEST: Window._add_root_request,
    Measure.OPERATION: Window._add_operation,
    Measure.SELF_TIME: Window._add_self_time,
    Measure.OWN_ERROR: Window._add_own_error,
    Measure.CALL: Window._add_call,
    Measure.LOST_CALL: Window._add_call,
    Measure.GAP: Window._add_gap,
    Measure.STEP: Window._add_step,
    Measure.TRANSITION: Window._add_transition,
    Measure.LOG: Window._add_log,
    Measure.PLACEMENT: Window._add_placement,
    Measure.FAILED_LOGIN: Window._add_failed_login,
}


def _step_of(tally: Tally) -> str:
    """Empty for a failed step: what follows an error is the error's doing."""
    is_failed = tally.detail.startswith(FAILED_STEP)
    return "" if is_failed else f"{_SEQUENCES[tally.bucket]}\t{tally.detail}"


def _is_answered(tally: Tally) -> bool:
    return tally.measure == _CALL and bool(tally.subject)


def _time(sample: Sample, tally: Tally) -> None:
    bucket = histogram.NAMES[tally.bucket]
    instance = tally.instance if histogram.SECONDS[bucket] > _WORTH_ATTRIBUTING_S else ""
    sample.grow(tally.number, tally.instance)
    sample.count(bucket, tally.number, tally.example, instance)
