"""A slip in another quality's results must not carry this quality's estimate away."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import toy
from tuyere.engine import Settings, predict
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Tag
from tuyere.engine.sensor.sensor import Sensor, start

PLAIN, SETTINGS = toy(labs=140, drift=0.8), Settings(model="pls", train=100)
OTHER = 2 * PLAIN.labs.value + np.random.default_rng(1).normal(0, 0.05, 140)


def with_other(results):
    """The other quality is twice this one, and known two rows sooner."""
    held = np.repeat(results, 4)
    plant = replace(PLAIN.plant, tags=(*PLAIN.plant.tags, Tag("Other", kind="lab")))
    return replace(PLAIN, plant=plant, values=np.c_[PLAIN.values, np.r_[np.nan, held[:-1]]])


@pytest.fixture(scope="module")
def sound():
    return predict(with_other(OTHER), SETTINGS)


def good_and_wrong(found, sound):
    moved = np.abs(found.estimate - sound.estimate) > (found.upper - found.lower) / 2
    return (moved & (found.status == Status.GOOD)).sum()


def test_sound_results_are_used(sound):
    assert sound.tags[-1].weight > 0.5
    assert not any("Other implausible" in reason for reason in sound.reason)


@pytest.mark.parametrize("wrong", [200.0, 2.0, 0.0, -9999.0, 1e15, -20.0])
def test_a_wild_result_is_left_out_and_named(sound, wrong):
    found = predict(with_other(np.where(np.arange(140) == 120, wrong, OTHER)), SETTINGS)
    assert sum("Other implausible" in reason for reason in found.reason) == 4
    assert np.abs(found.estimate - sound.estimate).max() < 2 * PLAIN.labs.value.std()
    assert good_and_wrong(found, sound) == 0


def test_a_slip_in_the_history_is_not_learned(sound):
    found = predict(with_other(np.where(np.arange(140) == 60, 200, OTHER)), SETTINGS)
    assert np.abs(found.estimate - sound.estimate).mean() < 0.1 * PLAIN.labs.value.std()


def test_a_lasting_change_of_unit_is_not_good_at_first(sound):
    found = predict(with_other(np.where(np.arange(140) >= 120, 10, 1) * OTHER), SETTINGS)
    first = found.time < PLAIN.labs.drawn[123]
    assert good_and_wrong(found[first], sound[first]) == 0


def test_live_rows_and_restarts_give_the_same():
    record = with_other(np.where(np.arange(140) == 120, 200, OTHER))
    head = replace(record, time=record.time[:476], values=record.values[:476])
    sensor, parts = start(replace(head, labs=record.labs[:119]), SETTINGS)
    parts = [*parts, sensor.extend(record.time[:0], record.values[:0], record.labs[119:])]
    for row in range(476, 500):
        with closing(sensor):
            sensor = Sensor.restore(sensor.checkpoint(), record.plant, SETTINGS)
        parts.append(sensor.extend(record.time[row : row + 1], record.values[row : row + 1]))
    sensor.close()
    live = Estimates.join(parts)
    whole = predict(record, SETTINGS)[: len(live)]
    np.testing.assert_allclose(live.upper, whole.upper, atol=1e-8)
    np.testing.assert_array_equal(live.reason, whole.reason)
