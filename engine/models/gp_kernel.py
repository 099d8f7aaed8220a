"""The covariance function of the ENLR paper, for a stack of Gaussian processes at once.

C(i, j) = a0 + a1 sum_k s_ik s_jk + v0 exp(-sum_k w_k (s_ik - s_jk)^2) + b [i = j]

Inputs have the shape (processes, samples, columns). A process with fewer columns than its
neighbours is padded with zeros, which the kernel does not see.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tuyere.engine.core.arrays import Floats

# Far smaller exponents give subnormal numbers, on which arithmetic is very slow.
_LEAST_EXPONENT = -100.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """`offset` is a0, `slope` a1, `signal` v0, `noise` b, each (processes, 1); `relevance` is w."""

    offset: Floats
    slope: Floats
    signal: Floats
    noise: Floats
    relevance: Floats

    @classmethod
    def from_logs(cls, theta: Floats) -> Self:
        """From rows of log(a0, a1, v0, b, w_1 ... w_d)."""
        values = np.exp(theta)
        return cls(values[:, :1], values[:, 1:2], values[:, 2:3], values[:, 3:4], values[:, 4:])

    def radial(self, a: Floats, b: Floats) -> Floats:
        """The exponential term, its whole exponent taken from one matrix product."""
        weights = self.relevance[:, None, :]
        weighted = a * weights
        left = _joined(2 * weighted, np.log(self.signal) - np.vecdot(weighted, a), 1.0)
        right = _joined(b, 1.0, -np.vecdot(b * weights, b))
        exponent: Floats = left @ right.mT
        np.maximum(exponent, _LEAST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    def linear(self, a: Floats, b: Floats) -> Floats:
        """The constant and linear terms."""
        return _joined(a * self.slope[:, None], self.offset) @ _joined(b, 1.0).mT

    def between(self, a: Floats, b: Floats) -> Floats:
        """The covariance of distinct samples, which share no noise."""
        covariance = self.radial(a, b)
        covariance += self.linear(a, b)
        return covariance

    def add_noise(self, covariance: Floats) -> Floats:
        """Put the noise on the diagonal, in place."""
        np.einsum("mii->mi", covariance)[...] += self.noise
        return covariance

    def variance(self, a: Floats) -> Floats:
        """C(x, x), noise included."""
        prior: Floats = self.offset + self.signal + self.noise + self.slope * np.vecdot(a, a)
        return prior


def _joined(inputs: Floats, *columns: Floats | float) -> Floats:
    width = inputs.shape[2]
    joined = np.empty((*inputs.shape[:2], width + len(columns)))
    joined[:, :, :width] = inputs
    for at, column in enumerate(columns, width):
        joined[:, :, at] = column
    return joined
