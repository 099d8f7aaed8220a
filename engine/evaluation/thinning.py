"""Thin a long series to what a screen can show, losing no spike and bridging no gap."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.spacing import usual_spacing

_STEPS_SAMPLED = 2000


def gap_length(time: Floats) -> float:
    """The step between rows beyond which a trend is broken: five times a long usual step."""
    every = max(1, len(time) // _STEPS_SAMPLED)
    return 5 * usual_spacing(time, np.inf, quantile=0.75, every=every)


@dataclass(frozen=True, eq=False)
class Bins:
    """Runs of rows that share a pixel column: `first[i]` to `last[i]`, ends included.

    `breaks` lists the bins that follow a gap.
    """

    time: Floats
    first: Ints
    last: Ints
    breaks: Ints

    @staticmethod
    def across(time: Floats, start: float, end: float, pixels: int, gap: float) -> "Bins":
        """The rows from `start` to `end`, and one beyond each so that lines reach the edges."""
        low = max(int(np.searchsorted(time, start)) - 1, 0)
        high = min(int(np.searchsorted(time, end, side="right")) + 1, len(time))
        if high - low <= 2 * pixels or end <= start:
            edges = np.arange(low, high + 1)
        else:
            # Edges at whole multiples of the width keep the picture still while it is panned.
            width = (end - start) / pixels
            cuts = np.searchsorted(time, (np.floor(start / width) + np.arange(pixels + 2)) * width)
            edges = np.unique(np.clip(np.r_[low, low + 1, cuts, high - 1, high], low, high))
        first, last = edges[:-1], edges[1:] - 1
        breaks = np.flatnonzero(time[first[1:]] - time[last[:-1]] > gap) + 1
        return Bins(time, first, last, breaks)

    @property
    def thinned(self) -> bool:
        """Whether any bin holds more than one row."""
        return bool((self.last > self.first).any())

    def line(self, values: Floats) -> tuple[Floats, Floats]:
        """Points through each bin's least and greatest value, with NaN in the gaps."""
        if not self.thinned:
            return self._broken(self.time[self.first], values[self.first], self.breaks)
        low, high = self._reduce(np.fmin, values), self._reduce(np.fmax, values)
        falling = values[self.first] > values[self.last]
        x = np.column_stack([self.time[self.first], self.time[self.last]])
        y = np.column_stack([np.where(falling, high, low), np.where(falling, low, high)])
        return self._broken(x.ravel(), y.ravel(), 2 * self.breaks)

    def band(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
        """Each bin's time and the widest extent of the band in it, with NaN in the gaps."""
        x, low = self._broken(self.time[self.first], self._reduce(np.fmin, lower), self.breaks)
        return x, low, np.insert(self._reduce(np.fmax, upper), self.breaks, np.nan)

    def spells(self, levels: Ints, level: int) -> Floats:
        """The start and end of each run of bins whose highest entry in `levels` is `level`."""
        inside = self._reduce(np.maximum, levels) == level
        joined = inside[1:] & inside[:-1]
        joined[self.breaks - 1] = False
        starts = inside & ~np.r_[False, joined][: len(inside)]
        ends = inside & ~np.r_[joined, False][: len(inside)]
        return np.column_stack([self.time[self.first[starts]], self.time[self.last[ends]]])

    def _reduce(self, extreme: np.ufunc, values: Floats | Ints) -> Floats:
        if not len(self.first):
            return np.empty(0)
        return np.asarray(extreme.reduceat(values[: self.last[-1] + 1], self.first))

    @staticmethod
    def _broken(x: Floats, y: Floats, at: Ints) -> tuple[Floats, Floats]:
        return np.insert(x, at, x[at]), np.insert(y, at, np.nan)


def distinct_points(x: Floats, y: Floats, cell_width: float, cell_height: float) -> Ints:
    """One point from each occupied cell of a grid: the others would be drawn on top of it."""
    cells = np.floor(x / cell_width) + 1j * np.floor(y / cell_height)
    return np.unique(cells, return_index=True)[1]


def without_flares(width: Floats) -> Bools:
    """Where a band is known, and no more than 2.5 times as wide as nine tenths of it are."""
    known = np.sort(width[np.isfinite(width)])
    return width <= (2.5 * known[len(known) * 9 // 10] if len(known) else -np.inf)


def nearest(time: Floats, to: float) -> int:
    """The index of the time nearest `to`, among times in order. Of equal times, the last."""
    after = int(np.searchsorted(time, to, side="right"))
    if after == 0 or (after < len(time) and time[after] - to < to - time[after - 1]):
        return int(np.searchsorted(time, time[after], side="right")) - 1
    return after - 1
