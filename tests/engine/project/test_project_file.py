"""The project's file on its own: journals, versions, checkpoints, the lock, visitors and backup."""

import math
import random
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import alter, banded
from support.paths import ROOT, TUYERE
from support.project_files import CONNECTION, SETUP, files_limited_to, names_in, new_project, stored
from tuyere.engine.core.lab_results import Corrected, LabResult, Overruled, Reported, Withdrawn
from tuyere.engine.core.windows import ON_WINDOWS
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmType
from tuyere.engine.project.config.setup import ModelVersion, QualitySetup
from tuyere.engine.project.store import database
from tuyere.engine.project.store.backup import back_up
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.quality_store import SavedCheckpoint
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.settings import Settings


@pytest.fixture
def file(tmp_path):
    with closing(new_project(tmp_path / "p.tuyere", rows=3000)) as file:
        yield file


def add_row(file):
    file.rows.append(np.array([file.rows.span()[1] + 60]), np.ones((1, 3)), None)
    file.commit()


def reported(id, drawn):
    return Reported(id, drawn + 1.0, LabResult(id, drawn, drawn + 1.0, 5.0, "form"))


def test_each_quality_keeps_its_own(file):
    for number, name in enumerate("AB", 1):
        own = file.quality(name)
        own.add_lab_events(LabJournal(), [reported(1, 10.0 * number)], at=0.0)
        own.add_trend(Trend.judge(banded([float(number)]), []), shown_at=number)
        own.add_events([AlarmEvent(number, AlarmType.BAD, "raised")])
        own.add_version(ModelVersion(1, Settings(train=number), 0.0, 0.0, name))
        own.put_checkpoint(SavedCheckpoint(name.encode(), number, 1, 1))
        own.put("note", name)
    file.commit()
    for number, name in enumerate("AB", 1):
        own = file.quality(name)
        assert own.journal().labs.drawn.tolist() == [10 * number]
        assert own.trend(-math.inf, math.inf).estimates.estimate.tolist() == [number]
        assert [event.time for event in own.events(9)] == [number]
        assert [v.settings for v in own.versions()] == [
            Settings(train=number, reading=SETUP.reading)
        ]
        assert own.checkpoint() == SavedCheckpoint(name.encode(), number, 1, 1)
        assert own.get("note", str) == name
    assert [name for name, _ in file.alarm_history(9)] == ["B", "A"]
    assert file.last_heard() == 2


def test_a_set_up_comes_back_with_open_ended_periods_and_any_text(file):
    settings = Settings(excluded=((np.float64(5.0), math.inf),))
    setup = SETUP.with_quality(QualitySetup("Ω \"'", settings, shadow=Settings(model="pls")))
    file.put_setup(setup)
    file.commit()
    assert file.setup() == setup
    assert file.setup().qualities[-1].shadow.reading == SETUP.reading


@pytest.mark.parametrize("seed", range(6))
def test_part_of_a_journal_agrees_with_the_whole(seed):
    rng = random.Random(seed)
    with closing(new_project(None)) as file:
        own, whole, told = file.quality("A"), LabJournal(), rng.randrange(40, 60)
        for step in range(60):
            if step == told:
                whole.take_untold()
            id, new = rng.randrange(1, max(whole.next_id, 2)), reported(whole.next_id, 10.0 * step)
            moved = replace(new.result, id=id, drawn=rng.uniform(0, 10 * step))
            changes = [Corrected(id, 1e3, moved), Withdrawn(id, 1e3), Overruled(id, 1e3, False)]
            own.add_lab_events(whole, [rng.choice([new] * 4 + changes * (step > 0))], at=0.0)
        file.commit()
        part = own.journal(most=8, told=told)
        assert own.journal().results == whole.results
    assert (part.count, part.next_id) == (60, whole.next_id)
    assert 0 < len(part.results) < len(whole.results)
    assert all(lab == whole.results[id] for id, lab in part.results.items())
    assert all(id in part.results for id, lab in whole.results.items() if lab.drawn >= part.since)
    length = len(part.events)
    part.append(reported(part.next_id, 999.0))
    part = part.taken_back(length)
    assert (part.count, part.next_id) == (60, whole.next_id)
    (labs, verdicts), (all_labs, all_verdicts) = part.take_untold(), whole.take_untold()
    assert (labs.id.tolist(), verdicts) == (all_labs.id.tolist(), all_verdicts)


def test_a_journal_that_is_begun_anew_keeps_the_former_events_and_voids_the_checkpoint(file):
    own = file.quality("A")
    own.add_lab_events(LabJournal(), [reported(1, 10.0), reported(2, 20.0)], 0.0, "Ann")
    own.put_checkpoint(SavedCheckpoint(b"state", 1, 2, 1))
    journal = own.replace_journal([reported(1, 5.0)], at=1.0)
    file.commit()
    assert own.journal().results == journal.results
    assert (journal.labs.drawn.tolist(), own.checkpoint()) == ([5], None)
    former = stored(file.path, "SELECT drawn, author FROM former_journal")
    assert former == [(10, "Ann"), (20, "Ann")]


def test_a_damaged_checkpoint_is_no_checkpoint(file):
    file.quality("A").put_checkpoint(SavedCheckpoint(b"state", 1, 2, 1))
    file.commit()
    file.close()
    alter(file.path, "UPDATE checkpoints SET data = x'00'")
    with closing(ProjectFile.open(file.path)) as again:
        assert again.quality("A").checkpoint() is None


@pytest.mark.parametrize("opening", [ProjectFile.open, ProjectFile.visit])
def test_damage_among_the_rows_is_found_before_anything_is_written(file, opening):
    file.close()
    alter(file.path, "UPDATE tag_blocks SET numbers = zeroblob(length(numbers))")
    before = file.path.read_bytes()
    with pytest.raises(StoreError, match="is damaged"):
        opening(file.path)
    assert file.path.read_bytes() == before


@pytest.mark.parametrize("ending", ["-wal", "-journal"])
def test_no_backup_is_put_beside_the_log_of_an_earlier_file(file, tmp_path, ending):
    (tmp_path / f"copy.tuyere{ending}").write_bytes(b"pages that were not yet applied")
    with pytest.raises(StoreError, match="belongs to an earlier file"):
        file.back_up(tmp_path / "copy.tuyere")
    assert not (tmp_path / "copy.tuyere").exists()


@pytest.mark.skipif(ON_WINDOWS, reason="Symbolic links need a privilege on Windows")
def test_one_runs_it_under_any_name(file, tmp_path, tmp_path_factory):
    add_row(file)
    (link := tmp_path / "link.tuyere").symlink_to(file.path)
    (alias := tmp_path_factory.mktemp("other") / "alias.tuyere").hardlink_to(file.path)
    for name in (file.path, link, alias, file.path):
        with pytest.raises(StoreError, match="open in another Tuyere"):
            ProjectFile.open(name)
    alias.unlink()
    with closing(ProjectFile.visit(link)) as visitor:
        visitor.put_item("token", "a", {}, 0)
        visitor.commit()
    assert list(file.items("token", dict)) == ["a"]
    file.close()
    assert names_in(tmp_path) == ["link.tuyere", "p.tuyere"]
    ProjectFile.open(link).close()


def test_one_runs_it_while_others_make_small_writes(file, tmp_path):
    add_row(file)
    with pytest.raises(StoreError, match="open in another Tuyere"):
        ProjectFile.open(file.path)
    with closing(ProjectFile.visit(file.path)) as visitor:
        for time, key in enumerate("abc"):
            visitor.put_item("token", key, {"role": key}, time)
        visitor.remove_item("token", "b")
        visitor.commit()
        assert list(file.items("token", dict)) == ["c", "a"]
        file.remove_items("token", before=1)
        add_row(file)
        assert [visitor.item("token", key, dict) for key in "ac"] == [None, {"role": "c"}]
        assert visitor.rows.span()[2] == 3002
    file.close()
    assert names_in(tmp_path) == ["p.tuyere"]


@pytest.mark.skipif(ON_WINDOWS, reason="Windows lets nobody move an open project")
def test_nothing_is_confirmed_while_the_file_is_away(file, tmp_path):
    add_row(file)
    away = file.path.rename(tmp_path / "away.tuyere")
    file.add_log(0.0, "Read M\udcfcller.csv")
    for words in ("No such file", "another file is in its place"):
        with pytest.raises(StoreError, match=words):
            file.commit()
        file.path.touch()
    away.replace(file.path)
    file.commit()
    assert file.log(1)[0].text == r"Read M\udcfcller.csv"


@pytest.mark.parametrize("room", [0, 40_000, 300_000])
def test_a_disk_that_fills_keeps_what_was_confirmed_and_can_still_be_read(file, room):
    add_row(file)
    confirmed = 0
    with files_limited_to(room):
        with pytest.raises(StoreError, match="disk is full"):
            while confirmed < 1000:
                with file.confirmed():
                    file.add_log(0.0, "note " * 1000)
                confirmed += 1
        assert len(file.log(-1)) == confirmed
        file.close()
    with closing(ProjectFile.open(file.path)) as again:
        assert (len(again.log(-1)), again.rows.span()[2]) == (confirmed, 3001)


def test_the_file_alone_holds_every_commit(file, tmp_path):
    for _ in range(3):
        add_row(file)
    assert stored(file.path, "SELECT sum(count) FROM blocks") == [(3003,)]
    assert (tmp_path / "p.tuyere-wal").stat().st_size == 0


def test_tables_columns_and_keys_of_a_later_release_do_no_harm(file):
    file.close()
    alter(file.path, "CREATE TABLE forecasts (time REAL)")
    for table in ("estimates", "blocks", "log", "documents"):
        alter(file.path, f"ALTER TABLE {table} ADD COLUMN later REAL")
    alter(file.path, "UPDATE documents SET json = json_set(json, '$.more', 1) WHERE name = 'setup'")
    with closing(ProjectFile.open(file.path)) as again:
        again.add_log(0.0, "Resumed", "Ann")
        again.quality("A").add_trend(Trend.judge(banded([1.0]), []), 0.0)
        again.confirm_place()
        add_row(again)
        assert (again.setup(), again.log(1)[0].author) == (SETUP, "Ann")


def test_a_backup_is_of_one_moment_and_holds_up_no_write(file, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_PAGES_AT_ONCE", 5)
    add_row(file)
    file.back_up(copy := tmp_path / "copy.tuyere", lambda *_: add_row(file))
    assert file.rows.span()[2] > 3005
    with closing(ProjectFile.open(copy)) as made:
        np.testing.assert_array_equal(made.rows.read().values, file.rows.read().values[:3001])


def test_the_command_backs_up_a_running_project_and_the_copy_has_its_outputs_off(file, tmp_path):
    add_row(file)
    command = [TUYERE, "backup", file.path, copy := tmp_path / "copy.tuyere"]
    assert subprocess.run(command, capture_output=True, timeout=120).returncode == 0
    add_row(file)
    assert not file.why_outputs_are_held(CONNECTION)
    file.close()
    assert names_in(tmp_path) == ["copy.tuyere", "p.tuyere"]
    for place in (copy, shutil.copyfile(copy, file.path)):
        with closing(ProjectFile.open(place)) as made:
            assert made.rows.span()[2] == 3001
            assert "is a backup of" in made.why_outputs_are_held(CONNECTION)


def test_a_backup_replaces_no_file_even_one_that_appears_meanwhile(file, tmp_path):
    copy = tmp_path / "copy.tuyere"
    with pytest.raises(StoreError, match="exists"):
        file.back_up(copy, lambda *_: copy.write_text("mine"))
    for taken in (copy, file.path):
        with pytest.raises(StoreError, match="already exists"):
            file.back_up(taken)
    assert copy.read_text() == "mine"


def test_a_backup_that_fails_leaves_nothing(file, tmp_path):
    file.close()
    with (
        files_limited_to(50_000),
        pytest.raises(StoreError, match=r"copy\.tuyere: the disk is full"),
    ):
        back_up(file.path, tmp_path / "copy.tuyere")
    alter(file.path, "UPDATE tag_blocks SET crc32 = 0")
    with pytest.raises(StoreError, match=r"p\.tuyere is damaged"):
        back_up(file.path, tmp_path / "copy.tuyere")
    assert names_in(tmp_path) == ["p.tuyere"]


def test_a_temporary_project_and_format_1_are_backed_up_too(tmp_path):
    with closing(new_project(None)) as file:
        file.back_up(tmp_path / "a.tuyere")
    old = shutil.copyfile(ROOT / "tests" / "fixtures" / "format1.tuyere", tmp_path / "old.tuyere")
    before = old.read_bytes()
    back_up(old, tmp_path / "b.tuyere")
    assert old.read_bytes() == before
    for name, count in (("a.tuyere", 50), ("b.tuyere", 331)):
        with closing(ProjectFile.open(tmp_path / name)) as made:
            assert made.rows.span()[2] == count
            assert made.why_outputs_are_held(CONNECTION)
