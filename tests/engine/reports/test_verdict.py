from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support.reports import HOUR, ReadPage, alike, evidence_of
from tuyere.engine.evaluation.baseline import GAINS, smoothed_as_tuned
from tuyere.engine.reports import verdict
from tuyere.engine.reports.assessment import assess
from tuyere.engine.reports.page import render
from tuyere.engine.reports.status_time import StatusTime, cause_of


def plant(count=400, seed=0, error=0.2):
    """Lab results, and an estimate of them with this standard deviation."""
    rng = np.random.default_rng(seed)
    lab = 10 + alike(rng, count, 0.6)
    return lab, lab + error * rng.normal(size=count)


def judged(evidence, charted=False):
    checks = verdict.checks_of(evidence, StatusTime.of(evidence), charted)
    headline, deciding = verdict.verdict_of(checks)
    return headline, " ".join(check.finding for check in deciding)


def test_a_sound_estimate_is_good_enough():
    for seed in range(5):
        assert judged(evidence_of(*plant(seed=seed), 0.2))[0] == verdict.GOOD


def test_even_a_perfect_estimate_has_too_few_results_with_nineteen():
    assert judged(evidence_of(*plant(19, error=0), 0.2))[0] == verdict.TOO_FEW


def test_beating_the_last_result_by_smoothing_alone_is_not_good_enough():
    for seed in range(10):
        lab = 10 + np.random.default_rng(seed).normal(size=400)
        estimate = np.r_[10, lab.cumsum()[:-1] / np.arange(1, 400)]
        evidence = evidence_of(lab, estimate, 1.0)
        evidence = replace(evidence, results=evidence.results[100:])  # after the history
        assert abs(estimate - lab).mean() < 0.8 * abs(np.diff(lab)).mean()
        assert judged(evidence)[0] == verdict.NOT_GOOD


def test_the_fixed_filter_is_tuned_on_the_history_alone():
    rng = np.random.default_rng(0)
    lab = np.r_[rng.normal(size=200), 5 * rng.normal(size=200).cumsum()]  # steady, then wandering
    results = evidence_of(lab, lab, 1.0).results[200:]
    by_gain = [pd.Series(lab).ewm(alpha=gain, adjust=False).mean().shift() for gain in GAINS]
    best = min(by_gain, key=lambda average: abs(average - lab)[:200].sum())
    assert best is not by_gain[0]
    np.testing.assert_allclose(smoothed_as_tuned(results.reviews, results.time), best[200:])


def test_an_estimate_that_is_worse_than_the_lab_results_alone_is_told_so():
    headline, why = judged(evidence_of(*plant(error=2.0), 2.0))
    assert headline == verdict.NOT_GOOD
    assert "more, which is more than noise" in why


def test_a_large_gain_on_few_uneven_results_waits_for_more():
    lab, _ = plant(24)
    estimate = np.r_[lab[:8], lab[7:-1]]  # perfect for a while, then no better than holding
    assert judged(evidence_of(lab, estimate, 1.0))[0] == verdict.TOO_FEW


@pytest.mark.parametrize(("spread", "expected"), [(0.1, verdict.NOT_GOOD), (0.16, verdict.CARE)])
def test_a_band_that_is_too_narrow_counts_against_it(spread, expected):
    headline, why = judged(evidence_of(*plant(800), spread))
    assert (headline, "The 95% band held" in why) == (expected, True)


def test_a_bias_asks_for_care():
    lab, estimate = plant()
    headline, why = judged(evidence_of(lab, estimate + 0.15, 0.3))
    assert (headline, "above the lab, which is more than noise" in why) == (verdict.CARE, True)


def test_a_grade_in_which_it_is_worse_is_named():
    lab, estimate = plant(600)
    grade = np.where(np.arange(600) // 20 % 6 == 0, "Film", "Pipe").astype(object)
    estimate[grade == "Film"] = plant(600, error=1.8)[1][grade == "Film"]
    headline, why = judged(evidence_of(lab, estimate, 1.0, grade=grade))
    assert (headline, why.endswith("in grade Film.")) == (verdict.CARE, True)


def test_a_drift_at_the_end_of_the_month_shows_on_the_control_charts():
    lab, estimate = plant(200)
    earlier = 0.2 * np.random.default_rng(5).normal(size=100)
    assert judged(evidence_of(lab, estimate, 0.25, earlier=earlier), True)[0] == verdict.GOOD
    estimate[-5:] += 0.5
    headline, why = judged(evidence_of(lab, estimate, 0.25, earlier=earlier), True)
    assert (headline, "still does" in why) == (verdict.CARE, True)


def test_long_tails_as_before_are_in_control_and_a_wider_scatter_is_not():
    lab, _ = plant(600)
    errors = 0.05 * np.random.default_rng(3).standard_t(2, size=700)
    errors[-10:] = 0

    def control(scale):
        evidence = evidence_of(lab, lab + scale * errors[100:], 0.3, earlier=errors[:100])
        checks = verdict.checks_of(evidence, StatusTime.of(evidence), charted=True)
        return [c.outcome for c in checks if "control" in c.question or "before" in c.question]

    assert (control(1), control(3)) == (["Pass", "Pass"], ["Care", "Note"])


def test_wild_rejected_and_bad_results_all_count():
    lab, estimate = plant(100)
    lab[40], status = 1000.0, 2 * (np.arange(100) == 40)
    evidence = evidence_of(lab, estimate, 0.2, status)
    reviews = tuple(replace(r, accepted=r.value < 1000) for r in evidence.results.reviews)
    evidence = replace(evidence, results=replace(evidence.results, reviews=reviews))
    chapter = assess("monthly", evidence, {}, [])
    page = ReadPage(render("", "", chapter.details))
    assert page.row("All results")[1:3] == ["100", f"{abs(estimate - lab).mean():#.3g}"]
    assert page.row("Without the rejected")[1] == "99"
    assert "Rejected, but counted here" in page.text


def test_time_in_each_status_counts_outages_and_spares_shutdowns():
    evidence = evidence_of(*plant(101), 0.2)
    rows = evidence.rows[(np.arange(101) <= 80) | (np.arange(101) == 100)]
    rows.estimates.status[:30] = [1] * 10 + [2] * 20
    rows.estimates.reason[:30] = [f"T1 frozen since 0{n}:00" for n in range(10)] + [
        "Plant not running"
    ] * 20
    times = StatusTime.of(replace(evidence, rows=rows, live=True))
    assert {key: time / HOUR for key, time in times.causes.items()} == {
        ("Good", ""): 53,
        ("Bad", "Plant not running"): 20,
        ("No estimate", "No data came, or Tuyere was not running"): 17,
        ("Uncertain", "T1 frozen"): 10,
    }
    assert times.good_share == 53 / 80
    assert StatusTime.of(replace(evidence, rows=rows)).good_share == 53 / 63  # a study's gap
    status = (np.arange(400) % 10 < 6).astype(int)
    assert judged(evidence_of(*plant(), 0.2, status))[0] == verdict.NOT_GOOD


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("Flow at 2 missing since 2024-03-01 10:00, and 2 more tags at fault", "Flow at 2 missing"),
        ("No lab result since data resumed at row 17", "No lab result since data resumed"),
        ("Lab result -3.5 is below zero", "Lab result is below zero"),
        ("Lab results keep missing the band", "Lab results keep missing the band"),
    ],
)
def test_reasons_of_one_kind_are_one_cause(reason, cause):
    assert cause_of(reason) == cause


@pytest.mark.parametrize("count", [1, 2, 25])
@pytest.mark.filterwarnings("error")
def test_results_that_never_change_give_a_page_with_no_nan(count):
    evidence = evidence_of(np.full(count, 5.0), np.full(count, 5.0), 0.0, earlier=np.zeros(30))
    chapter = assess("monthly", evidence, {}, [])
    assert chapter.headline in (verdict.TOO_FEW, verdict.NOT_GOOD)
    assert "nan" not in render("", "", [*chapter.opening, *chapter.details])
