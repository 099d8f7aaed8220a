"""Whether the gap between two models' absolute errors is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from tuyere.engine.core.arrays import Floats
from tuyere.engine.evaluation.metrics import Predictions

LEVEL = 0.05  # the usual significance level
_MOST_BLOCKS = 20  # more would be too short to be independent


@dataclass(frozen=True)
class Gap:
    """One model's MAE less another's, with half the width of its 95% interval.

    `margin` and `p_value` are NaN where there are too few results to tell.
    """

    difference: float
    margin: float
    p_value: float

    @property
    def real(self) -> bool:
        return self.p_value < LEVEL


def gap(ours: Sequence[Predictions], theirs: Sequence[Predictions], history: int) -> Gap:
    """The gap between two models on the same splits, each of which learned from `history` labs."""
    first, second = (np.array([abs(split.error) for split in model]) for model in (ours, theirs))
    return gap_of_errors(first, second, history)


def gap_of_errors(ours: Floats, theirs: Floats, history: int = 1) -> Gap:
    """A paired t-test of absolute errors, which have a row for each split.

    One split is cut into blocks of time, because successive errors are alike. Repeated splits
    share their samples, so their variance is widened as Nadeau and Bengio (2003) give it.
    """
    excess = ours - theirs
    repeats, tested = excess.shape
    difference = float(excess.mean())
    if repeats > 1:
        means, share = excess.mean(axis=1), 1 / repeats + tested / history
    else:
        blocks = np.array_split(excess[0], min(math.isqrt(tested), _MOST_BLOCKS))
        means, share = np.array([block.mean() for block in blocks]), 1 / len(blocks)
    if len(means) < 2:
        return Gap(difference, math.nan, math.nan)
    rounding = 1e-9 * float(ours[0].mean()) + 1e-300
    error = max(math.sqrt(share * means.var(ddof=1)), rounding)
    return Gap(
        difference,
        margin=error * float(special.stdtrit(len(means) - 1, 1 - LEVEL / 2)),
        p_value=2 * float(special.stdtr(len(means) - 1, -abs(difference) / error)),
    )
