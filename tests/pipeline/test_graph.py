"""The graph that the observer gives for people."""

from dataclasses import replace

import pytest

from rootward.adapters.bus import MAX_MESSAGE_BYTES
from rootward.analysis import graph_views
from rootward.events.codec import encode
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.incidents import Cause, Entity, EntityKind
from rootward.events.telemetry import LIVE
from rootward.events.windows import Progress, Report, ServiceReport
from rootward.observer.handler import Observer
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from tests.support.clusters import app, node
from tests.support.pipeline import events_of
from tests.support.stored import incident
from tests.support.traffic import Fault, at, traffic
from tests.support.watching import watched


def graphs_of(made, **options):
    kept = []
    run_directly(events_of(made, **options), Settings(), kept.append)
    return [one for one in kept if isinstance(one, ServiceGraph)]


def reported(observer, second, *services):
    """The graphs that follow the window which begins then."""
    reports = [replace(one, window_ns=at(second)) for one in services]
    made = observer.handle(Report(LIVE, Progress(0, 1, at(second + 10)), reports), 0)
    return [one for one in made if isinstance(one, ServiceGraph)]


def serving(name, requests=10, **calls):
    return ServiceReport(0, name, requests=requests, calls=calls)


def test_it_has_each_service_and_call_with_the_last_minutes_figures():
    made = traffic(180, Fault("errors", "index", 100, size=0.4), rate=4)
    graph = [one for one in graphs_of(made) if not one.incident_id][-1]

    services = {one.name: one for one in graph.services}
    served = [one for one in made.spans if one.operation == "GET /index" and one.time_ns >= at(120)]
    failed = sum(bool(one.message) for one in served)
    assert services["index"].rate == pytest.approx(len(served) / 60, rel=0.001)
    assert services["index"].error_rate == pytest.approx(failed / len(served), rel=0.001)
    assert [name for name, one in services.items() if one.external] == ["postgresql/stock"]
    calls = {(one.caller, one.callee): one.rate for one in graph.calls}
    assert calls["stock", "postgresql/stock"] == services["postgresql/stock"].rate > 0
    assert len(calls) == 7


def test_the_last_one_is_the_same_however_the_data_was_cut():
    made = traffic(100)
    fine, coarse = (graphs_of(made, step_s=step_s)[-1] for step_s in (7, 500))
    assert replace(fine, revision=0) == replace(coarse, revision=0)


def test_it_comes_twice_a_minute_and_at_once_when_its_shape_changes():
    observer = Observer(Settings())
    sent = [bool(reported(observer, second, serving("web"))) for second in range(0, 60, 10)]
    assert sent == [True, False, True, False, False, True]

    [graph] = reported(observer, 60, serving("web", cache=3))
    assert [(one.caller, one.callee) for one in graph.calls] == [("web", "cache")]
    [graph] = reported(observer, 300)
    assert {one.rate for one in (*graph.services, *graph.calls)} == {0}


def test_a_cluster_adds_its_workloads_and_the_calls_that_they_are_set_to_make():
    web = app("web", container={"env": [{"name": "CART_URL", "value": "http://cart:8080"}]})
    graph = watched({0: [node("n1"), web, app("cart")]}, 4).graphs[-1]

    assert [(one.name, one.nodes, one.external, one.rate) for one in graph.services] == [
        ("cart", ["n1"], False, None),
        ("web", ["n1"], False, None),
    ]
    assert [(one.caller, one.callee, one.rate) for one in graph.calls] == [("web", "cart", None)]


def test_a_huge_system_keeps_its_busiest_and_fits_in_a_message():
    names = [f"{number:04}".ljust(253, "\U0001f332") for number in range(1100)]
    services = [
        serving(name, number + 1, **dict.fromkeys(names[-6:], 1))
        for number, name in enumerate(names)
    ]
    [graph] = reported(Observer(Settings()), 0, *services, serving("x" * 100_000))

    assert [one.name for one in graph.services] == names[100:]
    assert (graph.left_out, len(graph.calls)) == (100, graph_views.MOST_CALLS)
    assert len(encode(graph)) < MAX_MESSAGE_BYTES


def test_an_incidents_part_has_its_services_and_their_neighbours():
    graphs = graphs_of(traffic(200, Fault("slow", "index", 120)))
    around = [one for one in graphs if one.incident_id][-1]
    assert [one.name for one in around.services] == ["index", "orders", "search", "web"]


def test_the_part_of_a_nodes_incident_has_what_runs_there():
    placed = [replace(serving(name), nodes={"0": name[0]}) for name in ("a1", "a2", "b1")]
    [graph] = reported(Observer(Settings()), 0, *placed)
    about = incident(causes=[Cause(Entity(EntityKind.NODE, "a"), "node.kubelet", 1.0, [])])
    assert [one.name for one in graph_views.around(graph, about).services] == ["a1", "a2"]


def test_drawing_changes_no_incident_and_is_not_done_unasked():
    made, kept = traffic(200, Fault("cpu", "index", 120)), []
    drawn = run_directly(events_of(made), Settings(), kept.append).incidents

    assert drawn == run_directly(events_of(made), Settings()).incidents != []
    assert any(isinstance(one, Figures) for one in kept)
    assert reported(Observer(Settings(), draws=False), 0, serving("web")) == []
