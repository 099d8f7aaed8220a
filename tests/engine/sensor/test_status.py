"""Good is a promise: faults of each kind, and healthy states that look like them."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.faults import FAULTS, tripped
from support.toy import error, toy, with_labs
from tuyere.engine import InputError, Settings, predict
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Tag
from tuyere.engine.sensor.history import history_end
from tuyere.engine.sensor.sensor import start
from tuyere.engine.sensor.tags.partners import Partners
from tuyere.engine.sensor.tags.shutdown import suggest_running

RECORD = toy(11, labs=150, every=8, tags=5)
RECORD = replace(RECORD, values=RECORD.values.round(2))
SETTINGS = Settings(model="qsfa-rvr", train=100)
FAULTY, EARLIER = slice(8 * 115, 8 * 140), slice(8 * 20, 8 * 55)
MATTER = [0, 1, 2]


def during(found, rows=FAULTY, after=0):
    return found[
        (found.time >= RECORD.time[rows.start + after]) & (found.time < RECORD.time[rows.stop])
    ]


def good_and_wrong(found):
    """Of the true results drawn during the fault."""
    labs = RECORD.labs[115:140]
    rows = found[found.time.searchsorted(labs.drawn)]
    return np.sum(
        (rows.status == Status.GOOD) & ((labs.value < rows.lower) | (labs.value > rows.upper))
    )


def with_tag(values, effect=0.0, kind="measured", name="New", record=RECORD):
    plant = replace(record.plant, tags=(*record.plant.tags, Tag(name, kind=kind)))
    record = replace(record, plant=plant, values=np.column_stack([record.values, values]))
    return with_labs(record, value=record.labs.value + effect * values[7::8])


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("tags missing", "missing since"),
        ("tags frozen", "frozen since"),
        ("frozen, last digit flickering", "frozen since"),
        ("straight lines over an outage", "a straight line since"),
        ("analyser stuck", "is the analyser stuck?"),
        ("results of -9999", "a code for no result"),
        ("results of 0", "a code for no result"),
        ("unit tripped", "seems to be shut down"),
    ],
)
def test_a_fault_is_named_though_the_history_had_a_long_one_too(fault, words):
    spoiled = FAULTS[fault](FAULTS[fault](RECORD, FAULTY, MATTER), EARLIER, MATTER)
    history = np.sum(spoiled.labs.drawn <= RECORD.labs.drawn[99])
    found = predict(spoiled, replace(SETTINGS, train=history))
    noticed = during(found, after=40)
    assert (noticed.status != Status.GOOD).all()
    assert np.mean([words in reason for reason in noticed.reason]) > 0.8
    assert good_and_wrong(found) <= 2
    assert (found.status[found.time < RECORD.time[FAULTY.start]] == Status.GOOD).mean() > 0.9
    if "result" in words:
        assert found.estimate.min() > 5


@pytest.mark.parametrize("fault", ["two transmitters swapped", "a transmitter re-zeroed"])
def test_the_band_widens_for_a_fault_that_the_tags_hardly_show(fault):
    assert good_and_wrong(predict(FAULTS[fault](RECORD, FAULTY, MATTER), SETTINGS)) <= 3


def test_results_that_keep_missing_the_band_end_good_until_it_has_widened():
    results = RECORD.labs.value.copy()
    results[115:140] += np.resize([1.2, -1.2], 25)
    found = during(predict(with_labs(RECORD, value=results), SETTINGS))
    doubted = found.reason == "Lab results keep missing the band"
    assert doubted[: 8 * 5].any() and (found.status[doubted] == Status.UNCERTAIN).all()
    assert (found.status[np.flatnonzero(doubted)[-1] + 1 :][:8] == Status.GOOD).all()


def test_wild_results_that_arrive_after_newer_good_ones_leave_the_status_good():
    results, arrived = RECORD.labs.value.copy(), RECORD.labs.arrived.copy()
    results[120:123] += 3
    arrived[120:123] = arrived[128] + 60
    found = predict(with_labs(RECORD, value=results, arrived=arrived), SETTINGS)
    assert "Lab results keep missing the band" not in during(found).reason


def test_a_first_trip_is_not_good_and_a_known_one_gives_the_running_condition():
    first = tripped(RECORD, FAULTY, MATTER)
    assert (during(predict(first, SETTINGS), after=8).status != Status.GOOD).all()
    assert suggest_running(first, SETTINGS) is None
    again = tripped(first, EARLIER, MATTER)
    running = suggest_running(again, replace(SETTINGS, train=70))
    values = again.values[:, [tag.name for tag in again.plant.tags].index(running.tag)]
    assert (values[EARLIER][10:] < running.threshold).all()
    assert (values[: EARLIER.start] > running.threshold).all()


def test_a_faulty_tag_that_hardly_matters_is_a_note():
    found = during(predict(FAULTS["tags frozen"](RECORD, FAULTY, [4]), SETTINGS), after=20)
    assert (found.status == Status.GOOD).mean() > 0.9
    notes = found.reason[found.status == Status.GOOD]
    assert all("T4 frozen" in note or "1 more tag at fault" in note for note in notes)
    assert np.mean(["T4 frozen" in note for note in notes]) > 0.95


def test_a_lost_tag_is_filled_from_its_twin():
    twin = RECORD.values[:, 0] + np.random.default_rng(0).normal(0, 0.05, len(RECORD.time))
    record = with_tag(twin)
    healthy = during(predict(record, SETTINGS))
    found = during(predict(FAULTS["tags missing"](record, FAULTY, [0]), SETTINGS))
    assert (found.status == Status.GOOD).mean() > 0.9
    assert error(found) < 1.1 * error(healthy)


def test_a_tag_that_parts_from_its_twin_is_named():
    record = with_tag(RECORD.values[:, 0] + np.random.default_rng(0).normal(0, 0.05, 1200))
    record.values[FAULTY, 0] += np.minimum(np.arange(200), 12)
    found = during(predict(record, SETTINGS))[4:14]
    assert sum("at odds with the other tags" in reason for reason in found.reason) > 5
    assert (found.status == Status.UNCERTAIN).any()


def test_partners_equal_least_squares_and_leave_a_lone_tag_alone():
    moves = np.random.default_rng(0).normal(size=(500, 4))
    moves[:, 0] = 0.1 * moves[:, 0] + 2 * moves[:, 1] - moves[:, 2]
    explained = Partners.fit(moves).explain(moves)
    plain = moves[:, 1:3] @ np.linalg.lstsq(moves[:, 1:3], moves[:, 0])[0]
    np.testing.assert_allclose(explained[:, 0], plain, atol=1e-10)
    assert not explained[:, 3].any()


def set_point(rng):
    return np.repeat(rng.normal(60, 2, 120).round(), 10)


def shut_off_flow(rng):
    return np.where(np.arange(1200) % 800 < 700, rng.normal(6, 1, 1200), 0.0)


def compressed(rng):
    logged = [0.0]
    for value in toy(12, labs=150, every=8).values[1:, 0] - 100:
        logged.append(value if abs(value - logged[-1]) > 4 else logged[-1])
    return np.array(logged)


@pytest.mark.parametrize("make", [set_point, shut_off_flow, compressed])
def test_a_tag_at_rest_is_not_frozen(make):
    values = make(np.random.default_rng(3))
    values[780:] = values[780]
    found = predict(with_tag(values, 0.2), SETTINGS)
    assert not any("frozen" in reason for reason in found.reason)
    assert (found.status == Status.GOOD).mean() > 0.9


def test_an_analyser_among_the_tags_can_freeze():
    values = np.repeat(np.random.default_rng(3).normal(5, 1, 200), 6)
    values[FAULTY] = values[FAULTY.start].clip(4, 6)
    found = during(predict(with_tag(values, 1.0), SETTINGS), after=40)
    assert all(reason.startswith("New frozen") for reason in found.reason)


def test_a_coarse_lab_is_not_stuck():
    assert not predict(
        with_labs(RECORD, value=(RECORD.labs.value / 2).round()), SETTINGS
    ).rejected()


@pytest.mark.parametrize("floor", [0.0, 0.05])
def test_results_may_rest_at_a_detection_limit(floor):
    value = np.maximum(RECORD.labs.value - np.quantile(RECORD.labs.value, 0.1), floor)
    value[-30:] = floor
    rejected = predict(with_labs(RECORD, value=value), SETTINGS).rejected()
    assert not [review for review in rejected if review.value == floor]


def test_zeros_are_not_believed_where_true_results_only_come_near_zero():
    value = RECORD.labs.value - RECORD.labs.value.min() + 0.01
    value[-30:] = 0.0
    found = predict(with_labs(RECORD, value=value), SETTINGS)
    assert sum(review.value == 0 for review in found.rejected()) >= 27
    assert (found.status[found.time > RECORD.labs.arrived[-26]] != Status.GOOD).all()


def test_bounds_hold_the_estimate_and_band_and_refuse_another_unit():
    purity = with_labs(RECORD, value=np.minimum(RECORD.labs.value + 89, 100))
    assert predict(purity, SETTINGS).upper.max() > 100
    bounded = predict(purity, replace(SETTINGS, bounds=(None, 100)))
    assert bounded.upper.max() == 100
    assert (bounded.estimate <= bounded.upper).all()
    assert not bounded.rejected()
    with pytest.raises(InputError, match="outside the bounds"):
        predict(purity, replace(SETTINGS, bounds=(0, 1)))


def test_a_new_grade_is_uncertain_until_confirmed_and_live_equals_predict():
    row = np.arange(1200)
    grade = np.where(row >= FAULTY.start, "C", np.where(row // 160 % 2, "A", "B")).astype(object)
    known = replace(RECORD, grade=grade)
    for name, effect in (("A", 2.0), ("B", 0.0)):
        known = with_tag(1.0 * (grade == name), effect, "flag", f"Grade = {name}", known)
    whole = with_tag(1.0 * (grade == "C"), 6.0, "flag", "Grade = C", known)
    found = predict(whole, SETTINGS)
    new = during(found)
    assert (new.status[:19] == Status.UNCERTAIN).all()
    assert "grade C" in new.reason[0]
    assert (new.status[60:] == Status.GOOD).mean() > 0.9
    assert error(new[20:]) < 0.4

    rows, labs = slice(FAULTY.start), whole.labs
    early = labs.drawn < whole.time[FAULTY.start]
    head = replace(known, time=known.time[rows], values=known.values[rows], grade=grade[rows])
    head = replace(head, labs=labs[early])
    sensor, walk = start(head, SETTINGS, history_end=history_end(whole, SETTINGS))
    with closing(sensor):
        later = slice(FAULTY.start, None)
        parts = [*walk]
        parts.append(
            sensor.extend(known.time[later], known.values[later], labs[~early], grade=grade[later])
        )
    np.testing.assert_allclose(Estimates.join(parts).upper, found.upper, atol=1e-8)
    np.testing.assert_array_equal(Estimates.join(parts).status, found.status)
