"""QSFA-RVR (Zhang, Zhou, Jie and Wu, 2021): relevance vector regression on slow features."""

import copy
from typing import Self, cast

from numpy.typing import ArrayLike

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.models.qsfa import QSFA, LinearFeatures
from tuyere.engine.models.selection import FeatureRVR

KAPPAS = (None, 1.0)  # 1/N, which grades the correlations as the paper does, wins a tie


class QSFARVR(FeatureRVR):
    """RVR on the `n_features` slow features that correlate most with y.

    `n_features` and `kappa` are cross-validated where they are None, and the kernel width always
    is. Fitted: `qsfa_`, `n_features_`, `cv_errors_`, and `regressor_`, the RVR.
    """

    def __init__(self, n_features: int | None = None, kappa: float | None = None) -> None:
        self.n_features = n_features
        self.kappa = kappa

    @property
    def qsfa_(self) -> QSFA:
        """The fitted QSFA. Its `transform` gives every feature, retained or not."""
        return cast(QSFA, self.map_)

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Update the RVR's weights with more samples, keeping the features and the vectors.

        No fitted array is changed in place, so a shallow copy made before stays as it was.
        """
        if not hasattr(self, "regressor_"):
            return self.fit(X, y)
        self.regressor_ = copy.copy(self.regressor_).partial_fit(self._features(X), y)
        return self

    def _maps(self) -> list[LinearFeatures]:
        return [QSFA(kappa) for kappa in (KAPPAS if self.kappa is None else [self.kappa])]
