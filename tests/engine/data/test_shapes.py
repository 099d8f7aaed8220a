"""Workbooks, Parquet, long exports and exports with a time column for each tag."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from support.plant_files import TAGS, assert_is, cells, long_form, opened, plant, seconds, skipped
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.records import read, read_record

FRAME = plant(step="130min")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)
    return path


def typed(frame):
    return [list(frame.columns), *frame.itertuples(index=False)]


def test_the_first_sheet_with_a_table_is_read_unless_another_is_named(tmp_path):
    other = plant(seed=1)
    notes = [["Notes"], ["Revision", 3]]
    path = workbook(
        tmp_path / "p.xlsx", Notes=notes, Empty=[], March=typed(FRAME), April=typed(other)
    )
    reading = read(path)
    assert_is(reading.record, FRAME)
    assert (reading.sheet, reading.sheets) == ("March", ("Notes", "Empty", "March", "April"))
    assert_is(read_record(path, ReadOptions(sheet="april ")), other)
    assert_is(read_record(path, ReadOptions(sheet="4")), other)


def test_a_sheet_gives_its_own_row_numbers(tmp_path):
    frame = FRAME.astype(object)
    frame.loc[2, "Ratio"] = "#DIV/0!"
    rows = [[], [], *([None, *row] for row in typed(frame))]
    reading = read(workbook(tmp_path / "misnamed.csv", Data=rows))
    assert_is(reading.record, FRAME.assign(Ratio=FRAME.Ratio.mask(FRAME.index == 2)))
    assert skipped(reading) == {("Ratio", "'#DIV/0!', read as a gap"): [6]}


def test_dates_and_times_of_day_in_a_sheet(tmp_path):
    frame = FRAME.assign(Time=FRAME.Time.dt.time)
    frame.insert(0, "Date", FRAME.Time.dt.date)
    assert_is(read_record(workbook(tmp_path / "p.xlsx", Data=typed(frame))), FRAME)


def test_labs_on_another_sheet(tmp_path):
    labs = FRAME[["Time", "Silicon"]].dropna()
    path = workbook(tmp_path / "p.xlsx", Tags=typed(FRAME[["Time", *TAGS]]), Lab=typed(labs))
    assert_is(read_record(path, ReadOptions(lab_sheet="lab")), FRAME)


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_parquet(tmp_path, indexed, unit):
    frame = FRAME.assign(Time=FRAME.Time.dt.as_unit(unit))
    (frame.set_index("Time") if indexed else frame).to_parquet(tmp_path / "p.parquet")
    assert_is(read_record(tmp_path / "p.parquet"), FRAME)


def test_parquet_keeps_its_zone(tmp_path):
    FRAME.assign(Time=FRAME.Time.dt.tz_localize("Asia/Shanghai")).to_parquet(tmp_path / "p.parquet")
    record = read_record(tmp_path / "p.parquet")
    assert_is(record, FRAME, time=seconds(FRAME.Time) - 8 * 3600)
    assert record.plant.clock.iso(record.time[:1]) == ["2024-03-10T00:00:00+08:00"]


LONG = long_form(FRAME)
BY_TAG = FRAME.melt("Time", var_name="Tag", value_name="Value").dropna()


@pytest.mark.parametrize(
    "rows",
    [
        cells(LONG),
        cells(LONG)[1:],
        cells(BY_TAG),
        cells(LONG[["Tag", "Time", "Value"]].assign(Quality="Good", Description="as logged")),
        cells(LONG.set_axis(["ts", "what", "x"], axis=1)),
        cells(FRAME.melt("Time")),
    ],
)
def test_long_exports(tmp_path, rows):
    record = opened(tmp_path, rows).record
    assert_is(record, FRAME)
    assert record.plant.target == "Silicon"


def test_the_sparse_tag_of_a_long_export_is_its_target(tmp_path):
    record = opened(tmp_path, LONG.sort_values(["Tag", "Time"])).record
    assert_is(record, FRAME, sorted(TAGS))


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad_CommFailure"), (192, 0), (0, 2147483648)])
def test_bad_quality_and_absent_lines_are_gaps(tmp_path, good, bad):
    long = LONG.assign(Quality=good, Unit="°C")
    long.loc[4, "Quality"] = bad
    frame = FRAME.copy()
    frame.loc[1, "Top temperature"] = frame.loc[2, "Blast flow"] = np.nan
    reading = opened(tmp_path, long.drop(8))
    assert_is(reading.record, frame)
    assert skipped(reading) == {("Top temperature", "bad quality, read as a gap"): [6]}
    assert reading.record.plant.tags[0].unit == "°C"


def test_a_quality_column_beside_a_tag(tmp_path):
    marked = FRAME.copy()
    marked.insert(2, "Status", np.where(FRAME.index == 5, "Bad", "Good"))
    expected = FRAME.assign(**{TAGS[0]: FRAME[TAGS[0]].mask(FRAME.index == 5)})
    assert_is(opened(tmp_path, marked).record, expected)


@pytest.mark.parametrize(
    "header",
    [
        [[name for tag in (*TAGS, "Silicon") for name in (f"{tag} time", tag)]],
        [[name for tag in (*TAGS, "Silicon") for name in ("Time", tag)]],
        [[name for tag in (*TAGS, "Silicon") for name in (tag, "")]],
        [[name for tag in (*TAGS, "Silicon") for name in (tag, "")], ["Time", "Value"] * 4],
    ],
)
def test_a_time_column_for_each_tag(tmp_path, header):
    pairs = [FRAME[["Time", tag]].dropna().reset_index(drop=True) for tag in (*TAGS, "Silicon")]
    reading = opened(tmp_path, header + cells(pd.concat(pairs, axis=1))[1:])
    assert_is(reading.record, FRAME)
    assert [tag.name for tag in reading.record.plant.tags] == TAGS
    assert not reading.skipped


@pytest.mark.parametrize("form", [lambda frame: frame, long_form])
def test_a_slower_tag_stands_until_it_is_overdue(tmp_path, form):
    frame = plant(2000, 8)
    logged = (frame.index % 3 == 0) & ((frame.index < 900) | (frame.index > 950))
    frame["Ratio"] = frame.Ratio.where(logged)
    record = opened(tmp_path, form(frame), target="Silicon").record
    assert_is(record, frame.assign(Ratio=frame.Ratio.ffill(limit=9)))


def test_tags_that_share_no_stamps_get_a_grid_and_never_their_future(tmp_path):
    random = np.random.default_rng(0)
    frame = plant(200, 10, step="1min")
    for n in range(5):
        frame[f"Flow {n}"] = random.normal(size=200)
    long = long_form(frame)
    tagged = long.Tag != "Silicon"
    long.loc[tagged, "Time"] += pd.to_timedelta(random.integers(1, 60, tagged.sum()), "s")
    record = opened(tmp_path, long.sort_values("Time")).record
    names = [tag.name for tag in record.plant.tags]
    assert np.array_equal(record.time, seconds(frame.Time) + 60)
    assert np.array_equal(record.values, frame[names]) and len(names) == 8
    assert np.array_equal(record.labs.drawn, seconds(frame.Time[::10]))


def test_a_wide_file_with_a_name_and_a_value_is_not_long(tmp_path):
    frame = FRAME.rename(columns={"Ratio": "Value"}).assign(Name=["day", "night"] * 48)
    assert_is(opened(tmp_path, frame, ignore=("Name",)).record, FRAME)


def test_a_set_point_logged_once_stands_and_is_not_the_target(tmp_path):
    frame = FRAME.assign(Setpoint=np.where(FRAME.index == 0, 5.0, np.nan))
    record = opened(tmp_path, long_form(frame)).record
    assert_is(record, FRAME.assign(Setpoint=5.0), [*TAGS, "Setpoint"])
