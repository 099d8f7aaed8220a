"""Columns that leak a lab result, the choice of the target, and grades."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from support.plant_files import as_known, as_text, cells, opened, roles, save, seconds
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.follow import Follower

ROWS = 1200
TAGS = ["Heat", "Feed", "Pressure"]


def process(seed=0, every=8, noise=0.1):
    """Three wandering tags, the quality on every row, and its results on every so many."""
    random = np.random.default_rng(seed)
    x = lfilter([0.25], [1, -0.97], random.normal(size=(ROWS, 3)), axis=0)
    quality = 20 + lfilter([0, 0.25], [1, -0.75], x @ [1, -0.8, 0.5])
    quality = pd.Series(quality + random.normal(0, noise, ROWS)).round(3)
    frame = pd.DataFrame(x * [6, 9, 0.4] + [180, 95, 12], columns=TAGS).round(2)
    frame.insert(0, "Time", pd.date_range("2026-02-02", periods=ROWS, freq="15min"))
    return frame.assign(Purity=quality.where(frame.index % every == 0)), quality, random


def beside(frame, values, name="Other"):
    frame = frame.copy()
    frame.insert(1, name, values)
    return frame


def tag(record, name="Other"):
    return record.values[:, [own.name for own in record.plant.tags].index(name)]


def followed(folder, frame, first):
    """The records from reading the first rows, and then the rest a few at a time."""
    rows = cells(frame)
    follower = Follower(save(folder, rows[:first], "growing.csv"))
    parts = [follower.reading.record]
    for start in range(first, len(rows), 7):
        parts.append(follower.feed(as_text(rows[start : start + 7]).encode()).data.record())
    return parts


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("steps", [(2, 3), (8, 9), (4, 20), (40, 41)])
def test_an_interpolated_lab_is_read_by_its_corners(tmp_path, seed, steps):
    frame, quality, random = process(seed)
    rows = np.cumsum([0, *random.integers(*steps, ROWS)])
    results = quality[rows[rows < ROWS - 2]]
    frame["Purity"] = np.interp(frame.index, results.index, results).round(5)
    labs = opened(tmp_path, frame).record.labs
    true = pd.Series(results.to_numpy(), seconds(frame.Time[results.index]))
    same = np.isin(labs.drawn, true.index)
    assert 0.93 * len(true) <= same.sum() <= len(labs) <= len(true)
    np.testing.assert_array_equal(labs.value[same], true[labs.drawn[same]])
    assert len(opened(tmp_path, frame, lab_interpolated=False).record.labs) == ROWS


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("decimals", "error"), [(12, 0.002), (3, 0.003), (2, 0.02), (1, 0.12)])
def test_corners_are_found_between_rows_and_under_rounding(tmp_path, seed, decimals, error):
    frame, quality, random = process(seed, noise=0.3)
    places = np.cumsum([0, *random.uniform(6, 14, 115)])
    results = quality[places.astype(int)].to_numpy()
    frame["Purity"] = np.interp(frame.index, places, results).round(decimals)
    labs = opened(tmp_path, frame).record.labs
    found = (labs.drawn - labs.drawn[0]) / 900
    nearest = np.abs(found[:, None] - places).argmin(axis=1)
    assert (0.6 if decimals == 1 else 0.9) * len(places) <= len(labs) <= 1.03 * len(places)
    assert np.median(np.abs(labs.value - results[nearest])) < error
    assert np.median(np.abs(found - places[nearest])) < 10 * error


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("decimals", [1, 2, 6])
@pytest.mark.parametrize("smoothing", [0, 0.8, 0.95])
def test_a_smooth_or_noisy_analyser_is_not_interpolated(tmp_path, seed, decimals, smoothing):
    frame, quality, _ = process(seed, noise=0.02)
    frame["Purity"] = quality.ewm(alpha=1 - smoothing).mean().round(decimals)
    assert opened(tmp_path, frame).record.plant.habits.interpolated == ()


def test_a_growing_interpolated_file_gives_the_same_corners(tmp_path):
    frame = process()[0]
    frame["Purity"] = frame.Purity.interpolate().round(4)
    whole = opened(tmp_path, frame).record.labs
    values = np.concatenate([part.labs.value for part in followed(tmp_path, frame, 900)])
    np.testing.assert_array_equal(values, whole.value[:-1])


def second(frame, random):
    return (3 - 0.1 * frame.Purity + random.normal(0, 0.1, ROWS)).round(3)


LEAKS = {
    "product": lambda f, r: (f.Feed * f.Purity.ffill() / 100).round(3),
    "ratio": lambda f, r: (f.Heat / f.Purity.ffill()).round(3),
    "sum": lambda f, r: (f.Feed + f.Heat - 2 * f.Purity.ffill()).round(2),
    "balance": lambda f, r: (f.Feed * (100 - f.Purity.ffill()) / f.Pressure).round(2),
    "product of lines": lambda f, r: (f.Feed * f.Purity.interpolate()).round(2),
    "sum of lines": lambda f, r: (f.Pressure + f.Purity.interpolate()).round(3),
    "held": lambda f, r: second(f, r).ffill(),
    "coarse": lambda f, r: (f.Purity * 2).round().ffill().shift(1),
    "entered later": lambda f, r: second(f, r).ffill().shift(1),
    "every third": lambda f, r: second(f, r).dropna()[::3].reindex(f.index).ffill(),
    "lines": lambda f, r: second(f, r).interpolate().round(4),
    "lines at other times": lambda f, r: second(f, r).shift(2).interpolate().round(4),
}


@pytest.mark.parametrize(("seed", "every"), [(0, 4), (1, 8), (2, 24)])
@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_comes_from_the_lab_shows_nothing_before_the_report(
    tmp_path, kind, seed, every
):
    """Changing one result changes no input until that result has arrived."""
    frame, row, records = process(seed, every)[0], 1152, []
    for change in (0, 1):
        frame.loc[row, "Purity"] += change
        reading = opened(
            tmp_path, beside(frame, LEAKS[kind](frame, np.random.default_rng(7))), lab_delay="1h"
        )
        assert [roles(reading)[name] for name in ("Other", *TAGS)] == ["delayed", *["input"] * 3]
        records.append(reading.record)
    before, after = (tag(record) for record in records)
    np.testing.assert_array_equal(before[: row + 4], after[: row + 4])
    assert not np.array_equal(before[row:], after[row:])


def test_a_tag_dated_back_to_the_draw_waits_for_a_held_result(tmp_path):
    frame = process()[0]
    made = (frame.Feed * frame.Purity.ffill()).round(2)
    frame = beside(frame.assign(Purity=frame.Purity.ffill().shift(4)), made)
    np.testing.assert_array_equal(
        tag(opened(tmp_path, frame, lab_delay="1h").record), made.shift(4)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "made",
    [
        lambda f, r: (90 - 1.3 * f.Purity + r.normal(0, 0.04, ROWS)).round(2),
        lambda f, r: (f.Feed * f.Purity / 100).round(4),
        lambda f, r: f.Feed + f.Heat + f.Purity,
        lambda f, r: (f.Purity / f.Heat * 10).round(3),
        lambda f, r: (f.Pressure + f.Purity).round(1),
        lambda f, r: np.exp(f.Purity - 20).round(3),
        lambda f, r: f.Purity.rolling(4).mean().round(3),
        lambda f, r: f.Purity.ewm(alpha=0.3).mean().round(3),
    ],
)
def test_with_a_result_on_every_row_a_twin_is_delayed_or_declared_live(tmp_path, seed, made):
    frame, _, random = process(seed, every=1)
    frame = beside(frame, made(frame, random))
    reading = opened(tmp_path, frame)
    assert [roles(reading)[name] for name in ("Other", *TAGS)] == ["delayed", *["input"] * 3]
    [question] = reading.questions
    live = opened(tmp_path, frame, **vars(question.choices[1].options))
    np.testing.assert_array_equal(tag(live.record), frame.Other)
    assert live.questions[0].chosen == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0, 0.003, 0.03])
@pytest.mark.parametrize("decimals", [1, 2])
def test_tags_that_explain_a_result_on_every_row_stay_live(tmp_path, seed, noise, decimals):
    frame, _, random = process(seed)
    frame["Purity"] = (frame[TAGS] @ [1 / 6, -0.1, 2] + random.normal(0, noise, ROWS)).round(3)
    reading = opened(tmp_path, frame.round(dict.fromkeys(TAGS, decimals)))
    assert [roles(reading)[name] for name in TAGS] == ["input"] * 3


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_of_the_result_and_a_tag_that_drives_it_is_delayed(tmp_path, seed):
    frame, _, random = process(seed)
    frame["Purity"] = (0.7 * frame.Heat - frame.Feed + random.normal(0, 0.3, ROWS)).round(2)
    reading = opened(tmp_path, beside(frame, (frame.Feed + frame.Purity).round(2)))
    assert "delayed" in (roles(reading)["Other"], roles(reading)["Feed"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lag", [0, 2])
def test_an_analyser_beside_a_result_on_every_row_stays_live(tmp_path, seed, lag):
    frame, quality, random = process(seed, every=1)
    analyser = quality.ewm(alpha=0.4).mean().shift(lag) + random.normal(0, 0.03, ROWS)
    assert "delayed" not in roles(opened(tmp_path, beside(frame, analyser.round(2)))).values()


LATER = {
    "next": lambda y: y.shift(-1),
    "tenth next, on another scale": lambda y: (100 - 3 * y.shift(-10)).round(2),
    "coming change": lambda y: (y.shift(-1) - y).round(3),
    "centred mean": lambda y: y.rolling(5, center=True).mean().round(3),
    "wide centred mean": lambda y: y.rolling(25, center=True, min_periods=1).mean().round(4),
    "between its neighbours": lambda y: ((y.shift(1) + y.shift(-1)) / 2).round(3),
    "lines through every fourth": lambda y: y.where(np.arange(len(y)) % 4 == 0).interpolate(),
    "back-filled from every third": lambda y: y.where(np.arange(len(y)) % 3 == 0).bfill(),
    "mean of the day": lambda y: y.groupby(np.arange(len(y)) // 6).transform("mean").round(3),
}


@pytest.mark.parametrize(("seed", "every"), [(0, 1), (1, 1), (2, 8)])
@pytest.mark.parametrize("kind", LATER)
def test_a_column_made_from_later_results_is_ignored(tmp_path, kind, seed, every):
    frame = process(seed, every)[0]
    made = LATER[kind](frame.Purity.dropna()).reindex(frame.index, method="ffill")
    reading = opened(tmp_path, beside(frame, made))
    np.testing.assert_array_equal(reading.record.values, frame[TAGS])
    [question] = reading.questions
    assert "later results of 'Purity'" in question.text and question.chosen == 0


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("every", [1, 2, 8, 24])
def test_a_back_filled_result_is_ignored_or_waits_for_its_report(tmp_path, every, held):
    frame = process(every=every)[0]
    frame = beside(frame, frame.Purity.shift(-1).bfill())
    results = frame.Purity.dropna()
    options = {"lab_delay": "1h", "lab_held": held}
    if held:
        frame["Purity"] = frame.Purity.ffill().shift(4)
    reading = opened(tmp_path, frame, **options)
    assert roles(reading)["Other"] == "ignored"
    live = opened(tmp_path, frame, **vars(reading.questions[-1].choices[1].options))
    np.testing.assert_array_equal(tag(live.record), frame.Other)
    shown = tag(opened(tmp_path, frame, delayed=("Other",), **options).record)
    rows = np.flatnonzero(np.isfinite(shown))
    first_drawn = results.index.to_series().groupby(results.to_numpy()).min()
    assert len(rows) > 1000 and np.all(first_drawn[shown[rows]] + 4 <= rows)


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("dead_time", [1, 4, 12])
@pytest.mark.parametrize("noise", [0.01, 0.1])
@pytest.mark.parametrize("stands", [1, 6])
def test_a_tag_that_leads_the_quality_stays_live(tmp_path, every, dead_time, noise, stands):
    """The tag is measured, or is a set point that `stands` for some rows."""
    frame, _, random = process(dead_time)
    true = pd.Series(np.repeat(random.normal(50, 2, ROWS), stands)[:ROWS])
    true = true.round() if stands > 1 else true
    results = (true.shift(dead_time) + random.normal(0, noise, ROWS)).round(3)
    measured = (true + (stands == 1) * random.normal(0, noise, ROWS)).round(2)
    reading = opened(tmp_path, beside(frame.assign(Purity=results[::every]), measured))
    np.testing.assert_array_equal(tag(reading.record), measured)


LIVE = {
    "analyser": lambda q, r: (q + r.normal(0, 0.01, ROWS)).round(2),
    "smooth analyser": lambda q, r: q.ewm(alpha=0.1).mean().round(4),
    "analyser with a cycle": lambda q, r: q.where(q.index % 3 == 0).ffill(),
    "set point": lambda q, r: np.repeat(r.normal(60, 2, ROWS).round(), 48)[:ROWS],
    "set point at any time": lambda q, r: q.where(r.random(ROWS) < 0.04).round(1).ffill(),
    "ramp": lambda q, r: np.arange(ROWS) % 170 * 0.25,
}


@pytest.mark.parametrize(("seed", "every"), [(0, 2), (1, 4), (2, 8), (3, 24)])
@pytest.mark.parametrize("kind", LIVE)
def test_analysers_and_set_points_stay_live_with_no_question(tmp_path, kind, seed, every):
    frame, quality, random = process(seed, every)
    reading = opened(tmp_path, beside(frame, LIVE[kind](quality, random)))
    assert "delayed" not in roles(reading).values() and not reading.questions


@pytest.mark.parametrize("fill", [pd.Series.copy, pd.Series.ffill, pd.Series.interpolate])
@pytest.mark.parametrize("last", [True, False])
def test_naming_another_target_leaves_no_lab_column_live(tmp_path, fill, last):
    frame = process()[0]
    frame["Purity"] = fill(frame.Purity)
    frame = frame if last else frame[["Time", "Purity", *TAGS]]
    assert roles(opened(tmp_path, frame, target="Heat"))["Purity"] == "delayed"


def test_a_target_that_gives_way_is_delayed():
    options = ReadOptions(target="A", lab_held=True, live=("b",)).with_role("B", "target")
    assert options == ReadOptions(target="B", delayed=("A",))
    assert options.with_role("A", "target") == ReadOptions(target="A", delayed=("B",))


def test_the_target_is_asked_where_the_lab_is_not_the_last_column(tmp_path):
    frame = process()[0][["Time", "Purity", *TAGS]]
    [question] = opened(tmp_path, frame).questions
    assert [choice.label for choice in question.choices] == ["Purity", "Pressure"]
    assert question.chosen == 0 and opened(tmp_path, frame).record.plant.target == "Purity"
    reading = opened(tmp_path, frame, **vars(question.choices[1].options))
    assert roles(reading)["Purity"] == "delayed" and reading.questions[0].chosen == 1


def test_the_target_is_asked_where_the_last_column_is_empty(tmp_path):
    [question] = opened(tmp_path, process()[0].assign(Purity=np.nan)).questions
    assert [choice.label for choice in question.choices] == ["Pressure", "Purity"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("every", "step"), [(4, 0.1), (4, 0.5), (8, 0.1), (8, 1), (24, 1)])
def test_a_coarse_held_lab_is_not_interpolated(tmp_path, seed, every, step):
    frame = process(seed, every)[0]
    frame["lab"] = (np.round(frame.pop("Purity") / step) * step).round(1).ffill()
    habits = opened(tmp_path, frame).record.plant.habits
    assert habits.lab_held and not habits.interpolated


@pytest.mark.parametrize("every", [1, 8])
@pytest.mark.parametrize(
    "last",
    [
        lambda n: n + 18250,
        lambda n: (n + 200) % 256,
        lambda n: n % 3 + 1,
        lambda n: n % 2,
        lambda n: (n * 10 + 3) % 4096,
        lambda n: 5000 - n,
        lambda n: n // 8 % 12,
        lambda n: n * 0.25,
        lambda n: n * 0 + 2,
    ],
)
def test_a_counter_or_a_constant_is_not_the_target(tmp_path, every, last):
    frame = process(every=every)[0]
    assert opened(tmp_path, frame.assign(Last=last(frame.index))).record.plant.target == "Purity"


@pytest.mark.parametrize("name", ["Grade", "Material"])
def test_many_grades_in_many_spellings_are_neither_dropped_nor_split(tmp_path, name):
    frame, _, random = process()
    which = frame.index // 10 % 30
    spellings = [str, str.lower, lambda g: f" {g}  ", lambda g: g.replace(" ", "")]
    grades = [f"HD {n}" for n in which]
    spelt = [*grades[:300], *(spellings[random.integers(4)](g) for g in grades[300:])]
    frame = beside(frame, spelt, name)
    record = opened(tmp_path, frame, grade=name if name == "Grade" else None).record
    np.testing.assert_array_equal(record.values[:, :30], np.eye(30)[which])
    values = np.concatenate([part.values for part in followed(tmp_path, frame, 400)])
    np.testing.assert_array_equal(values, record.values)
    if name == "Grade":
        next_day = Follower(save(tmp_path, frame[900:], "day.csv"), known=as_known(record.plant))
        assert list(record.grade) == grades and list(next_day.reading.record.grade) == grades[900:]


def test_an_interpolated_former_target_is_delayed_by_its_corners(tmp_path):
    frame = process()[0]
    known = frame.Purity.ffill().shift(4)
    frame["Purity"] = frame.Purity.interpolate()
    options = ReadOptions(target="Purity", lab_delay="1h").with_role("Pressure", "target")
    shown = tag(opened(tmp_path, frame, **vars(options)).record, "Purity")
    assert np.mean(shown[4:] == known[4:]) > 0.95 and np.isin(shown[4:], known).all()


def test_a_slow_tag_does_not_become_the_target(tmp_path):
    frame = process(every=1)[0]
    found = roles(opened(tmp_path, frame.assign(Feed=frame.Feed[::6])))
    assert (found["Purity"], found["Feed"]) == ("target", "input")
