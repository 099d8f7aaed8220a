import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.toy import wander
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.evaluation.baseline import FADING, GAINS, held_and_smoothed
from tuyere.engine.evaluation.metrics import SMOOTHING, score
from tuyere.engine.evaluation.scores import with_normal_band


def averages(reviews, time):
    """Every gain's average, worked out afresh from the results that stood accepted."""
    standing = {(r.drawn, r.value): r.accepted for r in reviews if r.at <= time}
    values = [value for (_, value), accepted in sorted(standing.items()) if accepted]
    level = np.full(len(GAINS), values[0] if values else np.nan)
    for value in values:
        level += GAINS * (value - level)
    return level


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_the_slow_way_with_late_rejected_and_withdrawn_results(seed):
    rng, times = np.random.default_rng(seed), np.arange(50.0)
    reviews = []
    for drawn, value in zip(times, rng.normal(size=50), strict=True):
        at, accepted = drawn + rng.uniform(0.1, 4), rng.random() < 0.8
        reviews.append(LabReview(drawn, value, at, accepted))
        if rng.random() < 0.2:
            reviews.append(LabReview(drawn, value, at + rng.uniform(1, 9), not accepted))
    reviews.sort(key=lambda r: r.at)
    expected = []
    for time in times:
        losses = np.zeros(len(GAINS))
        for r in (r for r in reviews if r.at <= time and r.accepted):
            if np.isfinite(errors := abs(averages(reviews, r.drawn) - r.value)).all():
                losses = FADING * losses + errors
        expected.append(averages(reviews, time)[[0, losses.round(12).argmin()]])
    assert_allclose(np.transpose(held_and_smoothed(reviews, times)), expected)


def test_with_no_lab_delay_a_result_neither_foretells_itself_nor_confirms_another_early():
    reviews = [LabReview(0, 1, 0, True), LabReview(1, 9, 1, False)]
    reviews += [LabReview(1, 9, 2, True), LabReview(2, 8, 2, True)]
    assert_array_equal(held_and_smoothed(reviews, np.arange(4.0))[0], [np.nan, 1, 1, 8])


def test_a_model_that_only_averages_noisy_results_earns_no_skill():
    rng, times = np.random.default_rng(0), np.arange(600.0)
    results = wander(rng, 600, 50) + rng.normal(size=600)
    reviews = [LabReview(t, y, t + 0.5, True) for t, y in zip(times, results, strict=True)]
    average = np.array([results[max(row - 8, 0) : max(row, 1)].mean() for row in range(600)])
    made = with_normal_band(times, results, average, times, *held_and_smoothed(reviews, times))
    assert abs(made.error).mean() < 0.85 * abs(np.diff(results)).mean()
    assert made.baseline[0] == SMOOTHING and score(made).skill < 0.01
