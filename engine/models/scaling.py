"""Z-scores, without the checks that make scikit-learn's scaler slow inside cross-validation."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean and standard deviation of a vector, or of each column."""

    mean: Floats
    scale: Floats

    @staticmethod
    def of(values: Floats) -> "Scaling":
        """A column that is constant, to rounding, is scaled by its size, or by 1 if smaller."""
        values = np.asarray(values, dtype=np.float64)
        mean = values[0] + (values - values[0]).mean(axis=0)
        std = np.sqrt(((values - mean) ** 2).mean(axis=0))
        return Scaling(mean, np.where(std > 1e-13 * abs(mean), std, np.maximum(abs(mean), 1)))

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.scale

    def undo(self, scores: Floats) -> Floats:
        return self.mean + self.scale * scores
