"""The period that a report covers, and calendar months, on the plant's clock."""

import math
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock, to_utc
from tuyere.engine.core.errors import InputError
from tuyere.engine.reports.request import ReportRequest

Period = tuple[float, float]
"""A start and an end in the record's time, both included."""

SHIFT = 12 * 3600.0  # seconds: the longer of the usual shifts, so that neither is cut short
_SHIFT_LABS = 6  # lab intervals to a shift, where the rows have no clock
_EPOCH = datetime(1970, 1, 1)
_YEARS = range(1900, 2200)  # further off is a slip in typing


def period_of(request: ReportRequest, clock: Clock, known: Period, lab_interval: float) -> Period:
    """The part of the `known` period that is asked for."""
    start = _parse(request.start, clock, is_end=False) if request.start.strip() else None
    end = _parse(request.end, clock, is_end=True) if request.end.strip() else None
    if start is not None and end is not None and start > end:
        raise InputError(f"The period's start, {request.start}, lies after its end, {request.end}.")
    if (start is not None and start > known[1]) or (end is not None and end < known[0]):
        raise InputError(
            f"There are no estimates in that period. They run from {period_words(known, clock)}."
        )
    end = known[1] if end is None else min(end, known[1])
    if start is None:
        start = _usual_start(request.kind, end, clock, lab_interval)
    return max(start, known[0]), end


def period_words(period: Period, clock: Clock) -> str:
    """Such as `2024-03-01 00:00 to 2024-03-31 23:59`."""
    start, end = period if clock.stamped else (round(period[0], 3), math.floor(period[1]))
    return f"{clock.label(start)} to {clock.label(end)}"


def months(times: Floats, clock: Clock) -> list[str]:
    """Each time's calendar month, such as `2024-03`."""
    wall = np.floor(clock.wall(times)).astype(np.int64).view("datetime64[s]")
    return list(np.datetime_as_string(wall, unit="M").tolist())


def from_wall(wall: Floats, clock: Clock) -> Floats:
    """The inverse of `Clock.wall`."""
    return wall if clock.zone is None or not len(wall) else to_utc(wall, clock.zone)


def _usual_start(kind: str, end: float, clock: Clock, lab_interval: float) -> float:
    if kind == "shift":
        return end - (SHIFT if clock.stamped else _SHIFT_LABS * lab_interval)
    if kind == "monthly" and clock.stamped:
        # From just after the end, so that a month that ends on 29 February begins on the 1st.
        after = math.nextafter(end, math.inf)
        wall = pd.Timestamp(round(after + clock.offset(after)), unit="s")
        return _record_time((wall - pd.DateOffset(months=1)).to_pydatetime(), clock)
    return -math.inf


def _parse(text: str, clock: Clock, is_end: bool) -> float:
    """A date alone stands for its whole day, so as an end it is the day's last instant."""
    text = text.strip()
    if not clock.stamped:
        if not (number := text.removeprefix("row").strip()).isdecimal():
            raise InputError(f"The record has no clock, so give a row number, not {text!r}.")
        return float(number)
    moment = None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
    if moment is None or moment.year not in _YEARS:
        raise InputError(f"{text!r} is not understood. Write 2024-03-31, or 2024-03-31 06:00.")
    if is_end and _is_date(text):
        return math.nextafter(_record_time(moment + timedelta(days=1), clock), -math.inf)
    return _record_time(moment, clock)


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False


def _record_time(moment: datetime, clock: Clock) -> float:
    if moment.tzinfo is None:
        return float(from_wall(np.array([(moment - _EPOCH).total_seconds()]), clock)[0])
    if clock.zone is None:
        raise InputError("The project has no time zone. Give the plant's time, with no offset.")
    return moment.timestamp()
