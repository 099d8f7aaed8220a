"""Z-scores, without the checks that make scikit-learn's scaler slow inside cross-validation."""

from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tuyere.engine.core.arrays import Floats

# In standard deviations. Nothing is learned or told apart beyond it, and squares cannot overflow.
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean and standard deviation of a vector, or of each column."""

    mean: Floats
    scale: Floats

    @staticmethod
    def of(values: Floats) -> "Scaling":
        """A column that is constant, to rounding, is scaled by its size, or by 1 if smaller."""
        values = np.asarray(values, dtype=np.float64)
        mean = values[0] + (values - values[0]).mean(axis=0)
        std = np.sqrt(((values - mean) ** 2).mean(axis=0))
        return Scaling(mean, np.where(std > 1e-13 * abs(mean), std, np.maximum(abs(mean), 1)))

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.scale

    def undo(self, scores: Floats) -> Floats:
        return self.mean + self.scale * scores


class ZScoredRegressor(RegressorMixin, BaseEstimator):
    """A regressor that works on z-scores of the history given to `fit`."""

    def _scored_samples(
        self, X: ArrayLike, y: ArrayLike, reset: bool, least: int = 1
    ) -> tuple[Floats, Floats]:
        inputs, labs = checked_samples(self, X, y, reset, least)
        if reset:
            self.x_scaling_, self.y_scaling_ = Scaling.of(inputs), Scaling.of(labs)
        return _limited(self.x_scaling_, inputs), _limited(self.y_scaling_, labs)

    def _scored_queries(self, X: ArrayLike) -> Floats:
        inputs = checked_queries(self, X)
        return _limited(self.x_scaling_, inputs)

    def _unscored(self, mean: Floats, variance: Floats, return_std: bool) -> Any:
        """What `predict` returns, in the target's units."""
        mean = self.y_scaling_.undo(mean)
        return (mean, np.sqrt(variance) * self.y_scaling_.scale) if return_std else mean


def checked_samples(
    model: Any, X: ArrayLike, y: ArrayLike, reset: bool, least: int = 1
) -> tuple[Floats, Floats]:
    """`X` and `y` as scikit-learn validates them, which is skipped where they are plainly sound."""
    if _sound(X, 2, model) and _sound(y, 1, model) and least <= len(X) == len(y):
        if reset:
            model.n_features_in_ = X.shape[1]
        if X.shape[1] == model.n_features_in_:
            return np.ascontiguousarray(X), np.ascontiguousarray(y)
    inputs, labs = validate_data(
        model, X, y, reset, dtype=np.float64, order="C", y_numeric=True, ensure_min_samples=least
    )
    return inputs, np.ascontiguousarray(labs, dtype=np.float64)


def checked_queries(model: Any, X: ArrayLike) -> Floats:
    """`X` as scikit-learn validates it, which for one live row costs more than predicting it."""
    check_is_fitted(model)
    if _sound(X, 2, model) and X.shape[1] == model.n_features_in_:
        return X
    return np.asarray(validate_data(model, X, reset=False, dtype=np.float64))


def _sound(values: ArrayLike, dimensions: int, model: Any) -> TypeGuard[Floats]:
    """Whether this is a plain array of finite numbers, for a model that expects no column names."""
    if type(values) is not np.ndarray or hasattr(model, "feature_names_in_"):
        return False
    plain = values.dtype == np.float64 and values.ndim == dimensions and values.size > 0
    return plain and bool(np.isfinite(values).all())


def _limited(scaling: Scaling, values: Floats) -> Floats:
    reach = _FARTHEST * scaling.scale
    return scaling.apply(np.clip(values, scaling.mean - reach, scaling.mean + reach))
