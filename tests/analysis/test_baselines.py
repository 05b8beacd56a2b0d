"""Values worked out by hand from GraphRCA's Eq. 2 and 3, and from the G-test."""

from math import log

import pytest

from rootward.analysis.ewma import Ewma, severity_of
from rootward.analysis.graphrca.formulas import anomaly
from rootward.analysis.shares import Share, rise_score
from rootward.settings.model import DetectionSettings, Settings

SETTINGS = DetectionSettings()


def test_smoothing_and_z():
    ewma = Ewma()
    for value in (10, 20, 30):
        ewma.learn(value, SETTINGS)
    assert ewma.smoothed == pytest.approx(0.3 * 30 + 0.7 * (0.3 * 20 + 0.7 * 10))
    assert ewma.z(50) == pytest.approx((50 - 18.1) / (200 / 3) ** 0.5)


@pytest.mark.parametrize(
    ("z", "error_rate", "unknown", "score", "severity"),
    [
        (2, 0, 0.8, 0, "low"),
        (-5, 0, 0.9, 0.4 * 0.5 + 0.15 * 0.2, "medium"),
        (40, 0.1, 0, 0.4 + 0.45 * 0.2, "high"),
        (10, 0.9, 0, 0.4 + 0.45, "critical"),
    ],
)
def test_the_fused_score_and_its_severity(z, error_rate, unknown, score, severity):
    assert anomaly(z, error_rate, unknown, Settings()) == pytest.approx(score)
    assert severity_of(score, SETTINGS) == severity


def test_the_likelihood_ratio_counts_only_rises():
    assert rise_score(Share(0, 10), Share(10, 10)) == pytest.approx(20 * log(2))
    assert rise_score(Share(10, 10), Share(0, 10)) == rise_score(Share(1, 10), Share(2, 20)) == 0
