"""Recover lab results from a column in which a historian joined them by straight lines.

The rows are cut into the longest runs that are straight to within the column's rounding. A result
is where the lines of two neighbouring runs meet, on a row or between two.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.data.names import WORDS, says
from tuyere.engine.data.series.timed_table import Series
from tuyere.engine.data.tables.cells import NEARLY_ALL, Cells

_EARLY_RUNS = 100  # the guess rests on these, so that later rows cannot change it
_EARLY_VALUES = 200  # enough to show the rounding
_LEAST_CORNERS = 6  # fewer can meet by chance
_MEETING = 0.8  # the least share of neighbouring runs that meet; a missed result leaves a jump
# How far a corner stands off the line between its neighbours, in steps of the rounding:
_SHARP = 20  # no rounded curve reaches this, even with a corner on every third row
_PLAIN = 8  # enough where the runs are four rows or longer
_SLIGHT = 3  # a rounded curve usually stays below this
_LONG_RUN = 4  # rows
_BURSTS = 0.3, 12  # a compressed tag has this share of short runs, and a tenth of so many rows
_TO_AND_FRO = 0.4  # results turn at half their corners, while a curve bends one way for long
_SURE_MEETING = 0.95, 0.98  # the share of runs that must meet at slight and the slightest corners
_SLACK = 1.2  # steps of the rounding: a fitted line lies a little off the true one
_SINGLE = 3e-7  # of the largest value: the error of single precision, which historians store
_STRAIGHT = 0.25  # share of rows on a line with their neighbours; a noisy tag has fewer
_FINEST = 1e-4  # of the range; a historian's own arithmetic blurs anything finer


class _StraightRun(NamedTuple):
    """The rows from `first` to `last`, and their line. `level` is its value on the first row."""

    first: int
    last: int
    level: float
    slope: float


class _Corner(NamedTuple):
    """A result, with the row on it or just before it."""

    row: int
    time: float
    value: float


class CornerFinder:
    """Gives the corners of a column, from all its rows at once or from a few at a time."""

    def __init__(self, rounding: float) -> None:
        self._rounding, self._started = rounding, False
        self._open = np.empty((3, 0))  # times, values and lines of the runs not yet finished with

    def add(self, series: Series, final: bool = True) -> Series:
        """The new corners. Unless `final`, each waits for the end of the run that follows it."""
        points = _points(series)
        if points.size and self._open.size and points[0, 0] >= self._open[0, -1]:
            points = np.hstack([self._open, points[:, points[0] > self._open[0, -1]]])
        time, values, lines = points if points.size else self._open
        runs = list(_runs(time, values, self._rounding))
        if runs and (not final or runs[-1].first == runs[-1].last):
            runs.pop()
        found = []
        if len(time) and not self._started:
            found, self._started = [_Corner(0, time[0], values[0])], True
        for before, after in pairwise(runs):
            corner = _meeting(time, values, before, after, self._rounding)
            ends = [_Corner(row, time[row], values[row]) for row in (before.last, after.first)]
            # A jump from a level stretch is a held value giving way to the next result.
            level = values[before.first] == values[before.last]
            found += [corner] if corner else ends[1:] if level else ends
        self._open = np.array([time, values, lines])[:, runs[-1].first if runs else 0 :]
        rows, stamps, results = np.array(found).reshape(-1, 3).T.copy()
        return replace(
            series,
            time=stamps,
            cells=Cells(results),
            lines=lines[rows.astype(np.intp)].astype(np.intp),
            copied=np.zeros(len(rows), bool),
            reported=None,
        )


def rounding_of(series: Series) -> float:
    """How far a value may lie from its straight line, from the digits that the column shows."""
    values = series.cells.numbers[series.cells.numbered]
    values = values[np.diff(values, prepend=np.nan) != 0][:_EARLY_VALUES]
    largest = float(np.abs(values).max(initial=0))
    if not 1e-30 < largest < 1e30:
        return 0.0
    decade = 10 ** np.floor(np.log10(largest))
    top = values[np.abs(values) >= decade]  # with significant digits, these are the coarsest
    steps = np.minimum(1, decade * 10.0 ** -np.arange(8))
    multiples = top[:, None] / steps
    step = steps[np.all(np.abs(multiples - multiples.round()) <= 1e-6, axis=0)].max(initial=0)
    return float(1.001 * max(step, _SINGLE * largest, _FINEST * np.ptp(values)))


def looks_interpolated(series: Series) -> bool:
    """Whether to read a column by its corners. In doubt, a name such as `Lab` decides."""
    verdict = interpolation(series)
    return verdict == "likely" or (verdict == "possible" and says(series.name, WORDS["assay"]))


def interpolation(series: Series) -> Literal["likely", "possible", "no"]:
    """Whether the column's first rows are straight lines that meet in corners.

    A held column fails because its lines are level, and noise because its lines do not meet. It is
    only possible where the corners come in bursts, as in an analyser that the historian compressed,
    or are as slight as those that rounding gives to any smooth curve.
    """
    (time, values, _), rounding = _points(series), rounding_of(series)
    early = slice(_EARLY_VALUES)
    slopes = np.diff(values[early]) / np.diff(time[early])
    straight = np.abs(np.diff(slopes)) * np.diff(time[early])[1:] <= 4 * rounding  # at worst
    if straight.sum() < _STRAIGHT * len(straight):
        return "no"
    runs = list(islice(_runs(time, values, rounding), _EARLY_RUNS))[:-1]
    met = [c for a, b in pairwise(runs) if (c := _meeting(time, values, a, b, rounding))]
    if len(met) < max(_LEAST_CORNERS, _MEETING * (len(runs) - 1)):
        return "no"
    rows, stamps, results = np.array(met).T
    lengths = np.array([run.last - run.first + 1 for run in runs])
    rise = np.median([abs(values[run.last] - values[run.first]) for run in runs])
    share = np.diff(stamps)[:-1] / np.maximum(stamps[2:] - stamps[:-2], 1e-9)
    bends = results[1:-1] - (results[:-2] + share * (results[2:] - results[:-2]))
    bend, meeting = np.median(np.abs(bends)) / rounding, len(met) / (len(runs) - 1)
    long = np.median(lengths) >= _LONG_RUN
    if rise < 1.5 * rounding:  # level, but for one step of the last digit
        return "no"
    if bend > (_PLAIN if long else _SHARP):
        # Two rows are always on a line, so such short runs must meet exactly on rows.
        if np.median(lengths) < 3 and np.mean(stamps == time[rows.astype(np.intp)]) <= NEARLY_ALL:
            return "no"
        bursts = np.mean(lengths < _LONG_RUN) > _BURSTS[0]
        return "possible" if bursts and np.quantile(lengths, 0.9) > _BURSTS[1] else "likely"
    to_and_fro = np.mean(bends[1:] * bends[:-1] < 0) > _TO_AND_FRO
    if not (to_and_fro and long) or meeting < NEARLY_ALL or bend < _SLIGHT:
        return "no"
    return "likely" if meeting > _SURE_MEETING[int(bend <= _SLACK * _SLIGHT)] else "possible"


def _points(series: Series) -> Floats:
    """The times, values and lines of the cells with a number, one for each stamp."""
    rows = np.flatnonzero(series.cells.numbered)
    rows = rows[np.diff(series.time[rows], prepend=-np.inf) > 0]
    return np.array([series.time[rows], series.cells.numbers[rows], series.lines[rows]], float)


def _runs(time: Floats, values: Floats, rounding: float) -> Iterator[_StraightRun]:
    """The straight runs. Each goes on while one line from its first row passes all its rows."""
    first, reach = 0, 32
    while first < len(time):
        since = time[first + 1 : first + reach] - time[first]
        rise = values[first + 1 : first + reach] - values[first]
        least = np.maximum.accumulate((rise - rounding) / since)
        count = int(np.sum(least <= np.minimum.accumulate((rise + rounding) / since)))
        if count == reach - 1:
            reach *= 2
            continue
        since, rise = np.append(0, since), np.append(0, rise)
        count = _straight_count(since[: count + 1], rise[: count + 1], rounding)
        level, slope, _ = _line(since[: count + 1], rise[: count + 1])
        yield _StraightRun(first, first + count, values[first] + level, slope)
        first, reach = first + count + 1, max(32, 2 * count)


def _straight_count(time: Floats, values: Floats, rounding: float) -> int:
    """The last row up to which the values fit their least-squares line to within rounding."""

    def bent(last: int) -> bool:
        return _line(time[: last + 1], values[: last + 1])[2] > _SLACK * rounding

    last = len(time) - 1
    return bisect_left(range(last), True, key=bent) - 1 if last > 1 and bent(last) else last


def _line(time: Floats, values: Floats) -> tuple[float, float, float]:
    """The least-squares line's value at time 0, its slope, and the range of values about it."""
    centred = time - time.sum() / len(time)
    slope = float(centred @ values / (centred @ centred)) if len(time) > 1 else 0.0
    levels = values - slope * time
    return float(levels.sum() / len(time)), slope, float(np.ptp(levels)) if len(time) > 2 else 0.0


def _meeting(
    time: Floats, values: Floats, before: _StraightRun, after: _StraightRun, rounding: float
) -> _Corner | None:
    """Where two runs' lines meet, or None if the column jumps from one to the other."""

    def line(run: _StraightRun, when: float) -> float:
        return float(run.level + run.slope * (when - time[run.first]))

    if before.slope == after.slope:
        return None
    start = time[after.first]
    when = start + (after.level - line(before, start)) / (before.slope - after.slope)
    row = before.first + int(np.argmin(np.abs(time[before.first : after.first + 1] - when)))
    on_both = all(
        abs(values[row] - line(run, time[row])) <= 2 * rounding for run in (before, after)
    )
    if on_both and row > before.first:
        return _Corner(row, time[row], values[row])
    if time[before.first] < when < start:
        return _Corner(row - int(time[row] > when), when, line(before, when))
    return None
