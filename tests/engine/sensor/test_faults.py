"""Simulated faults and what the operator must see of them. Quality's spread is about 1.3."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from support.toy import HOUR, coverage, error, toy, with_labs
from tuyere.engine import InputError, Settings, predict
from tuyere.engine.core.estimates import Status
from tuyere.engine.settings import Running, Verdict

RECORD = toy(labs=170)
SETTINGS = Settings(train=120)
LAB = 135
ROW = 4 * LAB + 3
THEN = RECORD.time[ROW]


@cache
def healthy():
    return predict(RECORD, SETTINGS)


def with_tag(tag, change, rows=slice(ROW, None)):
    values = RECORD.values.copy()
    values[rows, tag] = change(values[rows, tag])
    return predict(replace(RECORD, values=values), SETTINGS)


def with_results(change, which, settings=SETTINGS):
    value = RECORD.labs.value.copy()
    value[which] = change(value[which])
    return predict(with_labs(RECORD, value=value), settings)


def width(estimates, where):
    return (estimates.upper - estimates.lower)[where].mean()


def test_a_healthy_plant_is_good_and_far_better_than_the_last_lab():
    estimates = healthy()
    assert (estimates.status == Status.GOOD).mean() > 0.97
    assert error(estimates) < 0.3 * np.nanmean(np.abs(estimates.last_lab - estimates.lab))
    assert coverage(estimates) >= 0.88
    assert estimates.tags_help.all()
    assert not estimates.rejected()


@pytest.mark.parametrize(
    ("change", "words", "rows"),
    [
        (lambda v: v[0], "T1 frozen since", 8),
        (lambda v: np.nan, "T1 missing since", 0),
        (lambda v: -9999, "T1 implausible since", 0),
    ],
)
def test_a_failed_tag_is_named_and_the_others_carry_on(change, words, rows):
    estimates = with_tag(1, change)
    after = estimates.time >= RECORD.time[ROW + rows]
    assert (estimates.status[after] == Status.UNCERTAIN).all()
    assert estimates.reason[after][0] == f"{words} {RECORD.plant.clock.label(THEN)[-5:]}"
    assert (estimates.upper - estimates.lower)[after][0] > 1.2 * (
        healthy().upper - healthy().lower
    )[after][0]
    assert error(estimates, after) < 0.75 * np.nanmean(
        abs(estimates.last_lab - estimates.lab)[after]
    )
    assert coverage(estimates, after) > 0.75


def test_a_rare_mode_far_from_the_usual_is_learned_and_not_taken_for_a_fault():
    values, quality = RECORD.values.copy(), RECORD.labs.value.copy()
    for first in (30, 70, LAB):
        values[4 * first : 4 * first + 8, 3] += 500
        quality[first : first + 2] += 2
    estimates = predict(with_labs(replace(RECORD, values=values), value=quality), SETTINGS)
    assert estimates.status[estimates.time == THEN] == Status.GOOD
    assert error(estimates, estimates.time == THEN) < 1


def test_losing_every_tag_is_bad():
    estimates = with_tag(slice(None), lambda v: np.nan)
    after = estimates.time >= THEN
    assert (estimates.status[after] == Status.BAD).all()
    assert np.isfinite([estimates.estimate, estimates.lower, estimates.upper]).all()


def test_a_spike_is_named_and_ignored():
    estimates = with_tag(1, lambda v: v + 80, slice(ROW, ROW + 1))
    assert estimates.reason[estimates.time == THEN][0].startswith("T1 spiked at")
    assert np.abs(estimates.estimate - healthy().estimate).max() < 0.7
    assert (estimates.status[estimates.time > THEN] == Status.GOOD).mean() > 0.95


def test_a_tag_outside_its_range_is_uncertain_with_a_wider_band():
    estimates = with_tag(1, lambda v: v + np.linspace(0, 45, 6), slice(ROW - 5, ROW + 1))
    at = estimates.time == THEN
    assert estimates.status[at] == Status.UNCERTAIN
    assert estimates.reason[at][0].startswith("T1 outside its known range")
    assert width(estimates, at) > 1.3 * width(healthy(), at)


def test_a_shifted_calibration_is_worked_off_within_four_results():
    estimates = with_tag(1, lambda v: v + 12)
    assert error(estimates, estimates.time == THEN) > 0.8
    later = estimates.time > RECORD.labs.drawn[LAB + 4]
    assert error(estimates, later) < 0.35
    assert abs(np.nanmean((estimates.estimate - estimates.lab)[later])) < 0.15


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda v: v * 10, "decimal"), (lambda v: v / 10, "decimal"), (lambda v: v + 9, "far from")],
)
def test_a_wild_result_is_flagged_and_does_not_drag(change, words):
    estimates = with_results(change, LAB)
    (review,) = estimates.rejected()
    assert review.drawn == THEN
    assert words in review.reason
    assert np.abs(estimates.estimate - healthy().estimate).max() < 0.35
    assert "set aside" in estimates.reason[estimates.time == THEN + HOUR][0]


def test_a_slip_in_the_history_spoils_nothing():
    estimates = with_results(lambda v: v * 10, [0, 7, 90])
    assert len(estimates.rejected()) == 3
    assert error(estimates) < 1.2 * error(healthy())


@pytest.mark.parametrize("model", ["auto", "enlr", "qsfa-rvr", "last-lab"])
@pytest.mark.parametrize("change", [lambda v: v + 8, lambda v: v - 5, lambda v: v + 90])
def test_a_grade_change_is_followed_within_two_results(model, change):
    estimates = with_results(change, slice(LAB, None), replace(SETTINGS, model=model))
    jump = abs(change(0.0))
    third = estimates.time == RECORD.labs.drawn[LAB + 2]
    assert error(estimates, third) < 0.3 * jump
    assert error(estimates, estimates.time > RECORD.labs.drawn[LAB + 2]) < max(0.08 * jump, 1.2)
    assert not estimates.rejected()


def test_the_operator_overrules_the_screen_both_ways():
    value = RECORD.labs.value[LAB]
    taken = with_results(
        lambda v: v + 9, LAB, replace(SETTINGS, verdicts=(Verdict(THEN, value + 9, True),))
    )
    next_row = taken.time == THEN + HOUR
    assert taken.estimate[next_row] > healthy().estimate[next_row] + 4
    assert not taken.rejected(THEN + HOUR)

    at = THEN + 5 * HOUR
    withdrawn = predict(RECORD, replace(SETTINGS, verdicts=(Verdict(THEN, value, False, at),)))
    assert [review.drawn for review in withdrawn.rejected()] == [THEN]
    differs = withdrawn.time[np.abs(withdrawn.estimate - healthy().estimate) > 1e-9]
    assert differs[0] == at


def test_after_a_week_of_shutdown_the_band_is_wide_until_a_lab_comes():
    def later(time):
        return time + 168 * HOUR * (time > THEN)

    drawn = later(RECORD.labs.drawn)
    record = with_labs(replace(RECORD, time=later(RECORD.time)), drawn=drawn, arrived=drawn + HOUR)
    estimates = predict(record, SETTINGS)
    blind = (estimates.time > THEN) & (estimates.time < drawn[LAB + 1] + HOUR)
    assert (estimates.status[blind] == Status.UNCERTAIN).all()
    assert "data resumed" in estimates.reason[blind][0]
    assert width(estimates, blind) > 1.3 * width(healthy(), blind)
    recovered = estimates.time > drawn[LAB + 4]
    assert (estimates.status[recovered] == Status.GOOD).mean() > 0.95
    assert error(estimates, recovered) < 1.5 * error(healthy(), recovered)


def test_the_band_widens_as_the_last_lab_ages():
    estimates = predict(replace(RECORD, labs=RECORD.labs[: LAB + 1]), SETTINGS)
    since = (estimates.time - THEN) / HOUR
    assert width(estimates, since > 40) > 1.3 * width(estimates, (since > 1) & (since < 4))
    assert (estimates.status[since > 12] == Status.UNCERTAIN).all()
    assert estimates.reason[-1].startswith("No usable lab result since")


def test_twenty_labs_of_history_do():
    estimates = predict(toy(1, labs=70), Settings(train=20))
    assert estimates.status[0] == Status.UNCERTAIN
    assert estimates.status[-1] == Status.GOOD
    assert error(estimates) < 0.6 * np.nanmean(np.abs(estimates.last_lab - estimates.lab))
    assert coverage(estimates) >= 0.88


def test_two_hundred_tags_on_a_hundred_labs():
    estimates = predict(toy(2, labs=140, tags=200), Settings(train=100))
    assert error(estimates) < 0.45 * np.nanmean(np.abs(estimates.last_lab - estimates.lab))
    assert coverage(estimates) >= 0.85
    assert {tag.name for tag in sorted(estimates.tags, key=lambda t: -t.weight)[:2]} == {"T0", "T1"}


def test_a_quantity_near_zero_gets_no_negative_band_but_a_signed_one_does():
    floored = with_results(lambda v: np.maximum(v - 10, 0), slice(None))
    assert floored.lower.min() == 0
    signed = with_results(lambda v: v - 10, slice(None))
    assert signed.lower.min() < -1
    assert error(signed) < 1.3 * error(healthy())


def test_tags_that_add_nothing_are_said_to():
    estimates = predict(toy(3, labs=300, every=1, effect=0, drift=1), Settings(train=200))
    assert estimates.tags_help.mean() < 0.2


def test_nothing_is_learned_while_stopped_or_excluded():
    stop = slice(ROW - 1, ROW + 20)
    values = np.column_stack([RECORD.values[:, :3], np.ones(len(RECORD.time))])
    values[stop, 3] = 0
    record = replace(RECORD, values=values)
    spoiled = with_labs(record, value=RECORD.labs.value + 0.4 * np.isin(np.arange(170), [135, 137]))
    period = (RECORD.time[stop][0], RECORD.time[stop][-1])
    for change in ({"excluded": (period,)}, {"running": Running("T3", 0.5)}):
        a, b = (predict(r, replace(SETTINGS, **change)) for r in (record, spoiled))
        np.testing.assert_array_equal(a.estimate, b.estimate)
    assert set(a.reason[np.isin(a.time, RECORD.time[stop])]) == {"Plant not running"}


@pytest.mark.parametrize(
    "values",
    [np.empty((120, 0)), np.ones((120, 2)), np.full((120, 2), np.nan), np.full((120, 1), np.inf)],
)
def test_useless_tags_leave_the_lab_results_to_go_by(values):
    record = toy(labs=30)
    plant = replace(record.plant, tags=record.plant.tags[: values.shape[1]])
    estimates = predict(replace(record, plant=plant, values=values))
    assert np.isfinite([estimates.estimate, estimates.lower, estimates.upper]).all()
    assert error(estimates) < 2.5


def test_a_history_of_equal_results_is_left_behind():
    record = toy(labs=50)
    estimates = predict(
        with_labs(record, value=np.where(np.arange(50) < 22, 10.0, record.labs.value)),
        Settings(train=20),
    )
    assert np.isfinite([estimates.estimate, estimates.lower, estimates.upper]).all()
    assert error(estimates) < 1.5
    catching_up = estimates.time < record.labs.drawn[34]
    assert (estimates.status[catching_up] != Status.GOOD).all()
    assert coverage(estimates, ~catching_up) > 0.9


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_make_no_difference(scale):
    record = replace(RECORD, values=RECORD.values * scale)
    estimates = predict(with_labs(record, value=RECORD.labs.value / scale), SETTINGS)
    assert np.abs(estimates.estimate * scale - healthy().estimate).mean() < 0.03


@pytest.mark.parametrize(("train", "words"), [(3, "Too few lab results"), (500, "only 170")])
def test_a_history_that_cannot_be_had_is_refused(train, words):
    with pytest.raises(InputError, match=words):
        predict(RECORD, Settings(train=train))


def test_a_doubted_result_is_confirmed_across_a_long_excluded_period():
    record = toy(labs=600, every=1)
    drawn = record.labs.drawn
    raised = with_labs(record, value=record.labs.value + 30 * (np.arange(600) >= 60))
    settings = Settings(model="last-lab", train=50, excluded=((drawn[61], drawn[590]),))
    estimates = predict(raised, settings)
    assert [review.drawn for review in estimates.rejected()] == drawn[61:591].tolist()
    assert estimates.estimate[-1] == raised.labs.value[-2]
