"""What the detector keeps while series come and go."""

from rootward.detector.handler import Detector
from rootward.detector.state import ServiceBaselines
from rootward.events.telemetry import Metric, MetricKind
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer
from tests.support.pipeline import events_of
from tests.support.traffic import Traffic, at


def kept_after(points):
    summarizer, detector = Summarizer(Settings(), 0, 1), Detector(Settings(), 0, 1)
    *events, _ending = events_of(Traffic([], [], points), step_s=60)
    for event in events:
        for summary in summarizer.handle(event, 0):
            detector.handle(summary, 0)
    (known,) = (one for one in detector.state().values() if isinstance(one, ServiceBaselines))
    return {one.name for one in known.series.values()}


def point(second, name, **more):
    return Metric(at(second), "billing", name, 1.0, **more)


def churn(seconds):
    return [point(second, f"cart_{second}") for second in range(seconds)]


def test_names_that_never_repeat_stop_adding_up():
    assert len(kept_after(churn(1800))) == len(kept_after(churn(900))) < 450


def test_churn_takes_nothing_from_a_slow_series_or_an_idle_histogram():
    slow = [point(second, "backlog") for second in (0, 240, 720)]
    idle = [
        point(second, "checkout_seconds", kind=MetricKind.HISTOGRAM, observations=3)
        for second in range(0, 1500, 60)
    ]
    assert {"backlog", "checkout_seconds"} <= kept_after([*churn(1500), *slow, *idle])


def test_without_churn_any_number_of_series_may_pause():
    hourly = [point(0, f"queue_{number}") for number in range(300)]
    steady = [point(second, "workers") for second in range(0, 1200, 30)]
    assert len(kept_after([*hourly, *steady])) == 301
