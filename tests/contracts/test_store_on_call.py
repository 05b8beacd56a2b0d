"""What every store promises of graphs, figures and silences."""

from dataclasses import replace

from rootward.adapters.store_figures import add_figures, part_of, stored_figures
from rootward.events.figures import Figures, GraphCall, GraphService, ServiceGraph
from rootward.events.silences import Silence
from rootward.events.telemetry import LIVE, Metric, Metrics
from rootward.times import DAY, HOUR, LATEST
from tests.support.stored import NOON, incident


def test_the_latest_graph_is_kept_for_a_week_and_an_incidents_while_it_is(store):
    assert store.graph(LIVE) is None
    graph = ServiceGraph(LIVE, 2, NOON, NOON, [GraphService("a")], [GraphCall("a", "a", 0.5)])
    around = replace(graph, incident_id="inc-1", calls=[])
    store.put_incident(incident())
    for one in (graph, around, replace(graph, revision=1), replace(around, incident_id="gone")):
        store.put_graph(one)

    assert (store.graph(LIVE), store.graph("replay")) == (graph, None)
    store.expire(NOON + 6 * DAY)
    assert store.graph(LIVE) == graph
    store.expire(NOON + 400 * DAY)
    assert (store.graph(LIVE), store.graph_around("gone")) == (None, None)
    assert store.graph_around("inc-1") == around


def test_figures_are_kept_once_apart_from_metrics_and_as_long(store):
    points = [Metric(NOON + at, "cart", "p95", at) for at in range(3)]
    for some in (points, points[1:]):
        add_figures(store, Figures(LIVE, Metrics.of(some)), NOON)
    store.refresh()

    assert list(stored_figures(store, LIVE, part_of("cart"), NOON, NOON + 2).rows()) == points[:2]
    assert len(store.metrics(LIVE, 0, LATEST)) == 0
    store.expire(NOON + 2 * DAY)  # a search server drops whole days
    assert len(stored_figures(store, LIVE, part_of("cart"), 0, LATEST)) == 0


def test_a_silence_is_listed_until_it_ends_and_its_latest_word_counts(store):
    long = Silence("long", "cart", NOON, NOON, NOON + 20 * DAY, "ana", "moving")
    short = Silence("short", "cart", NOON + 1, NOON + 1, NOON + HOUR)
    store.put_silence(long)
    store.put_silence(short)
    assert store.silences(NOON + HOUR - 1) == [short, long]
    assert store.silences(NOON + HOUR) == [long]

    store.put_silence(ended := replace(short, time_ns=NOON + 5, until_ns=NOON + 5))
    store.put_silence(short)
    assert (store.silences(NOON + 5), store.silence("short")) == ([long], ended)
    store.expire(NOON + 10 * DAY)
    assert (store.silence("long"), store.silence("short")) == (long, None)
