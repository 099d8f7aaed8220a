from dataclasses import replace

import numpy as np
import pytest

from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.record import Plant
from tuyere.engine.evaluation.scores import summarise

PLANT = Plant((), "Silicon", delay=3600)


def estimates(*reviews):
    """Three results, the last with its decimal point slipped."""
    middle, nothing = np.array([4.0, 4.0, 5.5, 5.0]), np.zeros(4)
    return replace(
        Estimates.join([])[:0],
        time=np.arange(4.0),
        estimate=middle,
        lower=middle - 1,
        upper=middle + 1,
        lower50=middle - 0.3,
        upper50=middle + 0.3,
        lab=np.array([4.5, np.nan, 6.0, 55.0]),
        last_lab=np.array([3.0, 4.5, 4.5, 6.0]),
        status=np.array([0, 0, 1, 0]),
        **dict.fromkeys(("reason", "last_drawn", "tags_help"), nothing),
        reviews=(*(LabReview(t, y, t + 1, True) for t, y in [(-1, 3), (0, 4.5), (2, 6)]), *reviews),
    )


def test_rejected_results_count_and_scores_without_them_stand_apart():
    summary = summarise(estimates(LabReview(3, 55, 4, accepted=False)))
    assert (summary.count, summary.rejected) == (3, 1)
    assert (summary.all.model.mae, summary.all.baseline.mae) == (17, pytest.approx(52 / 3))
    assert (summary.accepted.model.mae, summary.accepted.baseline.mae) == (0.5, 1.5)
    assert summary.lines(PLANT)[2:] == [
        "  The baseline is holding the last accepted lab result. "
        "Good on 75.0% of rows, where the band held 50.0%.",
        "Without the 1 rejected:",
        "  MAE 0.500 (baseline 1.50), RMSE 0.500 (baseline 1.50), 95% band held 100.0%, "
        "interval score 2.00",
    ]


def test_a_result_accepted_after_all_is_not_set_apart():
    summary = summarise(estimates(LabReview(3, 55, 4, False), LabReview(3, 55, 5, True)))
    assert (summary.rejected, summary.accepted) == (0, None)


def test_an_assumed_delay_is_marked():
    summary = summarise(estimates())
    assert summary.lines(PLANT)[0] == "Scores on 3 lab results, lab delay 1 h:"
    assert "assumed" in summary.lines(replace(PLANT, delay_assumed=True))[0]


def test_with_no_result_there_is_no_score():
    summary = summarise(estimates()[1:2])
    assert summary.all is None
    assert "nothing to score" in summary.lines(PLANT)[0]
