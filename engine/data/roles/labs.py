"""From a column of lab values to results with a draw time and an arrival."""

import numpy as np

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.roles.corners import looks_interpolated
from tuyere.engine.data.series.timed_table import Series

# Guesses rest on the first results alone, so that later ones cannot change earlier rows.
FIRST_LABS = 20  # for when samples are drawn
EARLY_LABS = 100  # for what takes statistics to tell
SURELY_HELD = 5  # rows for which a value stands; a coarse lab seldom repeats itself so often
_FINE = 0.6  # a lab with this share of distinct results hardly repeats one by chance
_ODD = 0.1  # a held column has hardly a value that stands for one row only
_LEAST_RUNS = 8  # repeated values that show this


def timed_results(series: Series, rows: Ints, delay: float, reported: bool) -> Labs:
    """The results in these rows. With `reported`, stamps mark the report and not the draw."""
    stamp, values = series.time[rows], series.cells.numbers[rows]
    if series.reported is not None:  # a column of report times replaces the delay
        known = series.reported[rows]
        return Labs(stamp, np.where(known >= stamp, known, stamp + delay), values)
    return Labs(stamp - delay, stamp, values) if reported else Labs(stamp, stamp + delay, values)


def stamps_are_reports(options: ReadOptions, held: bool) -> bool:
    """Whether a lab value's stamp marks its report. It does in a held column, unless overruled."""
    return held if options.lab_stamp is None else options.lab_stamp == "reported"


def result_rows(series: Series, held: bool, last: tuple[float, float] = (-np.inf, np.nan)) -> Ints:
    """The rows that bring a result. `last` is the time and value of the result before them."""
    rows = np.flatnonzero(series.cells.numbered & ~series.copied)
    if not held:
        return rows
    rows = rows[series.time[rows] >= last[0]]
    return rows.compress(np.diff(series.cells.numbers[rows], prepend=last[1]) != 0)


def looks_held(series: Series) -> bool:
    """Whether a column repeats its last result until the next.

    A coarse lab repeats itself too, but mostly once or not at all, and among few distinct values.
    """
    rows = result_rows(series, held=False)
    changes = np.flatnonzero(np.diff(series.cells.numbers[rows], prepend=np.nan))[:EARLY_LABS]
    if len(changes) < 3:
        return len(rows) > 2 * SURELY_HELD * len(changes) and len(rows) > len(series.time) / 2
    runs = np.diff(changes)
    filled = changes[-1] > (rows[changes[-1]] - rows[0]) / 2
    fine = len(set(series.cells.numbers[rows[changes]].tolist())) > _FINE * len(changes)
    typical = np.median(runs)
    steady = np.mean(runs[1:] == 1) < _ODD or (fine and len(runs) >= _LEAST_RUNS)
    return bool(filled and (typical >= SURELY_HELD or (typical >= 2 and steady)))


def looks_sparse(series: Series) -> bool:
    """Whether a column is usually empty between one value and the next."""
    rows = series.cells.first_filled(EARLY_LABS)
    return len(rows) > 1 and bool(np.median(np.diff(rows)) > 1)


def looks_like_lab(series: Series) -> bool:
    """Whether a column is sparse, held or interpolated."""
    return looks_sparse(series) or looks_held(series) or looks_interpolated(series)


def stated_delay(given: str, clock: Clock) -> float:
    """A lab delay as the user wrote it, in the clock's units."""
    try:
        return parse_duration(given, clock.stamped)
    except InputError as error:
        raise UnreadableFileError(str(error), "lab_delay") from None


def find_delay(series: Series, rows: Ints, given: str | None, clock: Clock) -> tuple[float, bool]:
    """The usual lab delay, and whether it is merely assumed to be one lab interval."""
    stated = None if given is None else stated_delay(given, clock)
    early = rows[: FIRST_LABS + 1]
    if series.reported is not None:
        waits = series.reported[early] - series.time[early]
        if np.any(waits >= 0):
            return float(np.median(waits[waits >= 0])), False
    if stated is not None:
        return stated, False
    intervals = np.diff(np.unique(series.time[rows])[: FIRST_LABS + 1])
    return (float(np.median(intervals)) if len(intervals) else 0.0), True
