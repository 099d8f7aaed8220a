import multiprocessing
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import fields, replace

import numpy as np
import pytest

from support.live import (
    READING,
    STEP,
    GrowingFile,
    alter,
    go_live,
    operate_until_killed,
    small_record,
)
from support.paths import TUYERE
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmState, AlarmType
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.records import read_record
from tuyere.engine.settings import Settings


@pytest.fixture
def plant(tmp_path):
    plant = GrowingFile(tmp_path, small_record(), rows=160)
    with closing(plant.go_live([Spec(high=-1.0)])) as session:
        plant.feed(session, 12)
    return plant


def test_a_record_with_grades_and_gaps_comes_back_bit_for_bit(tmp_path):
    record = small_record("polymer", labs=1100)
    record.values[::7, 2] = np.nan
    data = PlantData.of(replace(record, censored=record.labs.drawn[:2]))
    with ProjectFile.create(tmp_path / "s.tuyere") as file:
        file.put_data(data)
    with closing(file):
        back = file.data(data.labs).record()
    assert (back.plant, back.plant.habits) == (record.plant, record.plant.habits)
    np.testing.assert_array_equal(back.censored, record.labs.drawn[:2])
    for name in ("time", "values", "grade"):
        np.testing.assert_array_equal(getattr(back, name), getattr(record, name))


def test_estimates_come_back_as_they_were_shown(plant):
    with closing(plant.resume()) as session:
        shown = plant.feed(session, 9).trend
    with closing(plant.resume()) as session:
        back = session.step().quality().trend
    for field in fields(shown.estimates):
        np.testing.assert_equal(*(getattr(t.estimates, field.name) for t in (back, shown)))
    np.testing.assert_array_equal([back.high, back.off_spec], [shown.high, shown.off_spec])


def test_settings_added_later_take_their_defaults(plant):
    fewer = """json_set(json, '$.qualities[0].settings', json('{"model":"pls"}'))"""
    alter(plant.saved, f"UPDATE documents SET json = {fewer} WHERE name = 'setup'")
    with closing(ProjectFile.open(plant.saved)) as file:
        assert file.setup().qualities[0].settings == Settings(model="pls", reading=READING)


def test_a_new_sensor_never_replaces_a_file(plant):
    before = plant.saved.read_bytes()
    with pytest.raises(StoreError, match="already exists"):
        plant.go_live()
    assert plant.saved.read_bytes() == before


def test_a_set_up_that_fails_leaves_no_file(tmp_path):
    with pytest.raises(ZeroDivisionError), ProjectFile.create(tmp_path / "s.tuyere") as file:
        file.commit()
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_a_second_instance_is_turned_away(plant):
    with closing(plant.resume()) as session:
        with pytest.raises(StoreError, match="open in another Tuyere"):
            plant.resume()
        other = subprocess.run(
            [TUYERE, "watch", plant.saved], capture_output=True, text=True, timeout=120
        )
        assert (other.returncode, "open in another Tuyere" in other.stderr) == (2, True)
        assert not plant.feed(session).unsaved


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: alter(path, "PRAGMA user_version = 3"), "newer Tuyere"),
        (lambda path: alter(path, "PRAGMA application_id = 0"), "not a Tuyere project"),
        (lambda path: alter(path, "DROP TABLE alarms"), "damaged"),
        (lambda path: alter(path, "DELETE FROM blocks"), "damaged"),
        (lambda path: alter(path, "DELETE FROM journal WHERE rowid = 1"), "damaged"),
        (lambda path: alter(path, "DELETE FROM documents WHERE name = 'tags'"), "damaged"),
        (lambda path: alter(path, "UPDATE documents SET json = '{'"), "damaged"),
        (lambda path: alter(path, "UPDATE documents SET json = 1 WHERE quality != ''"), "damaged"),
        (
            lambda path: alter(path, "UPDATE blocks SET numbers = zeroblob(length(numbers))"),
            "damaged",
        ),
        (rewrite(lambda data: b""), "damaged"),
        (rewrite(lambda data: b"time,lab\n" * 500), "damaged"),
        (rewrite(lambda data: data[: len(data) // 2]), "damaged"),
        (rewrite(lambda data: data[:8192] + b"\xff" * 4096 + data[12288:]), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_as_it_was(plant, spoil, words):
    spoil(plant.saved)
    before = plant.saved.read_bytes()
    with pytest.raises(StoreError, match=words):
        plant.resume()
    assert plant.saved.read_bytes() == before


def test_a_full_disk_refuses_entries_and_loses_no_row(plant):
    with closing(plant.resume()) as session:
        database = session.file.database
        session.step()
        database.read("PRAGMA max_page_count = 1")  # SQLite's own way to report a full disk
        before = plant.saved.read_bytes()
        full = plant.feed(session, 100)
        assert "disk is full" in full.unsaved
        assert len(full.fresh) == 100
        with pytest.raises(StoreError, match="disk is full"):
            session.sensor().enter_lab(0.5, plant.now - 1)
        with pytest.raises(StoreError, match="disk is full"):
            session.sensor().alarms.acknowledge(AlarmType.OFF_SPEC)
        assert plant.saved.read_bytes() == before
        database.read("PRAGMA max_page_count = 100000")
        plant.now += 5
        assert not session.step().quality().unsaved
    with closing(plant.resume()) as session:
        snapshot = session.step().quality()
        np.testing.assert_array_equal(session.sensor().record().time, plant.time[:272])
        assert snapshot.alarms[0].state is AlarmState.UNACKNOWLEDGED
        assert all(lab.origin != "form" for lab in snapshot.labs)


def run_and_kill(context, path, rng):
    """What an operating process had confirmed when it was killed, at a random moment."""
    heard, told = context.Pipe(duplex=False)
    process = context.Process(target=operate_until_killed, args=(path, told, rng.uniform(0.4, 0.6)))
    process.start()
    told.close()
    confirmed = [heard.recv()]
    while rng.random() < 0.85:
        confirmed.append(heard.recv())
    time.sleep(rng.uniform(0, 0.02))
    process.kill()
    process.join()
    with heard, suppress(EOFError, OSError):
        while True:
            confirmed.append(heard.recv())
    return confirmed


def test_twenty_kills_lose_no_confirmed_result_or_acknowledgement(tmp_path):
    record = small_record(labs=500)
    plant = GrowingFile(tmp_path, record, rows=len(record.time))
    replay = Connection(Replay(str(plant.path), speed=100 * STEP))
    settings = Settings(model="last-lab", train=30, reading=READING)
    go_live(plant.saved, read_record(plant.path, READING), settings, replay).close()
    quick = "forkserver" in multiprocessing.get_all_start_methods()  # imports once, not 20 times
    context = multiprocessing.get_context("forkserver" if quick else "spawn")
    if quick:
        context.set_forkserver_preload(["tuyere.engine.plant.live_project"])
    rng = np.random.default_rng(0)
    confirmed = {entry for _ in range(20) for entry in run_and_kill(context, plant.saved, rng)}
    with closing(LiveProject.open(plant.saved)) as session:
        held, events = session.sensor().record(), session.sensor().alarm_history(10**6)
        np.testing.assert_array_equal(held.time, record.time[: len(held.time)])
        np.testing.assert_array_equal(
            np.unique(np.diff(session.sensor().shown().estimates.time)), [STEP]
        )
    kept = {("lab", *lab) for lab in zip(held.labs.drawn, held.labs.value, strict=True)}
    kept |= {(event.change, event.time) for event in events}
    assert {entry[0] for entry in confirmed} == {"lab", "acknowledged"}
    assert confirmed <= kept
