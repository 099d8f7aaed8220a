"""The dynamic Gaussian process: its covariance.

    k = 1 + linear(tags) + Matern-3/2(tags) + disturbance(t) + drift(t) + smooth drift(t)
        + shifts + lost tags(t) + noise

Each feature, which is one tag on one time scale, has its own relevance. Disturbance and drift are
exponential in time and smooth drift is Matern-5/2: together they are the lab feedback. Each
confirmed shift of level adds a step of unknown size. Lost tags add one more exponential, as large
as their unseen effect, so that lab results stand in for them. The target is warped by
`asinh(y / knee)`, a logarithm above the fitted knee and a straight line below it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from tuyere.engine.core.arrays import Floats

SHIFT_VARIANCE = 4.0  # a shift of level is about twice the spread of the results
JITTER = 1e-6  # the least noise variance, which keeps the covariance factorisable
WARP_LIMIT = 50.0  # of what `sinh` is given, which could overflow
LOST_MEMORY = 4.0
"""Lab intervals for which a result says something of what lost tags are doing."""


@dataclass(frozen=True, eq=False)
class GpPoints:
    """Features of shape (n, tags x scales), times in lab intervals, and shifts of level so far.

    `unseen` is the standard deviation of the effect of the tags that are lost, warped.
    `given` is the effect of the tags whose gain the engineer has given, warped: the prior mean.
    """

    features: Floats
    time: Floats
    shifts: Floats
    unseen: Floats
    given: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice) -> "GpPoints":
        return GpPoints(*(array[which] for array in vars(self).values()))


@dataclass(frozen=True)
class Warp:
    """Between the target's units and the standardised ones in which the models work."""

    knee: float
    centre: float
    spread: float

    @staticmethod
    def of(values: Floats, knee: float) -> "Warp":
        asinh_values = np.arcsinh(values / knee)
        return Warp(knee, float(asinh_values.mean()), max(float(asinh_values.std()), 1e-9))

    def forward(self, values: Floats) -> Floats:
        return (np.arcsinh(values / self.knee) - self.centre) / self.spread

    def back(self, warped: Floats) -> Floats:
        limited: Floats = (warped * self.spread + self.centre).clip(-WARP_LIMIT, WARP_LIMIT)
        return self.knee * np.sinh(limited)


@dataclass(frozen=True, eq=False)
class DynamicKernel:
    """The relevance of each feature in the linear and the Matern part, and the other sizes."""

    linear: Floats
    matern: Floats
    sizes: Floats

    @property
    def noise(self) -> float:
        return float(self.sizes[7]) + JITTER

    def stretch(self, features: Floats) -> Floats:
        """Features in which plain distance is the Matern kernel's."""
        return features * np.sqrt(3 * self.matern)

    def of_distance(self, squared: Floats) -> Floats:
        """The Matern part, from squared distances between stretched features."""
        distance = np.sqrt(np.maximum(squared, 0.0))
        decay = np.exp(np.log(self.sizes[0]) - distance)
        distance += 1
        decay *= distance
        return np.asarray(decay)

    def of_time(self, apart: Floats) -> Floats:
        """Disturbance and both drifts, between results so many lab intervals apart."""
        size, time = self.sizes[3:5]
        return np.asarray(size * np.exp(apart / -time) + self._short_lived(apart))

    def without_tags(self, a: GpPoints, b: GpPoints) -> Floats:
        """The covariances that hold whatever the tags do, without noise."""
        last, (size, time) = b.time.max(), self.sizes[3:5]
        later = a.time.min() >= last and a.shifts.min() >= b.shifts.max()
        if later and not (a.unseen.any() and b.unseen.any()):  # the usual case, which factorises
            total = np.outer(size * np.exp((last - a.time) / time), np.exp((b.time - last) / time))
            total += 1 + SHIFT_VARIANCE * b.shifts
        else:
            apart = np.abs(a.time[:, None] - b.time)
            total = SHIFT_VARIANCE * np.minimum(a.shifts[:, None], b.shifts)
            total += 1 + size * np.exp(apart / -time) + lost_tags(a, b, apart)
        gap = np.maximum(a.time.min() - b.time, b.time - a.time.max())
        near = np.flatnonzero(gap < 50 * max(self.sizes[2], self.sizes[6]))  # beyond: rounding
        columns = slice(near[0], near[-1] + 1) if len(near) else slice(0)
        total[:, columns] += self._short_lived(np.abs(a.time[:, None] - b.time[columns]))
        return np.asarray(total)

    def _short_lived(self, apart: Floats) -> Floats:
        _, disturbance, short, _, _, smooth_drift, smooth, _, _ = self.sizes
        r = apart / smooth
        smooth_part = smooth_drift * matern52(r, np.exp(-r))
        return np.asarray(disturbance * np.exp(apart / -short) + smooth_part)

    def between(self, a: GpPoints, b: GpPoints, b_length: Floats | None = None) -> Floats:
        """Covariances without noise. `b_length` is `lengths(b.features)`, if at hand."""
        b_length = self.lengths(b.features) if b_length is None else b_length
        products = np.vstack([a.features * self.linear, a.features * (-6 * self.matern)])
        products = products @ b.features.T
        total, squared = products[: len(a)], products[len(a) :]
        squared += self.lengths(a.features)[:, None]
        squared += b_length
        total += self.of_distance(squared)
        total += self.without_tags(a, b)
        return np.asarray(total)

    def lengths(self, features: Floats) -> Floats:
        """Squared lengths of the stretched features."""
        return np.asarray(features**2 @ (3 * self.matern))

    def variance(self, points: GpPoints) -> Floats:
        """Prior variances, noise included."""
        steady = 1 + self.sizes[[0, 1, 3, 5]].sum() + self.noise
        tags = points.features**2 @ self.linear
        return np.asarray(tags + SHIFT_VARIANCE * points.shifts + points.unseen**2 + steady)


def typical_size(results: Floats) -> float:
    """The median size of these results, and never zero: the unit in which a knee is given."""
    return float(np.median(np.abs(results))) or float(np.abs(results).max()) or 1.0


def lost_tags(a: GpPoints, b: GpPoints, apart: Floats) -> Floats | float:
    if not (a.unseen.any() and b.unseen.any()):
        return 0.0
    return np.asarray(np.outer(a.unseen, b.unseen) * np.exp(apart / -LOST_MEMORY))


def matern52(r: Floats, decay: Floats) -> Floats:
    return (1 + r * (1 + r / 3)) * decay


def stretches(count: int, longest: int) -> list[slice]:
    """So many results, cut into equal parts that are no longer than `longest`."""
    edges = np.linspace(0, count, -(-count // longest) + 1).astype(int)
    return [slice(*edge) for edge in pairwise(edges)]


def factorise(covariance: Floats, noise: float) -> Floats:
    """The lower Cholesky factor, with as much more noise as rounding makes necessary."""
    while True:
        noisy = covariance.copy()
        noisy[np.diag_indices_from(noisy)] += noise
        factor, failed = lapack.dpotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed or not np.isfinite(noise):
            return np.asarray(factor)
        noise *= 10
