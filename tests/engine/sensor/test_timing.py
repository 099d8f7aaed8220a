"""Long dead times and cycles: the delay line, the search, and the sensor that uses them."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.slow_plants import INTERVAL, slow_plant, true_length
from support.toy import HOUR, START, error
from tuyere.engine.core.clock import Clock, to_utc
from tuyere.engine.core.delays import delay_words
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.forecast.explain import what_if
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.sensor import Sensor, predict, start
from tuyere.engine.sensor.tags.delay_line import CELLS, DeadTime, DelayLine
from tuyere.engine.sensor.tags.delay_search import find_timing, suggest_delays
from tuyere.engine.sensor.tags.feedback_regression import FeedbackFit
from tuyere.engine.settings import Settings, TagRule

QUICK = Settings(model="pls", train=170)
UNKNOWN = np.array([-1.0])


def timing_of(record, *rules, train=250):
    settings = Settings(train=train, rules=rules)
    return find_timing(record.plant, settings, History.of(record, settings))


def short_plant(kind, seed=0):
    return slow_plant(kind, seed, labs=210, tags=5)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_line_gives_what_entered_one_hold_up_ago_however_rows_are_cut(seed):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.integers(1, 4, 300)).astype(float)
    pace = rng.choice([0.0, 0.5, 1.0, 2.0], 300)
    expected = []
    for now in range(300):  # walk back until the hold-up has flowed
        row, flowed = now, 0.0
        while row >= 0 and flowed < 40:
            row -= 1
            flowed += pace[row] * (time[row + 1] - time[row])
        while row > 0 and pace[row - 1] == 0:  # nothing enters a line that stands
            row -= 1
        expected.append(row)
    line, given = DelayLine(DeadTime(0, 40.0, 1)), []
    for rows in np.split(np.arange(300), np.unique(rng.integers(1, 300, 40))):
        given += line.run(time[rows], pace[rows], rows[:, None] * 1.0, UNKNOWN)[:, 0].tolist()
        line.forget_before(time[rows[-1]])
    assert given == expected


def test_the_line_is_bounded_and_foretells_only_what_is_in_it():
    line, time = DelayLine(DeadTime(0, 50_000.0)), np.arange(200_000.0)
    for rows in np.split(time, 100):
        leaving = line.run(rows, np.ones(len(rows)), rows[:, None], UNKNOWN)
        coming = line.coming(rows[:1], np.array([20_000.0, 90_000.0]))[0, :, 0]
        line.forget_before(rows[-1])
    cell = 50_000 / CELLS + 1
    assert sum(part.size for part in vars(line).values() if hasattr(part, "size")) < 2.1 * CELLS
    assert leaving[:, 0] == pytest.approx(rows - 50_000, abs=cell)
    assert coming == pytest.approx([rows[0] - 30_000, rows[0]], abs=cell) and coming[1] <= rows[0]


def test_the_screens_template_is_a_shortcut_for_filtering_each_feature():
    rng = np.random.default_rng(0)
    fit = FeedbackFit.of(np.empty((200, 0)), rng.normal(size=200).cumsum() / 5, 150)
    features = rng.normal(size=(200, 3))
    features[0] = 0  # the filter repeats the first entry, which the shortcut leaves out
    features[1:150] -= features[1:150].mean(axis=0)
    slow = fit.seen_errors @ fit.unforeseen(features)
    assert fit.template() @ features[:150] == pytest.approx(slow)


@pytest.mark.parametrize("kind", ["belt", "kiln", "pipeline", "two feeds"])
def test_a_dead_time_is_found_with_its_pacer(kind):
    record, truth = slow_plant(kind)
    found = {f"T{each.tag}": each for each in timing_of(record).dead_times}
    assert found.keys() == truth.delays.keys()
    for name, (length, pacer) in truth.delays.items():
        assert true_length(found[name], record) == pytest.approx(length, rel=0.05, abs=INTERVAL)
        assert found[name].pacer == (int(pacer[1]) if pacer else None)


@pytest.mark.parametrize("kind", ["none", "steps", "daily"])
def test_tags_that_merely_drift_get_no_dead_time(kind):
    for seed in range(3):
        assert not timing_of(slow_plant(kind, seed, tags=40)[0]).dead_times


def test_the_engineer_sets_or_removes_a_dead_time():
    record = slow_plant("pipeline")[0]
    for rule in (TagRule("T0", delay=0.0), TagRule("T0", excluded=True)):
        assert not timing_of(record, rule).dead_times
    assert timing_of(record, TagRule("T0", 9 * HOUR)).dead_times == (DeadTime(0, 9 * HOUR),)
    (paced,) = timing_of(record, TagRule("T0", 9 * HOUR, paced_by="T1")).dead_times
    assert paced.pacer == 1 and paced.usual_flow == pytest.approx(80, rel=0.2)
    with pytest.raises(InputError, match="T1 cannot pace"):
        timing_of(replace(record, values=-record.values), TagRule("T0", HOUR, paced_by="T1"))


def test_what_a_short_history_hides_is_suggested_from_the_whole_record():
    record, truth = slow_plant("pipeline")
    assert not timing_of(record, train=45).dead_times
    (rule,) = suggest_delays(record, Settings(train=45))
    (set_by_rule,) = timing_of(record, rule, train=45).dead_times
    assert true_length(set_by_rule, record) == pytest.approx(truth.delays["T0"][0], rel=0.04)


def test_a_cycle_follows_the_wall_clock_across_summer_time():
    record = slow_plant("daily")[0]
    (plain,) = timing_of(record).cycles
    spring = 80 * 24 * HOUR  # the clocks go forward in the middle of the history
    time, drawn = (to_utc(t + spring, "Europe/Berlin") for t in (record.time, record.labs.drawn))
    time, drawn = np.maximum.accumulate(time), np.maximum.accumulate(drawn)
    plant = replace(record.plant, clock=Clock(zone="Europe/Berlin"))
    labs = Labs(drawn, drawn + INTERVAL, record.labs.value)
    (zoned,) = timing_of(replace(record, plant=plant, time=time, labs=labs)).cycles
    day = START + HOUR * np.arange(24)
    assert zoned.at(day) == pytest.approx(plain.at(day), abs=0.05 * np.ptp(plain.at(day)))
    assert not timing_of(replace(record, plant=replace(plant, clock=Clock(stamped=False)))).cycles


def test_a_paced_dead_time_lowers_the_error_is_put_in_words_and_delays_a_fault():
    record = short_plant("pipeline", 1)
    lost = slice(630, 660)
    record.values[lost, 0] = np.nan
    shown = predict(record, QUICK)
    without = predict(record, replace(QUICK, rules=(TagRule("T0", delay=0.0),)))
    fit = shown.tags[0]
    words = delay_words(fit.delay, fit.paced_by, Clock())
    assert words == f"about {fit.delay / HOUR:.0f} h at usual flow, paced by T1"
    faulty = np.array([reason.startswith("T0 missing") for reason in shown.reason])
    assert shown.time[faulty][0] - record.time[lost.start] == pytest.approx(fit.transport, rel=0.4)
    assert error(shown, ~faulty) < 0.7 * error(without, ~faulty)


def test_a_cycle_is_no_tag():
    record = short_plant("daily", 1)
    record.values[-40:] = np.nan
    sensor, parts = start(record, QUICK)
    with closing(sensor):
        shown, detail = Estimates.join(list(parts)), sensor.detail()
    assert [fit.name for fit in detail.tags if fit.cycle and fit.weight > 0.1] == ["Time of day"]
    assert len(shown.tags) == len(detail.values) == 5 and shown.status[-1] == Status.BAD
    with pytest.raises(InputError):
        what_if(detail, {"Time of day": 1.0})


@pytest.mark.parametrize("kind", ["pipeline", "daily"])
def test_live_rows_and_a_restart_equal_the_batch(kind):
    record, cut = short_plant(kind, 1), 760
    whole, known = predict(record, QUICK), record.labs.drawn <= record.time[cut - 1]
    early = replace(record, time=record.time[:cut], values=record.values[:cut])
    sensor, parts = start(replace(early, labs=record.labs[known]), QUICK)
    live = [*parts, sensor.extend(record.time[:0], record.values[:0], record.labs[~known])]
    for rows in np.split(np.arange(cut, len(record.time)), [1, 2, 3, 30, 31]):
        with closing(sensor):
            saved = sensor.checkpoint()
        sensor = Sensor.restore(saved, record.plant, QUICK)
        live.append(sensor.extend(record.time[rows], record.values[rows]))
    sensor.close()
    np.testing.assert_allclose(Estimates.join(live).upper, whole.upper, atol=1e-7)
