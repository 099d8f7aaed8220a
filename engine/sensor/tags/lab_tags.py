"""Screens and filters the tags that hold other lab results."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.history import LEAST_LABS
from tuyere.engine.sensor.labs.screening import LabOutlierCheck, ResultValidity
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.tags.activity import hold, readable
from tuyere.engine.sensor.tags.filters import FilterCascade

_LINE_ROWS = 8
"""The line from one result to the next is filtered as so many rows."""
_GRACE = 0.5
"""A result may be this share of a lab interval late before the stages move on without it."""


class LabTags:
    """Finds the rows on which a lab tag holds a result that is wild against its earlier ones."""

    def __init__(self, plant: Plant, history: Floats) -> None:
        tags = [at for at, tag in enumerate(plant.tags) if tag.kind == "lab"]
        self._checks = {at: _HeldResults(readable(history[:, at])) for at in tags}

    def wild(self, values: Floats) -> Bools:
        """Per row and tag. How the rows are cut into calls makes no difference."""
        wild = np.zeros(values.shape, dtype=bool)
        for at, check in self._checks.items():
            wild[:, at] = check.wild(readable(values[:, at]))
        return wild


class _HeldResults:
    """One lab tag. Each change of its value is a new result."""

    def __init__(self, history: Floats) -> None:
        known = history[np.isfinite(history)]
        self._first: list[float] = known[np.diff(known, prepend=np.nan) != 0].tolist()
        self._checks: tuple[ResultValidity, LabOutlierCheck] | None = None
        self._accepted: float | None = None
        self._value, self._wild = np.full(1, np.nan), np.zeros(1)

    def wild(self, column: Floats) -> Bools:
        known = np.isfinite(column)[:, None]
        value = hold(column[:, None], known, self._value)
        new = known & (np.diff(value, axis=0, prepend=self._value[None]) != 0)
        wild = np.zeros(value.shape)
        wild[new] = [not self._accepts(result) for result in value[new].tolist()]
        wild = hold(wild, new, self._wild)
        self._value, self._wild = value[-1].copy(), wild[-1].copy()
        return np.asarray(wild[:, 0] > 0)

    def _accepts(self, result: float) -> bool:
        if self._checks is None:
            if len(self._first) < LEAST_LABS:  # too few to judge by
                self._first.append(result)
                return True
            first, self._first = np.array(self._first), []
            validity = ResultValidity(first, (-np.inf, np.inf))
            self._checks = validity, LabOutlierCheck(first[~validity.codes(first)])
        validity, outliers = self._checks
        sample = TrainingSample(0.0, 0.0, result)  # with one draw time, none counts as stuck
        if validity.judge(sample) or outliers.judge(sample, self._accepted, None, False).doubt:
            return False
        validity.accept(result)
        self._accepted = result
        return True


class LabTagFilter:
    """The filter stages of one lab tag: those of straight lines through its results, then held.

    Filtered as a step, a result would give stages that depend on the time since it arrived. Samples
    are usually drawn on a fixed round, so the models would know them at one such time only, and be
    far off on all rows between. With no new result, the stages move on once a lab interval.
    """

    def __init__(self, constants: Floats, interval: float) -> None:
        self._cascade, self._interval = FilterCascade(constants), interval
        self._value, self._changed, self._beat = np.nan, np.zeros(1), 0.0
        self._renewed, self._stages = np.nan, np.zeros(len(constants) + 1)

    def run(self, time: Floats, value: Floats) -> Floats:
        """Shape (rows, stages). How the rows are cut into calls makes no difference."""
        new = value != np.r_[self._value, value[:-1]]
        changed = hold(time[:, None], new[:, None], self._changed)
        beat = np.floor((time - changed[:, 0]) / self._interval - _GRACE).clip(0)
        renewed = new | (beat != np.r_[self._beat, beat[:-1]])
        stages = self._stages[None]
        if renewed.any():
            times = _lines(self._renewed, time[renewed])
            filtered = self._cascade.run(times, _lines(self._value, value[renewed])[:, None])
            stages = np.vstack([stages, filtered[_LINE_ROWS - 1 :: _LINE_ROWS, 0]])
            self._renewed, self._stages = times[-1], stages[-1]
        self._value, self._changed, self._beat = value[-1], changed[-1], beat[-1]
        return np.asarray(stages[renewed.cumsum()])


def _lines(before: float, ends: Floats) -> Floats:
    """Points on straight lines from each end to the next. With NaN `before`, the first is flat."""
    starts = np.r_[ends[0] if np.isnan(before) else before, ends[:-1]]
    to_go = np.arange(_LINE_ROWS)[::-1] / _LINE_ROWS
    return np.asarray(ends[:, None] - (ends - starts)[:, None] * to_go).ravel()
