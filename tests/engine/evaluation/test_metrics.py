import math
from dataclasses import asdict, fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as stock

from tuyere.engine.evaluation.metrics import METRICS, Scores, calibration, score, usual_range
from tuyere.engine.evaluation.scores import with_normal_band

NAN = math.nan


def predictions(measured, estimate, std=NAN, last_lab=NAN):
    given = (
        np.asarray(each, dtype=float) for each in (measured, estimate, std, last_lab, last_lab)
    )
    return with_normal_band(np.arange(len(measured)), *np.broadcast_arrays(*given))


def test_each_metric_equals_its_value_worked_out_on_paper():
    # The errors are 1, -1, 0 and 3; holding the last lab result would miss by 1, 2, 1 and 4.
    made = predictions([2, 4, 5, 10], [3, 3, 5, 13], [1, 2, 1, 1], [1, 6, 4, 14])
    made = replace(made, lower=np.array([1, 0, 5, 11]), upper=np.array([5, 3.5, 7, 15]))
    on_paper = {
        "mae": 5 / 4,
        "rmse": (11 / 4) ** 0.5,
        "re": ((0.25 + 0.0625 + 0 + 0.09) / 4) ** 0.5,
        "mre": (0.5 + 0.25 + 0 + 0.3) / 4,
        "hit_rate": 3 / 4,
        "tic": 11**0.5 / (145**0.5 + 212**0.5),
        "std": ((11 - 4 * 0.75**2) / 3) ** 0.5,
        "r2": 1 - 11 / 34.75,
        "skill": 1 - 5 / 8,
        "direction": 1.0,
        "mean_std": 5 / 4,
        "coverage": 2 / 4,
        "interval_score": (4 + 3.5 + 2 + 4 + 40 * (0.5 + 1)) / 4,
    }
    assert asdict(score(made, tolerance=1.5)) == pytest.approx(on_paper)
    assert set(METRICS) == {field.name for field in fields(Scores)}


@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_scikit_learn(seed):
    y, m, spread = np.random.default_rng(seed).lognormal(size=(3, 50))
    made = predictions(y, m, spread)
    found, loss = score(made), stock.mean_pinball_loss
    assert found.rmse == pytest.approx(stock.root_mean_squared_error(y, m))
    assert found.mre == pytest.approx(stock.mean_absolute_percentage_error(y, m))
    assert found.r2 == pytest.approx(stock.r2_score(y, m))
    tails = loss(y, made.lower, alpha=0.025) + loss(y, made.upper, alpha=0.975)
    assert found.interval_score == pytest.approx(40 * tails)


def test_direction_counts_only_results_that_moved_from_a_known_one():
    made = predictions([2, 2, 1, 0, 5], [3, 0, 9, 1, 9], last_lab=[1, 1, 1, 1, NAN])
    assert score(made).direction == pytest.approx(1 / 3)
    assert math.isnan(score(predictions([2, 3], [1, 1], last_lab=1)).direction)


@pytest.mark.parametrize("small", [0, 1e-9, -1e-6])
def test_relative_errors_are_withheld_when_a_result_touches_zero(small):
    found = score(predictions([small, 1, 2], [0.1, 1, 2]))
    assert math.isnan(found.re)
    assert math.isnan(found.mre)
    assert found.mae == pytest.approx(0.1 / 3, abs=1e-5)


def test_negative_results_give_positive_relative_errors():
    assert score(predictions([-2, -4], [-1, -5])).mre == 0.375


def test_an_error_of_exactly_the_tolerance_is_no_hit_however_it_rounds():
    assert score(predictions([0.4, 0.7, 0.4], [0.5, 0.8, 0.49])).hit_rate == pytest.approx(1 / 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("measured", [[0.3], [0.1] * 7, [0.0, 0.0]])
def test_what_is_undefined_is_not_made_up(measured):
    found = score(predictions(measured, 0.0))
    assert np.isnan([found.r2, found.skill, found.coverage, found.interval_score]).all()


def test_calibration_of_a_band_that_is_half_as_wide_as_it_should_be():
    errors = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    nominal, held = calibration([predictions(half, 0, 0.5) for half in np.split(errors, 2)])
    assert_allclose(held, 2 * stats.norm.cdf(stats.norm.ppf(0.5 + nominal / 2) / 2) - 1, atol=1e-3)


def test_calibration_takes_a_lopsided_band_as_it_is():
    made = predictions(np.arange(100) + 0.5, 50, 1)
    edges = {"lower": 20, "lower50": 45, "upper50": 70, "upper": 99}
    nominal, held = calibration([replace(made, **{k: np.full(100, v) for k, v in edges.items()})])
    assert_allclose([nominal[[9, 18]], held[[9, 18]]], [[0.5, 0.95], [0.25, 0.79]])


def test_the_usual_range_drops_a_slipped_decimal_but_not_a_second_grade():
    grades = np.r_[np.linspace(3, 4, 90), np.linspace(11, 12, 10)]
    assert usual_range(np.append(grades, 120)) == (3, 12)
    assert usual_range(np.array([1.0, 2.0])) == (1, 2)


def test_figures_are_written_and_ranked_for_people():
    texts = [METRICS["mae"].text(value) for value in (0.05, 123.4, 999.7, 12345.6, 1.5e-7, NAN)]
    assert texts == ["0.0500", "123", "1,000", "12,346", "1.50e-07", "-"]
    assert sorted([NAN, 1.0, 0.8, 0.94], key=METRICS["coverage"].badness)[:3] == [0.94, 1.0, 0.8]
    assert sorted([NAN, 0.1, 0.9], key=METRICS["r2"].badness)[:2] == [0.9, 0.1]
