"""Errors before and after a change, and whether their difference is more than noise."""

from dataclasses import replace

import numpy as np
import pytest

from support.window import made_up_trend
from tuyere.engine.evaluation.changes import ESTIMATE, earlier_curves, error_changes


def run(rows=400):
    return made_up_trend(np.arange(float(rows)), np.zeros(rows), every=2).estimates


def test_each_curve_gets_its_own_verdict():
    before = run()
    now = replace(before, traces={"enlr": before.estimate + 0.3, "qsfa-rvr": before.lab})
    changes = error_changes(now, before)
    verdicts = {name: change.verdict for name, change in changes.by_name.items()}
    assert verdicts == {"enlr": "worse", "qsfa-rvr": "better", ESTIMATE: "same"}
    enlr = changes.by_name["enlr"]
    assert (enlr.before, enlr.now) == pytest.approx(
        [np.nanmean(abs(before.lab - level)) for level in (0.05, 0.3)]
    )


def test_two_equally_good_curves_seldom_differ_by_more_than_noise():
    rng, rows = np.random.default_rng(0), run()

    def noisy():
        return replace(rows, estimate=rng.normal(0, 0.1, len(rows)))

    verdicts = [error_changes(noisy(), noisy()).by_name[ESTIMATE].verdict for _ in range(100)]
    assert verdicts.count("noise") >= 90


def test_only_the_results_that_both_runs_predicted_are_compared():
    whole = run()
    changes = error_changes(whole, whole[300:])
    assert changes.count == 50 and changes.by_name[ESTIMATE].verdict == "same"
    apart = error_changes(whole[:100], whole[300:])
    assert apart.count == 50 and apart.by_name[ESTIMATE].verdict == ""


def test_the_earlier_curves_are_given_where_they_were_and_differ():
    now = run()
    earlier = replace(now, estimate=now.time + 1)[100:300]
    ghosts = earlier_curves(now, earlier)
    assert ghosts[ESTIMATE][np.isfinite(ghosts[ESTIMATE])].tolist() == list(range(101, 301))
    assert np.isnan(ghosts["enlr"]).all()
