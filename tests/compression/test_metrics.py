"""What is said of a series."""

import random

from rootward.analysis.compression.metrics import Course, series_name
from rootward.events.contexts import FindingKind
from rootward.events.telemetry import Metric, MetricKind
from rootward.times import SECOND


def course_of(values, kind=MetricKind.GAUGE):
    points = [Metric((n + 1) * SECOND, "cart", "m", value, kind) for n, value in enumerate(values)]
    course = Course("cart", series_name(points[0]))
    for point in points:
        course.add(point)
        assert len(course.stretches) <= 64
    return course


def noise(number, level, deviation):
    dice = random.Random(level)
    return [dice.gauss(level, deviation) for _ in range(number)]


def test_a_step_is_told_with_its_time_range_first_and_last():
    finding = course_of([10] * 59 + [50] * 60).report()
    assert finding.example == "m rose from 10 to 50 at 00:01:00; range 10 to 50, first 10, last 50"
    assert finding.first.time_ns == 60 * SECOND


def test_a_step_in_a_long_noisy_series_keeps_its_exact_time():
    finding = course_of(noise(3599, 100, 10) + noise(3000, 300, 10)).report()
    assert finding.example.count(" at ") == 1
    assert "at 01:00:00" in finding.example


def test_noise_is_steady():
    for level in range(10):
        assert course_of(noise(2000, level, 3)).report().kind is FindingKind.STEADY


def test_a_spike_survives():
    assert "to 900 at" in course_of([*noise(500, 20, 1), 900, *noise(500, 21, 1)]).report().example


def test_a_counter_is_judged_by_its_rate_and_may_reset():
    finding = course_of([*range(0, 500, 5), *range(0, 500, 5)], MetricKind.COUNTER).report()
    assert finding.example == "m per second at 5"


def test_values_that_are_no_numbers_are_passed_over():
    assert course_of([1, float("nan"), float("inf"), 1e308, 1]).report().example == "m at 1"
