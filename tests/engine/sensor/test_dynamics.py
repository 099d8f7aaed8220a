"""What the sensor learns of the tags, and what the engineer may overrule."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import HOUR, error, toy, with_labs
from tuyere.engine import InputError, Settings, predict
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.sensor.forecast.explain import what_if, why
from tuyere.engine.sensor.gp import refit, updater
from tuyere.engine.sensor.labs.training_samples import recent_and_varied
from tuyere.engine.sensor.sensor import start
from tuyere.engine.settings import TagRule


@pytest.mark.parametrize("every", [1, 8, 1000])
def test_delay_and_relevance_are_found_at_any_logging_rate(every):
    estimates = predict(toy(labs=130, every=every), Settings(model="last-lab", train=129))
    slow, quick, _, idle = estimates.tags
    assert slow.delay + slow.lag == pytest.approx(2.5 * HOUR, abs=HOUR)
    assert quick.delay + quick.lag < 0.5 * HOUR
    assert slow.weight > quick.weight > 0.15 > 0.05 > idle.weight


def test_rules_exclude_delay_and_weigh_a_tag():
    record = toy(labs=110)

    def run(*rules, values=record.values):
        return predict(replace(record, values=values), Settings(train=90, rules=rules))

    without = run(TagRule("T1", excluded=True))
    broken = np.where(np.arange(4) == 1, np.nan, record.values)
    same = run(TagRule("T1", excluded=True), values=broken)
    np.testing.assert_array_equal(without.estimate, same.estimate)
    np.testing.assert_array_equal(without.status, same.status)
    assert without.tags[1].weight == 0

    right, wrong = run(TagRule("T0", delay=2 * HOUR)), run(TagRule("T0", delay=30 * HOUR))
    assert wrong.tags[0].delay == 30 * HOUR
    assert error(right) < 0.6 * error(wrong)

    muted = run(TagRule("T0", weight=0.001))
    assert muted.tags[0].weight == pytest.approx(0.001)
    assert error(muted) > 1.5 * error(right)
    with pytest.raises(InputError, match="no tag named"):
        run(TagRule("T9"))


def test_refits_come_on_schedule_and_early_on_drift_with_no_jump(monkeypatch):
    sizes, begin = [], updater.GpUpdater._begin

    def noting(self):
        sizes.append(len(self._labs.accepted))
        begin(self)

    monkeypatch.setattr(updater.GpUpdater, "_begin", noting)
    record, settings = toy(labs=330), Settings(train=241)
    estimates = predict(record, settings)
    assert sizes == [120, 240, 300]
    monkeypatch.setattr(updater, "GROWTH", 9.0)
    unrefitted = predict(record, settings)
    apart = np.abs(estimates.estimate - unrefitted.estimate)
    assert 0 < apart.max() < 0.25 * record.labs.value.std()

    sizes.clear()
    changed = record.labs.value + (np.arange(330) > 262) * (record.values[3::4, 3] - 100) / 7
    predict(with_labs(record, value=changed), settings)
    assert len(sizes) > 2
    assert sizes[2] < 300


def test_memory_is_bounded_and_keeps_an_old_mode(monkeypatch):
    places = np.random.default_rng(0).normal(size=(5000, 3))
    places[100:120] += 12
    chosen = recent_and_varied(places, 200, 50)
    assert len(set(chosen)) == 250
    assert np.isin(np.arange(4800, 5000), chosen).all()
    assert np.isin(chosen, np.arange(100, 120)).sum() >= 3

    monkeypatch.setattr(refit, "REMEMBERED", (40, 20))
    monkeypatch.setattr(refit, "CONDITIONED_ON", (30, 10))
    sensor, walk = start(toy(labs=260, every=1), Settings(model="last-lab", train=40))
    with closing(sensor):
        list(walk)
        segment = sensor.detail().segment
    assert len(segment.dynamics.samples) == 60
    assert len(segment.gp_targets) < 65


def test_why_and_what_if_recover_the_plant():
    record = toy(labs=200, noise=0.03, drift=0.03)
    sensor, walk = start(record, Settings(train=180))
    with closing(sensor):
        estimates = Estimates.join(list(walk))
        now, before = sensor.detail(), sensor.detail(record.time[-30])
        with pytest.raises(InputError, match="no recent estimate"):
            sensor.detail(record.time[10])
    change = why(before, now)
    assert change.total == pytest.approx(estimates.estimate[-1] - estimates.estimate[-30])
    assert change.total == pytest.approx(sum(change.by_tag.values()) + change.other)
    moved = record.values[-1, 1] - record.values[-30, 1]
    assert change.by_tag["T1"] == pytest.approx(-0.12 * moved, abs=0.1)
    assert abs(change.by_tag["T3"]) < 0.05

    assert what_if(now, {}).estimate == pytest.approx(now.estimate)
    near = what_if(now, {"T1": now.values[1] - 2.5})
    assert near.estimate - now.estimate == pytest.approx(0.3, abs=0.08)
    assert near.outside == ()
    far = what_if(now, {"T1": 70.0})
    assert far.outside == ("T1",)
    assert far.upper - far.lower > 1.2 * (now.upper - now.lower)
