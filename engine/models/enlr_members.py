"""ENLR's members: in each cluster, a Gaussian process on d independent components for each d."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.models.gp import GpKernel, GpPosterior, WaryPosterior
from tuyere.engine.models.gp_evidence import fit_kernel
from tuyere.engine.models.ica import Unmixing
from tuyere.engine.models.sparse_gp import SparsePosterior

MOST_SAMPLES, _TRIMMED_SAMPLES = 256, 192  # a full cluster is cut back, to leave room for new ones
KERNEL_SAMPLES = 100  # enough to fit a kernel on, whose cost is cubic in them
# A quick cluster's summary, and the samples that it takes before it is made anew. These many
# follow plant data as closely as all the samples do.
INDUCING_POINTS, _ADDED_POINTS = 40, 32
# A cluster whose labs happen to agree must not claim certainty: the least spread of y, in z-scores.
_LEAST_SPREAD = 0.05
_GOLDEN = (5**0.5 - 1) / 2
Range = tuple[int, int]


def recent_and_spread(count: int, most: int) -> Ints:
    """At most `most` of `count` positions: the latest half, and the rest spread over all before."""
    return _thinned(np.arange(count), most)


def kept(serials: Ints) -> Ints:
    """The positions that a cluster keeps of these samples. Trimming leaves room for more."""
    return _thinned(serials, len(serials) if len(serials) <= MOST_SAMPLES else _TRIMMED_SAMPLES)


def _thinned(serials: Ints, most: int) -> Ints:
    """Older samples are ranked by the golden-ratio sequence of their serial numbers.

    Its lowest values are evenly spread, and stay so however often a set is thinned and grown.
    """
    rank = serials * _GOLDEN % 1
    rank[-((most + 1) // 2) :] = -1
    return np.sort(rank.argsort()[:most])


def level_and_spread(y: Floats) -> tuple[Floats, Floats]:
    """What standardises each similar set's target."""
    return y.mean(axis=-1), np.maximum(y.std(axis=-1), _LEAST_SPREAD)


@dataclass(frozen=True, eq=False)
class ClusterMembers:
    """One cluster's Gaussian processes, with the similar set that they have learned from.

    `scores` and `y` are that set, oldest first, in z-scores of the whole history. `serials` number
    them among all the samples that the cluster has ever had.
    The processes model `(y - level) / spread`. Without its `posterior`, which is nearly all of
    its memory, a cluster works that out again whenever it is asked. A quick cluster's posterior
    is sparse in its first `summarised` samples; otherwise that is None.
    """

    scores: Floats
    y: Floats
    serials: Ints
    unmixing: Unmixing
    level: float
    spread: float
    kernel: GpKernel
    summarised: int | None = None
    posterior: WaryPosterior | None = None

    @classmethod
    def fit(cls, scores: Floats, y: Floats, serials: Ints, unmixing: Unmixing, quick: bool) -> Self:
        level, spread = map(float, level_and_spread(y))
        some = recent_and_spread(len(y), KERNEL_SAMPLES)
        kernel = fit_kernel(*_samples(unmixing, scores[some], (y[some] - level) / spread), quick)
        summarised = len(y) if quick else None
        return cls(scores, y, serials, unmixing, level, spread, kernel, summarised)._conditioned()

    def extended(self, scores: Floats, y: Floats) -> Self:
        """The cluster that has also seen these labs, with the same components and kernel."""
        if not len(y):
            return self
        grown = replace(
            self,
            scores=np.concatenate([self.scores, scores]),
            y=np.concatenate([self.y, y]),
            serials=np.concatenate([self.serials, self.serials[-1] + 1 + np.arange(len(y))]),
        )
        if not self._has_room(len(y)):
            return grown._trimmed()._conditioned()
        if self.posterior is None:
            return grown._conditioned()
        return replace(grown, posterior=self.posterior.extended(*self._standardised(scores, y)))

    def predict(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each member's mean and variance, as (queries, members)."""
        posterior = self.posterior or self._posterior()
        mean, variance = posterior.predict_warily(self.unmixing.components(scores))
        return self.level + self.spread * mean.T, self.spread**2 * variance.T

    def _conditioned(self) -> Self:
        return replace(self, posterior=self._posterior())

    def _has_room(self, more: int) -> bool:
        most = MOST_SAMPLES if self.summarised is None else self.summarised + _ADDED_POINTS
        return len(self.y) + more <= most

    def _trimmed(self) -> Self:
        keep = kept(self.serials)
        return replace(
            self,
            scores=self.scores[keep],
            y=self.y[keep],
            serials=self.serials[keep],
            summarised=self.summarised and len(keep),
        )

    def _posterior(self) -> WaryPosterior:
        inputs, y = self._standardised(self.scores, self.y)
        if (count := self.summarised) is None:
            return GpPosterior.given(self.kernel, inputs, y)
        inducing = recent_and_spread(count, INDUCING_POINTS)
        summary = SparsePosterior.given(self.kernel, inputs[:, :count], y[:, :count], inducing)
        return summary.extended(inputs[:, count:], y[:, count:]) if count < len(self.y) else summary

    def _standardised(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        return _samples(self.unmixing, scores, (y - self.level) / self.spread)


def _samples(unmixing: Unmixing, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    components = unmixing.components(scores)
    return components, np.broadcast_to(y, components.shape[:2])


@dataclass(frozen=True, eq=False)
class EnlrPredictions:
    """Every member's answers: a row for each query, and a column for each (p, d) of `pairs`."""

    pairs: tuple[tuple[int, int], ...]
    mean: Floats
    variance: Floats

    def weights(self, clusters: Range, components: Range) -> Floats:
        """`beta = (1 / v) / sum(1 / v)` within the ranges, which are clipped to what was fitted."""
        p, d = np.array(self.pairs).T
        precision = (_within(p, clusters) & _within(d, components)) / self.variance
        weights: Floats = precision / precision.sum(axis=1, keepdims=True)
        return weights

    def combine(self, clusters: Range, components: Range) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the weighted mixture of members."""
        weights = self.weights(clusters, components)
        mean = np.vecdot(weights, self.mean)
        return mean, np.sqrt(np.vecdot(weights, self.variance + (self.mean - mean[:, None]) ** 2))


@dataclass(frozen=True, eq=False)
class SimilarSet:
    """The samples behind one member's answer: their inputs, and their independent components."""

    inputs: Floats
    components: Floats


def _within(values: Ints, ends: Range) -> Bools:
    low, high = np.clip(ends, values.min(), values.max())
    inside: Bools = (values >= low) & (values <= high)
    return inside
