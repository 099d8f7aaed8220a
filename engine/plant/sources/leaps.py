"""Rows stamped far ahead of the one before, which are held until later rows confirm them.

Taken at once as the newest row, a wrong stamp would shut out every true row until its time came.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import PlantData
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.plant.sources.base import (
    Batch,
    DuplicateRowFilter,
    LabsByQuality,
    Source,
    SourceNotice,
    join_labs,
    split_labs,
    usual_step,
)
from tuyere.engine.plant.utc import UtcConverter

_RECENT = 200  # rows from which the ordinary step is judged
_LEAP_STEPS = 3  # a wrong stamp nearer than so many ordinary steps costs no more rows than waiting
_LONG_STEP = 0.9  # the quantile that counts as an ordinary step, where rows come unevenly
_CLOCK_SLACK = 300.0  # seconds by which two sound clocks may differ
_CONFIRMING = 3  # rows that must follow a leap


def leap_size(before: Floats) -> float:
    """The longest step that is ordinary after rows at these times."""
    step = usual_spacing(before, 0.0, last=_RECENT, quantile=_LONG_STEP)
    return max(_CLOCK_SLACK, _LEAP_STEPS * step)


def confirmed(before: Floats, times: Floats, now: float) -> int:
    """How many of the rows at the ordered `times` can be believed, after those `before` them.

    A leap is confirmed by a stamp that agrees with the real clock, or by the next few rows. One out
    of the present into the future needs as many rows as it skips: waiting longer than that would
    cost more rows than being wrong.
    """
    leap, step = leap_size(before), usual_step(before)
    stamps = np.unique(np.append(before[-1], times))
    present = stamps[np.abs(stamps - now) <= leap].max(initial=-np.inf)
    for place in np.flatnonzero(np.diff(stamps) > leap):
        start, end = stamps[place : place + 2]
        skipped = float(end - start) / step if start <= now + leap < end else 0.0
        if end > present and len(stamps) - place - 2 < max(_CONFIRMING, skipped):
            return int(np.searchsorted(times, end))
    return len(times)


def disproved(times: Floats, lines: Ints, before: Floats, last: float) -> Bools:
    """Which of a file's rows leap ahead, where a later line goes on from before the leap.

    The rows are in time order, and `lines` tell the order in which they were written. Rows that
    only came early, and fit a gap between the others, are true. `before` are earlier rows, for
    their pace, and `last` is the newest one taken.
    """
    leap, step = leap_size(before), usual_step(before)
    order = np.argsort(lines, kind="stable")
    written = np.append(min(last, times.min(initial=np.inf)), times[order])
    wrong = np.zeros(len(times), bool)
    for end in np.flatnonzero(np.diff(written) < -leap).tolist():
        start = end
        while start > max(end - _RECENT, 0) and written[start] > written[end + 1] + leap:
            start -= 1
        run = written[start + 1 : end + 1]
        if abs(written[end + 1] - written[start]) <= leap + len(run) * step:
            first, after = np.searchsorted(times, [run.min() - step / 2, run.max() + step / 2])
            wrong[order[start:end]] = after - first > len(run) or after == len(times)
    return wrong


def without_unconfirmed(record: PlantData, zone: str, now: float) -> PlantData:
    """A history without its last rows, if they leap ahead. `now` is the real time."""
    judged = min(_RECENT, len(record.time) // 2)
    if not judged:
        return record
    before, last = record.time[:-judged], record.time[-judged:]
    now = UtcConverter(record.tags.clock, zone).on_clock(now)
    rows = len(before) + confirmed(before, last, now)
    if rows == len(record.time):
        return record
    return replace(
        record,
        time=record.time[:rows],
        values=record.values[:rows],
        labs={
            name: labs[labs.drawn <= record.time[rows - 1]] for name, labs in record.labs.items()
        },
        grade=None if record.grade is None else record.grade[:rows],
    )


class LeapFilter:
    """Holds back the rows of `source` that leap ahead, and enters the others in `duplicates`."""

    def __init__(
        self,
        source: Source,
        known: PlantData,
        duplicates: DuplicateRowFilter,
        zone: str,
        real_time: Callable[[], float] = time.time,
    ) -> None:
        self._source, self._seen, self._real_time = source, duplicates, real_time
        self._utc = UtcConverter(known.tags.clock, zone)
        self._rows_of = partial(rows_of, known.tags.clock)
        self._recent = known.time[-_RECENT:]
        self._held = Batch.empty(known.tags)
        self._held_labs: LabsByQuality = {}
        self._notice = SourceNotice()

    def poll(self) -> Batch:
        batch = self._source.poll()
        if len(batch.time):
            batch = self._passing(batch)
        if batch.labs or self._held_labs:
            batch = replace(batch, labs=self._passing_labs(batch.labs))
        waiting = ""
        if len(self._held.time):
            waiting = f"{self._rows_of(self._held.time)} far ahead, and not yet used"
        notice = "; ".join(filter(None, (batch.notice, self._notice.text, waiting)))
        return replace(batch, notice=notice)

    def close(self) -> None:
        self._source.close()

    def _passing(self, batch: Batch) -> Batch:
        if (old := batch.time < self._seen.last).any():
            self._notice.say(f"{self._rows_of(batch.time[old])} older than the newest: set aside")
            batch = batch.rows(~old)
            if old.all():
                return batch
        batch = self._with_held(batch)
        count = confirmed(self._recent, batch.time, self._utc.on_clock(self._real_time()))
        passing = batch.rows(slice(count))
        self._held = replace(batch.rows(slice(count, None)), labs={})
        self._recent = np.append(self._recent, passing.time)[-_RECENT:]
        self._seen.enter(passing.time)
        return passing

    def _passing_labs(self, new: LabsByQuality) -> LabsByQuality:
        """A result waits with the held rows. One from the future waits even without a row."""
        labs, until = join_labs(self._held_labs, new), self._seen.last
        if not len(self._held.time):
            until = max(until, self._utc.on_clock(self._real_time())) + leap_size(self._recent)
        passing, self._held_labs = split_labs(labs, until)
        return passing

    def _with_held(self, batch: Batch) -> Batch:
        """Join the held rows to the new ones, but for those that the new ones prove wrong."""
        held = self._held
        if not len(held.time):
            return batch
        again = np.isin(held.time, batch.time)  # as from a file that is written anew each time
        for row in np.flatnonzero(again):
            twins = batch.values[batch.time == held.time[row]]
            again[row] = any(np.array_equal(held.values[row], v, equal_nan=True) for v in twins)
        leap = leap_size(self._recent)
        goes_on = batch.time[0] > self._seen.last + leap  # perhaps a little out of order
        wrong = (held.time > batch.time[0] + leap * goes_on) & ~again
        if wrong.any():
            self._notice.say(f"{self._rows_of(held.time[wrong])} wrongly ahead: set aside")
            last = held.time[~wrong].max(initial=self._seen.last)
            self._held_labs = split_labs(self._held_labs, last)[0]
        return Batch.join(held.rows(~wrong & ~again), batch)


def rows_of(clock: Clock, times: Floats) -> str:
    """The beginning of a sentence about the rows at these times."""
    stamp = clock.label(float(times[0]))
    return f"{len(times)} rows from {stamp} are" if len(times) > 1 else f"The row of {stamp} is"
