"""A tag against the quality: its value some time before each sample, and their correlation."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.core.spacing import SamplingIntervals

MOST_RESULTS = 20_000
"""More are thinned evenly: they would show nothing new, and slow the slider."""
LEAST_PAIRS = 5
"""Fewer give no correlation."""
LONGEST_DELAY = 6, 30
"""Delays reach to so many lab intervals or so many rows, whichever is longer."""
MOST_DELAYS = 240
NEGATIVE_SHARE = 4
"""One in so many as many delays are negative, to show a tag that only follows the quality."""
TIME_GROUPS, MOST_GRADES = 5, 9
"""So many colours can be told apart."""


@dataclass(frozen=True, eq=False)
class Correlations:
    """At each delay, Pearson's r of the `levels`, and of the `changes` from result to result.

    Slow drifts widen the peak of the first, but hardly that of the second.
    """

    levels: Floats
    changes: Floats


class TagPairing:
    """Pairs a record's `labs` with any tag's values at one of the `delays` before their draws."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.labs: Labs = record.labs[:: math.ceil(len(record.labs) / MOST_RESULTS) or 1]
        intervals = SamplingIntervals.of(record.time, record.labs.drawn, record.plant.delay)
        self._oldest = intervals.gap
        rows = max(LONGEST_DELAY[0] * intervals.interval / intervals.step, LONGEST_DELAY[1])
        stride = math.ceil(rows / MOST_DELAYS)
        count = math.ceil(rows / stride)
        self.delays = intervals.step * stride * np.arange(-(count // NEGATIVE_SHARE), count + 1.0)

    def before(self, values: Floats, delay: float) -> Floats:
        """For each result, the last value up to `delay` before its draw. NaN in an outage."""
        time, wanted = self._record.time, self.labs.drawn - delay
        rows = time.searchsorted(wanted, "right") - 1
        return np.where((rows >= 0) & (wanted - time[rows] <= self._oldest), values[rows], np.nan)

    def correlations(self, values: Floats, used: Bools) -> Correlations:
        """Over the `used` results."""
        quality, levels, changes = self.labs.value[used], [], []
        for delay in self.delays:
            tag = self.before(values, delay)[used]
            levels.append(correlation(tag, quality))
            changes.append(correlation(np.diff(tag), np.diff(quality)))
        return Correlations(np.array(levels), np.array(changes))

    def strongest(self, found: Correlations) -> int | None:
        """The place of the delay, from 0 on, at which the levels are most correlated."""
        size = np.where(self.delays >= 0, np.abs(found.levels), np.nan)
        return int(np.nanargmax(size)) if np.isfinite(size).any() else None

    def by_time(self) -> tuple[Ints, list[str]]:
        """Each result's group, of about equal size and in order of time, and the groups' names."""
        count, label = len(self.labs), self._record.plant.clock.label
        edges = np.unique(np.linspace(0, count, TIME_GROUPS + 1).astype(np.intp))
        names = [f"From {label(self.labs.drawn[first])}" for first, _ in pairwise(edges)]
        days = [name.rpartition(" ")[0] for name in names]
        names = days if len(set(days)) == len(days) > 1 else names
        return edges.searchsorted(np.arange(count), "right") - 1, names

    def by_grade(self) -> tuple[Ints, list[str]]:
        """As `by_time`, for the grade at each draw. The rarest grades share a group."""
        record = self._record
        if record.grade is None:
            return self.by_time()
        rows = (record.time.searchsorted(self.labs.drawn, "right") - 1).clip(0)
        names, group, counts = np.unique(
            record.grade[rows].astype(str), return_inverse=True, return_counts=True
        )
        order = np.argsort(-counts, kind="stable")
        listed = [str(name) or "No grade" for name in names[order[:MOST_GRADES]]]
        others = ["Other grades"] * (len(names) > MOST_GRADES)
        return np.minimum(np.argsort(order)[group], MOST_GRADES), listed + others


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's r over the pairs without a gap. NaN if they are too few, or either is constant."""
    known = np.isfinite(x + y)
    x, y = x[known], y[known]
    if len(x) < LEAST_PAIRS or not (np.ptp(x) and np.ptp(y)):
        return math.nan
    x, y = x - x.mean(), y - y.mean()
    return float(np.sum(x * y) / (np.sqrt(np.sum(x * x)) * np.sqrt(np.sum(y * y))))
