"""Handles, advised moves and their log in a live project."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import HEATER_HISTORY, GrowingFile, heater, step_until
from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.moves import RecentRows
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.sensor.gains.advice import advise_moves
from tuyere.engine.sensor.gains.handles import Handle

HEAT = (Handle("Heat"),)


def advised(project):
    return step_until(project, lambda s: s.moves and "worked out" not in s.moves.reason).moves


@pytest.mark.parametrize(
    ("heat", "followed", "result"), [(1.0, "followed", 12), (0.0, "not followed", 10)]
)
def test_an_advice_is_logged_once_and_followed_up_across_a_restart(
    tmp_path, heat, followed, result
):
    plant = GrowingFile(tmp_path, heater(heat), HEATER_HISTORY)
    with closing(plant.go_live(model="auto")) as project:
        assert plant.feed(project, 9).moves is None
        project.author = "Process engineer"
        project.sensor().set_handles(HEAT, 12.0)
        assert advised(project).moves["Heat"] == pytest.approx(1, abs=0.15)
        shown, sensor = plant.feed(project), project.sensor()
        whole = advise_moves(
            sensor.gains.model(), sensor.period(-math.inf), shown.trend.estimates, HEAT, 12.0
        )
        assert shown.moves.time == plant.now and shown.moves.moves == pytest.approx(whole.moves)
        assert project.log(1)[0].author == "Process engineer"
        [entry] = project.file.quality("lab").advice_log()
        assert entry.outcome is None
    with closing(plant.resume()) as project:
        assert advised(project).moves and len(project.file.quality("lab").advice_log()) == 1
        for _ in range(8):
            plant.feed(project, 3)
        first = project.file.quality("lab").advice_log()[0]
        assert replace(first, outcome=None) == entry and first.outcome.followed == followed
        assert first.outcome.result == pytest.approx(result, abs=0.4)


def test_there_is_no_advice_on_stale_data_a_wrong_handle_or_a_goal_off_specification(tmp_path):
    plant = GrowingFile(tmp_path, heater(0.0), HEATER_HISTORY)
    with closing(plant.go_live([Spec(high=11.0)])) as project:
        sensor = project.sensor()
        for handles, goal in (((Handle("Nothing"),), None), (HEAT * 2, None), (HEAT, math.nan)):
            with pytest.raises(InputError):
                sensor.set_handles(handles, goal)
        assert plant.feed(project, 9).setup.handles == ()
        sensor.set_handles(HEAT, 12.0)
        assert "outside the present limits" in advised(project).reason
        sensor.set_handles(HEAT, 9.0)
        plant.now += 86400
        assert advised(project).reason == "Cannot advise, because the data has stopped."
        assert project.file.quality("lab").advice_log() == ()


def test_recent_rows_are_the_last_of_all_rows_however_they_come():
    whole, rng = heater(0.0), np.random.default_rng(1)
    rows = RecentRows(replace(whole, time=whole.time[:5], values=whole.values[:5]), 20 * 1800)
    count = 5
    while count < 400:
        new = slice(count, count := count + rng.choice([0, 1, 1, 1, 3, 40]))
        rows.append(whole.time[new], whole.values[new])
        np.testing.assert_array_equal(rows.record().values, whole.values[:count][-21:])
