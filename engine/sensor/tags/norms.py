"""What is normal for each tag, from a bounded sample of its own past."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.sensor.refit_thread import RefitJob, RefitThread
from tuyere.engine.sensor.tags.activity import Activity, TagActivity, hold, quantiles
from tuyere.engine.sensor.tags.filters import FilterCascade
from tuyere.engine.sensor.tags.partners import Partners

SAMPLE_ROWS, ROWS_TO_A_LAB = 4000, 8
"""What is normal is judged on this many rows, about so many to each lab interval."""
MANY_TAGS, MOST_THINNING = 160, 4
"""With each further so many tags, fewer rows cover the same time, to save memory."""
FROZEN_ROWS = 8
"""No tag is frozen before it has stood still for this many rows."""
OVERDUE = 3.0
"""A gap or rest is too long at this many times what the tag's usually stay within."""
PAST_FAULTS = 3
"""So many of a tag's longest rests and greatest jumps may have been faults, and set no norm."""
RESTING_SHARE = 0.3
"""A tag that spends this share of its rows in rests of over four rows moves in steps."""
MODE_ROWS = 8
"""So many rows of the sample at a far level make it an operating mode."""
IMPLAUSIBLE_SPREADS = 10.0
"""A value this many times the tag's 5% to 95% range away is taken for a fault code."""
CLIPPED = 0.03
"""This share of a tag's greatest moves each way is cut off, so that trips make no partners."""
RANGE = (0.0005, 0.9995)
"""The quantiles that stand for a tag's range: they leave out two stray rows at each end."""
SPIKE = 5
"""A spike is this many times the jump that 19 in 20 of a tag's jumps stay within."""
_LAGS = np.array([1, 2, 4, 8, 16, 32, 64, 128])
"""Rows of the sample over which a tag's change is measured."""


@dataclass(frozen=True, eq=False)
class TagNorms:
    """Limits for judging each tag, in its own units; NaN where it has shown nothing yet.

    It has run from `low` to `high`, and is implausible outside `floor` and `ceiling`, and is
    clipped to the `usable` range. A jump is a `spike` or a `step` above those sizes. It is missing
    or frozen after so many rows; a `stepwise` tag, such as a set point, is never frozen alone.
    `usual_change` is the standard deviation of its change over each of `spans`. `unexplained` is
    the share of its moves that its `partners` do not make too, and `disagreement` their greatest.
    """

    centre: Floats
    low: Floats
    high: Floats
    usable: tuple[Floats, Floats]
    floor: Floats
    ceiling: Floats
    spike: Floats
    step: Floats
    missing_after: Floats
    frozen_after: Floats
    stepwise: Bools
    partners: Partners
    spans: Floats
    usual_change: Floats
    unexplained: Floats
    disagreement: Floats


_FromSample = tuple[dict[str, Any], Bools]
"""Most fields of `TagNorms`, and whether each tag moves to ever new values."""


class RecentMoves:
    """How far each signal is from its own recent average.

    The average reaches back as far as lab results take to correct the estimate for a tag's error.
    """

    def __init__(self, intervals: SamplingIntervals) -> None:
        self._average = FilterCascade(np.array([intervals.correction_time]))

    def run(self, time: Floats, values: Floats) -> Floats:
        return values - self._average.run(time, values)[:, :, 1]


class NormalRangeEstimator:
    """Keeps a sample of the rows so far, and draws `TagNorms` from it."""

    def __init__(self, measured: Bools, intervals: SamplingIntervals, calculated: Bools) -> None:
        """A `calculated` tag may rest by design, and would vouch for the tags it is made from."""
        self._measured, self._intervals, self._calculated = measured, intervals, calculated
        stride = max(1, int(intervals.interval / intervals.step / ROWS_TO_A_LAB))
        thinning = min(1 + len(measured) // MANY_TAGS, MOST_THINNING, stride)
        self._stride, room = stride * thinning, SAMPLE_ROWS // thinning
        self._count = 0
        self._ahead: dict[int, RefitJob[_FromSample]] = {}  # by the size of the sample
        self._greatest = np.zeros(len(measured))
        # A ring of rows, the first all NaN. Single precision will do for jumps, not for values.
        self._times, self._size = np.zeros(room), 1
        self._stopped = np.zeros(room, dtype=bool)
        self._values = np.full((room, len(measured)), np.nan)
        self._jumps = np.full((2, room, len(measured)), np.nan, dtype=np.float32)

    def add(self, time: Floats, activity: Activity, counted: Bools, stopped: Bools) -> None:
        """Sample the `counted` rows: each value, its jump, and the greatest jump since the last.

        What a tag reads on `stopped` rows is plausible, but not normal.
        """
        rows = np.flatnonzero(counted)
        jump = np.abs(activity.jump[rows])
        taken = np.flatnonzero((self._count + np.arange(len(rows))) % self._stride == 0)
        self._count += len(rows)
        padded = np.vstack([self._greatest, jump, np.zeros_like(self._greatest)])
        greatest = np.fmax.reduceat(padded, np.r_[0, taken + 2])
        self._greatest = greatest[-1]
        room = len(self._times)
        at = (self._size + np.arange(len(taken)))[-room:] % room
        self._size += len(taken)
        taken, greatest = taken[-room:], greatest[:-1][-room:]
        self._times[at], self._stopped[at] = time[rows[taken]], stopped[rows[taken]]
        self._values[at], self._jumps[:, at] = activity.value[rows[taken]], (jump[taken], greatest)

    def work_ahead(self, earlier: TagNorms, due_in: float, thread: RefitThread) -> None:
        """Begin the next norms in the background, if no more rows may be sampled before then.

        That spares a live row the time. If a row is sampled after all, the work is not used.
        """
        if due_in <= self._stride * self._intervals.step and self._size not in self._ahead:
            self._ahead = {self._size: RefitJob(thread, self, earlier)}

    def norms(self, activity: TagActivity, earlier: TagNorms | None = None) -> TagNorms:
        """What is normal now. The range takes in the `earlier` one, so old modes stay familiar."""
        job, self._ahead = self._ahead.get(self._size), {}
        from_sample, ever_new = job.fitted if job and job.fitted else self.fit(earlier, silent)
        rests = activity.rests
        usual = rests.length(0.99, PAST_FAULTS)
        # An analyser steps too, but at a steady beat and to ever new values. It can freeze.
        analyser = ever_new & (rests.length(0.9) <= 1.5 * rests.length(0.1))
        can_freeze = self._measured & ~self._calculated
        return TagNorms(
            missing_after=np.nan_to_num(OVERDUE * (activity.absences.length(0.8) - 1), posinf=0),
            frozen_after=np.where(can_freeze, np.maximum(OVERDUE * usual, FROZEN_ROWS), np.inf),
            stepwise=(rests.share_of_rows(4, usual) > RESTING_SHARE) & ~analyser,
            **from_sample,
        )

    def fit(self, earlier: TagNorms | None, progress: Progress) -> _FromSample:
        """The slow part of `norms`, which depends on the sampled rows alone."""
        room = len(self._times)
        at = np.arange(max(self._size - room, 0), self._size) % room
        time, read, (jump, greatest) = self._times[at], self._values[at], self._jumps[:, at]
        value, greatest = np.where(self._stopped[at, None], np.nan, [read, greatest])
        centre, floor, ceiling = self._plausible(read, jump, earlier)
        read = np.where((read >= floor) & (read <= ceiling), read, np.nan)
        least, most = quantiles(read, *RANGE)
        value = np.where((value >= floor) & (value <= ceiling), value, np.nan)
        low, high = quantiles(value, *RANGE)
        if earlier is not None:
            low, high = np.fmin(low, earlier.low), np.fmax(high, earlier.high)
            floor, ceiling = np.fmin(floor, low), np.fmax(ceiling, high)
        least, most = np.fmin(least, low), np.fmax(most, high)
        reach = np.where(self._measured & (most > least), most - least, np.inf)
        (usual_jump,) = quantiles(np.where(jump > 0, jump, np.nan), 0.95)
        in_range = greatest <= (high - low).astype(np.float32)
        greatest = np.where((greatest > 0) & in_range, greatest, np.nan)
        steps = np.where(self._measured, _exceptional(greatest), np.inf)

        held = hold(value, np.isfinite(value), np.nan_to_num(centre))
        moves = RecentMoves(self._intervals).run(time[1:], held[1:]) if len(time) > 1 else 0 * held
        moves = moves * self._measured
        clipped = np.clip(moves, *quantiles(moves, CLIPPED, 1 - CLIPPED))
        partners = Partners.fit(clipped, self._calculated)
        apart = np.abs(moves - partners.explain(moves))
        levels = (np.diff(np.sort(value, axis=0), axis=0) > 0).sum(axis=0)
        changes = (np.abs(np.diff(value, axis=0)) > 0).sum(axis=0)
        return {
            "centre": centre,
            "low": low,
            "high": high,
            "usable": (least - reach, most + reach),
            "floor": floor,
            "ceiling": ceiling,
            "spike": SPIKE * usual_jump,
            "step": steps,
            "partners": partners,
            "spans": _LAGS * self._stride * self._intervals.step,
            "usual_change": _usual_change(held),
            "unexplained": _size(clipped - partners.explain(clipped)) / _size(clipped),
            "disagreement": _exceptional(np.where(apart > 0, apart, np.nan)),
        }, levels > 0.75 * changes

    def _plausible(
        self, value: Floats, jump: Floats, earlier: TagNorms | None
    ) -> tuple[Floats, Floats, Floats]:
        """Each tag's median, and the bounds beyond which a value is taken for a fault code.

        A far level at which the tag has stayed and moved like a live signal is a real mode.
        """
        believed = value
        if earlier is not None:
            believed = np.where((value < earlier.floor) | (value > earlier.ceiling), np.nan, value)
        low, centre, high = quantiles(believed, 0.05, 0.5, 0.95)
        live = (jump > 0) & (jump < 0.3 * np.abs(value - centre))
        reach = np.where(self._measured & (high > low), IMPLAUSIBLE_SPREADS * (high - low), np.inf)
        far = live & ((value < low - reach) | (value > high + reach))
        least, most = quantiles(np.where(far & (far.sum(axis=0) >= MODE_ROWS), value, np.nan), 0, 1)
        reach = np.fmax(reach, np.fmax(low - least, most - high) * 2)
        return centre, low - reach, high + reach


def _size(moves: Floats) -> Floats:
    """Per column, the root mean square, and never zero."""
    return np.asarray(np.sqrt((moves**2).mean(axis=0)) + np.finfo(float).tiny)


def _usual_change(values: Floats) -> Floats:
    """Shape (lags, tags). Trips and spikes are clipped off, as they are not what a tag does."""
    values = np.clip(values, *quantiles(values, 0.01, 0.99))
    lags = np.minimum(_LAGS, len(values) - 1)
    return np.maximum.accumulate(
        [_size(values[lag:] - values[: len(values) - lag]) for lag in lags]
    )


def _exceptional(sizes: Floats) -> Floats:
    """Per column, a size well above the usual ones, and above all but the greatest few."""
    count = np.isfinite(sizes).sum(axis=0)
    ranks = np.array([0.95 * (count - 1), count - 1 - PAST_FAULTS]).astype(np.intp).clip(0)
    usual, great = np.take_along_axis(np.sort(sizes, axis=0), ranks, axis=0)
    return np.asarray(np.maximum(2.5 * usual, 1.25 * great))
