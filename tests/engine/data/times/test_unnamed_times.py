"""Times that only their values give away, and month names that languages share."""

import numpy as np
import pytest
from babel.dates import format_datetime

from support.plant_files import as_known, assert_is, cells, opened, plant, roles, save, seconds
from tuyere.engine.core.errors import InputError
from tuyere.engine.data.follow import Follower


@pytest.mark.parametrize(
    ("name", "step", "rows", "unit"),
    [
        ("Time", "10min", 400, 1),
        ("Time", "10min", 60, 1),
        ("Time", "12h", 60, 1),
        ("SOD", "1h", 96, 1),
        ("Seconds of day", "1min", 20, 1),
        ("MOD", "15min", 300, 60),
    ],
)
def test_seconds_or_minutes_of_the_day_beside_a_date(tmp_path, name, step, rows, unit):
    frame = plant(rows, step=step)
    written = frame.assign(Time=frame.Time.dt.strftime("%Y-%m-%d")).rename(columns={"Time": "Date"})
    written.insert(1, name, (seconds(frame.Time) % 86400 // unit).astype(int))
    assert_is(opened(tmp_path, written).record, frame)


@pytest.mark.parametrize("stamped", [True, False])
def test_seconds_of_the_day_are_never_a_tag(tmp_path, stamped):
    frame = plant(400, step="10min", start="2024-03-10 07:00")
    frame.insert(2, "SOD", (seconds(frame.Time) % 86400).astype(int))
    assert roles(opened(tmp_path, frame if stamped else frame.iloc[:, 1:]))["SOD"] == "ignored"


@pytest.mark.parametrize(("place", "step"), [(0, "1D"), (0, "10min"), (2, "2h"), (0, None)])
def test_excel_serials_under_any_name(tmp_path, place, step):
    frame = plant(step=step or "7min")
    frame = frame if step else frame.sample(60, random_state=0).sort_index()
    written = frame.drop(columns="Time")
    written.insert(place, "Vrijeme", (seconds(frame.Time) / 86400 + 25569).round(6))
    assert_is(opened(tmp_path, written).record, frame)


@pytest.mark.parametrize(
    ("name", "steps"),
    [("Running hours", 1), ("Sample no", 1), ("FQ101", np.random.default_rng(0).random(96))],
)
def test_a_meter_in_the_range_of_serials_is_no_clock(tmp_path, name, steps):
    frame = plant().drop(columns="Time")
    frame.insert(0, name, (45000 + np.cumsum(np.ones(96) * steps)).round(3))
    assert opened(tmp_path, frame).time is None


def in_language(frame, language):
    return cells(frame, lambda t: format_datetime(t, "d MMM yyyy HH:mm", locale=language))


@pytest.mark.parametrize("language", ["hr", "pl", "cs"])
@pytest.mark.parametrize("start", ["2024-06-25", "2024-07-25", "2024-10-25"])
def test_the_other_months_settle_a_shared_name(tmp_path, language, start):
    frame = plant(start=start, step="4h")
    assert_is(opened(tmp_path, in_language(frame, language)).record, frame)


def test_a_shared_name_alone_is_refused_unless_a_day_or_the_history_settles_it(tmp_path):
    june = plant(start="2024-06-02")
    with pytest.raises(InputError, match="'lip' names different months"):
        opened(tmp_path, in_language(june, "hr"))
    july = plant(start="2024-07-24")
    assert_is(opened(tmp_path, in_language(july, "pl")).record, july)
    known = opened(tmp_path, in_language(plant(start="2024-05-02"), "hr")).record.plant
    assert_is(
        Follower(save(tmp_path, in_language(june, "hr")), known=as_known(known)).reading.record,
        june,
    )


def test_the_tags_period_settles_a_lab_files_month(tmp_path):
    frame = plant(start="2024-06-02")
    labs = save(tmp_path, in_language(frame[["Time", "Silicon"]].dropna(), "hr"), "lab.csv")
    assert_is(opened(tmp_path, frame.drop(columns="Silicon"), lab_file=str(labs)).record, frame)
