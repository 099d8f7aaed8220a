"""Lab files, held columns, other labs, grades, and what later values must not change."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import (
    TAGS,
    assert_is,
    cells,
    long_form,
    opened,
    plant,
    roles,
    save,
    seconds,
)
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.demo.plants import simulate
from tuyere.engine.records import read, read_record

FRAME = plant(240)
TAGS_ONLY = FRAME.drop(columns="Silicon")
LABS = FRAME[["Time", "Silicon"]].dropna()
HOUR = 3600


def with_lab_file(folder, labs, tags=TAGS_ONLY, **options):
    return opened(folder, tags, lab_file=str(save(folder, labs, "lab.csv")), **options)


def column(record, name):
    return record.values[:, [tag.name for tag in record.plant.tags].index(name)]


def test_the_delay_is_one_lab_interval_unless_given(tmp_path):
    for given, delay in ((None, 8 * HOUR), ("48min", 2880)):
        record = opened(tmp_path, FRAME, lab_delay=given).record
        assert (record.plant.delay, record.plant.delay_assumed) == (delay, given is None)
        assert np.array_equal(record.labs.arrived, record.labs.drawn + delay)


def test_stamps_can_be_said_to_be_reports(tmp_path):
    labs = opened(tmp_path, FRAME, lab_delay="1h", lab_stamp="reported").record.labs
    assert np.array_equal(labs.arrived, seconds(LABS.Time))
    assert np.array_equal(labs.drawn, labs.arrived - HOUR)


@pytest.mark.parametrize(
    "labs",
    [
        LABS,
        LABS[::-1],
        cells(LABS, "%d.%m.%Y %H:%M"),
        LABS.assign(Sample=np.arange(60) * 3 + 1000, Analyst=["day", "night"] * 30),
        long_form(LABS.assign(Sulphur=0.02 + LABS.Silicon / 9)[["Time", "Sulphur", "Silicon"]]),
    ],
)
def test_a_lab_file_gives_the_clean_record(tmp_path, labs):
    assert_is(with_lab_file(tmp_path, labs).record, FRAME)


def test_labs_drawn_between_rows_keep_their_times(tmp_path):
    labs = LABS.assign(Time=LABS.Time + pd.Timedelta("17min 3s"))
    record = with_lab_file(tmp_path, labs).record
    assert np.array_equal(record.labs.drawn, seconds(labs.Time))
    assert np.array_equal(record.time, seconds(FRAME.Time))


@pytest.mark.parametrize(
    "names",
    [
        {"drawn": "Sampled", "back": "Reported", "value": "Si"},
        {"back": "Result time", "value": "Si", "drawn": "Sample time"},
        {"drawn": "t1", "value": "Si", "back": "t2"},
        {"back": "t1", "drawn": "t2", "value": "Si"},
    ],
)
def test_report_times_replace_the_delay(tmp_path, names):
    back = LABS.Time + pd.to_timedelta(np.resize([1, 2, 20], 60), "h")
    labs = pd.DataFrame({"drawn": LABS.Time, "back": back, "value": LABS.Silicon})
    record = with_lab_file(
        tmp_path, labs[list(names)].rename(columns=names), lab_delay="5min"
    ).record
    assert_is(record, FRAME)
    assert np.array_equal(record.labs.arrived, seconds(back))
    assert (record.plant.delay, record.plant.delay_assumed) == (2 * HOUR, False)


def test_a_lab_file_takes_its_date_order_from_the_tags_period(tmp_path):
    frame = plant(start="2024-03-01")
    labs = cells(frame[["Time", "Silicon"]].dropna(), "%m/%d/%Y %H:%M")
    assert_is(with_lab_file(tmp_path, labs, frame.drop(columns="Silicon")).record, frame)


def test_a_lab_file_in_utc_needs_the_tags_zone(tmp_path):
    labs = cells(LABS.assign(Time=LABS.Time - pd.Timedelta("8h")), "%Y-%m-%dT%H:%M:%SZ")
    with pytest.raises(InputError, match="--zone"):
        with_lab_file(tmp_path, labs)
    record = with_lab_file(tmp_path, labs, zone="Asia/Shanghai").record
    assert_is(record, FRAME, time=seconds(FRAME.Time) - 8 * HOUR)


def test_the_historians_copy_of_the_lab_is_no_live_tag(tmp_path):
    assert_is(with_lab_file(tmp_path, LABS, FRAME.ffill()).record, FRAME)
    renamed = FRAME.ffill().rename(columns={"Silicon": "AI101"})
    assert roles(with_lab_file(tmp_path, LABS, renamed))["AI101"] == "delayed"


def test_tags_logged_once_per_result_stay_live(tmp_path):
    frame = plant(every=1)
    labs = frame[["Time", "Silicon"]].drop([5, 9, 30])
    reading = with_lab_file(tmp_path, labs, frame.drop(columns="Silicon").assign(Valve=1.0))
    assert [roles(reading)[tag] for tag in TAGS] == ["input"] * 3


@pytest.mark.parametrize("every", [2, 4, 30])
def test_a_held_column_is_one_result_per_change_stamped_at_its_report(tmp_path, every):
    frame = plant(600, every)
    labs = frame[["Time", "Silicon"]].dropna()
    labs = labs[labs.Silicon.diff() != 0]
    record = opened(tmp_path, frame.ffill(), lab_delay="1h").record
    assert np.array_equal(record.labs.value, labs.Silicon)
    assert np.array_equal(record.labs.arrived, seconds(labs.Time))
    assert np.array_equal(record.labs.drawn, record.labs.arrived - HOUR)
    overruled = opened(tmp_path, frame.ffill(), lab_held=False).record
    assert_is(overruled, frame.ffill())


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("step", [0.3, 1.0, 2.0])
def test_a_coarse_lab_that_repeats_is_not_thinned(tmp_path, every, seed, step):
    frame = plant(400, every)
    walk = np.convolve(np.random.default_rng(seed).normal(size=400), 0.8 ** np.arange(20))[:400]
    frame["Silicon"] = (10 + np.round(walk / step) * step).round(1)
    frame.loc[frame.index % every > 0, "Silicon"] = np.nan
    assert_is(opened(tmp_path, frame).record, frame)


@pytest.mark.parametrize("form", [lambda frame: frame, long_form])
@pytest.mark.parametrize(("delay", "rows"), [("3h", 2), ("4h", 2), ("0", 1)])
def test_another_lab_result_is_delayed_and_held(tmp_path, form, delay, rows):
    frame = FRAME.assign(Sulphur=(FRAME.Silicon / 9).round(4))
    reading = opened(tmp_path, form(frame), target="Silicon", lab_delay=delay)
    assert (roles(reading)["Sulphur"], reading.record.plant.tags[-1].kind) == ("delayed", "lab")
    np.testing.assert_array_equal(
        column(reading.record, "Sulphur"), frame.Sulphur.shift(rows).ffill()
    )
    assert "is filled only on lab rows" in " ".join(reading.notes)


def test_the_guess_of_other_labs_can_be_overruled(tmp_path):
    frame = FRAME.assign(Sulphur=FRAME.Silicon / 9)
    said = {"target": "Silicon", "live": ("sulphur",), "delayed": ("ratio",), "lab_delay": "2h"}
    record = opened(tmp_path, frame, **said).record
    np.testing.assert_array_equal(column(record, "Sulphur"), frame.Sulphur.ffill())
    np.testing.assert_array_equal(column(record, "Ratio"), frame.Ratio.shift())


@pytest.mark.parametrize(
    "echo",
    [lambda y: y.shift(), lambda y: y.shift().rolling(5).mean(), lambda y: y.ewm(3).mean().shift()],
)
def test_a_running_mean_of_earlier_results_is_delayed(tmp_path, echo):
    frame = plant(200, 1)
    frame.insert(1, "Former", echo(frame.Silicon).round(4))
    found = roles(opened(tmp_path, frame))
    assert [found[name] for name in ("Former", *TAGS)] == ["delayed", "input", "input", "input"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
def test_a_true_tag_that_follows_the_target_closely_stays_live(tmp_path, seed, noise):
    random, frame = np.random.default_rng(seed), plant(300, 1, seed=99)
    slow = np.cumsum(np.cumsum(random.normal(size=300))) / 300 + np.sin(np.arange(300) / 15)
    frame["Ratio"] = slow
    frame["Top temperature"] = np.roll(slow, 2) + random.normal(0, 0.02, 300)
    frame["Silicon"] = 2 * slow + random.normal(0, noise, 300)
    assert_is(opened(tmp_path, frame).record, frame)


@pytest.mark.parametrize("names", [("B", "A", "C"), (20, 10, 30), ("B", 10, "Shutdown")])
def test_a_grade_becomes_flags_in_order_of_first_appearance(tmp_path, names):
    frame, which = FRAME.copy(), np.repeat([0, 1, 0, 2], 60)
    frame.insert(1, "Grade", np.array(names, object)[which])
    record = opened(tmp_path, frame).record
    assert [tag.name for tag in record.plant.tags[:3]] == [f"Grade = {name}" for name in names]
    assert {tag.kind for tag in record.plant.tags[:3]} == {"flag"}
    assert np.array_equal(record.values[:, :3], np.eye(3)[which])
    assert list(record.grade) == [str(name) for name in frame.Grade]


def test_free_text_is_ignored(tmp_path):
    assert_is(
        opened(tmp_path, FRAME.assign(Batch=[f"B{n // 2}" for n in range(240)])).record, FRAME
    )


@pytest.mark.parametrize("held", [False, True])
def test_later_values_change_no_earlier_row(tmp_path, held):
    frame = plant(900, 3)
    frame.insert(1, "Sulphur", (frame.Silicon * 0.1).round(4))
    frame.insert(1, "Mode", np.where(frame.index % 200 < 100, "slow", "fast"))
    frame = frame.ffill() if held else frame
    changed = frame.copy()
    changed.loc[400:, [*TAGS, "Sulphur"]] = 7.0
    changed.loc[400:, "Silicon"] = changed.Silicon[400:].round(1)
    changed.loc[400:, "Mode"] = "fast"
    before, after = opened(tmp_path, frame).record, opened(tmp_path, changed).record
    assert before.plant == after.plant and before.plant.habits == after.plant.habits
    np.testing.assert_array_equal(before.values[:400], after.values[:400])
    assert np.array_equal(before.labs.arrived[:120], after.labs.arrived[:120])


@pytest.mark.parametrize("name", ["furnace", "polymer"])
def test_a_demo_reads_as_it_was_simulated(name):
    reading, simulated = read(f"demo:{name}"), simulate(name)
    assert reading.record.plant == simulated.plant and "simulated" in reading.name
    np.testing.assert_array_equal(reading.record.values, simulated.values)
    np.testing.assert_array_equal(reading.record.grade, simulated.grade)
    assert np.array_equal(reading.record.labs.arrived, simulated.labs.arrived)
    assert read_record(f"demo:{name}", ReadOptions(lab_delay="5min")).plant.delay == 300


@pytest.mark.parametrize(
    ("name", "rows", "tags", "target", "delayed"),
    [
        ("blast_furnace_silicon.xlsx", 4388, 20, "SI", ["Fomer SI"]),
        ("polymer_reactor.txt", 2564, 7, "MFR", []),
        ("debutanizer.txt", 2394, 7, "c8", []),
        ("sulphur_recovery.txt", 10081, 6, "c7", []),
    ],
)
def test_the_published_records_open_with_no_option(plant_data, name, rows, tags, target, delayed):
    record = read_record(plant_data / name)
    assert (record.values.shape, len(record.labs)) == ((rows, tags), rows)
    assert record.plant.target == target
    assert [tag.name for tag in record.plant.tags if tag.kind == "lab"] == delayed


@pytest.mark.parametrize("name", ["furnace", "polymer", "polymer_8h", "debutanizer", "sulphur"])
def test_the_cases_lose_no_tag_and_no_result(plant_data, name):
    path = plant_data / "cases" / f"{name}.csv"
    frame = pd.read_csv(path, parse_dates=["time"])
    renamed = frame.rename(columns={"time": "Time", "lab": "Silicon"})
    assert_is(read_record(path), renamed, list(frame.columns[1:-1]))


def test_names_in_both_files_lose_no_tag(tmp_path):
    assert_is(with_lab_file(tmp_path, cells(LABS)[1:], cells(TAGS_ONLY)[1:]).record, FRAME)
    assert_is(with_lab_file(tmp_path, FRAME.dropna()).record, FRAME)
