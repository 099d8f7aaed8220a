"""Times that are spread over several columns, or spelled without colons."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import (
    TAGS,
    as_known,
    as_text,
    assert_is,
    cells,
    opened,
    plant,
    roles,
    save,
    seconds,
)
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.follow import Follower
from tuyere.engine.records import read_record

FRAME = plant(400, start="2024-03-30", step="10min")
HOURLY = plant(200, start="2024-03-30", step="1h")
SPREAD = [
    {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour": "%H", "Minute": "%M"},
    {"YY": "%y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M", "ss": "%S"},
    {"Tag": "%d", "Monat": "%b", "Jahr": "%Y", "Uhrzeit": "%H:%M"},
    {"Date": "%Y-%m-%d", "Hour": "%H", "Min": "%M"},
    {"Date": "%Y%m%d", "Time": "%H%M"},
    {"Date": "%Y%m%d", "Time": "%H%M%S"},
    {"Date": "%d.%m.%Y", "Time": "%H.%M"},
    {"Date": "%d/%m/%Y", "Time": "%H.%M.%S"},
    {"Date": "%d/%m/%Y", "Heure": "%Hh%M"},
    {"Date": "%m/%d/%Y", "Time": "%I:%M:%S", "Half": "%p"},
    {"Vuosi": "%Y", "Kk": "%m", "Pv": "%d", "T": "%H", "M": "%M"},
    {"A": "%d", "B": "%m", "C": "%Y", "D": "%H%M"},
    {"Tarih": "%d.%m.%Y", "Saat": "%H", "Dakika": "%M", "Saniye": "%S"},
    {"Päivä": "%d.%m.%Y", "Kellonaika": "%H.%M"},
    {"Gün": "%Y%m%d", "Saat": "%H%M"},
    {"Dato": "%d.%m.%Y", "Klokken": "kl. %H.%M"},
    {"Datum": "%d.%m.%Y", "Zeit": "%H.%M Uhr"},
    {"日付": "%Y年%m月%d日", "時刻": "%H時%M分"},
    {"년": "%Y", "월": "%m", "일": "%d", "시": "%H", "분": "%M"},
]


def spread(frame, spellings):
    times = pd.DataFrame({name: frame.Time.dt.strftime(how) for name, how in spellings.items()})
    return pd.concat([times, frame.drop(columns="Time")], axis=1)


@pytest.mark.parametrize("spellings", SPREAD, ids=lambda own: " ".join(own.values()))
def test_a_time_in_several_columns(tmp_path, spellings):
    reading = opened(tmp_path, spread(FRAME, spellings))
    assert_is(reading.record, FRAME)
    assert {roles(reading)[name] for name in spellings} == {"time"}


@pytest.mark.parametrize("spellings", SPREAD, ids=lambda own: " ".join(own.values()))
def test_a_new_days_short_file_is_read_as_the_history_was(tmp_path, spellings):
    rows = cells(spread(FRAME, spellings))
    known = read_record(save(tmp_path, rows)).plant
    follower = Follower(save(tmp_path, [rows[0], *rows[289:291]]), known=as_known(known))
    added = follower.feed(as_text(rows[291:]).encode())
    times = np.append(follower.reading.record.time, added.data.record().time)
    np.testing.assert_array_equal(times, seconds(FRAME.Time[288:]))


@pytest.mark.parametrize(
    "spellings",
    [
        {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"},
        {"Date": "%Y-%m-%d", "Time": "%I %p"},
        *(
            {"Time": how}
            for how in (
                *("%Y%m%d%H", "%d/%m/%Y %H", "%d%b%Y:%H:%M:%S", "%Y-%m-%d_%H-%M-%S"),
                *("%Y-%m-%d-%H.%M.%S", "%Y年%m月%d日 %H时%M分", "%Y-%m-%d %H%M", "%Y%m%d_%H%M"),
                "%d.%m.%Y %H:%M Uhr",
            )
        ),
    ],
    ids=lambda own: ascii(" ".join(own.values())),
)
def test_hourly_spellings(tmp_path, spellings):
    assert_is(opened(tmp_path, spread(HOURLY, spellings)).record, HOURLY)


def test_clock_columns_without_a_header(tmp_path):
    rows = cells(spread(FRAME, dict(enumerate(["%Y", "%m", "%d", "%H", "%M"]))))[1:]
    assert_is(opened(tmp_path, rows).record, FRAME)


@pytest.mark.parametrize("counts", [HOURLY.index % 24 // 8 + 1, HOURLY.index % 7, HOURLY.Ratio])
def test_a_count_beside_a_date_is_no_clock(tmp_path, counts):
    frame = HOURLY.assign(Time=HOURLY.Time.dt.floor("D"))
    frame.insert(1, "Crew", counts)
    assert roles(opened(tmp_path, frame))["Crew"] != "time"


def test_set_points_that_spell_a_date_are_no_calendar(tmp_path):
    frame = pd.DataFrame({"Speed": 2000, "Gap": 5, "Feed": 10 + FRAME.index % 3}).join(FRAME[TAGS])
    assert not opened(tmp_path, frame).record.plant.clock.stamped


def test_epoch_seconds_of_2034_are_not_taken_for_dates_and_hours(tmp_path):
    frame = plant(start="2034-02-08")
    assert_is(opened(tmp_path, frame.assign(Time=seconds(frame.Time))).record, frame)


def test_days_with_a_letter_before_them_and_no_header(tmp_path):
    frame = plant(start="1990-01-01", step="1D")
    rows = cells(frame, lambda day: f"D-{day.day}/{day.month}/{day:%y}")[1:]
    assert_is(opened(tmp_path, [[cell or "?" for cell in row] for row in rows]).record, frame)


def test_a_time_of_day_need_not_stand_beside_its_date(tmp_path):
    frame = spread(FRAME, {"Date": "%Y-%m-%d", "Weekday": "%a", "Time": "%H:%M"})
    assert_is(opened(tmp_path, frame, ignore=("Weekday",)).record, FRAME)


def test_a_date_on_its_first_row_alone(tmp_path):
    frame = spread(FRAME, {"Date": "%Y-%m-%d", "Time": "%H:%M"})
    rows = cells(frame.assign(Date=frame.Date.mask(frame.Date.duplicated())))
    assert_is(opened(tmp_path, rows).record, FRAME)
    added = Follower(save(tmp_path, rows[:201])).feed(as_text(rows[201:]).encode())
    np.testing.assert_array_equal(added.data.record().time, seconds(FRAME.Time[200:]))
    rows[289][0] = ""  # the last day cannot be told from the one before
    assert_is(opened(tmp_path, rows).record, FRAME[:288])


def test_a_duration_beside_daily_dates_is_a_tag(tmp_path):
    daily = plant(step="1D")
    frame = daily.rename(columns={"Time": "Date", "Ratio": "Time"})
    assert_is(opened(tmp_path, frame).record, daily)


@pytest.mark.parametrize(
    ("spellings", "message"),
    [
        ({"Date": "%Y-%m-%d", "Time": "at %H and %M"}, "'Time'.*not understood"),
        ({"Date": "%Y-%m-%d", "Wann": "%H:%M Ortszeit"}, "'Wann'.*not understood"),
        ({"Time": "%Y-%m-%d %H:00-%H:59"}, "periods"),
    ],
)
def test_times_of_day_that_cannot_be_read_are_refused(tmp_path, spellings, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, spread(FRAME, spellings))


def test_a_lab_export_goes_by_the_time_of_sampling(tmp_path):
    labs = FRAME[["Time", "Silicon"]].dropna()
    hour = pd.Timedelta(hours=1)
    sheet = pd.DataFrame(
        {"Login date": labs.Time - hour, "Sampled": labs.Time, "Reviewed": labs.Time + 2 * hour}
    ).assign(Silicon=labs.Silicon, Batch=labs.index // 9, **{"Spec max": 0.6})
    options = ReadOptions(lab_file=str(save(tmp_path, sheet, "lab.csv")))
    record = read_record(save(tmp_path, FRAME[["Time", *TAGS]]), options)
    assert_is(record, FRAME)
    np.testing.assert_array_equal(record.labs.arrived, record.labs.drawn + 7200)
