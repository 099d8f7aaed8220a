"""Tells a lab result from what is no measurement at all: a code, or a stuck analyser's value."""

import math
import re

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.tags.activity import flicker

BY_CHANCE = 1e-4
"""A run of equal results means a stuck analyser once chance would give it this seldom."""
LEAST_REPEATING = 0.02
"""However seldom a lab has repeated itself, it may do so this often."""
FLICKER_SHARE = 0.5
"""A result is counted as a repeat within this share of what is flicker in a tag."""
_CODE = re.compile(r"-?(?:9{3,}(?:\.9+)?|3276[78]|65535|.*e\+[2-9]\d)|-(?:99(?:\.9+)?|1)|0")
"""Values that systems write for "no result"."""


class ResultValidity:
    """Judges each result against the history's, and against the quality's physical `bounds`."""

    def __init__(self, history: Floats, bounds: tuple[float, float]) -> None:
        plain = history[[not _CODE.fullmatch(f"{value + 0.0:.12g}") for value in history]]
        plain = plain if 2 * len(plain) >= len(history) else history
        self._low, self._high = np.quantile(plain, [0.01, 0.99], method="nearest").tolist()
        moves = np.abs(np.diff(plain))
        self._usual_move = float(np.median(moves[moves > 0])) if moves.any() else math.inf
        self._bounds = bounds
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
        if not _CODE.fullmatch(f"{value + 0.0:.12g}"):
            self._low, self._high = min(self._low, value), max(self._high, value)

    def judge(self, sample: TrainingSample) -> str:
        """Why the next result is no measurement, or nothing."""
        value = sample.value
        if abs(value - self._run_value) <= self._flicker:
            self._run += sample.drawn != self._run_drawn  # replicates may well agree
        else:
            self._run_value, self._run = value, 1
        self._run_drawn = sample.drawn
        if self._is_code(value):
            return "looks like a code for no result"
        if max(self._bounds[0] - value, value - self._bounds[1]) > 3 * self._usual_move:
            return "lies outside the bounds of the quality"
        if self._run >= self._stuck_after and not self._is_limit(value):
            return "keeps repeating: is the analyser stuck?"
        return ""

    def _is_code(self, value: float) -> bool:
        """Written like a code, and well apart from the results. Zero is, if none comes near it."""
        if not _CODE.fullmatch(f"{value + 0.0:.12g}"):
            return False
        apart = max(self._low - value, value - self._high)
        return bool(apart > min(3 * self._usual_move, (self._high - self._low) / 2))

    def _is_limit(self, value: float) -> bool:
        """A detection limit or a physical bound, at which true results do stay."""
        return value in self._bounds or (value == 0 and value <= self._low)
