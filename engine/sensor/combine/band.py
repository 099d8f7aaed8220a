"""A band calibrated on the sensor's own errors on labs that it had not seen."""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.estimates import Status
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import RowSegment

ERRORS = 400
"""How many of the latest errors the band is calibrated on."""

ENOUGH = 19
"""With fewer errors, no 95% quantile can be told from them."""

MISS = 0.05
STEERING, MOST_STEERED = 0.12, (-0.2, 0.4)
"""Each miss on a Good row widens the band by this logarithm, and 19 hits take that back."""
HEAVY_TAILED, PRIOR_ERRORS = 2.8, 60
"""The 95% quantile of a heavy-tailed error over its mean size, and how many errors it counts for.
The quantile of a few dozen errors rests on two or three of them."""
QUICK = 0.3
"""The share of the error level that follows the last five results or so, and not the last fifty."""
MISSED, HELD, GROSS = float(np.log(0.5 / MISS)), float(np.log(0.5 / (1 - MISS))), 0.5
"""What a miss and a hit add to the log odds that the band now misses every other result. A miss
by twice the half-width counts that much more."""
MISSES_AT, MOST_HITS = 4.5, 4
"""The log odds beyond which the band is doubted, and the hits that always end that doubt."""
USELESS, UNUSUAL = 1.2, 2.2
"""A band says nothing if it is so much wider than the results' own range, and than is usual."""
_TOO_WIDE = "The band is wider than the lab results' whole range"


@dataclass(frozen=True, eq=False)
class BandLimits:
    """Per row. `doubt` says why the band cannot be trusted or is of no use, or is empty."""

    lower: Floats
    upper: Floats
    lower50: Floats
    upper50: Floats
    doubt: Texts


class Band:
    """Half-width = the row's spread x the recent level of errors x a quantile of past errors.

    Errors are measured on the warped target, so a skewed quantity gets a skewed band, and each is
    divided by the spread and level that held when its estimate was made.
    """

    def __init__(self, patience: float) -> None:
        self._tape = RecentRowBuffer(patience)
        self._errors: deque[float] = deque()
        self._ranked: list[float] = []
        self._quick = self._slow = 0.8
        self._steered = self._misses = 0.0
        self._usual_width = np.inf
        self._state = self._widths()

    def run(self, step: RowSegment, estimate: Floats, spread: Floats) -> BandLimits:
        """`spread` is how uncertain each row is thought to be, in warped units."""
        warp = step.basis.warp
        bent, spread = np.arcsinh(estimate / warp.knee), spread * warp.spread
        # Undoing a logarithm can carry a wide band far past anything that the plant has made.
        low, high = step.range
        reach = np.where(high > low, (high - low) / 2, np.inf)
        bottom = np.maximum(np.minimum(low, estimate) - reach, step.bounds[0])
        top = np.minimum(np.maximum(high, estimate) + reach, step.bounds[1])
        results_width = np.ptp(np.quantile(step.basis.samples.value, [MISS / 2, 1 - MISS / 2]))

        ends, doubt = np.empty((4, len(bent))), np.full(len(bent), "", dtype=object)
        edges = step.heard.searchsorted(np.arange(len(step.results) + 2))
        for heard in range(len(step.results) + 1):
            if heard:
                self._learn(step.results[heard - 1].row, step.results[heard - 1].value)
            rows = slice(edges[heard], edges[heard + 1])
            if rows.start == rows.stop:
                continue
            level, wide, narrow = self._state
            half = np.minimum(np.outer([wide, narrow], spread[rows] * level), 5.0)
            bounds = warp.knee * np.sinh(bent[rows] + np.vstack([-half, half]))
            ends[:, rows] = np.minimum(np.maximum(bounds, bottom[rows]), top[rows])
            width = ends[2, rows] - ends[0, rows]
            useless = width > max(USELESS * results_width, UNUSUAL * self._usual_width)
            doubt[rows] = self._doubt() or np.where(useless, _TOO_WIDE, "")
            good = (step.condition.status[rows] == Status.GOOD) & (doubt[rows] == "")
            table = np.empty((len(width), 7))
            table[:, :3] = warp.knee, level, wide
            table[:, 3:] = np.array([bent[rows], spread[rows], width, good]).T
            self._tape.append(step.time[rows][step.kept[rows]], table[step.kept[rows]])
        lower, lower50 = np.minimum(ends[:2], estimate)
        upper, upper50 = np.maximum(ends[2:], estimate)
        return BandLimits(lower, upper, lower50, upper50, doubt)

    def _doubt(self) -> str:
        if len(self._errors) < ENOUGH:
            return "Too few lab results to trust the band"
        return "Lab results keep missing the band" if self._misses > MISSES_AT else ""

    def _learn(self, row: float, value: float) -> None:
        then = self._tape.exactly(row)
        if then is None:
            return
        knee, level, wide, bent, spread, width, good = then.tolist()
        error = abs(np.arcsinh(value / knee) - bent) / spread
        missed = error > level * wide
        evidence = MISSED * (1 + GROSS * (error > 2 * level * wide)) if missed else HELD
        self._misses = min(max(self._misses + evidence, 0.0), MISSES_AT - MOST_HITS * HELD)
        if good:
            least, most = MOST_STEERED
            self._steered = min(max(self._steered + STEERING * (missed - MISS), least), most)
        self._errors.append(error / level)
        insort(self._ranked, error / level)
        if len(self._errors) > ERRORS:
            del self._ranked[bisect_left(self._ranked, self._errors.popleft())]
        error = max(min(error, 5 * self._state[0]), 1e-3)
        slowly = max(0.02, 1 / (len(self._errors) + 3))
        self._quick += 0.2 * (error - self._quick)
        self._slow += slowly * (error - self._slow)
        usual = width if np.isinf(self._usual_width) else self._usual_width
        self._usual_width = usual + slowly * (width - usual)
        self._state = self._widths()

    def _widths(self) -> tuple[float, float, float]:
        """The level, and the 95% and 50% half-widths in units of it."""
        level, count = QUICK * self._quick + (1 - QUICK) * self._slow, len(self._ranked)
        if count < ENOUGH:  # wider the less is known
            return level, HEAVY_TAILED + 8 / (count + 3), 0.8
        own = self._ranked[min(int(np.ceil((count + 1) * (1 - MISS))), count) - 1]
        wide = (count * own + PRIOR_ERRORS * HEAVY_TAILED) / (count + PRIOR_ERRORS)
        return level, max(wide * float(np.exp(self._steered)), 1.5), self._ranked[count // 2]
