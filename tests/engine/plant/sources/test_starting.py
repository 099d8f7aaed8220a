"""A sensor that starts on a source with something wrong."""

from contextlib import closing

import pytest
from msgspec import structs
from numpy.testing import assert_array_equal

from support.live import READING, GrowingFile, go_live, small_record, step_until
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.records import read_record
from tuyere.engine.settings import Settings

RECORD = small_record()


@pytest.mark.parametrize("stamp", [RECORD.plant.clock.iso(RECORD.time)[190], "2099-01-01T00:00:00"])
def test_a_history_that_ends_in_a_stray_row_shuts_out_no_later_one(tmp_path, stamp):
    plant = GrowingFile(tmp_path, RECORD, rows=162)
    with plant.path.open("a") as file:
        file.write(stamp + plant.lines[161][len(stamp) :])
    with closing(plant.go_live()) as session:
        step_until(session, lambda snapshot: "not yet used" in "".join(snapshot.notices))
        plant.feed(session, 2)
        assert_array_equal(session.sensor().record().time, RECORD.time[:164])
        assert session.sensor().record().labs.drawn.max() < RECORD.time[164]


@pytest.mark.parametrize("beside", [True, False])
def test_a_replay_whose_file_has_moved_goes_on(tmp_path, beside):
    (tmp_path / "old").mkdir()
    file, saved = GrowingFile(tmp_path / "old", RECORD, rows=320).path, tmp_path / "s.tuyere"
    settings, replay = Settings("pls", train=40, reading=READING), Replay(str(file), 1e9)
    go_live(saved, read_record(file, READING), settings, Connection(replay)).close()
    moved = file.rename(tmp_path / (file.name if beside else "renamed.csv"))
    with closing(LiveProject.open(saved)) as session:
        if not beside:
            assert "choose the file" in session.step().quality().reason
            session.reconnect(Connection(structs.replace(replay, path=str(moved))))
        step_until(session, lambda snapshot: "end of the record" in snapshot.reason)
        assert_array_equal(session.sensor().record().time, RECORD.time)
