"""The global models that QSFA-RVR is compared with, all tuned on the same contiguous blocks."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.progress import Progress
from tuyere.engine.models.qsfa import QSFA, LinearFeatures, whitening
from tuyere.engine.models.qsfa_rvr import KAPPAS
from tuyere.engine.models.scaling import Scaling
from tuyere.engine.models.selection import (
    MOST_FEATURES,
    FeatureRegression,
    FeatureRVR,
    blocks,
    line_error,
)


class AllInputsRVR(FeatureRVR):
    """RVR on every input, z-scored."""

    def __init__(self) -> None:
        """It has nothing to set."""

    n_features = np.iinfo(np.intp).max

    def _maps(self) -> list[LinearFeatures]:
        return [LinearFeatures()]


class PCARVR(FeatureRVR):
    """RVR on the first principal components, at unit variance as the slow features are."""

    def _maps(self) -> list[LinearFeatures]:
        return [_PrincipalComponents()]


class _FeatureLine(FeatureRegression):
    """Least squares on the first k features."""

    @one_blas_thread
    def predict(self, X: ArrayLike) -> Floats:
        features = self._features(X)
        return np.asarray(self.regressor_.predict(features))

    def _trial(self, features: Floats, y: Floats, held: Bools) -> Floats:
        return line_error(features, y, held)

    def _regress(self, features: Floats, y: Floats, errors: Floats, progress: Progress) -> Any:
        return LinearRegression().fit(features, y)


class QSFR(_FeatureLine):
    """Least squares on the slow features that correlate most with y."""

    def _maps(self) -> list[LinearFeatures]:
        return [QSFA(kappa) for kappa in KAPPAS]


class PLS(_FeatureLine):
    """Partial least squares, which is least squares on the first `n_features` scores."""

    def _maps(self) -> list[LinearFeatures]:
        return [_PLSScores()]


class LASSO(RegressorMixin, BaseEstimator):
    """Least squares on z-scores with a cross-validated L1 penalty, `alpha_`."""

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        self._inputs, self._target = Scaling.of(inputs), Scaling.of(target)
        folds = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in blocks(len(target))]
        self._line = LassoCV(alphas=40, cv=folds, precompute=False, max_iter=5000)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._line.fit(self._inputs.apply(inputs), self._target.apply(target))
        self.alpha_ = float(self._line.alpha_)
        return self

    @one_blas_thread
    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return self._target.undo(self._line.predict(self._inputs.apply(inputs)))


class _PrincipalComponents(LinearFeatures):
    def _weigh(self, z: Floats, y: Floats, breaks: Bools) -> Floats:
        return whitening(z)


class _PLSScores(LinearFeatures):
    def _weigh(self, z: Floats, y: Floats, breaks: Bools) -> Floats:
        target = Scaling.of(y).apply(y)
        if abs(target @ z).max() < 1e-9 * len(z):
            return np.zeros((z.shape[1], 1))
        pls = PLSRegression(min(whitening(z).shape[1], MOST_FEATURES), scale=False)
        # Once y is explained, scikit-learn warns and leaves the later scores at zero.
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(pls.fit(z, target).x_rotations_)
