"""Regression on the first k features, tuned on contiguous blocks.

QSFA-RVR and the baselines beside it share this tuning, so that none is favoured.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.models.qsfa import LinearFeatures, checked_breaks
from tuyere.engine.models.rbf import gammas, trial_errors
from tuyere.engine.models.rvr import RVR
from tuyere.engine.models.scaling import checked_queries, checked_samples

FOLDS = 5  # the usual balance of bias and time
MOST_FEATURES = 20  # that cross-validation tries; more can be set
WIDTHS = 3  # kernel widths tried, from nearly linear
CENTRES = 250  # candidate vectors: enough to cover the few features retained
_BENT = 0.7  # a kernel's error below this share of a line's, and of the mean's, shows a true bend
_TIE = 1.01  # errors within this ratio tie, and the plainer choice wins


def blocks(rows: int) -> list[Bools]:
    """The rows that each fold holds out. Neighbours in time are too alike to be dealt singly."""
    folds = min(FOLDS, rows)
    return [np.arange(rows) * folds // rows == fold for fold in range(folds)]


def plainest(errors: Floats) -> int:
    """The first choice that ties with the best."""
    return int((errors <= errors.min() * _TIE).argmax())


def line_error(features: Floats, y: Floats, held: Bools) -> Floats:
    """The summed squared error of least squares on the held rows, as an array of one."""
    design = np.column_stack([features, np.ones(len(y))])
    weights = np.linalg.lstsq(design[~held], y[~held])[0]
    return np.array([((design[held] @ weights - y[held]) ** 2).sum()])


class FeatureRegression(RegressorMixin, BaseEstimator):
    """Regression on the first k features. A subclass names the feature maps and the regression.

    Fitted: `n_features_`, and `cv_errors_`, the held-out RMSE for k = 1, 2, ..., or None where
    `n_features` was set. The other choices are made for each k apart, so setting `n_features`
    to the k that was chosen gives the same model.
    """

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    @one_blas_thread
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        breaks: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Rows are in time order. `breaks` is true where the sequence starts anew."""
        inputs, target = checked_samples(self, X, y, reset=True, least=2)
        if self.n_features is not None and self.n_features < 1:
            raise InputError("At least one feature must be retained.")
        marks = checked_breaks(breaks, len(inputs))
        maps = [candidate.learn(inputs, target, marks) for candidate in self._maps()]
        most = maps[0].weights_.shape[1]
        counts = list(range(1, min(most, MOST_FEATURES) + 1))
        if self.n_features is not None:
            counts = [min(self.n_features, most)]
        errors = self._cross_validate(inputs, target, marks, counts, progress)
        by_map = errors.min(axis=2)
        curve = np.array([row[plainest(row)] for row in by_map])
        place = plainest(curve)
        chosen = plainest(by_map[place])
        self.cv_errors_ = curve if self.n_features is None else None
        self.n_features_, self.map_ = counts[place], maps[chosen]
        self.regressor_ = self._regress(
            self._retained(inputs),
            target,
            errors[place, chosen],
            lambda done, doing: progress(0.8 + 0.2 * done, doing),
        )
        return self

    def _cross_validate(
        self, X: Floats, y: Floats, breaks: Bools, counts: list[int], progress: Progress
    ) -> Floats:
        """RMSE by count, map and the regression's own option, the maps refitted in each fold."""
        folds, squares = blocks(len(y)), []
        for fold, held in enumerate(folds):
            kept, marks = ~held, breaks | np.roll(held, 1)
            features = [m.learn(X[kept], y[kept], marks[kept]).project(X) for m in self._maps()]
            for place, count in enumerate(counts):
                progress(0.8 * (fold + place / len(counts)) / len(folds), "Cross-validating")
                squares.append([self._trial(each[:, :count], y, held) for each in features])
        by_fold = np.reshape(squares, (len(folds), len(counts), len(features), -1))
        return np.asarray(np.sqrt(by_fold.sum(axis=0) / len(y)))

    def _features(self, X: ArrayLike) -> Floats:
        return self._retained(checked_queries(self, X))

    def _retained(self, inputs: Floats) -> Floats:
        return self.map_.project(inputs)[:, : self.n_features_]

    def _maps(self) -> list[LinearFeatures]:
        """Unfitted, the preferred one first."""
        raise NotImplementedError

    def _trial(self, features: Floats, y: Floats, held: Bools) -> Floats:
        """The summed squared error on the held rows, for each option of the regression."""
        raise NotImplementedError

    def _regress(self, features: Floats, y: Floats, errors: Floats, progress: Progress) -> Any:
        """The fitted regression, given the held-out RMSE of each option."""
        raise NotImplementedError


class FeatureRVR(FeatureRegression):
    """RVR on the first k features. Its options are a line and each kernel width."""

    @one_blas_thread
    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, and on request the standard deviation of a new result."""
        features = self._features(X)
        return self.regressor_.predict(features, return_std)

    def _trial(self, features: Floats, y: Floats, held: Bools) -> Floats:
        kernels = trial_errors(features, y, held, gammas(features.shape[1], WIDTHS))
        return np.append(line_error(features, y, held), kernels)

    def _regress(self, features: Floats, y: Floats, errors: Floats, progress: Progress) -> RVR:
        line, kernels = errors[0], errors[1:]
        # The widest kernel is all but a line. Drift passes for a bend in the evidence, so bends are
        # sought eagerly only where the held-out blocks bear them out.
        width = 0 if line <= kernels.min() else kernels.argmin()
        gamma = float(gammas(features.shape[1], WIDTHS)[width])
        bent = bool(kernels.min() < _BENT * min(line, y.std()))
        return RVR(gamma, CENTRES, eager=bent).fit(features, y, progress)
