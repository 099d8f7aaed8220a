"""Followed data and lab files, as other programs really write them."""

import threading
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.sources import Listener
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.reader import read_record
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.connection import Connection, FollowFile
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.sources.opening import open_source
from tuyere.engine.plant.sources.patient import PatientSource

RECORD = simulate("furnace", labs=60, lab_interval=2400)
STAMPS = RECORD.plant.clock.iso(RECORD.time)
OPTIONS = ReadOptions(lab_delay="1h")
HEADER = b"time,Heat,Blast,Si\r\n"


def lines(first, end):
    results = dict(zip(RECORD.labs.drawn, RECORD.labs.value, strict=True))
    return "".join(
        f"{STAMPS[row]},{RECORD.values[row, 0]},{RECORD.values[row, 1]},"
        f"{results.get(RECORD.time[row], '')}\r\n"
        for row in range(first, end)
    ).encode()


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "share" / "tags.csv"
    path.parent.mkdir()
    path.write_bytes(HEADER + lines(0, 160))
    return path


@pytest.fixture
def known(file, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.sources.followed._RETRY_EVERY", 0.0)
    return read_record(str(file), OPTIONS)


def listen(file, known, lab_file=None):
    return Listener(open_source(Connection(FollowFile(str(file)), lab_file), known, OPTIONS))


@pytest.fixture
def listener(file, known):
    with listen(file, known) as listening:
        listening.until(lambda batch: not batch.behind)
        yield listening


def assert_gives(listener, end):
    """Rows 160 to `end` and their results, each once."""
    assert not listener.reach(RECORD.time[end - 1]).problem
    assert_array_equal(listener.time, RECORD.time[160:end])
    assert_array_equal(listener.gathered("values"), RECORD.values[160:end, :2])
    labs = RECORD.labs[np.isin(RECORD.labs.drawn, RECORD.time[160:end])]
    for name in ("drawn", "arrived", "value"):
        assert_array_equal(getattr(listener.labs, name), getattr(labs, name))


@pytest.mark.parametrize("seed", range(3))
def test_lines_cut_anywhere_give_the_whole_files_rows(file, listener, seed):
    data = lines(160, 180)
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(data), 30))
    for first, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        append(file, data[first:end])
        listener.until(lambda batch: True)
    assert_gives(listener, 180)


def test_a_restart_catches_up_in_bounded_batches(file, known, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.sources.followed.MOST_ROWS", 25)
    append(file, lines(160, 240) + b"2024-03-02T16:00:00,11")
    with listen(file, known) as listener:
        assert_gives(listener, 240)
    assert max(len(batch.time) for batch in listener.batches) == 25


def test_a_restart_follows_a_file_that_was_rotated_meanwhile(file, known):
    file.write_bytes(HEADER + lines(160, 161))
    with listen(file, known) as listener:
        listener.reach(RECORD.time[160])
        append(file, lines(161, 170))
        assert_gives(listener, 170)


@pytest.mark.parametrize("first", [0, 10, 150, 160])
def test_a_rewritten_file_repeats_nothing(file, listener, first):
    file.write_bytes(b"")
    listener.until(lambda batch: True)
    file.write_bytes(HEADER + lines(first, 170))
    assert_gives(listener, 170)
    file.write_bytes(HEADER + lines(first + 5, 175))
    assert_gives(listener, 175)


def test_rotation_loses_nothing_written_just_before_it(file, listener):
    append(file, lines(160, 165))
    file.rename(file.with_suffix(".1"))
    listener.until(lambda batch: True)
    file.write_bytes(HEADER + lines(165, 170))
    assert_gives(listener, 170)
    assert not any(batch.problem for batch in listener.batches)


def test_a_share_that_vanishes_is_a_problem_until_it_is_back(file, listener, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.sources.followed._MOMENT", 0.1)
    away = file.parent.rename(file.parent.with_name("away"))
    assert str(file) in listener.until(lambda batch: batch.problem).problem
    append(away / file.name, lines(160, 170))
    away.rename(file.parent)
    assert_gives(listener, 170)


def test_a_file_that_has_lost_a_column_is_a_problem_until_it_is_mended(file, listener):
    file.write_bytes(b"time,Heat,Si\r\n2024-03-02T02:40:00,1,\r\n")
    assert "Blast" in listener.until(lambda batch: batch.problem).problem
    file.write_bytes(HEADER + lines(155, 170))
    assert_gives(listener, 170)


def test_a_source_that_hangs_is_a_problem_and_holds_nobody_up(monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.errand._HUNG", 0.3)
    freed, polls = threading.Event(), count()

    class Hanging:
        def poll(self):
            freed.wait()
            return Batch(np.array([next(polls)]), np.ones((1, 7)))

        def close(self):
            pass

    with Listener(PatientSource(Hanging(), RECORD.plant, "The share")) as listener:
        assert listener.until(lambda batch: batch.problem).problem == "The share does not answer"
        freed.set()
        assert not listener.reach(1).problem
    assert listener.time.tolist() == [0, 1]


def held_lines(first, end):
    """As a historian logs the lab: its last value on every row."""
    latest = np.maximum(np.searchsorted(RECORD.labs.drawn, RECORD.time, side="right") - 1, 0)
    return "".join(
        f"{STAMPS[row]},{RECORD.values[row, 0]},{RECORD.values[row, 1]},{100 + latest[row]}\n"
        for row in range(first, end)
    ).encode()


@pytest.mark.parametrize("first", [100, 160])
@pytest.mark.parametrize("running", [True, False])
def test_a_held_result_is_not_new_at_the_top_of_a_rotated_file(file, running, first):
    file.write_bytes(HEADER + held_lines(0, 160))
    with listen(file, read_record(str(file), OPTIONS)) as listener:
        if running:
            listener.until(lambda batch: not batch.behind)
        file.write_bytes(HEADER + held_lines(first, 170))
        listener.reach(RECORD.time[169])
    assert listener.labs.value.tolist() == [140, 141]
    assert_array_equal(listener.labs.arrived, RECORD.time[[162, 166]])


def test_the_column_is_not_read_where_the_history_had_a_lab_file(file):
    labs = file.with_name("labs.csv")
    labs.write_text("time,Si\n" + "".join(f"{STAMPS[row]},{row}.5\n" for row in range(0, 160, 4)))
    options = ReadOptions(lab_delay="1h", lab_file=str(labs), inputs=("Heat", "Blast"))
    known = read_record(str(file), options)
    with Listener(open_source(Connection(FollowFile(str(file))), known, options)) as listener:
        append(file, lines(160, 170))
        listener.until(lambda batch: len(listener.time) == 10)
    assert len(listener.labs) == 0
