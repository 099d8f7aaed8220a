"""A band calibrated on the sensor's own errors on labs that it had not seen."""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass

import numpy as np

from tuyere.engine.arrays import Bools, Floats
from tuyere.engine.sensor.step import Step
from tuyere.engine.sensor.tape import Tape

ERRORS = 400
"""How many of the latest errors the band is calibrated on."""

ENOUGH = 19
"""With fewer errors, no 95% quantile can be told from them."""

MISS = 0.05
STEERING = 0.005
"""Each miss makes the band aim this much higher, and each hit a little lower."""

QUICK = 0.3
"""The share of the error level that follows the last five results or so, and not the last fifty."""


@dataclass(frozen=True, eq=False)
class Bounds:
    """Per row. `calibrated` is false while there have been too few errors."""

    lower: Floats
    upper: Floats
    lower50: Floats
    upper50: Floats
    calibrated: Bools


class Band:
    """Half-width = the row's spread x the recent level of errors x a quantile of past errors.

    Errors are measured on the warped target, so a skewed quantity gets a skewed band, and each is
    divided by the spread and level that held when its estimate was made.
    """

    def __init__(self, patience: float) -> None:
        self._tape = Tape(patience)
        self._errors: deque[float] = deque()
        self._ranked: list[float] = []
        self._quick = self._slow = 0.8
        self._aim = MISS
        self._state = self._widths()

    def run(self, step: Step, estimate: Floats, spread: Floats) -> Bounds:
        """`spread` is how uncertain each row is thought to be, in warped units."""
        warp = step.basis.warp
        bent, spread = np.arcsinh(estimate / warp.knee), spread * warp.spread
        table = np.column_stack(
            [bent, spread, np.full(len(bent), warp.knee), np.empty((len(bent), 3))]
        )
        edges = step.heard.searchsorted(np.arange(len(step.results) + 2))
        enough = np.empty(len(bent), dtype=bool)
        for heard in range(len(step.results) + 1):
            if heard:
                self._learn(step.results[heard - 1].row, step.results[heard - 1].value)
            rows = slice(edges[heard], edges[heard + 1])
            table[rows, 3:], enough[rows] = self._state, len(self._errors) >= ENOUGH
            self._tape.append(step.time[rows][step.kept[rows]], table[rows][step.kept[rows]])
        wide, narrow = np.minimum(spread * table[:, 3] * table[:, 4:].T, 5.0)
        bounds = warp.knee * np.sinh(bent + np.array([-wide, -narrow, wide, narrow]))
        # Undoing a logarithm can carry a wide band far past anything that the plant has made.
        low, high = step.range
        reach = np.where(high > low, (high - low) / 2, np.inf)
        bottom = np.maximum(np.minimum(low, estimate) - reach, step.floor)
        lower, lower50 = np.clip(bounds[:2], bottom, estimate)
        upper, upper50 = np.clip(bounds[2:], estimate, np.maximum(high, estimate) + reach)
        return Bounds(lower, upper, lower50, upper50, enough)

    def _learn(self, row: float, value: float) -> None:
        then = self._tape.exactly(row)
        if then is None:
            return
        bent, spread, knee, level, wide, _ = then
        error = abs(np.arcsinh(value / knee) - bent) / spread
        self._aim += STEERING * (MISS - (error > level * wide))
        self._aim = min(max(self._aim, 0.2 * MISS), 2 * MISS)
        self._errors.append(error / level)
        insort(self._ranked, error / level)
        if len(self._errors) > ERRORS:
            del self._ranked[bisect_left(self._ranked, self._errors.popleft())]
        error = max(min(error, 5 * self._state[0]), 1e-3)
        self._quick += 0.2 * (error - self._quick)
        self._slow += max(0.02, 1 / (len(self._errors) + 3)) * (error - self._slow)
        self._state = self._widths()

    def _widths(self) -> tuple[float, float, float]:
        """The level, and the 95% and 50% half-widths in units of it."""
        level, count = QUICK * self._quick + (1 - QUICK) * self._slow, len(self._ranked)
        if count < ENOUGH:  # those of a heavy-tailed error, wider the less is known
            return level, 2.8 + 8 / (count + 3), 0.8
        wide = self._ranked[min(int(np.ceil((count + 1) * (1 - self._aim))), count) - 1]
        return level, max(wide, 1.5), self._ranked[count // 2]
