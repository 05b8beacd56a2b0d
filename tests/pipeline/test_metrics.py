"""Timelines of faults that show only in metrics, under the names that real exporters use."""

import pytest

from rootward.settings.model import DetectionSettings, Settings
from tests.support.pipeline import incidents_of, seconds, verdict
from tests.support.series import DAY, HOUR, MIB, counter, gauge, smooth_days, square_days
from tests.support.traffic import ramp, step

CONTAINER = {"labels": "container=billing"}


def the_incident(made, **options):
    found = incidents_of(made, step_s=DAY, **options)
    assert len(found) == 1, [(seconds(one.opened_ns), one.title) for one in found]
    return found[0]


@pytest.mark.parametrize("hours", [0.5, 6])
@pytest.mark.parametrize(
    ("name", "full", "limit", "more"),
    [
        ("memory_percent", 100, None, {}),
        (
            "container_memory_working_set_bytes",
            512 * MIB,
            "container_spec_memory_limit_bytes",
            CONTAINER,
        ),
        ("k8s.pod.memory_limit_utilization", 1, None, {"unit": "1"}),
        ("container.memory.working_set", 512 * MIB, "k8s.container.memory_limit", {"unit": "By"}),
        ("jvm.memory.used", 512 * MIB, "jvm.memory.limit", {"unit": "By"}),
    ],
    ids=["percent", "cadvisor", "kubeletstats", "working set", "jvm"],
)
def test_a_leak_is_reported_before_the_limit(name, full, limit, more, hours):
    end = round(HOUR + hours * HOUR)
    made = gauge(name, end, ramp(HOUR, end, 0.4 * full, full), every=30, noise=0.005, **more)
    if limit:
        made += gauge(limit, end, full, every=30, noise=0, **more)
    incident = the_incident(made)
    assert verdict(incident) == ("billing", "resource.memory")
    assert HOUR < seconds(incident.opened_ns) <= end - 0.1 * hours * HOUR
    assert incident.status == "open"


def cadvisor_cpu(quota):
    made = counter("container_cpu_usage_seconds_total", 900, step(600, 0.15, 0.49), **CONTAINER)
    made += gauge("container_spec_cpu_quota", 900, quota, noise=0, **CONTAINER)
    return made + gauge("container_spec_cpu_period", 900, 100_000, noise=0, **CONTAINER)


def test_cpu_from_cadvisors_counter_quota_and_period():
    incident = the_incident(cadvisor_cpu(50_000))
    assert verdict(incident) == ("billing", "resource.cpu")
    assert 600 < seconds(incident.opened_ns) <= 665
    evidence = incident.causes[0].evidence[0]
    assert (evidence.before, evidence.after) == pytest.approx((0.3, 0.98), abs=0.06)


def test_the_same_cpu_under_a_large_quota_is_no_fault():
    assert incidents_of(cadvisor_cpu(400_000)) == []


@pytest.mark.parametrize(
    ("periods", "throttled"),
    [
        ("container_cpu_cfs_periods_total", "container_cpu_cfs_throttled_periods_total"),
        (
            "container.cpu.throttling_data.periods",
            "container.cpu.throttling_data.throttled_periods",
        ),
    ],
)
def test_throttling_from_the_two_period_counters(periods, throttled):
    made = counter(periods, 900, 10, noise=0, **CONTAINER)
    made += counter(throttled, 900, step(600, 0.2, 7), **CONTAINER)
    incident = the_incident(made)
    assert verdict(incident) == ("billing", "resource.cpu")
    assert 600 < seconds(incident.opened_ns) <= 690
    assert "throttled" in incident.causes[0].evidence[0].text


@pytest.mark.parametrize(
    ("role", "kind"), [("cpu_share", "resource.cpu"), ("memory_share", "resource.memory")]
)
@pytest.mark.parametrize("full", [100, 1], ids=["percent", "fraction"])
def test_a_metric_that_the_settings_give_a_meaning(role, kind, full):
    made = gauge("busy_workers", 900, step(600, 0.3 * full, 0.97 * full), noise=0.01)
    settings = Settings(detection=DetectionSettings(metrics={"busy_*": role}))
    assert verdict(the_incident(made, settings=settings)) == ("billing", kind)


def test_a_metric_that_the_settings_ignore():
    made = gauge("cpu_percent", 900, step(600, 30, 97))
    settings = Settings(detection=DetectionSettings(metrics={"cpu_*": "ignored"}))
    assert (len(incidents_of(made)), incidents_of(made, settings=settings)) == (1, [])


def test_a_bare_series_that_drifts_over_days_pages_each_time_its_excess_doubles():
    made = gauge("depth", 8 * DAY, ramp(4 * DAY, 8 * DAY, 100, 400), every=300)
    first, *reminders = incidents_of(made, step_s=DAY)
    assert verdict(first) == ("billing", "unknown")
    assert 4 * DAY < seconds(first.opened_ns) < 5 * DAY
    assert len(reminders) <= 3


@pytest.mark.parametrize("days", [smooth_days, square_days])
def test_a_daily_peak_that_does_not_come(days):
    usual = days(20, 100)
    made = gauge("sales", 7 * DAY, lambda s: 20 if s // DAY == 5 else usual(s), every=300)
    incident = the_incident(made)
    assert verdict(incident) == ("billing", "unknown")
    assert 5 * DAY < seconds(incident.opened_ns) < 5 * DAY + 13 * HOUR


def test_a_bare_series_that_drifts_away_from_a_flat_start():
    incident = the_incident(gauge("depth", 5400, ramp(3600, 5400, 50, 200), noise=0.02))
    assert 3600 < seconds(incident.opened_ns) < 4800


def test_a_tenfold_step_in_the_first_day_of_a_slowly_sampled_series():
    incident = the_incident(gauge("depth", 18 * HOUR, step(16 * HOUR, 50, 500), every=300))
    assert seconds(incident.began_ns) == 16 * HOUR


@pytest.mark.parametrize(("name", "top"), [("memory_percent", 81), ("mem", 55)])
def test_a_long_steady_leak_far_from_any_limit(name, top):
    made = gauge(name, 2400, ramp(600, 2400, 20, top), noise=0.005)
    assert verdict(the_incident(made)) == ("billing", "resource.memory")


def test_the_time_at_which_a_leak_began_finds_it():
    made = gauge("memory_percent", 1300, ramp(600, 1200, 39, 96), noise=0.005)
    assert verdict(the_incident(made, at_s=600)) == ("billing", "resource.memory")


def test_a_starved_pod_that_is_replaced_no_longer_holds_its_incident_open():
    name = "container_throttled_share"
    old = gauge(name, 600, step(300, 0.01, 0.9), instance="billing-old")
    new = gauge(name, 1000, 0.01, instance="billing-new").without(0, 600)
    incident = the_incident(old + new)
    assert verdict(incident) == ("billing", "resource.cpu")
    assert 600 < seconds(incident.resolved_ns) < 750


@pytest.mark.parametrize(("cores", "opened"), [(0.001, 0), (0.2, 1)])
def test_cpu_without_a_limit_must_grow_by_something_worth_having(cores, opened):
    made = gauge("container_cpu_cores", 900, step(600, cores, 4 * cores))
    assert len(incidents_of(made, step_s=DAY)) == opened
