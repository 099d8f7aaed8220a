"""A record as the gains see it: the usable lab results, and the tags on an even time grid."""

import numpy as np
from scipy.signal import lfilter

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.sensor.tags.delay_line import FASTEST, DeadTime, travelled
from tuyere.engine.sensor.tags.shutdown import plant_runs
from tuyere.engine.settings import Settings

MOST_POINTS = 100_000
"""The grid is made coarser to stay within this, which bounds the time that a filter takes."""
WILD = 3.0
"""A value this many times the tag's usual range outside that range is taken as missing."""
_STEADY_ROWS = 6  # a noisy tag's present value is the mean of at most so many rows


def usable_results(record: Record, settings: Settings, most: int) -> Labs:
    """The latest `most` results that had arrived by the last row, less those ruled out.

    Repeats of one sample count as their mean.
    """
    labs, (low, high) = record.labs, settings.possible
    keep = (labs.drawn >= record.time[0]) & (labs.arrived <= record.time[-1])
    keep &= (low <= labs.value) & (labs.value <= high)
    accepted = np.ones(len(labs), dtype=bool)
    for verdict in settings.verdicts:
        alike = (labs.drawn == verdict.drawn) & (labs.value == verdict.value)
        accepted[labs.id == verdict.id if verdict.id else alike] = verdict.accept
    for start, end in settings.excluded:
        keep &= (labs.drawn < start) | (labs.drawn > end)
    runs = plant_runs(record.values, record.plant, settings.running)
    keep &= runs[record.time.searchsorted(labs.drawn, "right") - 1]
    labs = labs[keep & accepted]
    drawn, first, sample = np.unique(labs.drawn, return_index=True, return_inverse=True)
    mean = np.bincount(sample, labs.value) / np.bincount(sample)
    return Labs(drawn, labs.arrived[first], mean)[-most:]


class TagTraces:
    """The tags from `start` to the last row, every `step`. Gaps are bridged by straight lines."""

    def __init__(self, record: Record, start: float, step: float) -> None:
        first = max(int(record.time.searchsorted(start, "right")) - 1, 0)
        self._time, self._values = record.time[first:], record.values[first:]
        span = self._time[-1] - max(self._time[0], start - step)
        self.step = max(step, span / MOST_POINTS)
        self.grid = self._time[-1] - self.step * np.arange(int(span / self.step), -1, -1.0)
        # Each point is the mean of the rows since the point before, or else the last row.
        self._ends = self._time.searchsorted(self.grid + 1e-3 * self.step, "right")
        self._starts = np.minimum(np.r_[self._ends[0], self._ends[:-1]], self._ends - 1)
        self._kept: dict[int, Floats] = {}

    def rows(self, tag: int, sane: tuple[float, float] | None = None) -> Floats:
        """The tag on each row, without values outside `sane`. Zeros if it has none."""
        values = np.ascontiguousarray(self._values[:, tag])
        low, high = sane or sane_range(values)
        good = (low <= values) & (values <= high)
        if good.all() or not good.any():
            return np.where(good, values, 0.0)
        return np.asarray(np.interp(self._time, self._time[good], values[good]))

    def series(self, tag: int, sane: tuple[float, float] | None = None) -> Floats:
        """The tag on the grid."""
        if tag not in self._kept:
            rows = self.rows(tag, sane)
            sums = np.r_[0.0, np.cumsum(rows - rows[0])]
            counts = self._ends - self._starts
            self._kept[tag] = rows[0] + (sums[self._ends] - sums[self._starts]) / counts
        return self._kept[tag]

    def forget(self, tag: int) -> None:
        """Free the memory of a tag that may not be needed again."""
        self._kept.pop(tag, None)

    def present(self, tag: int, sane: tuple[float, float] | None = None) -> float:
        """The tag's last value, averaged with the rows before it that differ only by noise."""
        rows = self.rows(tag, sane)
        noise = noise_deviation(rows)
        latest = rows[: -_STEADY_ROWS - 1 : -1]
        return float(latest[np.cumprod(np.abs(latest - latest[0]) <= 3 * noise) > 0].mean())

    def acted(
        self, tag: int, times: Floats, delays: Floats, lag: float, transport: DeadTime | None = None
    ) -> Floats:
        """Shape (times, delays): the tag after each dead time and a first-order lag.

        If a flow paces the `transport`, the dead times are those at its usual value.
        """
        series, entered = self.series(tag), times - delays[:, None]
        if transport and transport.pacer is not None:
            pace = np.clip(self.series(transport.pacer) / transport.usual_flow, 1e-6, FASTEST)
            distance = travelled(self.grid, pace)
            behind = np.interp(times, self.grid, distance) - delays[:, None]
            entered = np.interp(behind, distance, self.grid)
        kept = np.exp(-self.step / lag) if lag > 0 else 0.0
        lagged = lfilter([1 - kept], [1, -kept], series - series[0]) + series[0]
        return np.asarray(np.interp(entered, self.grid, lagged).T)


def sane_range(values: Floats) -> tuple[float, float]:
    """The range beyond which a tag's value is a fault or a code."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0, 0.0
    low, high = np.quantile(finite[:: 1 + len(finite) // 5000], [0.01, 0.99])
    if low == high:
        return float(finite.min()), float(finite.max())
    return float(low - WILD * (high - low)), float(high + WILD * (high - low))


def noise_deviation(rows: Floats) -> float:
    """Of a tag's white noise, which makes successive steps opposite by its variance."""
    if len(steps := np.diff(rows)) < 2:
        return 0.0
    opposite = max(-float(steps[1:] @ steps[:-1]), 0.0) / len(steps)
    return min(float(np.sqrt(opposite)), float(np.median(np.abs(steps))))


def step_shape(times: Floats, delay: Floats | float, lag: Floats | float) -> Floats:
    """The share of a step's effect that has come at these times after it."""
    since = times - delay
    return np.asarray(-np.expm1(-np.maximum(since, 0.0) / np.maximum(lag, 1e-9)))
