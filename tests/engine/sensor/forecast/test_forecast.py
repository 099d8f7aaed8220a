from contextlib import closing
from dataclasses import fields, replace

import numpy as np
import pytest

from support.toy import HOUR, toy
from tuyere.engine import InputError, Settings, predict
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.history import history_end
from tuyere.engine.sensor.sensor import Sensor, start
from tuyere.engine.settings import TagRule

RECORD = toy(labs=140)
SETTINGS = Settings(model="pls", train=70, ahead=2 * HOUR)
END = history_end(RECORD, SETTINGS)


def with_fan(record, settings=SETTINGS):
    sensor, parts = start(record, settings, fan=True)
    with closing(sensor):
        return Estimates.join(list(parts))


def scores(forecast, labs, ahead):
    """The error over that of the held estimate, and the share of results within the band."""
    column = forecast.ahead.tolist().index(ahead)
    rows = forecast[np.isin(forecast.time + ahead, labs.drawn)]
    value = labs.value[np.isin(labs.drawn, rows.time + ahead)]
    held, own = (np.abs(rows.value[:, each] - value).mean() for each in (0, column))
    return own / held, np.mean((rows.lower[:, column] <= value) & (value <= rows.upper[:, column]))


def assert_same(found, wanted):
    wanted = wanted[np.isin(wanted.time, found.time)]
    for field in fields(found):
        ours, theirs = getattr(found, field.name), getattr(wanted, field.name)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6, err_msg=field.name)


@pytest.fixture(scope="module")
def whole():
    return with_fan(RECORD)


def test_it_foresees_a_move_that_is_on_its_way(whole):
    forecast = whole.forecast
    ratio, inside = scores(forecast, RECORD.labs, 2 * HOUR)
    assert ratio < 0.85 and inside >= 0.9
    assert forecast.informed[-1, forecast.reported[-1]]
    assert forecast.ahead[forecast.last[-1]] >= 2 * HOUR
    np.testing.assert_array_equal(forecast.value[:, 0], whole.estimate)
    ends = forecast.lower, forecast.lower50, forecast.value, forecast.upper50, forecast.upper
    assert (np.diff(ends, axis=0) >= -1e-12).all()


def test_where_the_tags_tell_nothing_it_says_so_and_does_no_harm():
    record = toy(seed=2, labs=140, effect=0.0)
    forecast = with_fan(record).forecast
    assert forecast.informed.mean() < 0.05
    assert scores(forecast, record.labs, 2 * HOUR)[0] < 1.02


def test_one_horizon_is_the_same_alone_and_leaves_the_estimates_as_they_are(whole):
    alone, plain = predict(RECORD, SETTINGS), predict(RECORD, replace(SETTINGS, ahead=None))
    assert plain.forecast is None
    assert alone.forecast.ahead.tolist() == [0, 2 * HOUR]
    np.testing.assert_allclose(alone.forecast.at(), whole.forecast.at(), atol=1e-9)
    for name in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(getattr(whole, name), getattr(plain, name), atol=1e-9)


@pytest.mark.parametrize("rules", [(), (TagRule("T0", delay=1.5 * HOUR),)])
@pytest.mark.parametrize("resume", [False, True])
def test_live_rows_and_a_checkpoint_give_the_forecasts_of_the_file(whole, rules, resume):
    """The live sensor has not seen the later rows, so none of them can have been used."""
    settings = replace(SETTINGS, rules=rules)
    wanted = with_fan(RECORD, settings) if rules else whole
    cut = len(RECORD.time) - 21 if resume else RECORD.time.searchsorted(END) + 1
    drawn = RECORD.labs.drawn <= RECORD.time[cut - 1]
    past = replace(
        RECORD, time=RECORD.time[:cut], values=RECORD.values[:cut], labs=RECORD.labs[drawn]
    )
    sensor, parts = start(past, settings, history_end=END, resume=resume, fan=True)
    list(parts)
    with closing(sensor):
        restored = Sensor.restore(sensor.checkpoint(), RECORD.plant, settings)
    with closing(restored):
        labs, found = RECORD.labs[~drawn], []
        for rows in np.split(np.arange(cut, len(RECORD.time)), [1, 2, 3, 10, 17]):
            due = labs.due <= RECORD.time[rows[-1]]
            found.append(restored.extend(RECORD.time[rows], RECORD.values[rows], labs[due]))
            labs = labs[~due]
        assert_same(Estimates.join(found).forecast, wanted.forecast)
        assert_same(restored.forecast, wanted.forecast[-1:])


def test_a_study_has_the_same_forecasts_on_fewer_rows(whole, monkeypatch):
    monkeypatch.setattr("tuyere.engine.sensor.analysis.FANS", 10)
    settings = replace(SETTINGS, ahead=None)
    wanted = with_fan(RECORD, settings).forecast
    with closing(Analysis(RECORD, fan=True)) as analysis:
        list(analysis.run(settings, all_traces=False))
        assert analysis.forecast(END - HOUR) is None
        assert analysis.forecast(np.inf).time == RECORD.time[-1]
        for time in whole.time[10::37]:
            found = analysis.forecast(time)
            assert time - np.ptp(whole.time) / 9 <= found.time[0] <= time
            assert_same(found, wanted)


def test_a_bad_row_is_never_informed():
    values = RECORD.values.copy()
    values[-30:] = np.nan
    forecast = predict(replace(RECORD, values=values), SETTINGS).forecast
    assert forecast.status[-1] == Status.BAD
    assert forecast.informed[-40].any() and not forecast.informed[-1].any()
    assert np.isfinite(forecast.at()).all()


@pytest.mark.parametrize("ahead", [0.0, -HOUR, np.nan, 201 * HOUR])
def test_a_horizon_that_cannot_be_checked_is_refused(ahead):
    with pytest.raises(InputError, match=r"above zero, and for this record at most 8\.3 d"):
        predict(RECORD, replace(SETTINGS, ahead=ahead))
