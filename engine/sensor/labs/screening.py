"""Checks on a lab result: is it a measurement at all, and is it a slip or a change of level?"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.numbers import looks_like_code
from tuyere.engine.sensor.gp.kernel import typical_size
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.tags.activity import flicker

BY_CHANCE = 1e-4
"""A run of equal results means a stuck analyser once chance would give it this seldom."""
LEAST_REPEATING = 0.02
"""However seldom a lab has repeated itself, it may do so this often."""
FLICKER_SHARE = 0.5
"""A result is counted as a repeat within this share of what is flicker in a tag."""
APART = 3
"""A code or an impossible result lies this many usual moves outside; nearer, it may be noise."""
LIMIT_VISITS = 3
"""The lowest or highest result is a limit of the method if the history went there so often."""
COARSE = 0.1
"""Only a lab that repeats itself this often confirms a wild result by the very same value."""
SURPRISES = 600
"""How many past surprises set the measure of a new one."""
KNEE = 0.3
"""Above this share of the usual result, surprises are compared as ratios."""
SLIP_AT, WILD_AT, BEYOND_EXTREME, SHIFT_AT = 1.25, 2.5, 1.5, 2.0
"""In large surprises (one in 20): the least for a slipped point and for a wild result, which must
also be that far beyond the extreme (one in 200); and two running errors that mean a shift."""


@dataclass(frozen=True)
class OutlierFinding:
    """`doubt` says why the result is held back, or is empty.

    `confirms` is an earlier, doubted result that this one bears out. `shift` is true when the level
    has moved in a way that the tags did not show.
    """

    doubt: str = ""
    confirms: TrainingSample | None = None
    shift: bool = False


class LabOutlierCheck:
    """A result is doubted when it is far from both the last one and the estimate for its draw.

    Far is measured by this plant's own surprises, so one that often changes grade takes a grade
    change at once. A doubted result is taken after all when the next one follows it.
    """

    def __init__(self, history: Floats) -> None:
        self._knee = KNEE * typical_size(history)
        asinh_values = np.arcsinh(history / self._knee)
        moves = np.abs(np.diff(asinh_values))
        ordinary = np.quantile(moves[moves > 0], 0.7) if moves.any() else np.inf
        lone = np.abs(asinh_values - median_filter(asinh_values, 3, mode="mirror")) > 5 * ordinary
        moves = np.abs(np.diff(asinh_values[~lone]))
        self._surprises = deque(moves[moves > 0].tolist(), maxlen=SURPRISES)
        self._coarse = bool(np.mean(np.diff(history) == 0) > COARSE)
        self._first = float(np.median(history[:5]))
        self._before: tuple[TrainingSample, float, bool] | None = None

    @property
    def doubted(self) -> TrainingSample | None:
        """The newest result, if it is held back."""
        return self._before[0] if self._before and self._before[2] else None

    def settle(self, sample: TrainingSample) -> None:
        """The operator has ruled on this result: it no longer awaits confirmation."""
        if self._before and self._before[0] is sample:
            self._before = None

    def judge(
        self, sample: TrainingSample, last: float | None, estimate: float | None, new_grade: bool
    ) -> OutlierFinding:
        """`last` is the last accepted result, `estimate` that for the draw, where there is one.

        The first result of a `new_grade` may lie anywhere.
        """
        last = self._first if last is None else last
        move = self._asinh(sample.value) - self._asinh(last)
        error = move if estimate is None else self._asinh(sample.value) - self._asinh(estimate)
        surprise = min(abs(move), abs(error))
        large, extreme = self._limits()
        doubt = ""
        if new_grade:
            self._before = None
            return OutlierFinding()
        if surprise > SLIP_AT * large and self._slipped(sample.value, last, large):
            doubt = "looks like a slipped decimal point"
        elif surprise > max(WILD_AT * large, BEYOND_EXTREME * extreme):
            doubt = "is far from both the last result and the estimate"

        finding = OutlierFinding(doubt)
        if self._before is not None:
            earlier, earlier_error, held = self._before
            gap = self._asinh(earlier.value) - self._asinh(last)
            follows = gap * move > 0 and abs(move) > 0.5 * abs(gap)
            smaller = min(abs(earlier_error), abs(error))
            unforeseen = earlier_error * error > 0 and smaller > SHIFT_AT * large
            if held and follows and (sample.value != earlier.value or self._coarse):
                finding = OutlierFinding(confirms=earlier, shift=abs(error) > large)
            elif not doubt and not held and unforeseen and estimate is not None:
                finding = OutlierFinding(shift=True)
        self._before = None if finding.shift else (sample, error, bool(finding.doubt))
        if not finding.doubt and error:
            self._surprises.append(abs(error))
        return finding

    def _asinh(self, value: float) -> float:
        return math.asinh(value / self._knee)

    def _limits(self) -> tuple[float, float]:
        """A surprise that one result in 20 exceeds, and one in 200."""
        if len(self._surprises) < 4:
            return np.inf, np.inf
        ranked = sorted(self._surprises)
        return ranked[int(0.95 * len(ranked))], ranked[int(0.995 * len(ranked))]

    def _slipped(self, value: float, last: float, large: float) -> bool:
        """Whether moving the point would make the result an ordinary one."""
        if value * last <= 0:
            return False
        places = round(np.log10(value / last))
        ratio = value / 10.0**places / last
        near = abs(self._asinh(ratio * last) - self._asinh(last)) <= 1.5 * large
        return bool(places and near and 0.6 < ratio < 1.67)


def _written_like_a_code(value: float) -> bool:
    return looks_like_code(value) or value in (0, -1)


class ResultValidity:
    """Finds what is no measurement: a code, a value outside `bounds`, or a stuck analyser's."""

    def __init__(self, history: Floats, bounds: tuple[float, float]) -> None:
        plain = history[[not _written_like_a_code(value) for value in history]]
        plain = plain if 2 * len(plain) >= len(history) else history
        self._low, self._high = np.quantile(plain, [0.01, 0.99], method="nearest").tolist()
        moves = np.abs(np.diff(plain))
        self._usual_move = float(np.median(moves[moves > 0])) if moves.any() else math.inf
        self._bounds, self._last = bounds, math.nan
        visits = history[np.diff(history, prepend=np.nan) != 0]
        ends = plain.min(), plain.max(), min(plain.min(), 0.0)
        self._limits = [float(end) for end in ends if (visits == end).sum() >= LIMIT_VISITS]
        self._flicker = FLICKER_SHARE * float(flicker(plain[:, None])[0])

        # Runs count once each, so that a long stuck period in the history sets no norm.
        runs = np.diff(np.flatnonzero(np.r_[True, moves > self._flicker, True]))
        repeating = min(max(float(np.mean(runs > 1)), LEAST_REPEATING), 0.9)
        long_run = np.sort(runs)[max(min(int(0.99 * len(runs)), len(runs) - 3), 0)]
        self._stuck_after = max(1 + math.log(BY_CHANCE, repeating), 2 * long_run)
        self._run_value, self._run_drawn, self._run = math.nan, math.nan, 0

    def codes(self, values: Floats) -> Bools:
        """Which of these are codes."""
        return np.array([self._is_code(value) for value in values.tolist()], dtype=bool)

    def accept(self, value: float) -> None:
        """Take a result that is in use into the range of the results."""
        self._last = value
        if not _written_like_a_code(value):
            self._low, self._high = min(self._low, value), max(self._high, value)

    def judge(self, sample: TrainingSample) -> str:
        """Why the next result is no measurement, or nothing."""
        value = sample.value
        if abs(value - self._run_value) <= self._flicker:
            self._run += sample.drawn != self._run_drawn  # replicates may well agree
        else:
            self._run_value, self._run = value, 1
        self._run_drawn = sample.drawn
        sudden_zero = value == 0 < self._low and self._last > APART * self._usual_move
        if self._is_code(value) or (sudden_zero and value not in self._limits):
            return "looks like a code for no result"
        if max(self._bounds[0] - value, value - self._bounds[1]) > APART * self._usual_move:
            return "lies outside the bounds of the quality"
        if self._run >= self._stuck_after and value not in (*self._limits, *self._bounds):
            return "keeps repeating: is the analyser stuck?"
        return ""

    def _is_code(self, value: float) -> bool:
        """Written like a code, and well apart from the results. Zero is, if none comes near it."""
        apart = max(self._low - value, value - self._high)
        far = apart > min(APART * self._usual_move, (self._high - self._low) / 2)
        return far and _written_like_a_code(value)
