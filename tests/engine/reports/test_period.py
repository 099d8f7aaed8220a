import math

import pandas as pd
import pytest

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.reports.period import period_of, period_words
from tuyere.engine.reports.request import ReportRequest

BERLIN = Clock(zone="Europe/Berlin")


def at(text):
    return pd.Timestamp(text, tz=BERLIN.zone).timestamp()


KNOWN = at("2024-01-10"), at("2024-04-15 09:30")


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (("sign-off",), "2024-01-10 00:00 to 2024-04-15 09:30"),
        (("monthly",), "2024-03-15 09:30 to 2024-04-15 09:30"),
        (("monthly", "", "2024-02-29"), "2024-02-01 00:00 to 2024-02-29 23:59"),
        (("monthly", "2024-03-31", "2024-03-31"), "2024-03-31 00:00 to 2024-03-31 23:59"),
        (("monthly", "2023-01-01", "2030-01-01"), "2024-01-10 00:00 to 2024-04-15 09:30"),
        (("shift",), "2024-04-14 21:30 to 2024-04-15 09:30"),
        (
            ("shift", "2024-04-15T04:00Z", " 2024-04-15 08:00 "),
            "2024-04-15 06:00 to 2024-04-15 08:00",
        ),
    ],
)
def test_dates_are_on_the_plants_clock(asked, expected):
    assert period_words(period_of(ReportRequest(*asked), BERLIN, KNOWN, 1.0), BERLIN) == expected


def test_one_month_ends_where_the_next_begins():
    march = period_of(ReportRequest("monthly", "", "2024-03-31"), BERLIN, KNOWN, 1.0)
    assert march == (at("2024-03-01"), math.nextafter(at("2024-04-01"), 0))


def test_without_a_clock_the_period_is_in_rows():
    clock = Clock(stamped=False)
    assert period_of(ReportRequest("monthly", "row 20", "50"), clock, (10, 90), 4) == (20, 50)
    assert period_of(ReportRequest("shift"), clock, (10, 90), 4) == (66, 90)
    with pytest.raises(InputError, match="row number"):
        period_of(ReportRequest("shift", "2024-03-01"), clock, (10, 90), 4)


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("01/02/2024", "", "Write 2024-03-31"),
        ("", "9999-12-31", "not understood"),
        ("2024-03-02", "2024-03-01", "lies after"),
        ("2025-01-01", "", "They run from 2024-01-10"),
        ("", "2023-12-31", "no estimates in that period"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(start, end, cause):
    with pytest.raises(InputError, match=cause):
        period_of(ReportRequest("monthly", start, end), BERLIN, KNOWN, 1.0)
