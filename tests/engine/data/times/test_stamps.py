"""Time in every spelling, the order of day and month, and the night the clocks go back."""

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_datetime

from support.plant_files import assert_is, cells, opened, plant, roles, seconds, skipped
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.data.tables.dates import is_stamp
from tuyere.engine.data.times.stamps import parse_time

FRAME = plant(step="130min")
EARLY = plant(start="2024-02-01")


def serial(stamp):
    return f"{(stamp - pd.Timestamp('1899-12-30')) / pd.Timedelta(days=1):.6f}"


SPELLINGS = [
    "%Y-%m-%d %H:%M:%S CEST",
    *("%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M", "%Y-%m-%d %H:%M:%S,%f", "%y-%m-%d %H:%M"),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d.%m.%y %H:%M:%S", "%d.%m.%Y %H.%M.%S"),
    *("%d-%b-%y %H:%M:%S", "%b %d, %Y %I:%M %p", "%A, %d %B %Y %H:%M", "%a %b %d %H:%M:%S %Y"),
    *("%m/%d/%Y %I:%M:%S %p", "%H:%M %d/%m/%Y", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S"),
    lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:{t.minute:02}",
    lambda t: f"{t.year}年{t.month}月{t.day}日 {t:%H:%M}",
    lambda t: f"{t.day}. März {t:%Y %H:%M}",
    lambda t: f"{t:%m-%d-%y %H:%M}" if t.day < 13 else f"{t:%m/%d/%Y %H:%M}",
    lambda t: f"{t:%Y-%m-%d %H:%M}" if t.day % 2 else f"{t:%d/%m/%Y %H:%M}",
    lambda t: f"{t:%d/%m/%Y %H:%M}".removesuffix(" 00:00"),
    lambda t: serial(t) if t.day < 13 else f"{t:%d/%m/%Y %H:%M}",
    serial,
    lambda t: f"{t.timestamp():.0f}",
    lambda t: f"{t.timestamp() * 1e3:.0f}",
    lambda t: f"{t.value}",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(tmp_path, spelling):
    assert_is(opened(tmp_path, cells(FRAME, spelling)).record, FRAME)


@pytest.mark.parametrize(
    "language",
    [
        "de",
        "fr",
        "es",
        "pt",
        "it",
        "nl",
        "sv",
        "fi",
        "pl",
        "cs",
        "hu",
        "ru",
        "el",
        "tr",
        "zh",
        "ja",
        "ko",
    ],
)
@pytest.mark.parametrize("pattern", ["EEE d MMM y HH:mm", "d MMMM y h:mm a", "y-MM-dd h:mm:ss a"])
def test_months_and_half_days_in_other_languages(tmp_path, language, pattern):
    frame = plant(start="2024-01-13", step="91h")
    rows = cells(frame, lambda stamp: format_datetime(stamp, pattern, locale=language))
    assert_is(opened(tmp_path, rows).record, frame)


@pytest.mark.parametrize(
    ("language", "pattern"), [("ko", "y. M. d. a h:mm"), ("zh", "y/M/d ah:mm")]
)
def test_a_half_day_before_the_time(tmp_path, language, pattern):
    rows = cells(FRAME, lambda stamp: format_datetime(stamp, pattern, locale=language))
    assert_is(opened(tmp_path, rows).record, FRAME)


@pytest.mark.parametrize("name", ["TI-10-11-12", "PT_01_02_03", "A", "Line 1:2", "FIC 10 12"])
def test_names_are_no_stamps(name):
    assert not is_stamp(name)


@pytest.mark.parametrize("clock", ["%H:%M", "%I:%M:%S %p"])
@pytest.mark.parametrize("chosen", [None, "date", "time"])
def test_date_and_time_in_two_columns(tmp_path, clock, chosen):
    frame = FRAME.assign(Time=FRAME.Time.dt.strftime(clock))
    frame.insert(0, "Date", FRAME.Time.dt.strftime("%d/%m/%Y"))
    assert_is(opened(tmp_path, frame, time=chosen).record, FRAME)


@pytest.mark.parametrize(
    ("spelling", "order"), [("%d/%m/%Y %H:%M", "dmy"), ("%m/%d/%y %H:%M", "mdy")]
)
def test_an_unsettled_order_is_asked_for(tmp_path, spelling, order):
    with pytest.raises(InputError, match="--date-order") as refused:
        opened(tmp_path, cells(EARLY, spelling))
    assert refused.value.option == "date_order"
    assert_is(opened(tmp_path, cells(EARLY, spelling), date_order=order).record, EARLY)


def test_one_late_date_settles_the_whole_column(tmp_path):
    frame = plant(rows=12 * 12 + 1, start="2024-02-01")
    assert_is(opened(tmp_path, cells(frame, "%d/%m/%Y %H:%M")).record, frame)


def test_iso_dates_take_no_notice_of_the_order(tmp_path):
    assert_is(opened(tmp_path, EARLY, date_order="dmy").record, EARLY)


def test_contradictions_are_refused(tmp_path):
    with pytest.raises(InputError, match="against --date-order mdy"):
        opened(tmp_path, cells(FRAME, "%d/%m/%Y %H:%M"), date_order="mdy")
    with pytest.raises(InputError, match="mixes date orders"):
        opened(tmp_path, cells(FRAME, lambda t: f"{t:%d/%m/%Y}" if t.day % 2 else f"{t:%m/%d/%Y}"))


@pytest.mark.parametrize("never", ["2024-02-30 10:00", "1900-01-01 00:00:00", "9999-12-31"])
def test_a_row_without_a_stamp_is_set_aside(tmp_path, never):
    rows = cells(FRAME)
    rows[7][0], rows[11][0] = never, ""
    reading = opened(tmp_path, rows)
    assert_is(reading.record, FRAME.drop([6, 10]))
    assert skipped(reading) == {("", "no date and time in 'Time'"): [8, 12]}


def test_repeated_stamps_keep_their_rows_and_a_copied_line_is_one_result(tmp_path):
    frame = pd.concat([FRAME[:9], FRAME[8:]], ignore_index=True)
    frame.loc[13, "Time"] = frame.Time[12]
    record = opened(tmp_path, frame).record
    frame.loc[9, "Silicon"] = np.nan
    assert_is(record, frame)


def autumn(step):
    frame = plant(rows=120, every=2, step=step)
    start = pd.Timestamp("2024-10-27 01:00Z") - 70 * pd.Timedelta(step)
    utc = pd.Series(pd.date_range(start, periods=120, freq=step))
    return frame.assign(Time=utc.dt.tz_convert("Europe/Berlin")), seconds(utc.dt.tz_localize(None))


@pytest.mark.parametrize("step", ["2min", "10min", "30min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_hour(tmp_path, step, direction):
    frame, utc = autumn(step)
    rows = cells(frame[::direction])
    assert_is(opened(tmp_path, rows, zone="europe/berlin").record, frame, time=utc)
    unzoned = opened(tmp_path, rows).record
    assert_is(unzoned, frame, time=unzoned.time)
    assert np.all(np.diff(unzoned.time) >= 0)
    wall = seconds(frame.Time.dt.tz_localize(None))
    once = (utc < utc[70]) | (utc >= utc[70] + 3600)
    assert np.array_equal(unzoned.time[once], wall[once])


@pytest.mark.parametrize("spelling", [pd.Timestamp.isoformat, "%d.%m.%Y %H:%M %z"])
def test_offsets_give_true_times_and_are_written_back(tmp_path, spelling):
    frame, utc = autumn("10min")
    record = opened(tmp_path, cells(frame, spelling)).record
    assert_is(record, frame, time=utc)
    written = record.plant.clock.iso(record.time)
    assert written[0] == frame.Time[0].isoformat()
    assert [pd.Timestamp(stamp) for stamp in written] == list(frame.Time)


def test_the_clock_writes_stamps_as_pandas_does():
    times = 1729987200 + np.arange(-5000, 9000, 437.25)
    for zone in (None, "UTC", "Europe/Berlin", "America/St_Johns", "-03:30"):
        expected = [pd.Timestamp(time, unit="s", tz=zone).isoformat() for time in times]
        assert Clock(zone=zone).iso(times) == expected


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Run time", 30000 + np.arange(96) * 2.17 + np.arange(96) % 3, "input"),
        ("Cycle time", 40000.5 + np.arange(96) % 5, "input"),
        ("Batch start", ["2024-03-01 06:00"] * 50 + ["2024-03-13 06:00"] * 46, "ignored"),
    ],
)
def test_a_column_that_only_looks_like_a_clock_times_nothing(tmp_path, name, values, role):
    frame = FRAME.copy()
    frame.insert(2, name, values)
    assert roles(opened(tmp_path, frame))[name] == role
    assert_is(opened(tmp_path, frame, ignore=(name,)).record, FRAME)


def test_the_clock_can_be_left_out(tmp_path):
    assert_is(opened(tmp_path, FRAME, time="none").record, FRAME, time=np.arange(96.0))


@pytest.mark.parametrize(
    ("text", "length"),
    [("48min", 2880), ("2h", 7200), ("1d", 86400), ("1,5 H", 5400), ("1h 30min", 5400), ("0", 0)],
)
def test_delays(text, length):
    assert parse_duration(text) == length


@pytest.mark.parametrize(
    ("text", "stamped", "cause"),
    [("3", True, "unit"), ("2h", False, "no clock"), ("-1h", True, "not"), ("5ms", True, "not")],
)
def test_delays_that_are_refused(text, stamped, cause):
    with pytest.raises(InputError, match=cause):
        parse_duration(text, stamped)


def test_a_typed_time():
    assert parse_time("13/01/2024 1:30 PM", Clock(zone="Europe/Berlin")) == 1705149000
    with pytest.raises(InputError, match="not understood"):
        parse_time("01/02/2024 10:00", Clock())
