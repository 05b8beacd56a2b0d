"""Merges the tallies of one service and window, whichever partitions they came from."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rootward.analysis import histogram
from rootward.analysis.tracks import Sample
from rootward.events.windows import Measure, SignalKind, Tally

FAILED = "failed"


class Subject(NamedTuple):
    kind: SignalKind
    name: str


class Window:
    """A sample for each thing that is tracked, and the service's totals.

    `peers` maps the addresses that the service calls to who answered there. It is kept up to
    date, so that a call that nobody answers is still booked to the right callee.
    """

    def __init__(self, window_ns: int, tallies: Iterable[Tally], peers: dict[str, str]) -> None:
        self.window_ns = window_ns
        self.samples: dict[Subject, Sample] = {}
        self.requests = Sample(window_ns)
        self.failures = self.unknown = 0
        self.failed_example = ""
        self.calls: Counter[str] = Counter()
        self.nodes: dict[str, str] = {}
        self.namespace = ""
        self.messages: dict[Subject, Counter[str]] = {}
        self._peers = peers
        # Sorting makes the result independent of the order of arrival; calls with a callee
        # come first, to teach the address to those without.
        for tally in sorted(tallies, key=lambda one: (not one.subject, one)):
            self._add(tally)

    def _add(self, tally: Tally) -> None:
        match tally.measure:
            case Measure.REQUEST:
                _time(self.requests, tally)
            case Measure.FAILED_REQUEST:
                self.failures += tally.number
                self.failed_example = min(tally.example, self.failed_example or tally.example)
            case Measure.UNKNOWN_REQUEST:
                self.unknown += tally.number
            case Measure.OPERATION:
                self._sample(SignalKind.OWN_ERRORS, tally.subject).total += tally.number
            case Measure.OWN_ERROR:
                self._fail(Subject(SignalKind.OWN_ERRORS, tally.subject), tally, tally.detail)
            case Measure.SELF_TIME:
                _time(self._sample(SignalKind.SELF_TIME, tally.subject), tally)
            case Measure.GAP:
                _time(self._sample(SignalKind.GAP, tally.subject), tally)
            case Measure.CALL | Measure.LOST_CALL:
                self._add_call(tally)
            case Measure.PLACEMENT:
                self.place(tally.subject, tally.detail, tally.then)

    def place(self, instance: str, node: str, namespace: str) -> None:
        self.namespace = namespace or self.namespace
        if node:
            self.nodes[instance] = node

    def _add_call(self, tally: Tally) -> None:
        callee, peer = tally.subject, tally.detail
        if callee and peer:
            self._peers[peer] = callee
        target = callee or self._peers.get(peer, peer)
        if tally.measure == Measure.LOST_CALL:
            self._fail(Subject(SignalKind.LOST_CALLS, target), tally, tally.then)
            return
        self.calls[target] += tally.number
        self._sample(SignalKind.LOST_CALLS, target).total += tally.number
        if not callee and peer not in self._peers:
            _time(self._sample(SignalKind.SLOW_DEPENDENCY, target), tally)

    def _fail(self, subject: Subject, tally: Tally, message: str) -> None:
        self._sample(*subject).count(FAILED, tally.number, tally.example)
        self.messages.setdefault(subject, Counter())[message] += tally.number

    def _sample(self, kind: SignalKind, name: str) -> Sample:
        subject = Subject(kind, name)
        if subject not in self.samples:
            self.samples[subject] = Sample(self.window_ns)
        return self.samples[subject]


def _time(sample: Sample, tally: Tally) -> None:
    sample.total += tally.number
    sample.count(histogram.NAMES[tally.bucket], tally.number, tally.example)
