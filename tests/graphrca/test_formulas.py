"""Each equation against values worked out from the paper, step by step in the comments."""

import pytest

from rootward.analysis.graphrca import causality
from rootward.analysis.graphrca.baseline import SlidingWindow
from rootward.analysis.graphrca.formulas import anomaly, confidence, fused
from rootward.analysis.graphrca.ranking import walk
from rootward.settings.graphrca import GraphRcaSettings
from rootward.settings.model import DetectionSettings, Settings
from rootward.times import SECOND

PAPER = GraphRcaSettings()


def last_deviation(values, **settings):
    window, detection = SlidingWindow(), DetectionSettings(**settings)
    return [window.observe(at, value, detection) for at, value in enumerate(values)][-1]


def test_eq_2_compares_a_value_with_the_ewma_before_it():
    # S = 10, 10.6, 10.72, 11.404; sigma = sqrt(5 / 3); z = 8.596 / 1.29099
    deviation = last_deviation([10, 12, 11, 13, 20])
    assert (deviation.smoothed, deviation.z) == pytest.approx((11.404, 6.6584), abs=1e-4)


def test_eq_2_forgets_what_has_left_the_window_entirely():
    # Of 10, 12, 11: S = 10.72 and sigma = 1
    assert last_deviation([1000, 10, 12, 11, 2], ewma_window=3).z == pytest.approx(-8.72)


@pytest.mark.parametrize("earlier", [[], [5], [0.0] * 20, [0.1] * 99])
def test_with_no_spread_there_is_no_z_score(earlier):
    assert last_deviation([*earlier, 7]).z == 0


@pytest.mark.parametrize(
    ("z", "error_rate", "unknown", "expected"),
    [
        (5, 0.1, 0.9, 0.32),  # 0.40 * 0.5 + 0.45 * 0.2 + 0.15 * 0.2
        (-5, 0, 0, 0.20),
        (2, 0, 0.8, 0.0),  # both must be exceeded
        (50, 0.9, 1, 0.88),  # 0.40 + 0.45 + 0.03
    ],
)
def test_eq_3(z, error_rate, unknown, expected):
    assert anomaly(z, error_rate, unknown, Settings()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("error_rate", "z", "alert", "volume", "depth", "expected"),
    [
        (0.1, 4, 0.32, 0.5, 2, 0.403),  # 0.35 * 0.3 + 0.35 * 0.4 + 0.048 + 0.05 + 0.06
        (0, 2, 0, 0, 0, 0.0),
        (0.5, -30, 1, 1, 9, 1.10),  # 0.35 + 0.35 + 0.15 + 0.10 + 0.15
    ],
)
def test_eq_4(error_rate, z, alert, volume, depth, expected):
    assert confidence(error_rate, z, alert, volume, depth, PAPER) == pytest.approx(expected)


def test_eq_5():
    assert fused(0.6, 1.0, 0.4, PAPER) == pytest.approx(0.65)  # 0.30 + 0.25 + 0.10


def test_the_numbers_within_the_formulas_are_settings():
    paper = GraphRcaSettings(
        z_floor=0.5,
        z_scale=4,
        anomaly_error_gain=5,
        unknown_share=0.1,
        unknown_penalty=1,
        score_weights=(1, 2, 3, 4),
        score_error_gain=2,
        depth_boost=0.2,
        max_depth_boost=0.5,
        fusion_weights=(1, 2, 3),
    )
    settings = Settings(graphrca=paper, detection=DetectionSettings(anomaly_weights=(1, 2, 3)))
    assert anomaly(1, 0.1, 0.2, settings) == pytest.approx(0.25 + 2 * 0.5 + 3)
    assert confidence(0.1, 1, 0.1, 0.5, 3, paper) == pytest.approx(0.2 + 0.5 + 0.3 + 2 + 0.5)
    assert fused(0.1, 0.2, 0.3, paper) == pytest.approx(0.1 + 0.4 + 0.9)


def test_the_walk_visits_callers_only_each_at_its_least_depth():
    callers = {"db": ["api"], "api": ["cart", "web"], "cart": ["web"], "web": ["api"]}
    assert walk("api", callers, PAPER) == {"api": 0, "cart": 1, "web": 1}


def test_the_walk_climbs_five_calls():
    chain = {f"s{n}": [f"s{n + 1}"] for n in range(9)}
    assert walk("s0", chain, PAPER) == {f"s{n}": n for n in range(6)}


def test_the_cap_counts_paths_and_not_services():
    # The paths: a-b, a-c, a-b-d, a-c-d, and only fifth a-b-d-e
    diamond = {"a": ["b", "c"], "b": ["d"], "c": ["d"], "d": ["e"]}
    assert "e" not in walk("a", diamond, GraphRcaSettings(max_paths=4))
    assert walk("a", diamond, GraphRcaSettings(max_paths=5))["e"] == 3


def test_tau_falls_with_the_order_of_onset():
    onsets = {"a": 10, "b": 20, "c": 20, "d": 90}
    assert [causality.priority(name, onsets) for name in "abcde"] == [1, 0.75, 0.75, 0.25, 0]


def spike(at):
    return {n * 10 * SECOND: float(n == at) for n in range(20)}


def test_kappa_is_the_mean_of_the_best_lagged_correlations():
    # b repeats a five windows later, r = 1. For c that would take six, and the rest are negative.
    latencies = {"a": spike(7), "b": spike(12), "c": spike(13)}
    strengths = [causality.strength(name, latencies, Settings()) for name in "abc"]
    assert strengths == pytest.approx([0.5, 0.5, 0])
    longer = Settings(graphrca=GraphRcaSettings(correlation_lag=6))
    assert causality.strength("a", latencies, longer) == pytest.approx(1)


def test_kappa_is_pearsons_r():
    # Centred, the pairs are (-2, -1), (-1, -2), (0, 1), (1, 0), (2, 2): r = 8 / 10
    first = {n * 10 * SECOND: value for n, value in enumerate([1, 2, 3, 4, 5])}
    second = {n * 10 * SECOND: value for n, value in enumerate([2, 1, 4, 3, 5], start=1)}
    assert causality.strength("a", {"a": first, "b": second}, Settings()) == pytest.approx(0.8)


@pytest.mark.parametrize("others", [{}, {"b": {}}, {"b": spike(None)}])
def test_kappa_is_zero_with_nothing_to_correlate(others):
    assert causality.strength("a", {"a": spike(7), **others}, Settings()) == 0
