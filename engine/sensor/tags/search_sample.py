"""A bounded, cleaned sample of the history, in which dead times and cycles are searched for."""

import re

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.record import Labs, Plant, Tag
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.activity import hold, quantiles, readable
from tuyere.engine.sensor.tags.delay_line import DeadTime, travelled
from tuyere.engine.sensor.tags.filters import FilterCascade, time_constants
from tuyere.engine.sensor.tags.lab_tags import LabTagFilter
from tuyere.engine.sensor.tags.norms import IMPLAUSIBLE_SPREADS

MOST_RESULTS, MOST_INTERVALS = 800, 2000
"""Only so many of the latest results are used, and none older than so many lab intervals."""
LONGEST = 100
"""The longest dead time looked for, in lab intervals."""
ROWS_TO_A_LAB = 8
"""Faster rows are thinned to about this many in a lab interval."""
KEPT = (0.01, 0.99)
"""Tags and results are clipped to these quantiles, which takes out spikes."""
USUAL, FAR_RESULT = (0.1, 0.9), 3.0
"""A result so many widths outside these quantiles is left out, as a code or a slip."""
SKEWED = 3.0
"""Results whose 95% quantile is this many times their 5% one are taken as logarithms."""
LEAST_SWING = 0.02
"""A tag that varies by less than this share of its usual value would pace nothing noticeably."""
_FLOW = re.compile(
    r"flow|rate|feed|speed|through|charge|load|rpm|tph|gpm|bpd|/ ?(h|d|min|s)|(^|[^a-z])f[itc]",
    re.I,
)
"""Names and units that suggest a throughput. They only settle which tags are tried first."""
_CHUNK_VALUES = 50_000  # filtered at a time, which bounds the memory


def usual_values(history: History, tags: Ints) -> Floats:
    """These tags' medians at the lab draws, which leave out the shutdowns."""
    drawn_on = np.maximum(history.time.searchsorted(history.labs.drawn, "right") - 1, 0)
    return np.asarray(quantiles(readable(history.values[drawn_on][:, tags]), 0.5)[0])


class SearchSample:
    """The `results` and the tags' `values` on thinned rows, both standardised.

    `smoothed` are the values less their noise, and
    `stages` has shape (results, tags, stages). `pacers` are the tags that could be a throughput,
    the likeliest first.
    """

    def __init__(self, plant: Plant, history: History, labs: Labs) -> None:
        self.intervals = intervals = history.intervals
        labs = labs[labs.drawn > labs.drawn[-1] - MOST_INTERVALS * intervals.interval]
        labs = labs[-MOST_RESULTS:]
        labs = labs[~_far(labs.value[:, None], FAR_RESULT)[:, 0]]
        self.drawn, self.results = labs.drawn, _standardised(labs.value)
        drawn_on = history.time.searchsorted(labs.drawn, "right") - 1
        first = history.time.searchsorted(labs.drawn[0] - LONGEST * intervals.interval)
        period = np.floor(history.time[first:] * (ROWS_TO_A_LAB / intervals.interval))
        rows = np.union1d(first + np.flatnonzero(np.diff(period, prepend=-np.inf)), drawn_on)
        self.time, self._drawn_on = history.time[rows], rows.searchsorted(drawn_on)

        read = readable(history.values[rows])
        read[_far(read, IMPLAUSIBLE_SPREADS)] = np.nan
        low, centre, high = np.nan_to_num(quantiles(read, KEPT[0], 0.5, KEPT[1]))
        self._read = np.clip(hold(read, np.isfinite(read), centre), low, high)
        spread = self._read.std(axis=0)
        self.varies = (high > low) & (spread > 0)
        self.values = (self._read - centre) * self.varies / np.where(self.varies, spread, 1.0)
        self._usual = usual_values(history, np.arange(len(plant.tags)))
        self.pacers = self._pacers(plant.tags, low)
        self._constants = time_constants(intervals)
        smoothing = FilterCascade(np.array([intervals.interval / 4]))
        self.smoothed = smoothing.run(self.time, self.values)[:, :, 1].astype(np.float32)
        self._lab_tags = [at for at, tag in enumerate(plant.tags) if tag.kind == "lab"]
        self.stages = self._stages_at_draws()
        for tag in self._lab_tags:
            self.stages[:, tag] = self.filtered(tag)[self._drawn_on]

    def reverse(self) -> None:
        """Turn the order of the results round. Feedback works alike in either direction."""
        self.drawn, self.results = self.drawn[::-1], self.results[::-1]
        self._drawn_on, self.stages = self._drawn_on[::-1], self.stages[::-1]

    def dead_time(self, tag: int, length: float, pacer: int | None) -> DeadTime:
        return DeadTime(tag, length, pacer, 1.0 if pacer is None else float(self._usual[pacer]))

    def distances(self, pacer: int | None) -> tuple[Floats, Floats]:
        """How far the material has moved by each row and by each draw, as in a delay line."""
        by_row = travelled(self.time, self.dead_time(0, 0.0, pacer).pace(self._read))
        return by_row, by_row[self._drawn_on]

    def filtered(self, tag: int) -> Floats:
        """One tag's stages on every row."""
        if tag in self._lab_tags:
            own = LabTagFilter(self._constants, self.intervals.interval)
            return own.run(self.time, self.values[:, tag])
        return FilterCascade(self._constants).run(self.time, self.values[:, tag, None])[:, 0]

    def source_rows(self, pacer: int | None, lengths: Floats) -> Ints:
        """Shape (results, lengths): the row on which each sample entered such a delay line."""
        by_row, by_draw = self.distances(pacer)
        return np.maximum(by_row.searchsorted(by_draw[:, None] - lengths, "right") - 1, 0)

    def delayed(self, dead_time: DeadTime) -> Floats:
        """The delayed tag's stages at each draw."""
        rows = self.source_rows(dead_time.pacer, np.array([dead_time.length]))[:, 0]
        return self.filtered(dead_time.tag)[rows]

    def _pacers(self, tags: tuple[Tag, ...], low: Floats) -> list[int]:
        lower, upper = quantiles(self._read[self._drawn_on], 0.1, 0.9)
        swing = (upper - lower) / np.where(self._usual > 0, 2 * self._usual, np.inf)
        possible = (swing > LEAST_SWING) & (low > -LEAST_SWING * self._usual)
        pacers = [at for at, tag in enumerate(tags) if possible[at] and tag.kind == "measured"]
        unlike = {at: not _FLOW.search(f"{tags[at].name} {tags[at].unit}") for at in pacers}
        return sorted(pacers, key=lambda at: (unlike[at], -swing[at]))

    def _stages_at_draws(self) -> Floats:
        cascade, size = FilterCascade(self._constants), 1 + _CHUNK_VALUES // len(self.varies)
        parts = []
        for first in range(0, len(self.time), size):
            rows = slice(first, first + size)
            drawn_on = self._drawn_on[(self._drawn_on >= first) & (self._drawn_on < rows.stop)]
            parts.append(cascade.run(self.time[rows], self.values[rows])[drawn_on - first])
        return np.concatenate(parts)


def _far(values: Floats, widths: float) -> Bools:
    """Which values lie so many widths outside the `USUAL` range of their column, if it has one."""
    low, high = quantiles(values, *USUAL)
    reach = np.where(high > low, widths * (high - low), np.inf)
    return np.asarray((values < low - reach) | (values > high + reach))


def _standardised(results: Floats) -> Floats:
    least, low, high, most = np.quantile(results, [KEPT[0], 0.05, 0.95, KEPT[1]], method="nearest")
    results = results.clip(least, most)
    if 0 < SKEWED * low < high:
        results = np.log(results.clip(min=low / SKEWED))
    return np.asarray((results - results.mean()) / (results.std() or 1.0))
