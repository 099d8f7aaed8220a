"""Stacks of Gaussian processes with the ENLR paper's kernel, which can take further samples.

C(i, j) = a0 + a1 sum_k s_ik s_jk + v0 exp(-sum_k w_k (s_ik - s_jk)^2) + b [i = j]

Inputs have the shape (processes, samples, columns). A process with fewer columns than its
neighbours is padded with zeros, which the kernel does not see.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from tuyere.engine.core.arrays import Floats

# Far smaller exponents give subnormal numbers, on which arithmetic is very slow.
_LEAST_EXPONENT = -100.0
_BLOCK_ROWS = _QUERIES_AT_ONCE = 64  # blocks of this size stay in the processor's cache
# How far past the samples an input is followed, in standard deviations.
_MARGIN = 3.0


def inverse_factors(matrices: Floats) -> Floats:
    """`L^-1` for each `L L'` of a stack of symmetric matrices, whose memory it may take over.

    With the triangular inverse at hand, every later solve is a batched matrix product, which is
    several times faster than a triangular solve at these sizes and releases the GIL.
    """
    matrices = np.ascontiguousarray(matrices, dtype=np.float64)
    for matrix in matrices:
        # LAPACK works in place on the transposed view, whose upper triangle is our lower one.
        factor, failed = dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("A covariance is not positive definite: add more noise.")
        dtrtri(factor, overwrite_c=True)
    return matrices


@dataclass(frozen=True, eq=False)
class GpKernel:
    """The kernel: `offset` is a0, `slope` a1, `signal` v0, `noise` b and `relevance` w."""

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


@dataclass(frozen=True, eq=False)
class WaryPosterior(ABC):
    """A stack of Gaussian processes that have seen `inputs`: (processes, samples, columns)."""

    kernel: GpKernel
    inputs: Floats

    @abstractmethod
    def extended(self, inputs: Floats, y: Floats) -> Self:
        """The posterior that has also seen these samples."""

    @abstractmethod
    def predict(self, queries: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance, noise included."""

    def predict_warily(self, queries: Floats) -> tuple[Floats, Floats]:
        """As `predict`, but far from the samples, where the linear term would run away, the mean
        stays as it was at the margin and only the variance goes on growing.
        """
        near = np.clip(queries, *self._margins)
        mean, variance = self.predict(near)
        beyond = queries - near
        return mean, variance + self.kernel.slope * np.vecdot(beyond, beyond)

    @cached_property
    def _margins(self) -> tuple[Floats, Floats]:
        columns = np.ascontiguousarray(self.inputs.mT)
        return columns.min(axis=2)[:, None] - _MARGIN, columns.max(axis=2)[:, None] + _MARGIN


@dataclass(frozen=True, eq=False)
class GpPosterior(WaryPosterior):
    """A stack of Gaussian processes conditioned exactly on their samples.

    `blocks` are the rows of `L^-1`, where `L L' = C`, without the zeros to their right.
    New samples only add rows, so a later posterior shares the full blocks of an earlier one.
    `whitened` is `L^-1 y`.
    """

    whitened: Floats
    blocks: tuple[Floats, ...] = ()

    @classmethod
    def given(cls, kernel: GpKernel, inputs: Floats, y: Floats) -> Self:
        """Condition on `y`, which is (processes, samples)."""
        return cls(kernel, inputs[:, :0], y[:, :0]).extended(inputs, y)

    def extended(self, inputs: Floats, y: Floats) -> Self:
        """The posterior that has also seen these samples."""
        posterior, start = self, 0
        while start < y.shape[1]:
            stop = start + _BLOCK_ROWS - posterior.inputs.shape[1] % _BLOCK_ROWS
            posterior, start = posterior._with_rows(inputs[:, start:stop], y[:, start:stop]), stop
        return posterior

    def predict(self, queries: Floats) -> tuple[Floats, Floats]:
        """The mean `k' C^-1 y` and the variance `C(x, x) - k' C^-1 k`, noise included."""
        mean, variance = np.empty(queries.shape[:2]), self.kernel.variance(queries)
        for start in range(0, queries.shape[1], _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            reach = self._whiten(queries[:, part])
            mean[:, part] = (self.whitened[:, None] @ reach)[:, 0]
            variance[:, part] -= np.einsum("mnq,mnq->mq", reach, reach)
        return mean, np.maximum(variance, self.kernel.noise)

    def _whiten(self, queries: Floats) -> Floats:
        """`L^-1 k`, a column for each query."""
        covariance = self.kernel.between(self.inputs, queries)
        # From the last block up, so that each overwrites only rows that no other still needs.
        for block in reversed(self.blocks):
            rows, stop = block.shape[1:]
            covariance[:, stop - rows : stop] = block @ covariance[:, :stop]
        return covariance

    def _with_rows(self, inputs: Floats, y: Floats) -> Self:
        """Border the factor: the new rows of `L^-1` are `[-R V' L^-1, R]`.

        `V = L^-1 k`, and `R` is the inverse factor of the new samples' posterior covariance.
        """
        known, new = self.inputs.shape[1], y.shape[1]
        reach = self._whiten(inputs).mT
        own = self.kernel.add_noise(self.kernel.between(inputs, inputs))
        root = inverse_factors(own - reach @ reach.mT)
        pull = root @ reach
        whitened = root @ y[:, :, None] - pull @ self.whitened[:, :, None]
        begun = known % _BLOCK_ROWS
        last = np.zeros((len(y), begun + new, known + new))
        last[:, begun:, known:] = root
        for block in self.blocks:
            rows, stop = block.shape[1:]
            last[:, begun:, :stop] -= pull[:, :, stop - rows : stop] @ block
        if begun:
            last[:, :begun, :known] = self.blocks[-1]
        return type(self)(
            self.kernel,
            np.concatenate([self.inputs, inputs], axis=1),
            np.concatenate([self.whitened, whitened[:, :, 0]], axis=1),
            (*self.blocks[: known // _BLOCK_ROWS], last),
        )
