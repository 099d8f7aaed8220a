from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.sources import Listener, first_rows, source_after
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.sources.replay import ReplaySource
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.records import read_record

RECORD = simulate("polymer", labs=20)


def test_rows_come_at_the_chosen_pace_and_a_shutdown_is_not_sat_through():
    record = replace(RECORD, time=RECORD.time + 1e6 * (np.arange(240) >= 103))
    now = [0.0]
    source = ReplaySource(*map(PlantData.of, (record, first_rows(record, 100))), 60, lambda: now[0])
    counts = []
    for now[0] in (9, 10, 35, 59, 60):
        counts.append(len(source.poll().time))
    assert counts == [0, 1, 2, 0, 1]


def test_a_replay_gives_the_rest_once_in_bounded_batches_and_then_says_so(monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.sources.replay.MOST_ROWS", 300)
    record = read_record("demo:polymer")
    known = first_rows(record, 3000)
    source = source_after(Connection(Replay("demo:polymer", 1e12)), known, ReadOptions())
    with Listener(source) as listener:
        assert "end" in listener.until(lambda batch: batch.problem).problem
    assert max(len(batch.time) for batch in listener.batches) == 300
    assert_array_equal(listener.gathered("values"), record.values[3000:])
    assert_array_equal(listener.gathered("grade"), record.grade[3000:])
    assert_array_equal(listener.labs.value, record.labs.value[len(known.labs) :])


def test_a_replay_resumes_between_rows_with_one_stamp():
    record = replace(RECORD, time=RECORD.time // 1800 * 1800)
    with Listener(
        ReplaySource(*map(PlantData.of, (record, first_rows(record, 100))), 1e12)
    ) as listener:
        listener.until(lambda batch: batch.problem)
    assert_array_equal(listener.gathered("values"), record.values[100:])


def test_another_plant_or_no_speed_is_refused():
    other = source_after(Connection(Replay("demo:furnace")), RECORD, ReadOptions()).poll()
    assert RECORD.plant.tags[0].name in other.problem and not len(other.time)
    with pytest.raises(InputError, match="speed"):
        ReplaySource(*[PlantData.of(RECORD)] * 2, 0)
