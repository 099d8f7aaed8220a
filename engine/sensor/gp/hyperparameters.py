"""The fit of the dynamic GP's hyperparameters.

Each result is scored by how well those before it predict it. The score is Student's t rather than
Gaussian, so that the kernel suits the plant's usual moves and not its few grade changes and upsets.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress
from tuyere.engine.sensor.gp.kernel import (
    SHIFT_VARIANCE,
    DynamicKernel,
    GpPoints,
    Warp,
    factorise,
    lost_tags,
    matern52,
    stretches,
    typical_size,
)

FREEDOM = 4.0
"""The degrees of freedom of a prediction's error."""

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
        (5.0, 1.5),  # knee
    ]
)
_ALL_TAGS = 0.015  # the prior median of all relevances together: a tag must show its worth
_FIRST_RELEVANCE = (30.0, 10.0)
"""A search begins this far above the prior, in the linear and the Matern part. From lower down it
may settle on a fit in which drift explains everything."""
_ALL_SPREAD, _TAG_SPREAD, _SCALE_SPREAD, _OWN_SPREAD = 2.0, 1.7, 2.0, 1.0
"""A log relevance is a sum of four terms: for all features, its tag, its time scale, and itself."""


@dataclass(frozen=True, eq=False)
class Deviations:
    """Hyperparameters, in standard deviations of their priors.

    `relevance` has a table for the linear and one for the Matern part. Row 0 holds the terms that
    all tags share, and column 0 those that all time scales share.
    """

    relevance: Floats
    sizes: Floats

    def of(self, tags: Ints) -> "Deviations":
        """For these tags only."""
        return Deviations(self.relevance[:, np.r_[0, 1 + tags]], self.sizes)

    def among(self, tags: Ints, count: int) -> "Deviations":
        """The reverse of `of`: these tags among so many, the others at the prior."""
        relevance = np.zeros((2, 1 + count, self.relevance.shape[2]))
        relevance[:, np.r_[0, 1 + tags]] = self.relevance[:, : 1 + len(tags)]
        return Deviations(relevance, self.sizes)


class _Stretch:
    """Consecutive results, and what no hyperparameter changes about their covariance."""

    def __init__(self, points: GpPoints, rows: slice) -> None:
        self.rows, points = rows, points[rows]
        self.features = points.features
        self.apart = np.abs(points.time[:, None] - points.time)
        self.fixed = 1 + SHIFT_VARIANCE * np.minimum(points.shifts[:, None], points.shifts)
        self.fixed += lost_tags(points, points, self.apart)


class HyperparameterFit:
    """The negative log posterior of the hyperparameters, as one vector of `Deviations`."""

    def __init__(self, points: GpPoints, values: Floats, shares: Floats, stretch: int) -> None:
        """`shares` says how much of the relevance each tag, if any, is expected to have.

        Results are scored at most `stretch` at a time, as if the stretches were independent.
        """
        shares = shares if len(shares) else np.ones(1)
        tags = len(shares)
        self._values, self._typical = values, typical_size(values)
        self._stretches = [_Stretch(points, rows) for rows in stretches(len(points), stretch)]
        scales = points.features.shape[1] // tags
        self._centre = np.log(_ALL_TAGS * shares[:, None] / scales)
        self._spread = np.full((2, 1 + tags, 1 + scales), _OWN_SPREAD)
        self._spread[:, 0], self._spread[:, :, 0] = _SCALE_SPREAD, _TAG_SPREAD
        self._spread[:, 0, 0] = _ALL_SPREAD

    def maximise(
        self, start: Deviations | None, evaluations: int, progress: Progress
    ) -> Deviations:
        """Improve on `start`, or begin afresh, with about this many evaluations."""

        def objective(vector: Floats) -> tuple[float, Floats]:
            progress(0.0, "Learning the tags' dynamics")
            return self(vector)

        if start is None:
            start = Deviations(np.zeros_like(self._spread), np.zeros(len(_SIZE_PRIORS)))
            start.relevance[:, 0, 0] = np.log(_FIRST_RELEVANCE) / _ALL_SPREAD
        vector = np.r_[start.relevance.ravel(), start.sizes]
        found = minimize(
            objective,
            vector,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4.0, 4.0)] * len(vector),
            options={"maxfun": evaluations, "maxcor": 30, "ftol": 1e-6},
        )
        return self._unpack(found.x)

    def decode(self, deviations: Deviations) -> tuple[DynamicKernel, Warp]:
        """The kernel and warp that these deviations stand for."""
        terms = self._spread * deviations.relevance
        logs = terms[:, :1, :1] + terms[:, :1, 1:] + terms[:, 1:, :1] + terms[:, 1:, 1:]
        linear, matern = np.exp(self._centre + logs).reshape(2, -1)
        sizes = _SIZE_PRIORS[:, 0] * np.exp(_SIZE_PRIORS[:, 1] * deviations.sizes)
        return DynamicKernel(linear, matern, sizes), Warp.of(self._values, sizes[8] * self._typical)

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        """Value and gradient."""
        kernel, warp = self.decode(self._unpack(vector))
        warped = warp.forward(self._values)
        scored = [_score(each, kernel, warped[each.rows]) for each in self._stretches]
        values, by_result, by_feature, by_size = zip(*scored, strict=True)
        stretch, by_knee = self._jacobian(warp, warped, np.concatenate(by_result))
        table = np.zeros_like(self._spread)
        table[:, 1:, 1:] = np.sum(by_feature, axis=0).reshape(table[:, 1:, 1:].shape)
        table[:, 0] = table.sum(axis=1)
        table[:, :, 0] = table.sum(axis=2)
        sizes = np.r_[np.sum(by_size, axis=0), by_knee] * _SIZE_PRIORS[:, 1]
        gradient = np.r_[(table * self._spread).ravel(), sizes]
        return float(sum(values) + stretch + vector @ vector / 2), gradient + vector

    def _unpack(self, vector: Floats) -> Deviations:
        relevance, sizes = np.split(vector, [self._spread.size])
        return Deviations(relevance.reshape(self._spread.shape), sizes)

    def _jacobian(self, warp: Warp, warped: Floats, by_result: Floats) -> tuple[float, float]:
        """What the warp adds to the value, and the whole value's slope by the log of the knee."""
        reach = np.hypot(self._values, warp.knee)
        moved = -self._values / reach
        moved = (moved - moved.mean()) / warp.spread
        widening = float((moved * warped).mean())
        slope = by_result @ (moved - warped * widening) + len(warped) * widening
        stretch = np.log(reach * warp.spread).sum()
        return float(stretch), float(slope + ((warp.knee / reach) ** 2).sum())


def _score(
    stretch: _Stretch, kernel: DynamicKernel, warped: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The negative log likelihood, and its slopes by each result, log relevance and log size."""
    size, disturbance, short, drift, long, smooth_drift, smooth, noise, _ = kernel.sizes
    apart = stretch.apart
    lin, mat = stretch.features * np.sqrt(kernel.linear), kernel.stretch(stretch.features)
    length = (mat**2).sum(axis=1)
    distance = np.sqrt(np.maximum(length[:, None] + length - 2 * (mat @ mat.T), 0.0))
    decay = size * np.exp(-distance)
    r = apart / smooth
    smooth_decay = smooth_drift * _fade(r)
    matern, smooth_part = decay * (1 + distance), matern52(r, smooth_decay)
    quick, slow = disturbance * _fade(apart / short), drift * _fade(apart / long)
    covariance = lin @ lin.T + matern + quick + slow + smooth_part + stretch.fixed
    value, by_result, w = _student(factorise(covariance, kernel.noise), warped)

    decay *= w
    quick *= w
    slow *= w
    by_feature = [
        ((w @ lin) * lin).sum(axis=0),
        ((decay @ mat) * mat).sum(axis=0) - decay.sum(axis=1) @ mat**2,
    ]
    by_size = [
        np.vdot(w, matern),
        quick.sum(),
        np.vdot(quick, apart) / short,
        slow.sum(),
        np.vdot(slow, apart) / long,
        np.vdot(w, smooth_part),
        np.vdot(w * smooth_decay, r * r * (1 + r)) / 3,
        noise * w.trace(),
    ]
    return value, by_result, np.array(by_feature) / 2, np.array(by_size) / 2


def _fade(spans: Floats) -> Floats:
    """`exp(-spans)`, kept clear of the numbers near zero on which processors are slow."""
    return np.exp(-np.minimum(spans, 60.0))


def _student(factor: Floats, warped: Floats) -> tuple[float, Floats, Floats]:
    """The negative log likelihood, its slope by `warped`, and twice its slope by the covariance.

    With `L L' = K`, the errors `L^-1 z` are those of predicting each result from the earlier ones.
    The slope follows Murray, "Differentiation of the Cholesky decomposition" (2016), equation 6.
    """
    inverse = lapack.dtrtri(factor, lower=1)[0]
    errors = inverse @ warped
    value = (FREEDOM + 1) / 2 * np.log1p(errors**2 / FREEDOM).sum()
    pull = (FREEDOM + 1) * errors / (FREEDOM + errors**2)
    rows = errors[:, None] * inverse
    inner = inverse / 2 - pull[:, None] * (rows.cumsum(axis=0) - rows / 2)
    half = blas.dtrmm(1.0, inverse, inner, lower=1, trans_a=1, overwrite_b=1)
    return value + np.log(factor.diagonal()).sum(), pull @ inverse, np.add(half, half.T, order="C")
