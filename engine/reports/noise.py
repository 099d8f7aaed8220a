"""Means and shares with their 95% intervals, where successive values are alike."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.evaluation.gaps import LEVEL

_MOST_BLOCKS = 20  # more would be too short to be independent
_MEMORIES = 4  # a block lasts this many times as long as a value is remembered
_LEAST_BLOCKS = 3  # with two, Student's t is so wide that nothing could ever be shown


@dataclass(frozen=True)
class NoisyMean:
    """A figure and its interval, whose ends are NaN where there are too few values."""

    value: float
    low: float
    high: float

    @property
    def real(self) -> bool:
        """Whether it differs from zero by more than noise."""
        return self.low > 0 or self.high < 0


def autocorrelation(values: Floats) -> float:
    """How alike successive values are, from 0 to just below 1."""
    centred = values - values.mean()
    power = float(centred @ centred)
    return min(max(float(centred[1:] @ centred[:-1]) / power, 0.0), 0.99) if power > 0 else 0.0


def mean_of(values: Floats, level: float = LEVEL) -> NoisyMean:
    """By the method of batch means: Student's t on the means of consecutive blocks."""
    mean, (variance, blocks) = float(values.mean()), _variance_of_mean(values)
    margin = math.sqrt(variance) * float(special.stdtrit(blocks - 1, 1 - level / 2))
    return NoisyMean(mean, mean - margin, mean + margin)


def share_of(held: Bools) -> NoisyMean:
    """Wilson's interval, on as many independent cases as these are worth."""
    share, (variance, _) = float(held.mean()), _variance_of_mean(held.astype(float))
    count = min(len(held), share * (1 - share) / variance) if variance > 0 else len(held)
    pull = float(special.ndtri(1 - LEVEL / 2)) ** 2 / count
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    return NoisyMean(share, low, high)


def _variance_of_mean(values: Floats) -> tuple[float, int]:
    """The variance, and the number of blocks from which it comes."""
    count, alike = len(values), autocorrelation(values)
    if count < _LEAST_BLOCKS**2:
        return math.nan, _LEAST_BLOCKS
    memory = (1 + alike) / (1 - alike)
    blocks = min(math.isqrt(count), int(count / (_MEMORIES * memory)), _MOST_BLOCKS)
    blocks = max(blocks, _LEAST_BLOCKS)
    means = np.array([block.mean() for block in np.array_split(values, blocks)])
    # A few blocks can agree by chance, so it is never less than for independent values.
    return max(float(means.var(ddof=1)) / blocks, float(values.var(ddof=1)) / count), blocks
