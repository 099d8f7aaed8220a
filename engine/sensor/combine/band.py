"""A band calibrated on the sensor's own errors on labs that it had not seen."""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass
from math import asinh, ceil, exp, inf, sinh

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.estimates import Status
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import ArrivedResult, RowSegment

ERRORS = 400
"""How many of the latest errors the band is calibrated on."""

ENOUGH = 19
"""With fewer errors, no 95% quantile can be told from them."""

MISS = 0.05  # the share of results that the band may miss
STEERING, MOST_STEERED = 0.12, (-0.2, 0.4)
"""Each miss on a Good row widens the band by this logarithm, and 19 hits take that back."""
STEERED_FULLY = 150
"""With more errors than this the quantile is better known, and the steering weaker in step."""
HEAVY_TAILED, PRIOR_ERRORS = 2.8, 60
"""The 95% quantile of a heavy-tailed error over its mean size, and how many errors it counts for.
The quantile of a few dozen errors rests on two or three of them."""
QUICK = 0.3
"""The share of the error level that follows the last five results or so, and not the last fifty."""
QUICK_GAIN, SLOW_GAIN, LARGEST_ERROR = 0.2, 0.02, 5
"""The filters of those two levels, and the most that one error counts, in units of the level."""
MISSED, HELD, GROSS = float(np.log(0.5 / MISS)), float(np.log(0.5 / (1 - MISS))), 0.5
"""What a miss and a hit add to the log odds that the band now misses every other result. A miss
by twice the half-width counts that much more."""
MISSES_AT, MOST_HITS = 4.5, 4
"""The log odds beyond which the band is doubted, and the hits that always end that doubt."""
USELESS, UNUSUAL = 1.2, 2.2
"""A band says nothing if it is so much wider than the results' own range, and than is usual."""
NORMAL_ERROR, NARROWEST = 0.8, 1.5
"""The mean size of a standard normal error, and the least 95% half-width in mean errors."""
WIDEST = 5.0  # the greatest half-width, as a logarithm: it keeps `sinh` from overflowing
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
    """The band. Half-width = the row's spread x the recent error level x a quantile of errors.

    Errors are measured on the warped target, so a skewed quantity gets a skewed band, and each is
    divided by the spread and level that held when its estimate was made.
    """

    def __init__(self, longest_delay: float) -> None:
        self._past = RecentRowBuffer(longest_delay)
        self._errors: deque[float] = deque()
        self._ranked: list[float] = []
        self._quick = self._slow = NORMAL_ERROR
        self._steered = self._misses = 0.0
        self._usual_width, self._newest_row = inf, -inf
        self._state = self._widths()

    def run(self, segment: RowSegment, estimate: Floats, spread: Floats) -> BandLimits:
        """`spread` is how uncertain each row is thought to be, in warped units."""
        warp = segment.dynamics.warp
        centre, spread = np.arcsinh(estimate / warp.knee), spread * warp.spread
        # Undoing a logarithm can carry a wide band far past anything that the plant has made.
        low, high = segment.range
        reach = np.where(high > low, (high - low) / 2, np.inf)
        bottom = np.maximum(np.minimum(low, estimate) - reach, segment.bounds[0])
        top = np.minimum(np.maximum(high, estimate) + reach, segment.bounds[1])
        useless = USELESS * np.ptp(
            np.quantile(segment.dynamics.samples.value, [MISS / 2, 1 - MISS / 2])
        )
        sound = segment.condition.status == Status.GOOD
        same = np.broadcast_to([warp.knee, useless], (len(centre), 2))
        rows = np.column_stack([centre, spread, bottom, top, sound, same])

        # A result may have been drawn on an earlier row of this very segment.
        states, doubts = [self._state], [self._doubt()]
        kept = np.flatnonzero(segment.kept)
        time = segment.time[kept]
        for result in segment.results:
            at = int(time.searchsorted(result.row, "right")) - 1
            if at >= 0 and time[at] == result.row and segment.arrived[kept[at]] < len(states):
                self._learn(result, *rows[kept[at]].tolist(), *states[segment.arrived[kept[at]]])
            elif (then := self._past.exactly(result.row)) is not None:
                self._learn(result, *then.tolist())
            self._newest_row = max(self._newest_row, result.row)
            states.append(self._state)
            doubts.append(self._doubt())
        state = np.array(states)[segment.arrived]
        self._past.append(time, np.hstack([rows, state])[kept])

        level, wide, narrow, usual_width, _ = state.T
        half = np.minimum(np.array([wide, narrow]) * spread * level, WIDEST)
        ends = np.clip(warp.knee * np.sinh(centre + np.vstack([-half, half])), bottom, top)
        doubt = np.array(doubts, dtype=object)[segment.arrived]
        too_wide = ends[2] - ends[0] > np.maximum(useless, UNUSUAL * usual_width)
        doubt[too_wide & (doubt == "")] = _TOO_WIDE
        lower, lower50 = np.minimum(ends[:2], estimate)
        upper, upper50 = np.maximum(ends[2:], estimate)
        return BandLimits(lower, upper, lower50, upper50, doubt)

    def _doubt(self) -> str:
        if len(self._errors) < ENOUGH:
            return "Too few lab results to trust the band"
        return "Lab results keep missing the band" if self._misses > MISSES_AT else ""

    def _learn(self, result: ArrivedResult, *then: float) -> None:
        """`then` is the row of the result's draw, as `run` has it, and the state on that row."""
        centre, spread, bottom, top, sound, knee, useless, level, wide, _, usual, trusted = then
        half = min(wide * spread * level, WIDEST)
        low, high = (min(max(knee * sinh(centre + by), bottom), top) for by in (-half, half))
        width = high - low
        good = sound and trusted and width <= max(useless, UNUSUAL * usual)
        error = abs(asinh(result.value / knee) - centre) / spread
        missed = error > level * wide
        evidence = MISSED * (1 + GROSS * (error > 2 * level * wide)) if missed else HELD
        if result.row >= self._newest_row:  # or newer results have shown how the band holds now
            self._misses = min(max(self._misses + evidence, 0.0), MISSES_AT - MOST_HITS * HELD)
        if good:
            least, most = MOST_STEERED
            gain = STEERING * min(STEERED_FULLY / max(len(self._errors), 1), 1.0)
            self._steered = min(max(self._steered + gain * (missed - MISS), least), most)
        self._errors.append(error / level)
        insort(self._ranked, error / level)
        if len(self._errors) > ERRORS:
            del self._ranked[bisect_left(self._ranked, self._errors.popleft())]
        error = max(min(error, LARGEST_ERROR * self._state[0]), 1e-3)
        slowly = max(SLOW_GAIN, 1 / (len(self._errors) + 3))
        self._quick += QUICK_GAIN * (error - self._quick)
        self._slow += slowly * (error - self._slow)
        usual = width if self._usual_width == inf else self._usual_width
        self._usual_width = usual + slowly * (width - usual)
        self._state = self._widths()

    def _widths(self) -> tuple[float, ...]:
        """The level, the 95% and 50% half-widths in units of it, the usual width, and the trust."""
        level, count = QUICK * self._quick + (1 - QUICK) * self._slow, len(self._ranked)
        rest = self._usual_width, not self._doubt()
        if count < ENOUGH:  # wider the less is known
            return level, HEAVY_TAILED + 8 / (count + 3), NORMAL_ERROR, *rest
        own = self._ranked[min(ceil((count + 1) * (1 - MISS)), count) - 1]
        wide = (count * own + PRIOR_ERRORS * HEAVY_TAILED) / (count + PRIOR_ERRORS)
        return level, max(wide * exp(self._steered), NARROWEST), self._ranked[count // 2], *rest
