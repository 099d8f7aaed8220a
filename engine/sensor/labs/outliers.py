"""Tells a slip or a wild lab result from a true change of level."""

from collections import deque
from dataclasses import dataclass
from math import asinh

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.gp.kernel import typical_size
from tuyere.engine.sensor.labs.training_samples import TrainingSample

COARSE = 0.1
"""Only a lab that repeats itself this often confirms a wild result by the very same value."""
SURPRISES = 600
"""How many past surprises set the measure of a new one."""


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
        self._knee = 0.3 * typical_size(history)
        bent = np.arcsinh(history / self._knee)
        moves = np.abs(np.diff(bent))
        ordinary = np.quantile(moves[moves > 0], 0.7) if moves.any() else np.inf
        lone = np.abs(bent - _running_median(bent)) > 5 * ordinary
        moves = np.abs(np.diff(bent[~lone]))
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
        move = self._bend(sample.value) - self._bend(last)
        error = move if estimate is None else self._bend(sample.value) - self._bend(estimate)
        surprise = min(abs(move), abs(error))
        large, extreme = self._limits()
        doubt = ""
        if new_grade:
            self._before = None
            return OutlierFinding()
        if surprise > 1.25 * large and self._slipped(sample.value, last, large):
            doubt = "looks like a slipped decimal point"
        elif surprise > max(2.5 * large, 1.5 * extreme):
            doubt = "is far from both the last result and the estimate"

        finding = OutlierFinding(doubt)
        if self._before is not None:
            earlier, earlier_error, held = self._before
            gap = self._bend(earlier.value) - self._bend(last)
            follows = gap * move > 0 and abs(move) > 0.5 * abs(gap)
            unforeseen = (
                earlier_error * error > 0 and min(abs(earlier_error), abs(error)) > 2 * large
            )
            if held and follows and (sample.value != earlier.value or self._coarse):
                finding = OutlierFinding(confirms=earlier, shift=abs(error) > large)
            elif not doubt and not held and unforeseen and estimate is not None:
                finding = OutlierFinding(shift=True)
        self._before = None if finding.shift else (sample, error, bool(finding.doubt))
        if not finding.doubt and error:
            self._surprises.append(abs(error))
        return finding

    def _bend(self, value: float) -> float:
        return asinh(value / self._knee)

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
        near = abs(self._bend(ratio * last) - self._bend(last)) <= 1.5 * large
        return bool(places and near and 0.6 < ratio < 1.67)


def _running_median(values: Floats) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, "reflect"), 3)
    return np.asarray(np.median(windows, axis=1))
