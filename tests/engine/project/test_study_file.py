import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.live import alter
from support.project_files import files_limited_to, fill, names_in, new_project, stored
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store import study_file
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.project_file import ProjectFile, is_live
from tuyere.engine.project.store.study_file import SavedStudy, open_study, save_choices, save_study
from tuyere.engine.records import read_record
from tuyere.engine.settings import Settings, Verdict


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(study_file, "_PART", 4096)
    (folder := tmp_path / "originals").mkdir()
    rng = np.random.default_rng(0)
    stamps = np.datetime64("2024-03-01T00:00") + 10 * np.arange(600)
    rows = "".join(f"{t},{rng.normal()},{rng.normal()}\n" for t in stamps)
    (folder / "Anlage Süd.csv").write_text(f"Time,Feed,Heat\n{rows}")
    results = "".join(f"{t},{rng.normal()}\n" for t in stamps[::12])
    (folder / "lab.csv").write_text(f"Time,Ash\n{results}")
    reading = ReadOptions(target="Ash", lab_file=str(folder / "lab.csv"), ignore=("Heat",))
    settings = Settings(model="pls", verdicts=(Verdict(1.0, 2.0, False),), excluded=((3.0, 4.0),))
    setup = ProjectSetup(reading, (QualitySetup("Ash", settings),))
    return SavedStudy(setup, str(folder / "Anlage Süd.csv"), {"shown": "Ash"})


@pytest.fixture
def saved(study, tmp_path):
    (tmp_path / "sent").mkdir()
    save_study(tmp_path / "sent" / "s.tuyere", study)
    return tmp_path / "sent" / "s.tuyere"


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_a_colleague_without_the_files_reopens_it_changes_roles_and_saves(study, saved, scratch):
    contents = [Path(file).read_bytes() for file in study.files]
    record = read_record(study.path, study.setup.reading)
    shutil.rmtree(Path(study.path).parent)
    save_study(saved, open_study(saved, scratch))
    back = open_study(saved, scratch)
    assert [Path(file).read_bytes() for file in back.files] == contents
    assert [back.origins[file] for file in back.files] == study.files
    assert (Path(back.path).name, back.view) == ("Anlage Süd.csv", study.view)
    assert replace(back.setup, reading=study.setup.reading) == study.setup
    again = read_record(back.path, back.setup.reading)
    np.testing.assert_array_equal(again.values, record.values)
    np.testing.assert_array_equal(again.labs.value, record.labs.value)
    wider = read_record(back.path, back.setup.reading.with_role("Heat", "input"))
    assert [tag.name for tag in wider.plant.tags] == ["Feed", "Heat"]
    assert names_in(saved.parent) == ["s.tuyere"]


def test_a_demo_and_a_workbook_that_is_its_own_lab_file_are_saved(study, saved, scratch):
    demo = SavedStudy(replace(study.setup, reading=ReadOptions()), "demo:furnace")
    save_study(saved, demo)
    assert open_study(saved, scratch) == demo
    save_study(saved, replace(study, path=study.setup.reading.lab_file))
    back = open_study(saved, scratch)
    assert back.files == [back.path] == [back.setup.reading.lab_file]


def test_a_copy_and_its_original_are_saved_side_by_side(study, saved, scratch):
    back = open_study(saved, scratch)
    reading = replace(back.setup.reading, lab_file=study.path)
    save_study(saved, replace(back, setup=replace(back.setup, reading=reading)))
    assert len(open_study(saved, scratch).files) == 2


def test_the_choices_alone_are_saved_only_with_the_same_data(study, saved, scratch):
    shutil.rmtree(Path(study.path).parent)
    save_choices(saved, replace(study, view={"shown": "more"}))
    with pytest.raises(StoreError, match="other data"):
        save_choices(saved, replace(study, path="other.csv"))
    assert open_study(saved, scratch).view == {"shown": "more"}


def test_a_save_that_fails_leaves_the_earlier_one(study, saved):
    def cancel(done, doing):
        if done > 0.5:
            raise Cancelled

    before = saved.read_bytes()
    with pytest.raises(Cancelled):
        save_study(saved, study, cancel)
    with files_limited_to(len(before) - 4096), pytest.raises(StoreError, match="disk is full"):
        save_study(saved, study)
    with pytest.raises(StoreError, match=r"gone\.csv cannot be read"):
        save_study(saved, replace(study, path="gone.csv"))
    assert (saved.read_bytes(), names_in(saved.parent)) == (before, ["s.tuyere"])


def test_a_save_replaces_nothing_but_a_study(study, saved, tmp_path):
    new_project(live := tmp_path / "live.tuyere").close()
    (other := tmp_path / "other.tuyere").write_text("notes " * 100)
    alter(saved, "PRAGMA user_version = 3")
    refusals = {live: "live project", other: "not a Tuyere", saved: "newer", study.path: "ends in"}
    for path, words in refusals.items():
        before = Path(path).read_bytes()
        with pytest.raises(StoreError, match=words):
            save_study(Path(path), study)
        assert Path(path).read_bytes() == before


@pytest.mark.parametrize(
    "name",
    ["../../up.csv", r"..\..\up.csv", "/tmp/up.csv", r"C:\x\a:b.csv", "..", "NUL.csv", "é" * 300],
)
def test_no_name_in_the_file_leads_outside_the_scratch_folder(study, saved, scratch, name):
    save_study(saved, replace(study, origins={study.path: name}))
    copy = Path(open_study(saved, scratch).path)
    assert copy.resolve().parent.parent == scratch.resolve()
    assert copy.read_bytes() == Path(study.path).read_bytes()
    assert not set(copy.name) & set(":\\") and not copy.name.startswith("NUL")


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM files WHERE part = 1",
        "UPDATE files SET zlib = substr(zlib, 1, 100) WHERE part = 1",
        "UPDATE files SET zlib = zeroblob(100)",
        "UPDATE documents SET json = json_set(json, '$.path', 'own.csv') WHERE name = 'study'",
        "UPDATE documents SET json = json_set(json, '$.reading.lab_file', 'own.csv')",
    ],
)
def test_a_damaged_study_is_named_and_left_as_it_was(saved, scratch, change):
    alter(saved, change)
    before = saved.read_bytes()
    with pytest.raises(StoreError, match="damaged"):
        open_study(saved, scratch)
    assert saved.read_bytes() == before


def test_a_study_goes_live_in_its_own_file_or_stays_a_study(study, saved, scratch):
    with pytest.raises(StoreError, match="already exists"), ProjectFile.create(saved):
        pass
    with pytest.raises(ZeroDivisionError), ProjectFile.create(saved, in_study=True) as file:
        fill(file)
        file.commit()
        raise ZeroDivisionError
    assert open_study(saved, scratch).setup.names == ("Ash",)
    with ProjectFile.create(saved, in_study=True) as file:
        data = fill(file)
    with closing(file):
        np.testing.assert_array_equal(file.data(data.labs).values, data.values)
    assert is_live(saved)
    with pytest.raises(StoreError, match="already"), ProjectFile.create(saved, in_study=True):
        pass
    [(text,)] = stored(saved, "SELECT json FROM documents WHERE name = 'study'")
    assert list(json.loads(text)["files"]) == study.files
