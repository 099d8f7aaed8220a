"""Files of format 1 must open for ever. The fixtures are never made again.

`format1` is a replay of the simulated polypropylene line, as released. `format1_journal` is one of
the simulated furnace, with the `journal` table and the `place` document.
"""

import json
import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import astuple

import numpy as np
import pytest

from support.live import alter
from support.paths import ROOT
from support.project_files import (
    assert_holds,
    files_limited_to,
    names_in,
    open_until_killed,
    stored,
)
from tuyere.engine.project.config.alarms import MonitorState
from tuyere.engine.project.store import migration
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.documents import to_plain
from tuyere.engine.project.store.project_file import ProjectFile

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED, WITH_JOURNAL = FIXTURES / "format1.tuyere", FIXTURES / "format1_journal.tuyere"


@pytest.fixture
def old(tmp_path):
    return shutil.copyfile(RELEASED, tmp_path / "old.tuyere")


def assert_documents_kept(file, original):
    [name] = file.setup().names
    setup, data = file.setup().of(name), file.data({name: file.quality(name).journal().labs})
    found = to_plain(setup) | {
        "plant": to_plain(data.plant()),
        "censored": data.censored[name].tolist(),
        "times": (setup.history_end, setup.live_from),
        "monitor": to_plain(file.quality(name).get("monitor", MonitorState)),
    }
    found["connection"]["kind"] = found["connection"]["source"]["type"]
    for key, text in stored(original, "SELECT name, json FROM documents"):
        assert_holds(found[key] if key in found else file.get(key, object), json.loads(text))
    assert [version.settings for version in file.quality(name).versions()] == [setup.settings]


def assert_all_kept(path, original):
    with closing(ProjectFile.open(path)) as file:
        assert_documents_kept(file, original)
        quality, rows = file.quality(file.setup().names[0]), file.rows.read()
        numbers, grades = zip(*stored(original, "SELECT numbers, grades FROM rows"), strict=True)
        assert np.column_stack([rows.time, rows.values]).tobytes() == b"".join(numbers)
        named = [grade for text in grades for grade in json.loads(text) or ()]
        assert named == ([] if rows.grade is None else rows.grade.tolist())
        names = ("drawn", "arrived", "value", "origin", "accepted", "reason", "estimate")
        standing = [lab for lab in quality.journal().by_draw() if not lab.withdrawn]
        query = f"SELECT {', '.join(names)} FROM labs WHERE NOT withdrawn ORDER BY drawn"
        assert [tuple(getattr(lab, n) for n in names) for lab in standing] == stored(
            original, query
        )
        assert set(stored(original, "SELECT value FROM labs")) <= set(
            zip(quality.journal().labs.value)
        )
        events = [(e.time, e.kind.value, e.change, e.detail) for e in quality.events(-1)]
        assert events[::-1] == stored(original, "SELECT * FROM alarms")
        log = [astuple(entry)[:3] for entry in file.log(-1)]
        assert log[::-1] == stored(original, "SELECT * FROM log")
    columns = ", ".join(name for _, name, *_ in stored(original, "PRAGMA table_info(estimates)"))
    assert stored(path, f"SELECT {columns} FROM estimates") == stored(
        original, "SELECT * FROM estimates"
    )
    assert stored(path, "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("original", [RELEASED, WITH_JOURNAL])
@pytest.mark.parametrize("at_once", [7, 1000])
def test_everything_is_kept_and_so_is_the_original(tmp_path, monkeypatch, original, at_once):
    monkeypatch.setattr(migration, "_LINES_AT_ONCE", at_once)
    monkeypatch.setattr(migration, "_BLOCKS_AT_ONCE", at_once)
    path = shutil.copyfile(original, tmp_path / "old.tuyere")
    for _ in range(2):
        assert_all_kept(path, original)
    assert names_in(tmp_path) == ["old.format1.tuyere", "old.tuyere"]
    assert (tmp_path / "old.format1.tuyere").read_bytes() == original.read_bytes()


def test_the_journal_is_kept_event_for_event(tmp_path):
    path = shutil.copyfile(WITH_JOURNAL, tmp_path / "old.tuyere")
    ProjectFile.visit(path).close()
    kept = stored(path, "SELECT at, author, json FROM journal ORDER BY number")
    assert kept == stored(WITH_JOURNAL, "SELECT * FROM journal")


@pytest.mark.parametrize("within_a_write", [False, True])
def test_a_file_whose_earlier_tuyere_was_killed_opens_whole(old, tmp_path, within_a_write):
    (left := tmp_path / "left").mkdir()
    with closing(sqlite3.connect(old, isolation_level=None)) as running:
        running.execute("PRAGMA locking_mode = EXCLUSIVE")  # as format 1 ran: its journal stays
        running.execute("INSERT INTO log VALUES (2e9, 'operator', 'The last entry')")
        committed = shutil.copyfile(old, tmp_path / "committed.tuyere")
        if within_a_write:
            running.execute("PRAGMA cache_size = 1")  # the write spills into the file
            running.executescript("BEGIN; DELETE FROM log; UPDATE estimates SET estimate = 0")
            assert old.read_bytes() != committed.read_bytes()
        for name in ("old.tuyere", "old.tuyere-journal"):
            assert shutil.copyfile(tmp_path / name, left / name).stat().st_size
    assert_all_kept(left / "old.tuyere", committed)


def test_another_file_with_the_originals_new_name_stays(old, tmp_path):
    (other := tmp_path / "old.format1.tuyere").write_text("mine")
    assert_all_kept(old, RELEASED)
    assert other.read_text() == "mine"
    assert (tmp_path / "old.format1-2.tuyere").read_bytes() == RELEASED.read_bytes()


def test_a_kill_at_any_step_leaves_the_original_or_the_whole_new_file(old, tmp_path):
    quick = "forkserver" in multiprocessing.get_all_start_methods()  # imports once
    context = multiprocessing.get_context("forkserver" if quick else "spawn")
    if quick:
        context.set_forkserver_preload(["tuyere.engine.plant.live_project"])
    kills = 0
    while stored(old, "PRAGMA user_version") == [(1,)]:  # each run finds what the last one left
        assert old.read_bytes() == RELEASED.read_bytes()
        process = context.Process(target=open_until_killed, args=(old, kills))
        process.start()
        process.join()
        assert process.exitcode == 9
        kills += 1
    assert kills > 6
    assert_all_kept(old, RELEASED)
    assert names_in(tmp_path) == ["old.format1.tuyere", "old.tuyere"]


@pytest.mark.parametrize("room", [0, 20_000, 100_000, 130_000])
def test_a_full_disk_leaves_the_original(old, tmp_path, room):
    with files_limited_to(room), pytest.raises(StoreError, match=r"old\.tuyere: the disk is full"):
        ProjectFile.open(old)
    assert (old.read_bytes(), names_in(tmp_path)) == (RELEASED.read_bytes(), ["old.tuyere"])
    assert_all_kept(old, RELEASED)


def test_no_room_for_the_original_beside_it_is_no_migration(old, tmp_path, monkeypatch):
    def fail(source, copy):
        copy.write_bytes(b"part")
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(shutil, "copy", fail)
    with pytest.raises(StoreError, match="No space"):
        ProjectFile.open(old)
    assert (old.read_bytes(), names_in(tmp_path)) == (RELEASED.read_bytes(), ["old.tuyere"])


def test_a_file_that_an_earlier_tuyere_runs_is_left_to_it(old):
    with closing(sqlite3.connect(old, isolation_level=None)) as running:
        running.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        with pytest.raises(StoreError, match="open in another Tuyere"):
            ProjectFile.open(old)


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE labs",
        "DELETE FROM rows",
        "UPDATE estimates SET estimate = 'x' WHERE rowid = 3",
        "UPDATE alarms SET kind = 'x'",
        "DELETE FROM documents WHERE name = 'monitor'",
        "UPDATE documents SET json = '{'",
        "UPDATE documents SET json = '[]' WHERE name = 'plant'",
        "UPDATE rows SET numbers = zeroblob(length(numbers))",
    ],
)
def test_a_damaged_original_is_named_and_left_as_it_was(old, tmp_path, change):
    alter(old, change)
    before = old.read_bytes()
    with pytest.raises(StoreError, match=r"old\.tuyere is damaged"):
        ProjectFile.open(old)
    assert (old.read_bytes(), names_in(tmp_path)) == (before, ["old.tuyere"])
