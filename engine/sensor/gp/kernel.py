"""The dynamic Gaussian process: its covariance, and the fit of its hyperparameters.

    k = 1 + linear(tags) + Matern-3/2(tags) + disturbance(t) + drift(t) + smooth drift(t)
        + shifts + lost tags(t) + noise

Each feature's relevance is a tag's weight times a time scale's. Disturbance and drift are
exponential in time and smooth drift is Matern-5/2: together they are the lab feedback. Each
confirmed shift of level adds a step of unknown size. Lost tags add one more exponential, as large
as their unseen effect, so that lab results stand in for them. The target is warped by
`asinh(y / knee)`, a logarithm above the fitted knee and a straight line below it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress

SHIFT_VARIANCE = 4.0  # a shift of level is about twice the spread of the results
JITTER = 1e-6  # the least noise variance, which keeps the covariance factorisable
WARP_LIMIT = 50.0  # warped values are clipped here before `sinh`, which could overflow
LOST_MEMORY = 4.0
"""Lab intervals for which a result says something of what lost tags are doing."""

# Median and spread of each log-normal prior, in the order of `DynamicKernel.sizes`. Variances are
# shares of the warped target's, times are in lab intervals, and the knee is in median results.
_SIZE_PRIORS = np.array(
    [
        (0.3, 2.0),  # Matern variance
        (0.15, 2.0),  # disturbance variance
        (3.0, 1.0),  # and time
        (0.15, 2.0),  # drift variance
        (60.0, 1.0),  # and time
        (0.05, 2.0),  # smooth drift variance
        (3.0, 1.0),  # and time
        (0.05, 2.5),  # noise variance
        (2.0, 1.5),  # knee
    ]
)
_TAG_SPREAD, _SCALE_SPREAD = 1.7, 2.0  # of the log relevances: a few tags and scales dominate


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
        limited: Floats = warped.clip(-WARP_LIMIT, WARP_LIMIT)
        return self.knee * np.sinh(limited * self.spread + self.centre)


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

    def slow(self, a: GpPoints, b: GpPoints) -> Floats:
        """The part that changes slowly or at shifts, whatever the tags do."""
        last, (size, time) = b.time.max(), self.sizes[3:5]
        later = a.time.min() >= last and a.shifts.min() >= b.shifts.max()
        if later and not (a.unseen.any() and b.unseen.any()):  # the usual case, which factorises
            drift = np.outer(size * np.exp((last - a.time) / time), np.exp((b.time - last) / time))
            drift += 1 + SHIFT_VARIANCE * b.shifts
            return np.asarray(drift)
        apart = np.abs(a.time[:, None] - b.time)
        shifts = SHIFT_VARIANCE * np.minimum(a.shifts[:, None], b.shifts)
        total = 1 + shifts + size * np.exp(apart / -time)
        return np.asarray(total + _lost_tags(a, b, apart))

    def between(self, a: GpPoints, b: GpPoints, b_length: Floats | None = None) -> Floats:
        """Covariances without noise. `b_length` is `lengths(b.features)`, if at hand."""
        _, disturbance, short, _, _, smooth_drift, smooth, _, _ = self.sizes
        b_length = self.lengths(b.features) if b_length is None else b_length
        products = np.vstack([a.features * self.linear, a.features * (-6 * self.matern)])
        total, squared = np.split(products @ b.features.T, 2)
        squared += self.lengths(a.features)[:, None]
        squared += b_length
        total += self.of_distance(squared)
        total += self.slow(a, b)
        gap = np.maximum(a.time.min() - b.time, b.time - a.time.max())
        near = np.flatnonzero(gap < 50 * max(short, smooth))  # beyond: below rounding
        columns = slice(near[0], near[-1] + 1) if len(near) else slice(0)
        apart = np.abs(a.time[:, None] - b.time[columns])
        r = apart / smooth
        smooth_part = smooth_drift * _matern52(r, np.exp(-r))
        total[:, columns] += disturbance * np.exp(apart / -short) + smooth_part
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


def _lost_tags(a: GpPoints, b: GpPoints, apart: Floats) -> Floats | float:
    if not (a.unseen.any() and b.unseen.any()):
        return 0.0
    return np.asarray(np.outer(a.unseen, b.unseen) * np.exp(apart / -LOST_MEMORY))


def _matern52(r: Floats, decay: Floats) -> Floats:
    return (1 + r * (1 + r / 3)) * decay


class HyperparameterFit:
    """The negative log posterior of the hyperparameters, which are given in prior deviations."""

    def __init__(self, points: GpPoints, values: Floats, tags: int) -> None:
        self._features, self._values = points.features, values
        self._shape = (tags, points.features.shape[1] // tags)
        self._apart = np.abs(points.time[:, None] - points.time)
        self._fixed = 1 + SHIFT_VARIANCE * np.minimum(points.shifts[:, None], points.shifts)
        self._fixed += _lost_tags(points, points, self._apart)
        self._typical = typical_size(values)
        scales = self._shape[1]
        centre = np.r_[np.log(0.15 / tags / scales), np.zeros(tags + scales)]
        spread = np.r_[2.0, np.full(tags, _TAG_SPREAD), np.full(scales, _SCALE_SPREAD)]
        self._centre = np.r_[centre, centre, np.log(_SIZE_PRIORS[:, 0])]
        self._spread = np.r_[spread, spread, _SIZE_PRIORS[:, 1]]

    def maximise(self, start: Floats | None, evaluations: int, progress: Progress) -> Floats:
        """Improve on `start`, or on the prior, with about this many evaluations."""

        def objective(deviations: Floats) -> tuple[float, Floats]:
            progress(0.0, "Learning the tags' dynamics")
            return self(deviations)

        found = minimize(
            objective,
            np.zeros(len(self._centre)) if start is None else start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4.0, 4.0)] * len(self._centre),
            options={"maxfun": evaluations, "maxcor": 30, "ftol": 1e-6},
        )
        return np.asarray(found.x, dtype=np.float64)

    def decode(self, deviations: Floats) -> tuple[DynamicKernel, Warp]:
        """The kernel and warp that these deviations stand for."""
        logs = self._centre + self._spread * deviations
        tags, count = self._shape[0], 1 + sum(self._shape)
        linear, matern = (
            np.exp(part[0] + part[1 : 1 + tags, None] + part[1 + tags :]).ravel()
            for part in (logs[:count], logs[count : 2 * count])
        )
        sizes = np.exp(logs[2 * count :])
        return DynamicKernel(linear, matern, sizes), Warp.of(self._values, sizes[8] * self._typical)

    def __call__(self, deviations: Floats) -> tuple[float, Floats]:
        """Value and gradient, by Rasmussen and Williams' equations 5.8 and 5.9."""
        kernel, warp = self.decode(deviations)
        size, disturbance, short, drift, long, smooth_drift, smooth, noise, _ = kernel.sizes
        lin, mat = self._features * np.sqrt(kernel.linear), kernel.stretch(self._features)
        length = (mat**2).sum(axis=1)
        distance = np.sqrt(np.maximum(length[:, None] + length - 2 * (mat @ mat.T), 0.0))
        decay = size * np.exp(-distance)
        r = self._apart / smooth
        smooth_decay = smooth_drift * np.exp(-r)
        matern, smooth_part = decay * (1 + distance), _matern52(r, smooth_decay)
        quick = disturbance * np.exp(self._apart / -short)
        slow = drift * np.exp(self._apart / -long)
        covariance = lin @ lin.T + matern + quick + slow + smooth_part + self._fixed
        factor = factorise(covariance, kernel.noise)
        warped = warp.forward(self._values)
        alpha = lapack.dpotrs(factor, warped, lower=1)[0]
        stretch, by_knee = self._jacobian(warp, warped, alpha)
        value = warped @ alpha / 2 + np.log(factor.diagonal()).sum() + stretch

        lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
        w = lower.T + lower - np.outer(alpha, alpha)
        w[np.diag_indices_from(w)] -= lower.diagonal()
        decay *= w
        quick *= w
        slow *= w
        gradient = np.r_[
            self._gather(((w @ lin) * lin).sum(axis=0)),
            self._gather(((decay @ mat) * mat).sum(axis=0) - decay.sum(axis=1) @ mat**2),
            np.vdot(w, matern),
            quick.sum(),
            np.vdot(quick, self._apart) / short,
            slow.sum(),
            np.vdot(slow, self._apart) / long,
            np.vdot(w, smooth_part),
            np.vdot(w * smooth_decay, r * r * (1 + r)) / 3,
            noise * w.trace(),
            2 * by_knee,
        ]
        return value + deviations @ deviations / 2, gradient / 2 * self._spread + deviations

    def _gather(self, by_feature: Floats) -> Floats:
        grid = by_feature.reshape(self._shape)
        return np.asarray(np.r_[grid.sum(), grid.sum(axis=1), grid.sum(axis=0)])

    def _jacobian(self, warp: Warp, warped: Floats, alpha: Floats) -> tuple[float, float]:
        """What the warp adds to the value, and the whole value's slope by the log of the knee."""
        reach = np.hypot(self._values, warp.knee)
        moved = -self._values / reach
        moved = (moved - moved.mean()) / warp.spread
        widening = float((moved * warped).mean())
        slope = alpha @ (moved - warped * widening) + len(warped) * widening
        stretch = np.log(reach * warp.spread).sum()
        return float(stretch), float(slope + ((warp.knee / reach) ** 2).sum())


def factorise(covariance: Floats, noise: float) -> Floats:
    """The lower Cholesky factor, with as much more noise as rounding makes necessary."""
    while True:
        noisy = covariance.copy()
        noisy[np.diag_indices_from(noisy)] += noise
        factor, failed = lapack.dpotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed or not np.isfinite(noise):
            return np.asarray(factor)
        noise *= 10
