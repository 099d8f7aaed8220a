"""Clocks that write misleading stamps: hour 24, a blank midnight, no AM or PM, and resets.

Stamps are in seconds as written and in the file's order. `earlier` are those of rows read before.
"""

import time
from itertools import pairwise

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.data.tables.dates import DAY, HOUR, STEP_ERROR

_LEAP = 300 * DAY  # further than any result that is merely entered late
_FACTORY_AGE = 5 * 365 * DAY  # a clock's factory date is older than any pause in a history
_LEAST_STAMPS = 12  # among fewer, a step back is likelier a result that was entered late
_DISORDER = 0.1  # with a greater share of steps back, rows are not in order of time
_HALF_DAY = DAY / 2


def hour_24_starts_day(wall: Floats, hour_24: Bools, earlier: Floats) -> bool:
    """Whether the clock counts 24, 1, ... 23. Otherwise 24:00 ends its day, as in ISO 8601.

    The reading that puts more of those rows near the rows beside them is taken.
    """
    wall = np.append(earlier[-1:], wall)
    marks = np.append(np.zeros(len(wall) - len(hour_24)), hour_24).astype(float)
    as_end, as_start = (np.abs(np.diff(wall - marks * shift)) < _HALF_DAY for shift in (0, DAY))
    return bool(as_start.sum() > as_end.sum())


def fit_midnight(days: Floats, wall: Floats, earlier: Floats) -> Bools:
    """Which rows would lie one usual step from the stamp above or below, if they were at midnight.

    A blank time on any other row was forgotten, as in a file that elsewhere writes midnight out.
    """
    stamps = pd.Series(np.append(earlier, wall))
    step = np.nan if np.any(wall % DAY == 0) else usual_spacing(np.asarray(stamps, float), np.nan)
    beside = np.array([stamps.ffill(), stamps.bfill()])[:, len(earlier) :]
    return np.asarray(np.isclose(np.abs(beside - days), step, STEP_ERROR).any(axis=0))


def lacks_am_pm(wall: Floats) -> bool:
    """Whether stamps have only the hours 1 to 12 and go round twice in a day."""
    hours = np.unique(wall % DAY // HOUR)
    if len(wall) < _LEAST_STAMPS or len(hours) < 2 or hours[0] < 1 or hours[-1] > 12:
        return False
    wall = wall[::-1] if wall[-1] // DAY < wall[0] // DAY else wall
    steps, days = np.diff(wall), len(np.unique(wall // DAY))
    on_dial = steps % _HALF_DAY
    usual = np.median(on_dial[on_dial > 0])
    turns = (np.diff(wall // DAY) == 0) & (steps < 0) & (on_dial <= min(2 * usual, 11 * HOUR))
    return bool(turns.sum() >= max(days, int(np.sum(steps < 0))) / 2)  # else it is mere disorder


def reset_rows(wall: Floats, earlier: Floats) -> Bools:
    """Which stamps, oldest first, come from a clock that was reset.

    Such a run leaps away and fits in the time before the stamps come back, or falls years back to
    a New Year's Day, where clocks start.
    """
    stamps = np.append(earlier[-1:], wall)
    reset, steps = np.zeros(len(stamps), bool), np.diff(stamps)
    leaps = np.abs(steps) > _LEAP
    in_order = np.count_nonzero(steps[~leaps] < 0) <= _DISORDER * len(steps)
    edges = [0, *(np.flatnonzero(leaps) + 1), len(stamps)] if in_order and leaps.any() else []
    beside = np.concatenate([[np.nan], stamps, [np.nan]])
    for start, end in pairwise(edges):
        run, before, after = stamps[start:end], beside[start], beside[end + 1]
        true, first = np.fmax(before, after), pd.Timestamp(run[0] + _HALF_DAY, unit="s")
        factory = first.day_of_year == 1 and run.max() + _FACTORY_AGE < true < time.time() + DAY
        reset[start:end] = factory or np.ptp(run) <= after - before < _LEAP
    return reset[len(stamps) - len(wall) :]
