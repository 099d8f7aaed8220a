"""The sensor's estimate keeps to the engineer's signs and step-test gains."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import toy
from tuyere.engine.sensor.gains.cost import rule_cost
from tuyere.engine.sensor.sensor import Sensor, start
from tuyere.engine.settings import Settings, TagRule

RECORD = toy(labs=130)
TRUE_GAIN = -0.6 / 5  # of T1


def settled_change(record, *rules):
    """What one unit more of T1 does to the estimate, with no lab result to correct it."""
    settings = Settings(rules=rules, train=0.9)
    sensor, parts = start(record, settings)
    list(parts)
    with closing(sensor):
        saved = sensor.checkpoint()
    time, ends = record.time[-1] + 1800.0 * np.arange(1, 90), []
    for step in (0.0, 1.0):
        with closing(Sensor.restore(saved, record.plant, settings)) as copy:
            wobble = 0.05 * np.random.default_rng(0).normal(size=(len(time), 4))  # not frozen
            rows = np.array([100, 100 + step, 100, 100]) + wobble
            ends.append(copy.extend(time, rows).estimate[-1])
    return ends[1] - ends[0]


def test_a_sign_that_the_history_contradicts_leaves_no_effect_and_one_it_bears_out_is_free():
    free = settled_change(RECORD)
    assert free < 0.5 * TRUE_GAIN
    assert settled_change(RECORD, TagRule("T1", sign=-1)) == pytest.approx(free, rel=0.1)
    assert settled_change(RECORD, TagRule("T1", sign=1)) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("moved", [True, False])
def test_the_estimate_settles_by_the_given_gain(moved):
    values = RECORD.values.copy()
    if not moved:
        values[:, 1] = 100.0
    change = settled_change(replace(RECORD, values=values), TagRule("T1", gain=0.2))
    assert change == pytest.approx(0.2, rel=0.1)


def test_a_wrong_gain_costs_more_error_than_the_right_one():
    right, wrong = (
        rule_cost(RECORD, Settings(train=0.5, rules=(TagRule("T1", gain=gain),)))
        for gain in (TRUE_GAIN, -TRUE_GAIN)
    )
    assert right.free == wrong.free
    assert right.held < right.free < wrong.held / 1.2
    assert rule_cost(RECORD, Settings(rules=(TagRule("T1", weight=0.3),))) is None
