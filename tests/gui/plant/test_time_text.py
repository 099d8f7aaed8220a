from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.gui.plant.time_text import parse_moment, time_labels

BERLIN = Clock(zone="Europe/Berlin")


def berlin(stamp):
    return datetime.fromisoformat(stamp).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


@pytest.mark.parametrize(
    ("now", "text", "meant"),
    [
        ("2024-07-02 14:30", "14:05", "2024-07-02 14:05"),
        ("2024-07-02 14:30", "905", "2024-07-02 09:05"),
        ("2024-07-02 00:20", "23:30", "2024-07-01 23:30"),
        ("2024-07-02 14:30", "15:00", "2024-07-02 15:00"),
        ("2024-07-02 23:50", "00:10", "2024-07-03 00:10"),
        ("2024-03-31 06:00", "01:00", "2024-03-31 01:00"),
        ("2024-07-02 14:30", "2024-06-30 08:00", "2024-06-30 08:00"),
    ],
)
def test_a_time_of_day_is_the_latest_on_the_plants_clock(now, text, meant):
    assert parse_moment(text, BERLIN, berlin(now)) == berlin(meant)


@pytest.mark.parametrize("text", ["", "14", "25:00", "0.45", "yesterday", "2024-07-02", "14:5"])
def test_what_is_not_clearly_a_time_is_refused(text):
    with pytest.raises(InputError):
        parse_moment(text, BERLIN, berlin("2024-07-02 14:30"))


def test_without_a_clock_a_time_is_a_row():
    rows = Clock(stamped=False)
    assert parse_moment("1405", rows, 2000) == parse_moment(rows.label(1405), rows, 2000) == 1405
    with pytest.raises(InputError, match="row"):
        parse_moment("14:05", rows, 2000)


@pytest.mark.parametrize("clock", [Clock(), BERLIN, Clock(zone="-03:30"), Clock(stamped=False)])
def test_quick_labels_are_the_clocks_own(clock):
    times = np.random.default_rng(0).uniform(1.7e9, 1.74e9, 50).tolist()
    assert time_labels(times, clock) == [clock.label(time) for time in times]
