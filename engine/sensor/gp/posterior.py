"""The dynamic Gaussian process conditioned on lab results, one more row of its factor for each."""

import numpy as np
from scipy.linalg import lapack

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.sensor.gp.kernel import DynamicKernel, GpPoints, factorise

_BLOCK = 128
"""Rows whose covariances are worked out together, so that they stay in the cache."""


class DynamicPosterior:
    """The GP given its results. Holds `L`, with `L L' = K`, and `L^-1 z`; both only ever grow."""

    def __init__(
        self, kernel: DynamicKernel, points: GpPoints, warped: Floats, room: int = 0
    ) -> None:
        """`room` more results can be added."""
        self.kernel = kernel
        self._size = size = len(points)
        self.all_points = GpPoints(
            np.pad(points.features, ((0, room), (0, 0))),
            np.pad(points.time, (0, room)),
            np.pad(points.shifts, (0, room)),
            np.pad(points.unseen, (0, room)),
            np.pad(points.given, (0, room)),
        )
        self._warped = np.pad(warped, (0, room))
        self._lengths = kernel.lengths(self.all_points.features)
        blocks = [self._cross(points[at : at + _BLOCK]) for at in range(0, size, _BLOCK)]
        self._factor = np.zeros((size + room, size + room), order="F")
        self._factor[:size, :size] = factorise(np.vstack(blocks), kernel.noise)
        self._white = np.pad(self._solve(warped - points.given), (0, room))

    @property
    def points(self) -> GpPoints:
        return self.all_points[: self._size]

    @property
    def warped(self) -> Floats:
        return self._warped[: self._size]

    @property
    def full(self) -> bool:
        return self._size == len(self._warped)

    def add(self, point: GpPoints, warped: float) -> None:
        """Condition on one more result."""
        at = self._size
        row = self._solve(self._cross(point)[0])
        pivot = np.sqrt(max(self.kernel.variance(point)[0] - row @ row, self.kernel.noise))
        self._factor[at, :at], self._factor[at, at] = row, pivot
        self._white[at] = (warped - point.given[0] - row @ self._white[:at]) / pivot
        for name, array in vars(point).items():
            getattr(self.all_points, name)[at] = array[0]
        self._lengths[at], self._warped[at] = self.kernel.lengths(point.features)[0], warped
        self._size += 1

    def predict(self, points: GpPoints) -> tuple[Floats, Floats]:
        """The mean and standard deviation of a lab result at each point."""
        mean, variance = np.empty(len(points)), self.kernel.variance(points)
        for at in range(0, len(points), _BLOCK):
            block = slice(at, at + _BLOCK)
            rows = self._solve(self._cross(points[block]).T)
            mean[block] = self._white[: self._size] @ rows
            variance[block] -= np.einsum("ij,ij->j", rows, rows)
        return mean + points.given, np.sqrt(np.maximum(variance, self.kernel.noise))

    def mean(self, points: GpPoints) -> Floats:
        """The mean alone, which is much quicker."""
        weights, blocks = self.weights(), range(0, len(points), _BLOCK)
        learned = [self._cross(points[at : at + _BLOCK]) @ weights for at in blocks]
        return np.asarray(np.concatenate(learned) + points.given)

    def weights(self) -> Floats:
        """`K^-1 z`."""
        return self._solve(self._white[: self._size], transposed=True)

    def level(self, points: GpPoints) -> Floats:
        """The part of the mean that no tag accounts for: disturbance, drift and shifts."""
        return self.kernel.without_tags(points, self.points) @ self.weights()

    def foreseen(self, known: Ints) -> Floats:
        """The mean at each of its own points, given only the first `known` results."""
        size = self._size
        given = np.arange(size) < known[:, None]
        mean = (self._factor[:size, :size] * given) @ self._white[:size]
        return np.asarray(mean + self.points.given)

    def slopes(self, features: Floats) -> Floats:
        """The slope of the mean by each feature, on average over these rows."""
        kernel, weights, known = self.kernel, self.weights(), self.points.features
        squared = kernel.lengths(features)[:, None] + self._lengths[: self._size]
        squared -= (features * (6 * kernel.matern)) @ known.T
        pull = kernel.sizes[0] * np.exp(-np.sqrt(np.maximum(squared, 0.0))) * weights
        curved = (pull.sum(axis=0) @ known - pull.sum(axis=1) @ features) / len(features)
        return np.asarray((weights @ known) * kernel.linear + 3 * kernel.matern * curved)

    def effects(self, features: Floats, other: Floats, tags: int) -> Floats:
        """Shape (points, tags): how much lower the mean would be with one tag as in `other`."""
        kernel, weights = self.kernel, self.weights()
        known = self.points.features
        slopes = (weights @ known) * kernel.linear
        effects = ((features - other) * slopes).reshape(len(features), tags, -1).sum(axis=2)
        here, there, known = (kernel.stretch(f) for f in (features, other, known))
        squared = (here**2).sum(axis=1)[:, None] + self._lengths[: self._size] - 2 * here @ known.T
        mean = kernel.of_distance(squared) @ weights
        for tag, own in enumerate(np.split(np.arange(known.shape[1]), tags)):
            longer = (there[:, own] ** 2 - here[:, own] ** 2).sum(axis=1)[:, None]
            moved = squared + longer - 2 * (there[:, own] - here[:, own]) @ known[:, own].T
            effects[:, tag] += mean - kernel.of_distance(moved) @ weights
        return np.asarray(effects)

    def _cross(self, points: GpPoints) -> Floats:
        return self.kernel.between(points, self.points, self._lengths[: self._size])

    def _solve(self, right: Floats, transposed: bool = False) -> Floats:
        # The leading columns of the Fortran-ordered store are contiguous, so nothing is copied.
        factor = self._factor[:, : self._size]
        return np.asarray(lapack.dtrtrs(factor, right, lower=1, trans=int(transposed))[0])
