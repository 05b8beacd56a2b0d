"""The method through the summarizer, the detector and the observer."""

import random
from collections import deque

import pytest

from rootward.detector.state import ServiceBaselines
from rootward.events.alerts import Alert
from rootward.events.codec import Decoder, encode
from rootward.events.incidents import Incident
from rootward.events.routing import route
from rootward.events.telemetry import Level, Log, Metric, MetricKind
from rootward.runtime.services import DETECTOR, OBSERVER, SUMMARIZER
from rootward.settings.load import load
from rootward.settings.model import Settings
from tests.support.pipeline import STREAM, events_of, incidents_of, run_partitioned, seconds
from tests.support.traffic import Fault, Traffic, at, traffic

PUBLISHED = load({"ROOTWARD_DETECTION_METHOD": "graphrca"})


def published(**sections):
    detection = {"method": "graphrca", **sections.pop("detection", {})}
    return Settings.model_validate({"detection": detection, **sections})


# At the paper's threshold of 3, noise alerts too.
CALM = published(detection={"z_threshold": 8})


def names(incident):
    return [cause.entity.name for cause in incident.causes]


def said(cause):
    return "\n".join(evidence.text for evidence in cause.evidence)


def gauge(values, every_s=60, name="queue_length", **more):
    points = [Metric(at(n * every_s), "api", name, value, **more) for n, value in enumerate(values)]
    return Traffic(metrics=points)


def test_a_slow_service_is_found_ranked_with_its_callers_and_resolved():
    made = traffic(600, Fault("slow", "vault", 200, 260))
    (incident,) = incidents_of(made, settings=CALM)
    assert (seconds(incident.began_ns), seconds(incident.opened_ns)) == (200, 215)
    assert sorted(names(incident)) == ["billing", "orders", "vault", "web"]
    assert {cause.kind for cause in incident.causes} == {"unknown"}
    vault = names(incident).index("vault")
    assert "silent bottleneck" in said(incident.causes[vault])
    assert incident.fault_tree[vault].path == ["web", "orders", "billing", "vault"]
    assert incident.title.endswith("an alert on the latency of vault")
    assert (incident.severity, incident.status) == ("high", "resolved")


def test_the_ranking_outlasts_the_ewma_learning_the_fault():
    (incident,) = incidents_of(traffic(600, Fault("slow", "vault", 200)), settings=CALM, at_s=200)
    # z is over 10 for all four, so Eq. 4 gives each 0.35 + 0.06 and about 0.10; tau adds 0.25.
    assert [cause.confidence > 0.49 for cause in incident.causes] == [True] * 4


def test_errors_alert_and_the_top_suspects_have_their_logs_quoted():
    made = traffic(300, Fault("errors", "billing", 200, size=0.9))
    for service in ("web", "orders", "billing"):
        made.logs += [Log(at(s), service, "card declined", Level.ERROR) for s in range(200, 300)]
    settings = published(detection={"z_threshold": 1000}, graphrca={"log_suspects": 2})
    (incident,) = incidents_of(made, settings=settings)
    assert "an alert on the error rate of" in incident.title
    assert incident.severity == "critical"
    assert ["card declined" in said(cause) for cause in incident.causes[:2]] == [True, True]
    assert all("card declined" not in said(cause) for cause in incident.causes[2:])


def test_eq_2_applies_to_a_metric():
    # S = 10, 10.6, 10.72, 11.404, 10.6828; sigma = sqrt(10 / 4); z = 9.3172 / 1.58114
    (incident,) = incidents_of(gauge([10, 12, 11, 13, 9, 20, *[11, 12] * 10]), settings=PUBLISHED)
    evidence = incident.causes[0].evidence[0]
    assert (evidence.before, evidence.after) == (10.68, 20)
    assert evidence.text.endswith("z = 5.89")
    # Known 15 s after its window began; then ten samples, and a minute of recovery.
    assert (seconds(incident.opened_ns), seconds(incident.resolved_ns)) == (315, 315 + 600 + 60)


def test_a_counter_is_judged_by_its_rate_and_an_ignored_metric_not_at_all():
    totals = [0, 60, 130, 190, 260, 320, 390, 450, 5000]
    counter = gauge(totals, kind=MetricKind.COUNTER)
    assert [seconds(one.began_ns) for one in incidents_of(counter, settings=PUBLISHED)] == [480]
    ignoring = published(detection={"metrics": {"queue_*": "ignored"}})
    assert incidents_of(counter, settings=ignoring) == []


def test_nan_and_a_constant_series_open_nothing():
    values = [0.1] * 20 + [float("nan"), float("inf"), 0.1]
    assert incidents_of(gauge(values), settings=PUBLISHED) == []


def test_a_webhook_alone_names_its_service():
    alert = Alert(STREAM, "f", "HighLatency", True, at(100), at(100), service="orders")
    (incident,) = incidents_of(traffic(120), settings=CALM, alerts=[alert])
    assert names(incident) == ["orders"]


@pytest.fixture(scope="module")
def noisy():
    made = traffic(400, Fault("slow", "vault", 150, 200), Fault("errors", "index", 300))
    expected = incidents_of(made, settings=PUBLISHED)
    assert len(expected) > 1
    return made, sorted(expected, key=lambda one: one.id)


@pytest.mark.parametrize("partitions", [2, 5])
def test_partitions_and_their_order_change_nothing(noisy, partitions):
    made, expected = noisy
    found = run_partitioned(
        events_of(made, step_s=7), partitions, random.Random(partitions), PUBLISHED
    )
    assert sorted(found, key=lambda one: one.id) == expected


def with_restarts(events, settings):
    """After each event, the detector and the observer start anew from their state in Avro."""
    services = {one.topic: one for one in (SUMMARIZER, DETECTOR, OBSERVER)}
    handlers = {topic: one.handler(settings, 0, 1) for topic, one in services.items()}
    decoder, queue = Decoder([*DETECTOR.keeps, *OBSERVER.keeps]), deque(events)
    while queue:
        for topic, _, event, _ in route(queue.popleft(), lambda _: 1):
            if isinstance(event, Incident):
                yield event
            if topic not in handlers:
                continue
            queue += handlers[topic].handle(event, 0)
            if topic != SUMMARIZER.topic:
                saved = {k: decoder.decode(encode(v)) for k, v in handlers[topic].state().items()}
                handlers[topic] = services[topic].handler(settings, 0, 1)
                handlers[topic].restore(saved)
                yield from saved.values()


def test_restarts_change_nothing(noisy):
    made, expected = noisy
    seen = with_restarts(events_of(made), PUBLISHED)
    found = {one.id: one for one in seen if isinstance(one, Incident)}
    assert sorted(found.values(), key=lambda one: one.id) == expected


def test_the_detectors_state_is_bounded():
    made = gauge(range(40))
    made.metrics += [Metric(at(n * 60), "api", f"once_{n}", 1.0) for n in range(40)]
    settings = published(detection={"ewma_window": 6, "max_baselines": 8})
    seen = with_restarts(events_of(made, step_s=120), settings)
    kept = [one.sliding for one in seen if isinstance(one, ServiceBaselines)]
    assert max(map(len, kept)) == 8
    assert max(len(window.values) for sliding in kept for window in sliding.values()) == 6
