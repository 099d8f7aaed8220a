"""A growing file gives what the whole file gives."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import as_known, as_text, cells, long_form, plant, save, seconds
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.follow import Follower
from tuyere.engine.plant.sources.lab_file import read_results
from tuyere.engine.records import read_record

FRAME = plant(300, 3, start="2024-03-20")
RICH = FRAME.copy()
RICH.insert(1, "Sulphur", (FRAME.Silicon / 9).round(4))
RICH.insert(1, "Analyser", FRAME.Ratio.where(FRAME.index % 4 == 1))
RICH.insert(1, "Grade", np.where(FRAME.index % 100 < 50, "甲", "乙"))
AUTUMN = pd.date_range("2024-10-25 12:00Z", periods=300, freq="10min").tz_convert("Europe/Berlin")
GRADED = long_form(RICH).assign(Quality=192)
GRADED.loc[GRADED.index % 97 == 50, "Quality"] = 0

FILES = {
    "plain": (as_text(cells(FRAME)).encode(), {}),
    "rich": (as_text(cells(RICH, "%d.%m.%Y %H:%M"), ";", "\r\n").encode("utf-16"), {}),
    "held": (as_text(cells(RICH.ffill())).encode(), {"lab_delay": "3h"}),
    "no clock": (as_text([row[1:] for row in cells(RICH)]).encode(), {}),
    "long": (as_text(cells(GRADED)).encode(), {"target": "Silicon"}),
    "autumn": (as_text(cells(FRAME.assign(Time=AUTUMN))).encode(), {}),
    "zoned": (as_text(cells(FRAME.assign(Time=AUTUMN))).encode(), {"zone": "Europe/Berlin"}),
    "repeated": (as_text(cells(RICH.assign(Time=RICH.Time.dt.floor("4h")))).encode(), {}),
}


def joined(parts, pick):
    return np.concatenate([pick(part) for part in parts])


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("known", [False, True])
def test_bytes_cut_anywhere_give_the_whole_files_record(tmp_path, form, known):
    content, options = FILES[form][0], ReadOptions(**FILES[form][1])
    whole = read_record(save(tmp_path, content), options)
    path = save(tmp_path, content[: len(content) // 2 + 1])
    follower = Follower(path, options, known=as_known(whole.plant) if known else None)
    parts, random = [follower.reading.record], np.random.default_rng(0)
    while follower.offset < len(content):
        parts.append(
            follower.feed(content[follower.offset :][: random.integers(1, 300)]).data.record()
        )
    rows = len(whole.time) - (form == "long")  # its last row may yet get more tags
    labs = whole.labs[1:] if known and form == "held" else whole.labs
    np.testing.assert_array_equal(joined(parts, lambda p: p.time), whole.time[:rows])
    np.testing.assert_array_equal(joined(parts, lambda p: p.values), whole.values[:rows])
    for field in ("drawn", "arrived", "value"):
        given = joined(parts, lambda p, field=field: getattr(p.labs, field))
        np.testing.assert_array_equal(given, getattr(labs, field))
    if whole.grade is not None:
        assert list(joined(parts, lambda p: p.grade)) == list(whole.grade[:rows])


def test_a_rewritten_file_gives_its_rows_whatever_the_order_of_its_columns(tmp_path):
    follower = Follower(save(tmp_path, FRAME[:200]))
    follower.restart()
    content = ("New title\n" + as_text(cells(FRAME[FRAME.columns[::-1]]))).encode()
    parts = [follower.feed(content[:20]).data.record(), follower.feed(content[20:]).data.record()]
    assert follower.offset == len(content)
    assert np.array_equal(joined(parts, lambda p: p.time), seconds(FRAME.Time))
    assert np.array_equal(joined(parts, lambda p: p.values), FRAME.iloc[:, 1:4])


def test_without_a_clock_a_rotated_file_counts_on_and_a_rewritten_one_does_not(tmp_path):
    frame = FRAME.drop(columns="Time")
    follower = Follower(save(tmp_path, frame[:100]))
    for rows, expected in ((frame[:110], range(110)), (frame[110:115], range(110, 115))):
        follower.restart()
        assert follower.feed(as_text(cells(rows)).encode()).data.record().time.tolist() == list(
            expected
        )


def test_a_lost_column_is_named(tmp_path):
    follower = Follower(save(tmp_path, FRAME[:200]))
    follower.restart()
    with pytest.raises(InputError, match="'Ratio'"):
        follower.feed(as_text(cells(FRAME.drop(columns="Ratio"))).encode())


def test_unreadable_rows_are_told_of(tmp_path):
    follower = Follower(save(tmp_path, FRAME[:200]))
    added = follower.feed(as_text([cells(FRAME)[5], ["soon", "1", "2", "3", ""]]).encode())
    assert len(added.data.record().time) == 1
    assert "Line 203" in added.notes[0]


def test_a_new_days_file_is_read_by_the_plants_habits(tmp_path):
    rows = cells(RICH.ffill(), "%d/%m/%Y %H:%M")
    whole = read_record(save(tmp_path, rows))
    record = Follower(
        save(tmp_path, [rows[0], *rows[171:175]]), known=as_known(whole.plant)
    ).reading.record
    assert np.array_equal(record.time, whole.time[170:174])
    assert np.array_equal(record.values[:, :2], whole.values[170:174, :2])
    assert record.labs.value.tolist() == [RICH.Silicon[171]]


def test_a_lab_file_on_its_own(tmp_path):
    rows = cells(FRAME[["Time", "Silicon"]].dropna(), "%m/%d/%Y %H:%M")
    options = ReadOptions(lab_file=str(save(tmp_path, rows, "lab.csv")))
    whole = read_record(save(tmp_path, FRAME.ffill()), options)
    assert (
        len(Follower(tmp_path / "plant.csv", known=as_known(whole.plant)).reading.record.labs) == 0
    )
    for lines, expected in ((rows[:1], slice(0)), ([rows[0], *rows[58:60]], slice(57, 59))):
        path = save(tmp_path, as_text(lines) + "04/05/2024 10:00,0.4", "lab.csv")
        labs = read_results(path, options, as_known(whole.plant))["Silicon"]
        assert np.array_equal([lab.arrived for lab in labs], whole.labs.arrived[expected])
        assert np.array_equal([lab.value for lab in labs], whole.labs.value[expected])


def test_a_file_that_starts_between_interpolated_results_gives_only_true_ones(tmp_path):
    frame = plant(600, 6)
    lines, options = (
        frame.assign(Silicon=frame.Silicon.interpolate()),
        ReadOptions(target="Silicon"),
    )
    known = read_record(save(tmp_path, lines), options).plant
    labs = Follower(save(tmp_path, lines[302:]), options, known=as_known(known)).reading.record.labs
    assert len(labs) > 40
    np.testing.assert_allclose(labs.value[:3], frame.Silicon[302:].dropna()[:3], rtol=1e-3)
