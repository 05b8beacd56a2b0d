"""Passes on what is to be drawn. Nothing that the observer decides depends on it."""

from collections.abc import Collection, Iterator
from zlib import crc32

from rootward.analysis import graph_views
from rootward.analysis.recent_traffic import PERIOD_NS
from rootward.analysis.trends import ERROR_SHARE, P95, REQUESTS
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.incidents import Incident
from rootward.events.telemetry import Metric, Metrics
from rootward.events.windows import ServiceReport
from rootward.observer.state import StreamState
from rootward.settings.model import WindowSettings
from rootward.times import nanoseconds


def survey(
    state: StreamState,
    reports: Collection[ServiceReport],
    revised: Collection[Incident],
    windows: WindowSettings,
) -> Iterator[Figures | ServiceGraph]:
    """After an event that brought those reports and revisions."""
    known, window_ns = state.survey, nanoseconds(windows.length_s)
    for report in reports:
        known.traffic.learn(report, window_ns)
    if points := [point for report in reports for point in _points(report)]:
        yield Figures(state.stream, Metrics.of(points))

    time_ns = max(state.frontier.through_ns, state.cluster.judged_ns)
    names, calls = graph_views.shape_of(state.topology)
    shape = _digest(sorted(names), sorted(calls.items()))
    is_due = state.frontier.final or time_ns // PERIOD_NS != known.time_ns // PERIOD_NS
    is_due |= shape != known.shape
    open_ones = {case.incident.id: case.incident for case in state.cases}
    incidents = open_ones | {one.id: one for one in revised if one.id not in state.agency.closed}
    about = {id: _digest(graph_views.services_in(one)) for id, one in incidents.items()}
    stale = [one for id, one in incidents.items() if is_due or about[id] != known.about.get(id)]
    known.about = {id: about[id] for id in open_ones}
    # Charts reach as far as the last graph, so it comes with every window of an incident.
    if not names or not (is_due or stale or (reports and open_ones)):
        return

    known.revision, known.time_ns, known.shape = max(known.revision + 1, time_ns), time_ns, shape
    through_ns = state.frontier.through_ns
    parts = graph_views.describe(state.topology, *known.traffic.until(through_ns, window_ns))
    whole = ServiceGraph(state.stream, known.revision, time_ns, through_ns, *parts)
    troubled = (name for one in open_ones.values() for name in graph_views.services_in(one))
    yield graph_views.bounded(whole, troubled)
    yield from (graph_views.around(whole, incident) for incident in stale)


def _digest(*parts: object) -> int:
    return crc32(repr(parts).encode(errors="replace"))


def _points(report: ServiceReport) -> Iterator[Metric]:
    figures = dict(report.figures)
    if report.requests:
        figures |= {REQUESTS: report.requests, P95: report.p95_s}
    if (judged := report.requests - report.unknown) > 0:
        figures[ERROR_SHARE] = report.failures / judged
    return (Metric(report.window_ns, report.service, *figure) for figure in figures.items())
