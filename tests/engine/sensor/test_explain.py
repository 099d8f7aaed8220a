from contextlib import closing

import numpy as np
import pytest

from support.toy import delayed, toy
from tuyere.engine.sensor.forecast.explain import what_if, why
from tuyere.engine.sensor.sensor import start
from tuyere.engine.settings import Settings, TagRule

RECORD = toy(labs=200, noise=0.03, drift=0.03)
"""T0 raises the quality by 0.2 a unit, after a dead time of four rows and a lag of one."""


@pytest.fixture(scope="module")
def moments():
    sensor, walk = start(RECORD, Settings(model="pls", train=180))
    with closing(sensor):
        list(walk)
        return {row: sensor.detail(RECORD.time[row]) for row in range(-60, 0)}


def test_why_shows_the_values_that_acted_through_a_dead_time(moments):
    raw = RECORD.values[:, 0]
    true = 100 + delayed(raw - 100, 4, 1)
    rows = np.arange(-56, 0)
    changes = [why(moments[row - 4], moments[row]) for row in rows]
    shown = np.array([np.diff(change.acted["T0"])[0] for change in changes])
    parts = np.array([change.by_tag["T0"] for change in changes])
    acted, undelayed = true[rows] - true[rows - 4], raw[rows] - raw[rows - 4]
    misleading = (acted * undelayed < 0) & (abs(acted) > 2.5)
    assert misleading.sum() >= 5
    assert (np.sign(shown) == np.sign(acted))[misleading].all()
    assert (np.sign(parts) == np.sign(shown)).all()
    # The filters round off a sharp dead time, so the size is right only roughly.
    assert abs(parts - 0.2 * acted).mean() < 0.5 * abs(0.2 * acted).mean()


def test_what_if_keeps_to_the_bounds():
    top = RECORD.labs.value.max()
    sensor, walk = start(RECORD, Settings(model="pls", train=195, bounds=(None, top)))
    with closing(sensor):
        list(walk)
        assert what_if(sensor.detail(), {"T0": 125.0, "T1": 75.0}).upper == top


def test_what_if_undoes_each_part(moments):
    after = moments[-1]
    change = why(moments[-9], after)
    for tag, now in zip(after.tags, after.values, strict=True):
        start, end = change.acted[tag.name]
        undone = what_if(after, {tag.name: now + start - end})
        assert after.estimate - undone.estimate == pytest.approx(change.by_tag[tag.name], abs=1e-9)


def test_values_are_the_plant_tags_as_they_are_now_even_behind_a_dead_time():
    record = toy(labs=40)
    sensor, parts = start(record, Settings("qsfr", rules=(TagRule("T0", delay=7200.0),)))
    with closing(sensor):
        list(parts)
        assert sensor.detail().values.tolist() == record.values[-1].tolist()
