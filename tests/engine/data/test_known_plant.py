"""A saved sensor's file is read as its plant has it, whatever would be guessed of it today."""

from dataclasses import replace

import numpy as np
import pytest

from support.plant_files import as_known, as_text, assert_is, cells, plant, save, seconds
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Plant, Tag
from tuyere.engine.data.follow import Follower
from tuyere.engine.records import read, read_record

FRAME = plant(120)
TAGS = list(FRAME.columns[1:4])


def saved(names, zone=None):
    conventions = FileConventions(bare_stamps=True)
    return Plant(tuple(map(Tag, names)), "Silicon", clock=Clock(zone=zone), habits=conventions)


def followed(folder, rows, known, **options):
    """The records of the first lines, of those appended, and of the file written anew."""
    follower = Follower(save(folder, rows[:-20]), ReadOptions(**options), known=as_known(known))
    appended = follower.feed(as_text(rows[-20:]).encode()).data.record()
    follower.restart()
    return follower.reading.record, appended, follower.feed(as_text(rows).encode()).data.record()


def assert_follows(folder, rows, known, frame=FRAME, tags=TAGS, time=None, **options):
    time = seconds(frame.Time) if time is None else time
    records = followed(folder, rows, known, **options)
    for record, part in zip(records, (slice(-20), slice(-20, None), slice(None)), strict=True):
        assert_is(record, frame[part], tags, time[part])
    assert_is(
        read(save(folder, rows), ReadOptions(**options), known=as_known(known)).record,
        frame,
        tags,
        time,
    )


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("form", ["epoch", "header"])
def test_stamps_that_were_taken_as_local_stay_so(tmp_path, form, zone):
    rows = cells(FRAME, lambda t: str(t.value // 10**9) if form == "epoch" else str(t))
    rows[0][0] = "Time" if form == "epoch" else "Time (UTC)"
    time = seconds(FRAME.Time) - (9 * 3600 if zone else 0)
    assert_follows(tmp_path, rows, saved(TAGS, zone), time=time, zone=zone)


def test_utc_is_still_not_joined_to_a_newer_plants_local_time(tmp_path):
    known = replace(saved(TAGS), habits=FileConventions())
    with pytest.raises(InputError, match="--zone"):
        followed(tmp_path, cells(FRAME, lambda t: str(t.value // 10**9)), known)


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        (["Top", "Blast", "Stack"], ["Flow", "Flow", "Ratio"], ["Flow", "Flow (2)", "Ratio"]),
        (["FIC1", "", "FIC2"], ["Value", "Max", "Value"], ["FIC1", "Max", "FIC2"]),
    ],
)
def test_columns_named_by_one_level_of_a_header(tmp_path, upper, lower, names):
    rows = [["", *upper, ""], ["Time", *lower, "Silicon"], *cells(FRAME)[1:]]
    assert [tag.name for tag in read_record(save(tmp_path, rows)).plant.tags] != names
    assert_follows(tmp_path, rows, saved(names))


def test_a_status_and_a_second_assay_that_are_tags_stay_tags(tmp_path):
    frame = FRAME.copy()
    frame.insert(4, "Ratio.Status", np.where(frame.index % 17 == 3, 1.0, 0.0))
    frame.insert(1, "Lab sulphur", frame.Silicon.ffill() * 2)
    tags = list(frame.columns[1:-1])
    guessed = read_record(save(tmp_path, frame)).plant.tags
    assert [tag.name for tag in guessed if tag.kind == "measured"] == TAGS
    assert_follows(tmp_path, cells(frame), saved(tags), frame, tags)
