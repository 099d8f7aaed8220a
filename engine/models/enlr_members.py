"""What ENLR's members answer, and how the answers are weighed."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints

Range = tuple[int, int]


@dataclass(frozen=True, eq=False)
class EnlrPredictions:
    """`mean` and `variance` have a row for each query and a column for each (p, d) of `pairs`."""

    pairs: tuple[tuple[int, int], ...]
    mean: Floats
    variance: Floats

    def weights(self, clusters: Range, components: Range) -> Floats:
        """`beta = (1 / v) / sum(1 / v)` within the ranges, which are clipped to what was fitted."""
        p, d = np.array(self.pairs).T
        precision = (_within(p, clusters) & _within(d, components)) / self.variance
        weights: Floats = precision / precision.sum(axis=1, keepdims=True)
        return weights

    def combine(self, clusters: Range, components: Range) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the weighted mixture of members."""
        weights = self.weights(clusters, components)
        mean = np.vecdot(weights, self.mean)
        return mean, np.sqrt(np.vecdot(weights, self.variance + (self.mean - mean[:, None]) ** 2))


@dataclass(frozen=True, eq=False)
class SimilarSet:
    """The samples behind one member's answer: their inputs, and their independent components."""

    inputs: Floats
    components: Floats


def _within(values: Ints, ends: Range) -> Bools:
    low, high = np.clip(ends, values.min(), values.max())
    inside: Bools = (values >= low) & (values <= high)
    return inside
