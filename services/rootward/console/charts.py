"""An incident's charts, from stored window figures. What cannot change is read only once."""

from collections import OrderedDict
from collections.abc import Collection
from threading import Lock
from typing import Any

import numpy as np

from rootward.adapters.store import Store
from rootward.adapters.store_figures import part_of, stored_figures
from rootward.analysis.charting import MOST_CHARTS, Chart, Period, chart_of, period_of, wanted_for
from rootward.events.incidents import Incident
from rootward.events.telemetry import LIVE, Metrics
from rootward.settings.model import WindowSettings
from rootward.times import SECOND, iso, nanoseconds

_BLOCK_NS = 300 * SECOND
_MOST_BLOCKS = 24
_REMEMBERED = 10_000  # series in a block

Series = tuple[str, str]  # of a service
Values = dict[int, float]


class Charts:
    def __init__(self, store: Store, windows: WindowSettings) -> None:
        self._store, self._window_ns = store, nanoseconds(windows.length_s)
        self._known: OrderedDict[tuple[str, Series, Period], Values] = OrderedDict()
        self._lock = Lock()

    def of(self, incident: Incident) -> list[dict[str, Any]]:
        stream, wanted = incident.stream, wanted_for(incident)
        if not (wanted and (graph := self._store.graph(stream))):
            return []
        since_ns, until_ns = period_of(incident, graph.through_ns)
        blocks = _blocks(since_ns, until_ns, incident.began_ns, is_sampled=stream == LIVE)
        figures = {(one.trend.service, one.trend.series): Values() for one in wanted}
        with self._lock:
            for block in blocks:
                for series, values in self._read(stream, figures.keys(), block).items():
                    figures[series] |= {t: v for t, v in values.items() if t >= since_ns}
        charts = (
            chart_of(one, figures[one.trend.service, one.trend.series], blocks, self._window_ns)
            for one in wanted
        )
        # With one operation, its figures and its service's are the same.
        distinct: dict[object, Chart] = {}
        for chart in filter(None, charts):
            distinct.setdefault((chart.trend.service, *chart.points), chart)
        return list(map(_json, distinct.values()))[:MOST_CHARTS]

    def _read(self, stream: str, wanted: Collection[Series], block: Period) -> dict[Series, Values]:
        """A block ends where the stored figures do, so it never changes: a later one is longer."""
        known, parts, found = self._known, dict[int, Metrics](), {}
        for series in wanted:
            if (key := (stream, series, block)) not in known:
                if (part := part_of(series[0])) not in parts:
                    parts[part] = stored_figures(self._store, stream, part, *block)
                known[key] = _values(parts[part], series)
            known.move_to_end(key)
            found[series] = known[key]
        while len(known) > _REMEMBERED:
            known.popitem(last=False)
        return found


def _blocks(since_ns: int, until_ns: int, onset_ns: int, is_sampled: bool) -> list[Period]:
    """They begin at round times, so that the next request asks for the same ones.

    Of a long live incident the onset and the end are read whole, and the rest at intervals.
    """
    step_ns = _BLOCK_NS
    while until_ns - since_ns > step_ns * _MOST_BLOCKS:
        step_ns *= 2
    starts, length_ns = set(range(since_ns - since_ns % step_ns, until_ns, step_ns)), step_ns
    if is_sampled:
        length_ns = _BLOCK_NS
        near = (at + n * _BLOCK_NS for at in (onset_ns, until_ns) for n in range(-2, 3))
        starts |= {at - at % _BLOCK_NS for at in near if since_ns <= at}
    return [(at, min(at + length_ns, until_ns)) for at in sorted(starts) if at < until_ns]


def _values(points: Metrics, series: Series) -> Values:
    if not all(text in points.strings for text in series):
        return {}
    service, name = map(points.strings.index, series)
    rows = (points.service == service) & (points.name == name) & np.isfinite(points.value)
    return dict(zip(points.time_ns[rows].tolist(), points.value[rows].tolist(), strict=True))


def _json(chart: Chart) -> dict[str, Any]:
    return {
        "service": chart.trend.service,
        "title": chart.trend.title,
        "unit": chart.trend.unit,
        "points": [[iso(time_ns), _short(value)] for time_ns, value in chart.points],
        "baseline": None if chart.baseline is None else _short(chart.baseline),
        "onset": iso(chart.onset_ns),
    }


def _short(value: float) -> float:
    return float(f"{value:.5g}")
