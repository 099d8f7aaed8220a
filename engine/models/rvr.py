"""Relevance vector regression (Tipping 2001) with a radial basis kernel."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.models.rbf import covering_rows, gammas, rbf, spread_rows, trial_errors
from tuyere.engine.models.rvr_evidence import GramMoments, maximise_evidence
from tuyere.engine.models.scaling import Scaling, checked_queries, checked_samples

_CHUNK = 1000  # rows whose kernel columns are held at once
_JITTER = 1e-8  # on the Gram matrix's unit diagonal, so that repeated rows still factorise
# Samples whose gamma |a - b|^2 is below this give nearly the same column, so one stands for both.
_ALIKE = 0.02
_LEAST_CENTRES, _CENTRES_PER_INPUT = 48, 16  # however wide the kernel: bends need several vectors


class RVR(RegressorMixin, BaseEstimator):
    """y = a constant + a few columns exp(-gamma |x - x_i|^2) + noise.

    With `gamma=None` the inputs are z-scored and the width is cross-validated. The candidates are
    at most `max_centres` samples that cover the rest; all samples inform the weights. The
    constant has a flat prior, so a target unrelated to the inputs gives its mean. Unless `eager`,
    only vectors that help one by one are taken: a gentle bend may be missed, but the fit
    extrapolates more tamely.

    Fitted: `relevance_vectors_` (in X's units), `gamma_`, and `noise_`, a variance in y's units.
    The predicted variance includes the noise. It does not grow far from the data.
    """

    def __init__(
        self, gamma: float | None = None, max_centres: int = 1000, eager: bool = True
    ) -> None:
        self.gamma = gamma
        self.max_centres = max_centres
        self.eager = eager

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike, progress: Progress = silent) -> Self:
        """Choose the relevance vectors, their priors and the noise by the evidence."""
        inputs, target = checked_samples(self, X, y, reset=True)
        if not (self.gamma is None or 0 < self.gamma < np.inf) or self.max_centres < 1:
            raise InputError("RVR needs gamma above 0, or None, and max_centres from 1.")
        self._target = Scaling.of(target)
        self._unit = Scaling.of(inputs).scale if self.gamma is None else np.ones(inputs.shape[1])
        scaled, z = inputs / self._unit, self._target.apply(target)
        self.gamma_ = self.gamma or _best_gamma(scaled, z)
        least = max(_LEAST_CENTRES, _CENTRES_PER_INPUT * inputs.shape[1])
        centres = inputs[covering_rows(scaled, self.max_centres, _ALIKE / self.gamma_, least)]
        moments, mean, length = _moments(scaled, z, centres / self._unit, self.gamma_, progress)
        found = maximise_evidence(moments, self.eager, progress)
        kept = found.columns
        self.relevance_vectors_ = centres[kept]
        self.noise_ = found.noise * float(self._target.scale) ** 2
        self._noise, self._columns = found.noise, Scaling(mean[kept], length[kept])
        precision = np.diag(np.append(found.alpha, len(z) / found.noise))
        precision[:-1, :-1] += moments.gram[np.ix_(kept, kept)] / found.noise
        self._condition(precision, np.append(moments.projection[kept], 0) / found.noise)
        return self

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Update the weights with more samples, keeping the vectors, priors and noise.

        No fitted array is changed in place, so a shallow copy made before stays as it was.
        """
        if not hasattr(self, "gamma_"):
            return self.fit(X, y)
        inputs, target = checked_samples(self, X, y, reset=False)
        basis = self._basis(inputs)
        self._condition(
            self._precision + basis.T @ basis / self._noise,
            self._pull + basis.T @ self._target.apply(target) / self._noise,
        )
        return self

    @one_blas_thread
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean mu'phi, and on request the root of the variance s2 + phi' S phi."""
        basis = self._basis(checked_queries(self, X))
        mean = self._target.undo(basis @ self._weights)
        if not return_std:
            return mean
        root = solve_triangular(self._factor, basis.T, lower=True, check_finite=False)
        return mean, self._target.scale * np.sqrt(self._noise + (root**2).sum(axis=0))

    def _basis(self, inputs: Floats) -> Floats:
        columns = rbf(inputs / self._unit, self.relevance_vectors_ / self._unit, self.gamma_)
        return np.column_stack([self._columns.apply(columns), np.ones(len(inputs))])

    def _condition(self, precision: Floats, pull: Floats) -> None:
        self._precision, self._pull = precision, pull
        self._factor = cholesky(precision, lower=True, check_finite=False)
        self._weights = cho_solve((self._factor, True), pull, check_finite=False)


def _best_gamma(X: Floats, y: Floats) -> float:
    """By interleaved folds, since nothing is known of the order of the rows."""
    widths = gammas(X.shape[1], 6)
    if len(y) < 3:
        return float(widths[0])
    X, y = spread_rows(X, 2000), spread_rows(y, 2000)
    fold = np.arange(len(y)) % 5
    errors = np.sum([trial_errors(X, y, fold == f, widths, 100) for f in np.unique(fold)], axis=0)
    return float(widths[errors.argmin()])


def _moments(
    X: Floats, y: Floats, centres: Floats, gamma: float, progress: Progress
) -> tuple[GramMoments, Floats, Floats]:
    """The moments of the kernel columns, with each column's mean and length."""
    # Sums are taken about a rough mean, or wide kernels would lose their digits to the constant.
    shift = rbf(spread_rows(X, 32), centres, gamma).mean(axis=0)
    gram = np.zeros((len(centres), len(centres)))
    total, projection = np.zeros((2, len(centres)))
    for start in range(0, len(X), _CHUNK):
        progress(0.0, "Comparing samples")
        columns = rbf(X[start : start + _CHUNK], centres, gamma)
        columns -= shift
        gram += columns.T @ columns
        total += columns.sum(axis=0)
        projection += y[start : start + _CHUNK] @ columns
    gram -= np.outer(total, total / len(X))
    length = np.sqrt(np.maximum(gram.diagonal(), 1e-20 * len(X)))
    gram /= length
    gram /= length[:, None]
    np.fill_diagonal(gram, 1 + _JITTER)
    return (
        GramMoments(gram, projection / length, float(y @ y), len(X)),
        shift + total / len(X),
        length,
    )
