"""Telling faults apart, a cause from its victims, and a diagnosis from a guess."""

import random

import pytest

from rootward.analysis.lead_lag import leads
from rootward.detector.handler import Detector
from rootward.events.memory import Feedback, Verdict
from rootward.observer.handler import Observer
from rootward.settings.model import IncidentSettings, Settings
from rootward.summarizer.handler import Summarizer
from tests.support.pipeline import STREAM, events_of, incidents_of, seconds, verdict
from tests.support.traffic import CHAIN, Fault, traffic

KINDS = {
    "slow": "code.slow",
    "errors": "code.exception",
    "cpu": "resource.cpu",
    "delay": "network.delay",
}


@pytest.mark.parametrize(
    ("first", "second"),
    [("slow", "slow"), ("errors", "slow"), ("errors", "errors"), ("cpu", "delay")],
)
def test_two_unrelated_faults_at_the_same_moment_are_two_incidents(first, second):
    made = traffic(300, Fault(first, "vault", 150), Fault(second, "index", 150), rate=1.5)
    found = sorted(map(verdict, incidents_of(made, step_s=600)))
    assert found == [("index", KINDS[second]), ("vault", KINDS[first])]


@pytest.mark.parametrize(
    ("kind", "service", "begin"),
    [
        ("errors", "orders", 400),
        ("slow", "orders", 400),
        ("errors", "orders", 290),
        ("errors", "billing", 400),
    ],
)
def test_a_second_fault_soon_after_the_first_recovered_is_a_new_incident(kind, service, begin):
    faults = Fault("slow", "billing", 150, 230), Fault(kind, service, begin)
    found = incidents_of(traffic(550, *faults, rate=1, calls=CHAIN), step_s=600)
    assert [(*verdict(one), one.status) for one in found] == [
        ("billing", "code.slow", "resolved"),
        (service, KINDS[kind], "open"),
    ]
    assert seconds(found[1].began_ns) == pytest.approx(begin, abs=10)


def noisy(values, source):
    return {window: value * source.lognormvariate(0, 0.1) for window, value in enumerate(values)}


def test_lead_lag_sees_a_threshold_effect_that_comes_later():
    def sees(source):
        queue = [0.02 * source.lognormvariate(0, 0.8) for _ in range(62)]
        cause = noisy(queue[2:], source)
        effect = noisy([2.0 if wait > 0.03 else 0.05 for wait in queue[:-2]], source)
        return leads(cause, effect), leads(effect, cause)

    assert {sees(random.Random(seed)) for seed in range(50)} == {(True, False)}


@pytest.mark.parametrize(
    "values", [[0.05] * 60, [0.05] * 45 + [1.0] * 15], ids=["noise", "simultaneous steps"]
)
def test_lead_lag_seldom_sees_what_is_not_there(values):
    source = random.Random(1)
    assert sum(leads(noisy(values, source), noisy(values, source)) for _ in range(200)) <= 2


def test_lead_lag_blames_the_stalls_that_come_before_the_larger_ones():
    """Twenty seconds after each stall of billing, the pool of orders is used up."""
    source = random.Random(1)
    stalls = {window for window in range(20, 50) if source.random() < 0.6}
    stalling = Fault("slow", "billing", 0, size=lambda s: 0.1 * (s // 10 in stalls))
    starved = Fault("slow", "orders", 0, size=lambda s: 1.5 * (s // 10 - 2 in stalls))
    made = traffic(500, stalling, starved, rate=1.5, calls=CHAIN)

    def blamed(lead_lag):
        settings = Settings(incidents=IncidentSettings(lead_lag=lead_lag))
        return [verdict(one)[0] for one in incidents_of(made, settings=settings, step_s=600)]

    assert (blamed(lead_lag=True), blamed(lead_lag=False)) == (["billing"], ["orders"])


def test_a_few_slow_requests_at_a_given_time_make_an_unsure_guess():
    made = traffic(300, Fault("slow", "billing", 200, 220, size=0.3), rate=0.1, seed=6, calls=CHAIN)
    assert len({span.trace for span in made.spans if span.time_ns - span.start_ns > 1e8}) == 3
    (incident,) = incidents_of(made, at_s=200)
    assert verdict(incident) == ("billing", "unknown")
    assert incident.causes[0].confidence < 0.3


def test_two_errors_at_a_given_time_convict_nobody():
    made = traffic(300, Fault("errors", "billing", 200, 220, size=1), rate=0.1, seed=2, calls=CHAIN)
    assert len({span.trace for span in made.spans if span.message}) == 2
    (incident,) = incidents_of(made, at_s=200)
    assert [one for one in incident.causes if one.kind != "unknown" or one.confidence >= 0.3] == []


def judged(reports, said):
    """The incidents, when someone gives their verdict on each as it resolves."""
    observer, incidents = Observer(Settings(), draws=False), {}
    for report in reports:
        for one in observer.handle(report, 0):
            incidents[one.id] = one
            if one.resolved_ns:
                observer.handle(
                    Feedback(STREAM, one.id, one.resolved_ns, said, symptoms=one.symptoms), 0
                )
    return incidents.values()


@pytest.mark.parametrize(
    ("kind", "service", "said", "lowered"),
    [
        ("errors", "billing", Verdict.FALSE, True),
        ("errors", "billing", Verdict.WRONG, False),
        ("errors", "orders", Verdict.FALSE, False),
        ("slow", "billing", Verdict.FALSE, False),
    ],
)
def test_only_a_repeat_of_an_incident_marked_false_is_less_severe(kind, service, said, lowered):
    faults = Fault("errors", "billing", 100, 180), Fault(kind, service, 600)
    events = events_of(traffic(700, *faults, rate=1, calls=CHAIN), step_s=100)
    for handler in Summarizer(Settings(), 0, 1), Detector(Settings(), 0, 1):
        events = [output for event in events for output in handler.handle(event, 0)]
    (_, unmarked), (first, second) = judged(events, Verdict.NONE), judged(events, said)
    assert (second.severity.rank < unmarked.severity.rank) == lowered
    assert second.repeats_false == (first.id if lowered else "")
