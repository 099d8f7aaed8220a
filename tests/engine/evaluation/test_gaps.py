import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from tuyere.engine.evaluation.gaps import gap
from tuyere.engine.evaluation.scores import with_normal_band


def runs(errors):
    return [with_normal_band(0 * e, 0 * e, e, 0 * e, 0 * e, 0 * e) for e in np.atleast_2d(errors)]


def test_one_split_is_a_paired_test_on_blocks():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    stock = stats.ttest_rel(*(abs(each).reshape(10, 10).mean(axis=1) for each in (a, b)))
    found = gap(runs(a), runs(b), history=200)
    assert found.p_value == pytest.approx(stock.pvalue)
    ends = found.difference - found.margin, found.difference + found.margin
    assert ends == pytest.approx(tuple(stock.confidence_interval()))


def test_repeats_are_widened_for_the_samples_that_they_share():
    a, b = np.random.default_rng(0).normal(size=(2, 30, 110))
    naive = stats.ttest_rel(abs(a).mean(axis=1), abs(b).mean(axis=1)).statistic
    expected = 2 * stats.t.sf(abs(naive) / np.sqrt(1 + 30 * 110 / 230), 29)
    assert gap(runs(a), runs(b), history=230).p_value == pytest.approx(expected)


def test_equal_models_with_lingering_errors_are_seldom_told_apart_and_unequal_ones_mostly():
    random = np.random.default_rng(0)
    pairs = [lfilter([1], [1, -0.8], random.normal(size=(2, 300))) for _ in range(300)]
    assert np.mean([gap(runs(a), runs(b), 300).real for a, b in pairs]) < 0.08
    assert np.mean([gap(runs(1.5 * a), runs(b), 300).real for a, b in pairs]) > 0.75


def test_rounding_is_no_gap_and_three_results_are_too_few():
    errors = np.random.default_rng(0).normal(size=100)
    assert not gap(runs(errors * (1 + 1e-14)), runs(errors), 100).real
    assert gap(runs(errors), runs(errors), 100).p_value == 1
    assert np.isnan(gap(runs(errors[:3]), runs(errors[3:6]), 100).p_value)
