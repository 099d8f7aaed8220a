"""Followed data and lab files, as other programs really write them."""

import os
import subprocess
import sys
import threading
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.sources import Listener, source_after
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.sources.opening import NonBlockingSource
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.records import read_record

RECORD = simulate("furnace", labs=60, lab_interval=2400)
STAMPS = RECORD.plant.clock.iso(RECORD.time)
OPTIONS = ReadOptions(target="Si", lab_delay="1h")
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
    return Listener(source_after(Connection(FollowFile(str(file)), lab_file), known, OPTIONS))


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
    monkeypatch.setattr("tuyere.engine.plant.sources.followed._LOCKED_FOR", 0.1)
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
    monkeypatch.setattr("tuyere.engine.core.threads._HUNG_AFTER", 0.3)
    freed, polls = threading.Event(), count()

    class Hanging:
        def poll(self):
            freed.wait()
            return Batch(np.array([next(polls)]), np.ones((1, 7)))

        def close(self):
            pass

    with Listener(NonBlockingSource(Hanging(), PlantData.of(RECORD).tags, "The share")) as listener:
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
    with Listener(source_after(Connection(FollowFile(str(file))), known, options)) as listener:
        append(file, lines(160, 170))
        listener.until(lambda batch: len(listener.time) == 10)
    assert len(listener.labs) == 0


def ahead(row, hours, count=1):
    """Lines with the values of `row`, a wild result, and stamps so many hours after its own."""
    stamps = RECORD.plant.clock.iso(RECORD.time[row] + 3600 * hours + 600 * np.arange(count))
    return "".join(f"{stamp},1.5,2.5,9.9\r\n" for stamp in stamps).encode()


def settle(listener):
    for _ in range(3):
        listener.until(lambda batch: not batch.behind)


@pytest.mark.parametrize("hours", [1, 5, 24 * 365 * 70])
@pytest.mark.parametrize(("count", "together"), [(1, False), (3, False), (1, True), (8, True)])
def test_rows_stamped_ahead_are_set_aside_and_cost_no_other(file, listener, hours, count, together):
    writes = [lines(160, 163), *ahead(162, hours, count).splitlines(True), lines(163, 165)]
    for data in [b"".join(writes)] if together else writes:
        append(file, data)
        settle(listener)
    assert "wrongly ahead" in listener.reach(RECORD.time[164]).notice
    append(file, lines(165, 220))
    assert_gives(listener, 220)


def test_many_rows_in_the_real_future_do_not_confirm_each_other(file, known):
    connection, now = Connection(FollowFile(str(file))), RECORD.time[160]
    with Listener(source_after(connection, known, OPTIONS, real_time=lambda: now)) as listener:
        append(file, ahead(160, 5, 12))
        listener.until(lambda batch: "not yet used" in batch.notice)
        append(file, lines(160, 170))
        assert_gives(listener, 170)


@pytest.mark.parametrize("last", [True, False])
@pytest.mark.parametrize("hours", [2, 50])
def test_a_stray_row_found_at_a_restart_is_set_aside(file, known, last, hours):
    append(file, lines(160, 162) + ahead(161, hours) + lines(162, 162 if last else 190))
    with listen(file, known) as listener:
        settle(listener)
        append(file, lines(162 if last else 190, 200))
        assert_gives(listener, 200)


def test_a_stray_row_in_a_file_that_is_written_anew_each_time(file, listener):
    for end in (161, 162, 163, 164):
        file.write_bytes(HEADER + lines(end - 100, end) + ahead(160, 9))
        listener.reach(RECORD.time[end - 1])
    assert_gives(listener, 164)


def test_a_true_gap_loses_no_row_and_no_result(file, listener):
    for row in range(200, 204):
        assert not len(listener.time)
        append(file, lines(row, row + 1))
        settle(listener)
    assert not listener.reach(RECORD.time[203]).notice
    assert_array_equal(listener.time, RECORD.time[200:204])
    assert_array_equal(listener.labs.drawn, np.intersect1d(RECORD.labs.drawn, listener.time))
    assert len(listener.labs) == 1


def test_a_row_that_agrees_with_the_plants_clock_does_not_wait(file, known):
    connection, now = Connection(FollowFile(str(file)), zone="Asia/Tokyo"), RECORD.time[200] - 32400
    with Listener(source_after(connection, known, OPTIONS, real_time=lambda: now)) as listener:
        append(file, lines(200, 201))
        assert not listener.reach(RECORD.time[200]).notice


def test_rows_that_fill_a_gap_afterwards_cost_none_of_the_others(file, listener):
    append(file, lines(160, 162) + lines(180, 185) + lines(162, 180) + lines(185, 190))
    assert_gives(listener, 190)


def test_an_old_row_is_set_aside_with_a_notice(file, listener):
    append(file, lines(101, 102))
    assert "older than the newest" in listener.until(lambda batch: batch.notice).notice
    append(file, lines(160, 162))
    assert_gives(listener, 162)


def write_rotated(file, names, first=160):
    """Ten more rows in each file, the first of which also has the known ones."""
    for number, name in enumerate([*names, file.name]):
        path = file.with_name(name)
        start = first + 10 * number
        path.write_bytes(HEADER + lines(start if number else 0, start + 10))
        os.utime(path, (1e9 + number, 1e9 + number))


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ["tags.csv.1"],
        ["yesterday.txt"],
        ["tags.csv.3", "tags.csv.2", "tags.csv.1"],
        ["tags_2024-03-02.csv", "tags.old.csv"],
        ["export 0301.csv", "export 0302.csv"],
    ],
)
def test_rows_that_were_rotated_away_unseen_are_read(file, known, names, running):
    file.with_name("other unit.csv").write_bytes(HEADER + ahead(160, 0, 5))
    file.with_name("tags2.csv").write_bytes(HEADER + ahead(150, 0, 15))
    with listen(file, known) as listener:
        if running:
            settle(listener)
        write_rotated(file, names)
        assert_gives(listener, 170 + 10 * len(names))
    assert not any(batch.notice for batch in listener.batches)


@pytest.mark.parametrize("lost", ["tags.csv.2", "tags.csv.1"])
def test_rotated_rows_that_cannot_be_found_are_told_of(file, known, lost):
    write_rotated(file, ["tags.csv.2", "tags.csv.1"])
    file.with_name(lost).unlink()
    first = 160 if lost == "tags.csv.2" else 170
    with listen(file, known) as listener:
        notice = listener.reach(RECORD.time[189]).notice
    assert all(
        RECORD.plant.clock.label(RECORD.time[row]) in notice for row in (first - 1, first + 10)
    )
    assert_array_equal(listener.time, RECORD.time[np.r_[160:first, first + 10 : 190]])


def test_a_hung_read_does_not_keep_the_program_from_ending():
    script = (
        "import threading; from tuyere.engine.core import threads; threads.CLOSING_TIME = 0\n"
        "hung = threads.BackgroundCall(threading.Event().wait); hung.answer(); hung.close(print)"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_a_stray_stamp_in_a_long_export_costs_no_row_and_gives_no_result(file):
    def long_lines(data):
        rows = [line.split(",") for line in data.decode().split()]
        named = [
            (row[0], *pair)
            for row in rows
            for pair in zip(("Heat", "Blast", "Si"), row[1:], strict=True)
        ]
        return "".join(f"{','.join(line)}\n" for line in named if line[2]).encode()

    file.write_bytes(b"time,tag,value\n" + long_lines(lines(0, 160)))
    with listen(file, read_record(str(file), OPTIONS)) as listener:
        for data in (lines(160, 163), ahead(162, 24 * 365 * 70), lines(163, 170)):
            append(file, long_lines(data))
            settle(listener)
        assert_gives(listener, 169)  # the last row may yet get more tags


def test_a_stray_row_hides_no_later_result_of_a_held_column(file):
    file.write_bytes(HEADER + held_lines(0, 160))
    with listen(file, read_record(str(file), OPTIONS)) as listener:
        for data in (held_lines(160, 161), ahead(160, 9), held_lines(161, 170)):
            append(file, data)
            settle(listener)
        listener.reach(RECORD.time[169])
    assert listener.labs.value.tolist() == [140, 141]
