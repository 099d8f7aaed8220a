from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from support.window import made_up_trend
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.record import Labs
from tuyere.engine.evaluation.timeline import (
    Timeline,
    decimals,
    lab_interval,
    rows_until,
    scorable,
)

SCENE = made_up_trend(np.arange(500.0), np.random.default_rng(0).normal(size=500))


def test_appending_equals_joining_and_never_changes_what_was_given_out():
    whole, timeline = SCENE.estimates, Timeline()
    cuts = np.r_[0, np.sort(np.random.default_rng(1).integers(0, 500, 60)), 500]
    given = [timeline.append(whole[a:b]) for a, b in pairwise(cuts)]
    for rows, end in zip(given, cuts[1:], strict=True):
        expected = whole[:end]
        assert np.array_equal(rows.time, expected.time)
        assert np.array_equal(rows.traces["enlr"], expected.traces["enlr"])
        assert (rows.status.dtype, rows.reason.dtype) == (np.intp, object)


def test_only_what_was_known_by_then_is_kept():
    reviews = (LabReview(10, 1, at=25, accepted=False), LabReview(20, 1, at=35, accepted=False))
    rows = rows_until(replace(SCENE.estimates, reviews=reviews), 30)
    assert rows.time[-1] == 30 and rows.reviews == reviews[:1]
    late = replace(SCENE.labs, arrived=SCENE.labs.drawn + np.r_[5, 100, np.full(48, 5)])
    known = scorable(SCENE.estimates, late, 44)
    assert len(known) == 45 and known.time[np.isfinite(known.lab)].tolist() == [0, 20, 30]
    assert np.isfinite(scorable(SCENE.estimates, late, np.inf).lab).sum() == 50


@pytest.mark.parametrize(
    ("values", "places"),
    [([0.3, 0.36], 3), ([3, 3.2, 3.2, 3.5, 12], 2), ([900, 1500], 0), ([0, 0], 3), ([], 3)],
)
def test_decimals_follow_the_usual_move(values, places):
    times = np.arange(len(values), dtype=float)
    assert decimals(Labs(times, times, np.array(values, dtype=float))) == places


def test_lab_interval_passes_over_repeats():
    drawn = np.array([0, 0, 0, 0, 7, 14.0])
    assert lab_interval(Labs(drawn, drawn, drawn)) == 7 and lab_interval(Labs()) == 1
