"""The detector: merges summaries by service, and reports on each window that all have closed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rootward.analysis.frontier import EndedStreams
from rootward.detector.merging import merged
from rootward.detector.service import ServiceDetector
from rootward.detector.state import OpenWindows, ServiceBaselines
from rootward.events.handler import Handler
from rootward.events.telemetry import Metric
from rootward.events.windows import NODE_PREFIX, Progress, Report, ServiceReport, Summary, Tally
from rootward.settings.model import Settings
from rootward.times import DAY, nanoseconds

_FORGOTTEN_AFTER_NS = 35 * DAY


class Detector(Handler):
    def __init__(
        self, settings: Settings, partition: int, partitions: int, draws: bool = True
    ) -> None:
        """With `draws`, reports carry the figures that charts need."""
        self.counts = Counter()
        self._length_ns = nanoseconds(settings.windows.length_s)
        self._detector = ServiceDetector(settings, draws)
        self._partition, self._partitions = partition, partitions
        self._open: dict[str, OpenWindows] = {}
        self._baselines: defaultdict[str, dict[str, ServiceBaselines]] = defaultdict(dict)
        self._ended = EndedStreams()

    def handle(self, event: object, offset: int) -> list[Report]:
        if not isinstance(event, Summary) or event.stream in self._ended:
            return []
        waiting = self._open.setdefault(event.stream, OpenWindows(event.stream))
        new_from_ns = waiting.frontier.admit(event.progress)
        if new_from_ns is None:
            self.counts["redelivered_summaries"] += 1
            return []
        if len(event.tallies):
            waiting.tallies.append(event.tallies.pick(event.tallies.window_ns >= new_from_ns))
        if len(event.metrics):
            waiting.metrics.append(event.metrics.pick(event.metrics.time_ns >= new_from_ns))
        through_ns, final = waiting.frontier.through_ns, waiting.frontier.final
        if through_ns <= waiting.closed_ns and not final:
            return []
        services = self._close(waiting, through_ns)
        if final:
            del self._open[event.stream]
            self._baselines.pop(event.stream, None)
            self._ended.add(event.stream)
        gaps = waiting.frontier.gaps.since(0)
        progress = Progress(self._partition, self._partitions, through_ns, final, gaps=gaps)
        return [Report(event.stream, progress, services)]

    def state(self) -> Mapping[str, object]:
        return {
            "ended": self._ended,
            **{f"windows/{stream}": waiting for stream, waiting in self._open.items()},
            **{
                f"baselines/{stream}/{service}": known
                for stream, services in self._baselines.items()
                for service, known in services.items()
            },
        }

    def restore(self, state: Mapping[str, object]) -> None:
        for record in state.values():
            match record:
                case EndedStreams():
                    self._ended = record
                case OpenWindows():
                    self._open[record.stream] = record
                case ServiceBaselines():
                    self._baselines[record.stream][record.service] = record

    def _close(self, waiting: OpenWindows, through_ns: int) -> list[ServiceReport]:
        tallies: defaultdict[tuple[int, str], list[Tally]] = defaultdict(list)
        due = [one.pick(one.window_ns < through_ns) for one in waiting.tallies]
        for tally in merged(due).rows():
            tallies[tally.window_ns, tally.service].append(tally)
        points: defaultdict[tuple[int, str], list[Metric]] = defaultdict(list)
        for metrics in waiting.metrics:
            for point in metrics.pick(metrics.time_ns < through_ns).rows():
                if point.service or point.node:  # else it is about a whole namespace
                    window_ns = point.time_ns - point.time_ns % self._length_ns
                    points[window_ns, point.service or NODE_PREFIX + point.node].append(point)
        waiting.tallies = [
            one.take(later)
            for one in waiting.tallies
            if (later := one.window_ns >= through_ns).any()
        ]
        waiting.metrics = [
            one.take(later) for one in waiting.metrics if (later := one.time_ns >= through_ns).any()
        ]
        waiting.closed_ns = through_ns

        baselines, reports = self._baselines[waiting.stream], []
        for key in sorted(tallies.keys() | points.keys()):
            window_ns, service = key
            known = baselines.get(service)
            if known is None or known.last_ns < window_ns - _FORGOTTEN_AFTER_NS:
                known = baselines[service] = ServiceBaselines(waiting.stream, service, window_ns)
            whole = not waiting.frontier.gaps.covers(service, window_ns)
            report = self._detector.report(known, window_ns, tallies[key], points[key], whole)
            reports.append(report)
        for service, known in list(baselines.items()):
            if known.last_ns < through_ns - _FORGOTTEN_AFTER_NS:
                del baselines[service]
        return reports
