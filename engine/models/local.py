"""The just-in-time baselines of the ENLR paper: a model for each query, on its nearest samples."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.enlr import LEAST_CLUSTER
from tuyere.engine.models.enlr_members import KERNEL_SAMPLES, level_and_spread, recent_and_spread
from tuyere.engine.models.fcm import squared_distances
from tuyere.engine.models.gp import GpPosterior
from tuyere.engine.models.gp_evidence import LEAST_NOISE, fit_kernel
from tuyere.engine.models.ica import FARTHEST, unmix
from tuyere.engine.models.lssvr import least_error, tuned_lssvr
from tuyere.engine.models.scaling import ZScoredRegressor

_MOST_HISTORY = 4000  # each query is compared with every sample kept
_MOST_COMPONENTS = 7  # the greatest d of the ENLR paper
_QUERIES_RANKED, _QUERIES_SOLVED = 256, 12  # at a time, so that the matrices stay in the cache


class JustInTime(ZScoredRegressor):
    """A model built for each query on its similar set.

    That is the smallest set that holds `share` of the summed `exp(-distance)`.
    It has no fewer samples than ENLR's least cluster, and no more than ENLR tunes a kernel on.
    A `quick` model is tuned more roughly, in about a third of the time.
    """

    def __init__(self, share: float = 0.8, quick: bool = False) -> None:
        self.share = share
        self.quick = quick

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Only stores the history, whose rows are in time order."""
        if not 0 < self.share <= 1:
            raise InputError(f"The share must be above 0 and at most 1, not {self.share}.")
        scores, target = self._scored_samples(X, y, reset=True, least=2)
        keep = recent_and_spread(len(target), _MOST_HISTORY)
        self.scores_, self.target_ = scores[keep], target[keep]
        return self

    @one_blas_thread
    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, and on request the standard deviation of a lab result about it."""
        queries, places = np.unique(self._scored_queries(X), axis=0, return_inverse=True)
        mean, variance = np.empty((2, len(queries)))
        for start in range(0, len(queries), _QUERIES_RANKED):
            ranked, sizes = self._rank(queries[start : start + _QUERIES_RANKED])
            for size in np.unique(sizes):
                alike = np.flatnonzero(sizes == size)
                for rows in np.array_split(alike, -(-len(alike) // _QUERIES_SOLVED)):
                    at = start + rows
                    mean[at], variance[at] = self._answer(ranked[rows, :size], queries[at])
        return self._unscored(mean[places.ravel()], variance[places.ravel()], return_std)

    def _rank(self, queries: Floats) -> tuple[Ints, Ints]:
        """The history from nearest to farthest, the newer first of equals, and each set's size."""
        distances = np.sqrt(squared_distances(queries, self.scores_[::-1]))
        order = distances.argsort(axis=1, kind="stable")
        distances = np.take_along_axis(distances, order, axis=1)
        held = np.exp(distances[:, :1] - distances).cumsum(axis=1)
        sizes = (held < self.share * held[:, -1:]).sum(axis=1) + 1
        count = len(self.scores_)
        return count - 1 - order, np.minimum(np.clip(sizes, LEAST_CLUSTER, KERNEL_SAMPLES), count)

    def _answer(self, similar: Ints, queries: Floats) -> tuple[Floats, Floats]:
        inputs, y = self.scores_[similar], self.target_[similar]
        centre = inputs.mean(axis=1, keepdims=True)
        level, spread = level_and_spread(y)
        mean, variance = self._regress(
            np.clip(inputs - centre, -FARTHEST, FARTHEST),
            (y - level[:, None]) / spread[:, None],
            np.clip(queries[:, None] - centre, -FARTHEST, FARTHEST),
        )
        return level + spread * mean, spread**2 * np.maximum(variance, LEAST_NOISE)

    def _regress(self, inputs: Floats, y: Floats, queries: Floats) -> tuple[Floats, Floats]:
        """The mean and variance from each centred similar set, at its one query."""
        raise NotImplementedError


class JGPR(JustInTime):
    """ENLR's Gaussian process, with the same priors, on the inputs themselves."""

    def _regress(self, inputs: Floats, y: Floats, queries: Floats) -> tuple[Floats, Floats]:
        kernel = fit_kernel(inputs, y, self.quick)
        mean, variance = GpPosterior.given(kernel, inputs, y).predict_warily(queries)
        return mean[:, 0], variance[:, 0]


class JLSSVR(JustInTime):
    """Least-squares SVR. Its standard deviation is its leave-one-out error on the similar set."""

    def _regress(self, inputs: Floats, y: Floats, queries: Floats) -> tuple[Floats, Floats]:
        return tuned_lssvr(inputs, y, queries, self.quick)


class ICAJLSSVR(JustInTime):
    """JLSSVR on the similar set's independent components: as many as ENLR's most, or half that.

    They are a rotation of the whitened principal components. A radial kernel cannot see a rotation,
    so it is not worked out.
    """

    def _regress(self, inputs: Floats, y: Floats, queries: Floats) -> tuple[Floats, Floats]:
        most = min(inputs.shape[2], _MOST_COMPONENTS)
        sizes = sorted({(most + 1) // 2, most})
        unmixings = unmix(list(inputs), sizes, inputs.shape[1], steps=0)
        points = np.concatenate([inputs, queries], axis=1)
        found = [each.components(rows) for each, rows in zip(unmixings, points, strict=True)]
        tried = [
            tuned_lssvr(part[:, :-1], y, part[:, -1:], self.quick)
            for part in np.stack(found, axis=1)
        ]
        return least_error(*np.stack(tried, axis=1))
