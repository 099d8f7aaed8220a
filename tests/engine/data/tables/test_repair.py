"""What a restarted logger leaves in its file, read whole and as it grows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.plant_files import as_known, as_text, cells, plant, save
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.follow import Follower
from tuyere.engine.records import read_record

FRAME = plant(300, 3, start="2024-03-20")
OPTIONS = ReadOptions(target="Silicon", lab_delay="1h")
FORMS = ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M"]


def both_ways(tmp_path, known, rest):
    """The time, values and results of the whole file, and of the file as `rest` is appended."""
    whole = read_record(save(tmp_path, known + rest), OPTIONS)
    yield whole.time, whole.values, whole.labs.value
    follower = Follower(save(tmp_path, known), OPTIONS, known=as_known(whole.plant))
    parts = [follower.reading.record]
    parts += [follower.feed(line.encode()).data.record() for line in rest.splitlines(True)[:6]]
    parts.append(follower.feed("".join(rest.splitlines(True)[6:]).encode()).data.record())
    yield [
        np.concatenate(own)
        for own in zip(*((p.time, p.values, p.labs.value) for p in parts), strict=True)
    ]


@pytest.fixture
def clean(tmp_path):
    return read_record(save(tmp_path, FRAME, "clean.csv"), OPTIONS)


@pytest.mark.parametrize(
    ("at", "torn"), [(8, ""), (200, ""), (8, "2024-0"), (200, "2024-03-25 10:00:00,12.")]
)
@pytest.mark.parametrize(
    "order",
    [[0, 1, 2, 3, 4], [0, 3, 1, 2, 4], [4, 3, 2, 1, 0], [0, 5, 2, 1, 3, 4, 6], [0, 3, 1, 4]],
)
def test_rows_under_a_second_header_go_to_their_own_columns(tmp_path, clean, order, at, torn):
    later = cells(FRAME.assign(New=7.5, Newer=8.5).iloc[at:, order])
    expected = clean.values.copy()
    if 2 not in order:
        expected[at:, 1] = np.nan
    for time, values, labs in both_ways(
        tmp_path, as_text(cells(FRAME[:at])), torn + as_text(later)
    ):
        assert_array_equal(time, clean.time)
        assert_array_equal(values, expected)
        assert_array_equal(labs, clean.labs.value)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_line_torn_off_gives_no_wrong_value_and_costs_no_other_row(tmp_path, clean, form, ending):
    lines = as_text(cells(FRAME, form)).splitlines(True)
    row = next(row for row in range(200, 210) if np.isnan(FRAME.Silicon[row]))
    torn, others = lines[1 + row], np.arange(300) != row
    for cut in range(2, len(torn) - 1, 4):
        rest = torn[:cut] + ending + "".join(lines[2 + row :])
        for time, values, labs in both_ways(tmp_path, "".join(lines[: 1 + row]), rest):
            own = time == clean.time[row]
            assert_array_equal(time[~own], clean.time[others], torn[:cut])
            assert_array_equal(values[~own], clean.values[others], torn[:cut])
            assert np.all((values[own] == clean.values[row]) | np.isnan(values[own])), torn[:cut]
            assert_array_equal(labs, clean.labs.value)


def test_a_writer_that_leaves_out_empty_last_cells_loses_nothing(tmp_path, clean):
    lines = [line.rstrip(",\n") + "\n" for line in as_text(cells(FRAME)).splitlines()]
    for _, values, labs in both_ways(tmp_path, "".join(lines[:200]), "".join(lines[200:])):
        assert_array_equal(values, clean.values)
        assert_array_equal(labs, clean.labs.value)


def test_without_stamps_two_rows_on_one_line_are_set_aside(tmp_path, clean):
    lines = as_text(cells(FRAME.drop(columns="Time"))).splitlines(True)
    row = next(row for row in range(200, 210) if np.isnan(FRAME.Silicon[row]))
    lines[1 + row] = "12.5,3" + lines[1 + row]
    record = read_record(save(tmp_path, "".join(lines)), ReadOptions(target="Silicon"))
    assert_array_equal(record.values, np.delete(clean.values, row, axis=0))
    assert_array_equal(record.labs.value, clean.labs.value)
