"""Slow feature analysis, plain (SFA) and quality-relevant (QSFA).

QSFA's formula is our reconstruction from the prose of Zhang, Zhou, Jie and Wu (2021).
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.scaling import Scaling

_NULL = 1e-10  # a direction with less variance than this, in z-scores, holds only rounding
_UNCORRELATED = 1e-8  # a smaller correlation has no sign to go by


class LinearFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Features that are weighted sums of z-scored inputs, the most useful first.

    Rows are in time order, and `breaks` is true for each row at which the sequence starts anew.
    Fitted: `weights_`, a row for each input and a column for each feature.
    """

    @one_blas_thread
    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, breaks: ArrayLike | None = None
    ) -> Self:
        inputs = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        return self.learn(inputs, np.zeros(len(inputs)), checked_breaks(breaks, len(inputs)))

    @one_blas_thread
    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.project(validate_data(self, X, dtype=np.float64, reset=False))

    def learn(self, X: Floats, y: Floats, breaks: Bools) -> Self:
        """`fit`, for arrays that are already checked."""
        self._scaling = Scaling.of(X)
        self.weights_ = self._weigh(self._scaling.apply(X), y, breaks)
        self.n_features_in_, self._n_features_out = self.weights_.shape
        return self

    def project(self, X: Floats) -> Floats:
        """`transform`, for an array that is already checked."""
        return self._scaling.apply(X) @ self.weights_

    def _weigh(self, z: Floats, y: Floats, breaks: Bools) -> Floats:
        """The z-scores themselves, unless a subclass knows better."""
        return np.eye(z.shape[1])


class SFA(LinearFeatures):
    """dX'dX w = lambda X'X w, slowest first. `slowness_` is each feature's mean squared step."""

    def _weigh(self, z: Floats, y: Floats, breaks: Bools) -> Floats:
        white = whitening(z)
        self.slowness_, turns = np.linalg.eigh(_step_covariance(z @ white, breaks))
        weights: Floats = white @ turns
        return weights * _largest_loading_sign(weights)


class QSFA(LinearFeatures):
    """X'(kappa y y' + I) X w = lambda dX'dX w: slow, of large variance, and following y.

    `kappa=None` is 1/N. Features have unit variance and come in order of `correlation_` with y,
    which their signs make positive. `slowness_` is each feature's mean squared step.
    """

    def __init__(self, kappa: float | None = None) -> None:
        self.kappa = kappa

    @one_blas_thread
    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, breaks: ArrayLike | None = None
    ) -> Self:
        inputs, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        return self.learn(inputs, target, checked_breaks(breaks, len(inputs)))

    def _weigh(self, z: Floats, y: Floats, breaks: Bools) -> Floats:
        if not (self.kappa is None or 0 <= self.kappa < np.inf):
            raise InputError("QSFA needs kappa from 0, or None for 1/N.")
        white = whitening(z)
        sphered = z @ white
        link = Scaling.of(y).apply(y) @ sphered / len(z)
        emphasis = 1 if self.kappa is None else self.kappa * len(z)
        steps = _step_covariance(sphered, breaks)
        # Solved for 1/lambda: the left side is always positive definite, and dX'dX may not be.
        wanted = np.eye(len(link)) + emphasis * np.outer(link, link)
        turns = eigh(steps, wanted, check_finite=False)[1]
        turns /= np.linalg.norm(turns, axis=0)
        correlation, weights = link @ turns, white @ turns
        clear = abs(correlation) > _UNCORRELATED
        weights *= np.where(clear, np.sign(correlation), _largest_loading_sign(weights))
        order = np.argsort(-abs(correlation) * clear, kind="stable")
        self.correlation_: Floats = abs(correlation)[order]
        self.slowness_: Floats = np.maximum((turns * (steps @ turns)).sum(axis=0), 0)[order]
        return np.asarray(weights[:, order])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def whitening(z: Floats) -> Floats:
    """Weights of the principal components at unit variance, largest first, null ones dropped.

    Inputs that never move give one feature that is always zero.
    """
    variance, axes = np.linalg.eigh(z.T @ z / len(z))
    kept = np.flatnonzero(variance > _NULL)[::-1]
    if not len(kept):
        return np.zeros((z.shape[1], 1))
    return np.asarray(axes[:, kept] / np.sqrt(variance[kept]))


def checked_breaks(breaks: ArrayLike | None, rows: int) -> Bools:
    """One mark for each row."""
    marks = np.zeros(rows, dtype=bool) if breaks is None else np.asarray(breaks, dtype=bool)
    if marks.shape != (rows,):
        raise InputError(f"breaks must hold one mark for each of the {rows} rows.")
    return marks


def _step_covariance(values: Floats, breaks: Bools) -> Floats:
    steps = np.diff(values, axis=0)[~breaks[1:]]
    return np.asarray(steps.T @ steps / max(len(steps), 1))


def _largest_loading_sign(weights: Floats) -> Floats:
    # Rounded, so that equal loadings of opposite sign are not ranked by their last digits.
    size = abs(weights) / np.maximum(abs(weights).max(axis=0), 1e-300)
    largest = weights[size.round(6).argmax(axis=0), np.arange(weights.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)
