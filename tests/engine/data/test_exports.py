"""Files as historians, lab systems and statistics programs write them."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import TAGS, assert_is, cells, long_form, opened, plant, roles, save
from tuyere.engine.data.tables import text

FRAME = plant(200)
LONG = long_form(FRAME)
KEYS = LONG.Tag.factorize()[0] + 11


def names(reading):
    return [*(tag.name for tag in reading.record.plant.tags), reading.record.plant.target]


@pytest.mark.parametrize(
    "columns",
    [
        {"TagName": LONG.Tag, "Value": LONG.Value, "vValue": LONG.Value, "Quality": 133}
        | {"OPCQuality": 192, "wwTagKey": KEYS, "wwResolution": 60000},
        {"VarName": LONG.Tag, "VarValue": LONG.Value, "Validity": 1, "Time_ms": LONG.index * 7.5},
        {"table": KEYS, "_value": LONG.Value, "_field": LONG.Tag, "_measurement": "furnace"},
        {"tagid": KEYS, "value": LONG.Value},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_long_exports_with_further_numbers(tmp_path, columns):
    reading = opened(tmp_path, pd.DataFrame({"Time": LONG.Time, **columns}))
    assert_is(reading.record, FRAME)


def test_a_wide_table_is_not_long_for_the_words_in_its_names(tmp_path):
    frame = FRAME.rename(columns={"Silicon": "Acid value"})
    frame.insert(1, "Field", np.where(frame.index % 2, "North", "South"))
    assert_is(opened(tmp_path, frame, ignore=("Field",)).record, FRAME)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("Confidence", 100, 0), ("Good", True, False), ("Questionable", False, True)],
)
def test_other_scales_of_quality(tmp_path, name, good, bad):
    spoiled = (LONG.Tag == "Ratio") & (LONG.Time == FRAME.Time[7])
    reading = opened(tmp_path, LONG.assign(**{name: np.where(spoiled, bad, good)}))
    assert_is(reading.record, FRAME.assign(Ratio=FRAME.Ratio.mask(FRAME.index == 7)))


@pytest.mark.parametrize(("good", "bad"), [(192, 0), ("OK", "Bad")])
def test_a_quality_beside_each_column(tmp_path, good, bad):
    frame = FRAME.assign(**{"Silicon quality": good})
    frame.insert(4, "Ratio quality", np.where(frame.index == 7, bad, good))
    expected = FRAME.assign(Ratio=FRAME.Ratio.mask(FRAME.index == 7))
    assert_is(opened(tmp_path, frame).record, expected)


def test_results_off_specification_are_kept_and_sample_points_are_not_mixed(tmp_path):
    labs = FRAME[["Time", "Silicon"]].dropna()
    status = np.where(labs.Silicon > 0.5, "Fail", "Pass")
    sheet = pd.concat(
        labs[["Time"]].assign(Point=point, Analysis="Si", Result=labs.Silicon * k, Status=status)
        for point, k in (("Ladle", 2), ("Runner", 1))
    )
    lab_file = str(save(tmp_path, sheet, "lab.csv"))
    reading = opened(tmp_path, FRAME[["Time", *TAGS]], lab_file=lab_file, target="Runner Si")
    assert_is(reading.record, FRAME)


@pytest.mark.parametrize("order", ["Time", "Tag"])
def test_a_long_export_of_many_blocks(tmp_path, monkeypatch, order):
    monkeypatch.setattr(text, "BLOCK_BYTES", 700)
    rows = cells(LONG.sort_values(order, kind="stable"), "%d/%m/%Y %H:%M")
    assert_is(opened(tmp_path, rows).record, FRAME, sorted(TAGS) if order == "Tag" else TAGS)


def test_a_tag_that_has_only_words_for_many_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 700)
    frame = FRAME.assign(Ratio=FRAME.Ratio.mask((FRAME.index < 60) | (FRAME.index > 150)))
    written = frame.assign(Ratio=frame.Ratio.astype(object).fillna("No Data"))
    assert_is(opened(tmp_path, written).record, frame)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (["a", "b", "c", "y"], ["a", "b", "c", "y"]),
        (["Time", "", "", "c", "y"], ["c2", "c3", "c", "y"]),
        (["", "a", "", "", "y"], ["a", "c3", "c4", "y"]),
        (["", "", "", "", "y"], ["c2", "c3", "c4", "y"]),
    ],
)
def test_a_header_in_part(tmp_path, header, expected):
    reading = opened(tmp_path, [header, *cells(FRAME)[1:]])
    assert_is(reading.record, FRAME)
    assert names(reading) == expected


@pytest.mark.parametrize("header", [["0", "1", "2", "3"], ["1100", "1102", "1104", "octane"]])
def test_a_header_of_numbers(tmp_path, header):
    reading = opened(tmp_path, [header, *(row[1:] for row in cells(FRAME)[1:])])
    assert_is(reading.record, FRAME, time=np.arange(200.0))
    assert names(reading) == header


@pytest.mark.parametrize(("name", "step"), [("#", 1), ("n", 1), ("Elapsed", 0.5)])
def test_counters_that_start_anywhere(tmp_path, name, step):
    frame = FRAME.assign(Time=5001 + step * FRAME.index).rename(columns={"Time": name})
    assert_is(opened(tmp_path, frame).record, FRAME, time=np.arange(200.0))


def test_a_second_held_result_is_delayed_where_many_rows_share_a_stamp(tmp_path):
    frame = plant(900, 30, step="2min").ffill()
    frame.insert(4, "Iron", (frame.Silicon * 997 % 1).round(3))
    reading = opened(tmp_path, frame.assign(Time=frame.Time.dt.floor("h")))
    assert [roles(reading)[name] for name in (*TAGS, "Iron")] == [*["input"] * 3, "delayed"]


def test_later_rows_change_neither_the_assumed_delay_nor_a_role(tmp_path):
    frame = plant(400, 1)
    frame.insert(4, "Sulphur", frame.Ratio[::-1].to_numpy())
    frame.loc[(frame.index < 100) & (frame.index % 4 > 0), ["Sulphur", "Silicon"]] = np.nan
    early, whole = opened(tmp_path, frame[:100]).record, opened(tmp_path, frame).record
    assert early.plant == whole.plant and whole.plant.delay == 8 * 3600
    np.testing.assert_array_equal(early.values, whole.values[:100])
