"""An incident's charts show what the telemetry held, at a bounded cost."""

from contextlib import closing
from dataclasses import replace
from statistics import fmean

import pytest

from rootward.adapters.sqlite_store import SqliteStore
from rootward.adapters.store_figures import add_figures
from rootward.analysis.charting import MOST_CHARTS, MOST_POINTS
from rootward.console.charts import Charts
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.telemetry import LIVE, Metric, Metrics
from rootward.runtime.dossiers import run_for_dossiers
from rootward.settings.model import Settings
from rootward.times import DAY, HOUR, SECOND, iso
from tests.support.pipeline import events_of
from tests.support.stored import NOON, incident
from tests.support.traffic import CHAIN, START_NS, Fault, Traffic, at, traffic


def charts_of(made):
    [dossier] = run_for_dossiers(events_of(made), Settings())[1]
    assert dossier["unavailable"] == {}
    assert 0 < len(dossier["charts"]) <= MOST_CHARTS
    return dossier["charts"]


def mean_between(chart, begin, end):
    return fmean(value for time, value in chart["points"] if iso(at(begin)) <= time < iso(at(end)))


@pytest.mark.parametrize(
    ("fault", "service", "title", "unit", "before", "during"),
    [
        (Fault("cpu", "billing", 120), "billing", "cpu_percent", "share", 0.3, 0.98),
        (Fault("slow", "billing", 120), "billing", "spent in billing itself", "s", 0.003, 0.52),
        (Fault("errors", "billing", 120), "billing", "a failure begins", "share", 0, 0.5),
        (Fault("down", "billing", 120), "orders", "Calls to billing", "share", 0, 1),
        (Fault("logs", "billing", 120), "billing", "Errors logged", "1/s", 0, 2),
    ],
    ids=lambda one: getattr(one, "kind", ""),
)
def test_the_first_charts_show_the_evidence(fault, service, title, unit, before, during):
    charts = charts_of(traffic(200, fault, calls=CHAIN, rate=4))
    [chart] = [one for one in charts[:3] if title in one["title"]]

    assert (chart["service"], chart["unit"]) == (service, unit)
    assert chart["baseline"] == pytest.approx(before, rel=0.2)
    assert mean_between(chart, 0, 120) == pytest.approx(before, rel=0.2)
    assert mean_between(chart, 120, 200) == pytest.approx(during, rel=0.2)
    assert iso(at(110)) <= chart["onset"] <= iso(at(130))
    assert ("web", "Latency, 95th percentile") in [(c["service"], c["title"]) for c in charts]


def test_they_end_a_little_after_the_incident():
    made = traffic(700, Fault("errors", "billing", 120, 160), calls=CHAIN)
    [dossier] = run_for_dossiers(events_of(made), Settings())[1]
    assert dossier["resolved_at"] < dossier["charts"][0]["points"][-1][0] < iso(at(600))


def test_hourly_data_is_shown_from_hours_before():
    values = [0.3 + hour % 3 / 100 for hour in range(48)] + [0.99] * 6
    points = [
        Metric(START_NS + n * HOUR, "db", "cpu_percent", 100 * v) for n, v in enumerate(values)
    ]
    [chart] = charts_of(Traffic(metrics=points))
    shown = [value for _, value in chart["points"]]
    assert len(shown) >= 9 and shown == pytest.approx(values[-len(shown) :])


class Counting:
    """A store that counts the points that are read."""

    def __init__(self, store):
        self.store, self.graph, self.read = store, store.graph, 0

    def metrics(self, *which):
        found = self.store.metrics(*which)
        self.read += len(found)
        return found

    def serve(self, since_ns, until_ns, requests):
        windows = range(since_ns, until_ns, 10 * SECOND) if requests else []
        points = Metrics.of(Metric(time_ns, "cart", "requests", requests) for time_ns in windows)
        add_figures(self.store, Figures(LIVE, points), NOON)
        self.store.put_graph(ServiceGraph(LIVE, until_ns, until_ns, until_ns, [], []))


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db", Settings())) as store:
        yield Counting(store)


def test_asking_again_reads_only_what_is_new_and_no_traffic_is_zero(store):
    charts = Charts(store, Settings().windows)
    store.serve(NOON - HOUR, NOON + 600 * SECOND, 50)
    [first], read = charts.of(incident()), store.read
    assert (charts.of(incident()), store.read, read) == ([first], read, 120)

    store.serve(NOON + 600 * SECOND, NOON + 620 * SECOND, 20)
    store.serve(NOON + 620 * SECOND, NOON + 640 * SECOND, 0)
    [chart] = charts.of(incident())
    assert [value for _, value in chart["points"]] == [5] * 120 + [2, 2, 0, 0]
    assert (chart["baseline"], store.read) == (5, read + 2)


def test_of_a_day_long_incident_a_sample_is_read_with_its_onset_and_end(store):
    store.serve(NOON - HOUR, NOON, 50)
    store.serve(NOON, NOON + DAY - 900 * SECOND, 20)
    store.serve(NOON + DAY - 900 * SECOND, NOON + DAY, 70)
    [chart] = Charts(store, Settings().windows).of(incident())

    values = [value for _, value in chart["points"]]
    assert (values[0], values[len(values) // 2], values[-1]) == (5, 2, 7)
    assert len(values) <= MOST_POINTS
    assert store.read < 1100  # of 9,000


def test_without_figures_there_are_no_charts(store):
    charts = Charts(store, Settings().windows)
    assert charts.of(incident()) == []
    store.serve(NOON - HOUR, NOON + HOUR, 5)
    assert charts.of(replace(incident(), causes=[])) == []
    assert charts.of(incident(opened_ns=NOON + DAY, began_ns=NOON + DAY)) == []
