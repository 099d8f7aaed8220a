"""Ensemble non-Gaussian local regression: fuzzy clusters, independent components, and GPs."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, check_random_state

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.models.enlr_members import (
    MOST_SAMPLES,
    ClusterMembers,
    EnlrPredictions,
    Range,
    SimilarSet,
    kept,
    recent_and_spread,
)
from tuyere.engine.models.fcm import distinct_centres, nearest, squared_distances
from tuyere.engine.models.ica import MOST_STEPS, QUICK_STEPS, unmix
from tuyere.engine.models.scaling import ZScoredRegressor

__all__ = ["ENLR", "EnlrPredictions", "SimilarSet"]

LEAST_CLUSTER = 20  # a smaller one overfits, reports a tiny variance and takes all the weight
MOST_PROCESSES = 2000  # Gaussian processes in one model, which bounds its time and memory
_QUERIES_AT_ONCE, _COLUMNS_UNMIXED_AT_ONCE = 20_000, 200  # these bound the memory of one call
_CLUSTERED_SAMPLES = 1000  # more would hardly move the centres


class ENLR(ZScoredRegressor):
    """A Gaussian process for each number of clusters p and of independent components d.

    `clusters` and `components` are the ranges of p and d, ends included; they are clipped to what
    the data allows. By default the history is clustered once and a query goes to its nearest
    centre. With `exact`, each query joins the clustering and has its own members fitted, as in
    the paper. Rows are in time order, oldest first: a large cluster favours its recent samples.

    `quick` members are sparse Gaussian processes with roughly tuned kernels. They are several
    times faster, and as accurate unless the target is both intricate and nearly free of noise.
    """

    def __init__(
        self,
        clusters: Range = (2, 6),
        components: Range = (2, 7),
        fuzzifier: float = 1.5,
        exact: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        quick: bool = False,
    ) -> None:
        self.clusters = clusters
        self.components = components
        self.fuzzifier = fuzzifier
        self.exact = exact
        self.random_state = random_state
        self.quick = quick

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike, progress: Progress = silent) -> Self:
        self.__dict__.pop("clusters_", None)  # a fit that is refused or cancelled leaves no model
        scores, target = self._scored_samples(X, y, reset=True)
        self._choose_members(scores)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.centres_: dict[int, Floats] = {}
        if self.exact:
            self.scores_, self.target_ = scores, target
            self.clusters_: dict[int, tuple[ClusterMembers, ...]] = {}
            return self
        sets = []
        for at, p in enumerate(self.p_values_):
            progress(0.1 * at / len(self.p_values_), "Clustering the history")
            self.centres_[p] = self._centres(scores, p)
            sets += _similar_sets(scores, self.centres_[p])
        fitted = self._fit_clusters(scores, target, sets, progress)
        self.clusters_ = {p: tuple(next(fitted) for _ in range(p)) for p in self.p_values_}
        return self

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn further labs, keeping clusters, components and hyperparameters.

        Nothing fitted is changed in place, so a `copy.copy` taken before still answers as it did.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        scores, target = self._scored_samples(X, y, reset=False)
        if self.exact:
            self.scores_ = np.vstack([self.scores_, scores])
            self.target_ = np.append(self.target_, target)
            return self
        homes = {p: nearest(scores, centres) for p, centres in self.centres_.items()}
        self.clusters_ = {
            p: tuple(
                cluster.extended(scores[homes[p] == at], target[homes[p] == at])
                for at, cluster in enumerate(clusters)
            )
            for p, clusters in self.clusters_.items()
        }
        return self

    def light(self) -> Self:
        """A copy for keeping: the same answers from a small part of the memory, but slower."""
        check_is_fitted(self)
        model = copy.copy(self)
        model.clusters_ = {
            p: tuple(replace(cluster, posterior=None) for cluster in clusters)
            for p, clusters in self.clusters_.items()
        }
        return model

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    @one_blas_thread
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean, and with `return_std` the standard deviation of a lab result about it."""
        scores = self._scored_queries(X)
        parts = np.split(scores, range(_QUERIES_AT_ONCE, len(scores), _QUERIES_AT_ONCE))
        answers = [self._members(part).combine(self.clusters, self.components) for part in parts]
        mean, std = np.concatenate(answers, axis=1)
        return (mean, std) if return_std else mean

    @one_blas_thread
    def members(self, X: ArrayLike) -> EnlrPredictions:
        """Every member's answer to every query."""
        return self._members(self._scored_queries(X))

    @one_blas_thread
    def similar_set(self, x: ArrayLike, p: int, d: int) -> SimilarSet:
        """The samples from which the fitted member nearest to (p, d) answers the query `x`."""
        scores = self._scored_queries(np.reshape(x, (1, -1)))
        p = min(self.p_values_, key=lambda fitted: abs(fitted - p))
        d = min(self.d_values_, key=lambda fitted: abs(fitted - d))
        _, cluster = next(self._route(scores, p))
        components = cluster.unmixing.components(cluster.scores)[self.d_values_.index(d)]
        return SimilarSet(self.x_scaling_.undo(cluster.scores), components[:, :d])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "clusters_")

    def _choose_members(self, scores: Floats) -> None:
        if not self.fuzzifier > 1:
            raise InputError(f"The fuzzifier must be above 1, not {self.fuzzifier}.")
        distinct = len(np.unique(_clustered(scores), axis=0))
        self.p_values_ = _clipped("clusters", self.clusters, distinct)
        self.d_values_ = _clipped("components", self.components, scores.shape[1])
        if (count := sum(self.p_values_) * len(self.d_values_)) > MOST_PROCESSES:
            raise InputError(
                f"These ranges of clusters and components need {count:,} local models, and "
                f"{MOST_PROCESSES:,} is the limit. Narrow either range."
            )

    def _members(self, scores: Floats) -> EnlrPredictions:
        shape = (len(scores), len(self.p_values_), len(self.d_values_))
        mean, variance = np.empty(shape), np.empty(shape)
        for at, p in enumerate(self.p_values_):
            for rows, cluster in self._route(scores, p):
                mean[rows, at], variance[rows, at] = cluster.predict(scores[rows])
        return EnlrPredictions(
            tuple((p, d) for p in self.p_values_ for d in self.d_values_),
            self.y_scaling_.undo(mean.reshape(len(scores), -1)),
            variance.reshape(len(scores), -1) * self.y_scaling_.scale**2,
        )

    def _route(self, scores: Floats, p: int) -> Iterator[tuple[Ints, ClusterMembers]]:
        """Groups of queries, each with the cluster that answers it."""
        if self.exact:
            for row, query in enumerate(scores[:, None]):
                centres = self._centres(np.vstack([self.scores_, query]), p)
                similar = _similar_sets(self.scores_, centres)[nearest(query, centres)[0]]
                fitted = self._fit_clusters(self.scores_, self.target_, [similar], silent)
                yield np.array([row]), next(fitted)
        else:
            homes = nearest(scores, self.centres_[p])
            for home in np.unique(homes):
                yield np.flatnonzero(homes == home), self.clusters_[p][home]

    def _fit_clusters(
        self, scores: Floats, target: Floats, sets: list[Ints], progress: Progress
    ) -> Iterator[ClusterMembers]:
        padded = min(len(scores), MOST_SAMPLES)
        serials = [kept(np.arange(len(rows))) for rows in sets]
        sets = [rows[keep] for rows, keep in zip(sets, serials, strict=True)]
        at_once = max(_COLUMNS_UNMIXED_AT_ONCE // scores.shape[1], 1)
        steps = QUICK_STEPS if self.quick else MOST_STEPS
        for start in range(0, len(sets), at_once):
            some = [scores[rows] for rows in sets[start : start + at_once]]
            for at, unmixing in enumerate(unmix(some, self.d_values_, padded, steps), start):
                progress(0.1 + 0.9 * at / len(sets), "Fitting ENLR's members")
                rows = sets[at]
                yield ClusterMembers.fit(
                    scores[rows], target[rows], serials[at], unmixing, self.quick
                )

    def _centres(self, scores: Floats, p: int) -> Floats:
        return distinct_centres(_clustered(scores), p, self.fuzzifier, self.seed_)


def _clipped(name: str, ends: Range, most: int) -> tuple[int, ...]:
    whole = np.shape(ends) == (2,) and all(isinstance(end, Integral) for end in ends)
    if not (whole and 1 <= ends[0] <= ends[1]):
        raise InputError(f"The range of {name} must be like (2, 6), from 1 up, not {ends}.")
    return tuple(range(min(ends[0], most), min(ends[1], most) + 1))


def _clustered(scores: Floats) -> Floats:
    return scores[recent_and_spread(len(scores), _CLUSTERED_SAMPLES)]


def _similar_sets(scores: Floats, centres: Floats) -> list[Ints]:
    """Each cluster's rows. A small one borrows the samples nearest to its centre."""
    homes = nearest(scores, centres)
    sets = []
    for at, distances in enumerate(squared_distances(centres, scores)):
        rows = np.flatnonzero(homes == at)
        if len(rows) < LEAST_CLUSTER:
            rows = np.sort(np.lexsort((distances, homes != at))[:LEAST_CLUSTER])
        sets.append(rows)
    return sets
