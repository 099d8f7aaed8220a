"""Gains against plants whose truth is known, and the verdicts where history cannot tell."""

from dataclasses import replace

import numpy as np
import pytest

from support.known_plant import KNOWABLE, KnownPlant
from support.toy import START, delayed, wander
from tuyere.engine.core.record import Labs, Plant, Record, Tag
from tuyere.engine.sensor.gains.disturbance import Disturbance
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.settings import Settings, TagRule

ROWS, EVERY, ROW = 1200, 6, 600.0


def parts(seed=0):
    """Three tags, and a quality with gain 1 on T0, an hour late, and -0.6 on T1."""
    rng = np.random.default_rng(seed)
    tags = wander(rng, (ROWS, 3), 12)
    return tags, delayed(tags[:, 0], 6, 4) - 0.6 * tags[:, 1] + 0.3 * wander(rng, ROWS, 300)


def record(tags, quality):
    time, drawn = START + ROW * np.arange(len(tags)), slice(EVERY - 1, None, EVERY)
    results = 20 + quality[drawn] + 0.05 * np.random.default_rng(1).normal(size=len(time[drawn]))
    plant = Plant(tuple(Tag(f"T{at}") for at in range(tags.shape[1])), "Quality", delay=3600.0)
    return Record(plant, time, 100 + tags, Labs(time[drawn], time[drawn] + 3600, results))


def gains(data, *rules):
    return {gain.name: gain for gain in estimate_gains(data, Settings(rules=rules)).gains}


def assert_known(gain, truth):
    assert gain.acts
    assert gain.lower < truth < gain.upper
    assert gain.gain == pytest.approx(truth, rel=0.15)


def test_the_banded_solve_equals_the_dense_one():
    times = np.cumsum(np.random.default_rng(0).uniform(0.3, 2, 25))
    times -= times[0]
    noise, size, memory, level, slope = sizes = np.array([0.05, 0.2, 3.0, 0.01, 1e-4])
    every = np.r_[times, times[-1] + 2.5]
    first, apart = np.minimum(every[:, None], every), np.abs(every[:, None] - every)
    dense = noise * np.eye(26) + size * np.exp(-apart / memory) + 100 + level * first
    dense += 0.01 * np.outer(every, every) + slope * (first**3 / 3 + apart * first**2 / 2)
    banded, known = Disturbance(times, sizes), dense[:-1, :-1]
    assert banded.solve(np.eye(25)) == pytest.approx(np.linalg.inv(known), abs=1e-6)
    assert banded.log_determinant == pytest.approx(np.linalg.slogdet(known)[1])
    weights, variance = banded.ahead(every[-1])
    assert weights == pytest.approx(np.linalg.solve(known, dense[-1, :-1]), abs=1e-7)
    assert variance == pytest.approx(dense[-1, -1] - weights @ dense[-1, :-1], rel=1e-4)


def test_a_plant_with_every_trap():
    plant = KnownPlant(1)
    found, truth = gains(plant.record()), plant.gains()
    for name in KNOWABLE:
        assert found[name].acts
        assert found[name].gain == pytest.approx(truth[name], rel=0.15)
    assert {name: gain.reason for name, gain in found.items() if not gain.known} == {
        "Twin A": "it moved together with 'Twin B'",
        "Twin B": "it moved together with 'Twin A'",
        "Answer": "it moved in answer to the quality",
        "Rest": "it never moved",
        "Hiss": "it never moved beyond its noise",
    }
    assert found["Idle"].known
    assert not found["Idle"].acts
    covered = [gain.lower <= truth[name] <= gain.upper for name, gain in found.items()]
    assert np.mean(covered) >= 0.9


def test_timing_and_step_response_survive_gaps_codes_and_slips():
    data = record(*parts())
    data.values[300:380, 0], data.values[[50, 700], 1] = np.nan, -9999
    data.labs.value[[20, 90]] *= 10
    data.labs.value[140] += 3
    found = gains(data)
    assert_known(found["T1"], -0.6)
    assert_known(gain := found["T0"], 1.0)
    assert (gain.delay, gain.lag) == pytest.approx((6 * ROW, 4 * ROW), abs=1.5 * ROW)
    step = gain.response
    truth = 1 - np.exp(-np.maximum(step.time - 6 * ROW, 0) / (4 * ROW))
    assert ((step.lower <= truth) & (truth <= step.upper)).mean() > 0.95


def test_a_tag_that_follows_another_leaves_it_the_whole_effect():
    tags, _ = parts()
    tags[:, 2] = delayed(tags[:, 0], 2, 4) + 0.3 * tags[:, 2]
    found = gains(record(tags, delayed(tags[:, 2], 1, 2) - 0.6 * tags[:, 1]))
    assert_known(found["T0"], 1.0)
    assert found["T2"].verdict.startswith("Not known: it follows 'T0'")


@pytest.mark.parametrize("shape", ["ramp", "day"])
def test_drift_and_the_time_of_day_are_not_put_down_to_a_tag(shape):
    (tags, quality), rows = parts(), np.arange(ROWS)
    slow = rows / 300 if shape == "ramp" else np.sin(2 * np.pi * rows / 144)
    tags[:, 2] = slow + 0.01 * tags[:, 2]
    found = gains(record(tags, quality + slow))
    assert not found["T2"].known
    assert found["T2"].lower < 0 < found["T2"].upper
    assert_known(found["T0"], 1.0)


def test_a_gain_is_that_of_the_last_row():
    tags, _ = parts()
    tags[-30:, 0] = 1.0
    found = gains(record(tags, tags[:, 0] + 0.25 * tags[:, 0] ** 2))
    assert_known(found["T0"], 1.5)


def test_a_step_test_settles_a_twin_and_a_sign_is_kept():
    tags, quality = parts()
    tags[:, 2] = tags[:, 0]
    found = gains(record(tags, quality), TagRule("T2", gain=0.3), TagRule("T1", sign=1))
    assert (found["T2"].gain, found["T2"].verdict) == (0.3, "Known: given by the engineer")
    assert not found["T1"].known
    assert 0 <= found["T1"].lower <= found["T1"].gain < 0.05
    assert "against the sign" in found["T1"].reason
    assert found["T0"].gain == pytest.approx(0.7, rel=0.15)


def test_a_dead_time_paced_by_a_flow():
    tags, _ = parts()
    tags[:, 2] *= 25
    rows, distance = np.arange(ROWS), np.cumsum(1 + tags[:, 2] / 100)
    quality = np.interp(distance - 60, distance, tags[:, 0])
    assert np.ptp(rows - np.interp(distance - 60, distance, rows)) > 30
    assert_known(gains(record(tags, quality))["T0"], 1.0)


def test_results_still_in_the_lab_and_repeats_change_nothing():
    data = record(*parts())
    late = replace(data.labs, value=np.r_[data.labs.value[:-1], 21.5])
    assert gains(replace(data, labs=Labs.join(late, late)))["T0"].gain == gains(data)["T0"].gain


@pytest.mark.parametrize("oddity", ["no results", "few", "flat", "empty tag", "one tag", "many"])
def test_every_tag_of_an_odd_record_gets_finite_numbers(oddity):
    data = record(*(part[:300] for part in parts()))
    if oddity == "many":
        data = record(
            np.c_[data.values, wander(np.random.default_rng(2), (300, 30), 9)], np.zeros(300)
        )
    elif oddity == "one tag":
        data = record(data.values[:, :1], data.values[:, 0])
    elif oddity == "empty tag":
        data.values[:, 0] = np.nan
    elif oddity == "flat":
        data.labs.value[:] = 7.0
    else:
        data = replace(data, labs=data.labs[: 9 * (oddity == "few")])
    found = gains(data)
    assert len(found) == len(data.plant.tags)
    assert np.isfinite([(g.gain, g.lower, g.upper, g.delay, g.lag) for g in found.values()]).all()
    assert found["T0"].acts == (oddity == "one tag")
