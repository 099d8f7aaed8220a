"""Stamps that mislead: UTC beside local time, hour 24, a blank midnight, no AM or PM, a reset."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import (
    TAGS,
    as_text,
    assert_is,
    cells,
    long_form,
    opened,
    plant,
    save,
    seconds,
    skipped,
)
from tuyere.engine.core.errors import InputError
from tuyere.engine.data.follow import Follower

FRAME = plant(200, start="2024-05-13", step="30min")
LOCAL = "%Y-%m-%d %H:%M"
IN_UTC = [
    ("Time", "%Y-%m-%dT%H:%M:%S+00:00"),
    ("Time", "%d.%m.%Y %H:%M GMT"),
    ("Time", lambda t: f"{t.timestamp() * 1e3:.0f}"),
    ("Zeit [UTC]", LOCAL),
    ("TimestampUtc", LOCAL),
    ("date_gmt", LOCAL),
    ("UTCTime", LOCAL),
    ("Time (Z)", LOCAL),
]


def followed(folder, rows, start=60):
    """The times of a file that grows by one line at a time."""
    follower = Follower(save(folder, rows[:start]))
    added = [follower.feed(as_text([row]).encode()).data.record().time for row in rows[start:]]
    return np.concatenate([follower.reading.record.time, *added])


@pytest.mark.parametrize(("name", "spelling"), IN_UTC)
@pytest.mark.parametrize("which", ["tags", "lab"])
def test_utc_is_joined_to_local_time_only_with_a_zone(tmp_path, name, spelling, which):
    utc = FRAME.assign(Time=FRAME.Time + pd.Timedelta("3h"))

    def written(own, columns):
        frame = (utc if own == which else FRAME)[["Time", *columns]].dropna()
        return cells(frame.rename(columns={"Time": name}), spelling) if own == which else frame

    lab_file = str(save(tmp_path, written("lab", ["Silicon"]), "lab.csv"))
    with pytest.raises(InputError, match=r"UTC.*--zone"):
        opened(tmp_path, written("tags", TAGS), lab_file=lab_file)
    reading = opened(tmp_path, written("tags", TAGS), lab_file=lab_file, zone="America/Sao_Paulo")
    assert_is(reading.record, utc)


def test_two_files_in_utc_need_no_zone(tmp_path):
    labs = cells(FRAME[["Time", "Silicon"]].dropna(), "%Y-%m-%dT%H:%MZ")
    tags = FRAME[["Time", *TAGS]].assign(Time=seconds(FRAME.Time))
    assert_is(opened(tmp_path, tags, lab_file=str(save(tmp_path, labs, "lab.csv"))).record, FRAME)


def test_an_offset_in_the_header(tmp_path):
    record = opened(tmp_path, FRAME.rename(columns={"Time": "Date Time, GMT-05:00"})).record
    assert_is(record, FRAME, time=seconds(FRAME.Time) + 5 * 3600)


def hour_24(stamp, days_back):
    if stamp.hour:
        return f"{stamp:%Y-%m-%d %H:%M}"
    return f"{stamp - pd.Timedelta(days=days_back):%Y-%m-%d} 24:{stamp:%M}"


@pytest.mark.parametrize("days_back", [0, 1])
@pytest.mark.parametrize("step", ["15min", "1h", "8h"])
def test_hour_24_starts_or_ends_its_day(tmp_path, days_back, step):
    frame = plant(200, step=step)
    rows = cells(frame, lambda stamp: hour_24(stamp, days_back))
    assert_is(opened(tmp_path, rows).record, frame)
    assert_is(opened(tmp_path, [rows[0], *rows[:0:-1]]).record, frame)
    np.testing.assert_array_equal(followed(tmp_path, rows, 90), seconds(frame.Time))


def test_daily_rows_at_24_end_their_days(tmp_path):
    frame = plant(step="1D")
    assert_is(opened(tmp_path, cells(frame, lambda stamp: hour_24(stamp, 1))).record, frame)


def apart(frame):
    clock = frame.Time.dt.strftime("%H:%M").replace("00:00", "")
    return pd.concat([frame.Time.dt.date.rename("Date"), frame.assign(Time=clock)], axis=1)


def test_a_blank_time_is_midnight(tmp_path):
    assert_is(opened(tmp_path, apart(FRAME)).record, FRAME)
    assert_is(opened(tmp_path, apart(long_form(FRAME))).record, FRAME)
    np.testing.assert_array_equal(followed(tmp_path, cells(apart(FRAME))), seconds(FRAME.Time))


def test_a_forgotten_time_is_not_midnight(tmp_path):
    daily = plant(start="2024-03-10 08:00", step="1D")
    for frame in (daily, FRAME):
        rows = cells(apart(frame))
        rows[6][1] = ""
        assert_is(opened(tmp_path, rows).record, frame.drop(5))


@pytest.mark.parametrize("step", ["7min", "1h", "8h"])
@pytest.mark.parametrize("form", [lambda frame: frame, lambda frame: frame[::-1], long_form])
def test_twelve_hours_without_am_or_pm_are_refused(tmp_path, step, form):
    with pytest.raises(InputError, match="without AM or PM"):
        opened(tmp_path, cells(form(plant(200, step=step)), "%Y-%m-%d %I:%M"))


def test_mornings_alone_are_read(tmp_path):
    frame = FRAME[FRAME.Time.dt.hour.between(1, 12)]
    assert_is(opened(tmp_path, frame).record, frame)
    assert_is(opened(tmp_path, frame.melt("Time").dropna()).record, frame)


@pytest.mark.parametrize(
    ("first", "date"),
    [(90, "1980-01-06"), (90, "2017-08-15"), (90, "2036-02-07"), (0, "2000"), (194, "1970")],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_rows_of_a_reset_clock_are_set_aside(tmp_path, first, date, direction):
    frame, rows = FRAME.copy(), list(range(first, first + 6))
    frame.loc[rows, "Time"] = pd.date_range(date, periods=6, freq="30min")
    reading = opened(tmp_path, frame[::direction])
    assert_is(reading.record, FRAME.drop(rows))
    ((_, reason),) = skipped(reading)
    assert "reset clock" in reason


def test_campaigns_years_apart_are_all_kept(tmp_path):
    old = plant(40, start="2021-01-01", step="30min", seed=1)
    frame = pd.concat([old, FRAME], ignore_index=True)
    shuffled, by_tag = frame.sample(frac=1, random_state=0), frame.melt("Time").dropna()
    for form in (frame, pd.concat([FRAME, old]), shuffled, by_tag):
        assert_is(opened(tmp_path, form, target="Silicon").record, frame)


def test_a_few_morning_results_out_of_order_are_no_twelve_hour_clock(tmp_path):
    frame = plant(48, step="15min", start="2024-03-10 01:00")
    results = frame[["Time", "Silicon"]].dropna().iloc[[0, 1, 3, 2]]
    labs = save(tmp_path, results, "lab.csv")
    record = opened(tmp_path, frame.drop(columns="Silicon"), lab_file=str(labs)).record
    assert record.labs.value.tolist() == results.sort_index().Silicon.tolist()
