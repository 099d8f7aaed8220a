import numpy as np
import pytest
from scipy import stats

from support.reports import alike
from tuyere.engine.reports.control import ControlCharts
from tuyere.engine.reports.noise import mean_of, share_of


@pytest.mark.parametrize("count", [30, 100, 600])
@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.8])
def test_noise_is_seldom_taken_for_a_real_mean(count, correlation):
    rng = np.random.default_rng(count)
    assert np.mean([mean_of(alike(rng, count, correlation)).real for _ in range(500)]) < 0.085


def test_a_real_mean_is_found():
    rng = np.random.default_rng(0)
    assert np.mean([mean_of(0.5 + alike(rng, 100, 0.3)).real for _ in range(200)]) > 0.85


def test_a_few_values_give_no_interval():
    mean = mean_of(np.array([1.0, 1.1, 0.9]))
    assert (mean.value, np.isnan(mean.low), mean.real) == (1.0, True, False)


def test_a_share_has_wilsons_interval_and_a_wider_one_if_the_misses_come_together():
    apart, together = np.arange(400) % 10 > 0, np.arange(400) >= 40
    wilson = stats.binomtest(360, 400).proportion_ci(method="wilson")
    assert (share_of(apart).low, share_of(apart).high) == pytest.approx(tuple(wilson), abs=1e-3)
    assert share_of(together).low < wilson.low - 0.1
    assert share_of(np.ones(20, dtype=bool)).low == pytest.approx(0.839, abs=1e-3)


def test_control_limits_come_from_before_the_period_so_that_a_shift_shows():
    rng = np.random.default_rng(1)
    earlier, shifted = rng.normal(size=100), 2 + rng.normal(size=40)
    earlier[50] = 90  # a slipped decimal point must not widen the limits
    charts = ControlCharts.of(shifted, earlier)
    assert charts.limit == pytest.approx(3 * np.delete(earlier, 50).std(ddof=1))
    assert charts.smoothed_limit == pytest.approx(charts.limit / 2, rel=0.15)
    assert charts.drifted.mean() > 0.6
    average = 0.0
    for difference in shifted:
        average = 0.4 * min(difference, charts.limit) + 0.6 * average
    assert charts.smoothed[-1] == pytest.approx(average)


@pytest.mark.parametrize("correlation", [0.0, 0.7])
def test_steady_differences_seldom_signal(correlation):
    differences = alike(np.random.default_rng(2), 4000, correlation)
    charts = ControlCharts.of(differences, np.empty(0))
    assert (charts.outside | charts.drifted).mean() < 0.01
