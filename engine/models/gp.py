"""A stack of Gaussian processes conditioned on samples, which can take further samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.models.cholesky import inverse_factors
from tuyere.engine.models.gp_kernel import Kernel

_BLOCK_ROWS = 64
_QUERIES_AT_ONCE = 64
# How far past the samples an input is followed, in standard deviations.
_MARGIN = 3.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """`blocks` are the rows of `L^-1`, where `L L' = C`, without the zeros to their right.

    New samples only add rows, so a later posterior shares the full blocks of an earlier one.
    `inputs` is (processes, samples, columns) and `whitened` is `L^-1 y`.
    """

    kernel: Kernel
    inputs: Floats
    whitened: Floats
    blocks: tuple[Floats, ...] = ()

    @classmethod
    def given(cls, kernel: Kernel, inputs: Floats, y: Floats) -> Self:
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
