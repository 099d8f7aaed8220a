"""Stacks of Gaussian processes that summarise their samples at a few inducing points.

The summary is FITC (Snelson and Ghahramani, 2006) for the radial term, with the constant and
linear terms exact. Later samples are learned exactly, each becoming one more point (Csató and
Opper, 2002). A query costs the square of the points instead of the square of the samples.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.models.gp import GpKernel, WaryPosterior, inverse_factors

_JITTER = 1e-4  # as a share of the radial term's variance, so that close points still factorise
_QUERIES_AT_ONCE = 96  # their features stay in the processor's cache


@dataclass(frozen=True, eq=False)
class SparsePosterior(WaryPosterior):
    """The mean is `f' weights` and the variance `C(x, x) - f' explained f`.

    The features `f` of a query are 1, its inputs, and its radial term with each of the `points`.
    """

    points: Floats
    weights: Floats
    explained: Floats

    @classmethod
    def given(cls, kernel: GpKernel, inputs: Floats, y: Floats, inducing: Ints) -> Self:
        """Condition on `y`, which is (processes, samples), by way of the samples at `inducing`."""
        points, linear = inputs[:, inducing], 1 + inputs.shape[2]
        features = _features(kernel, inputs, points)
        among = features[:, inducing, linear:]
        among = among + _JITTER * kernel.signal[:, None] * np.eye(len(inducing))
        # `whiten` turns the features into ones whose weights have a standard normal prior.
        whiten = np.zeros((len(y), features.shape[2], features.shape[2]))
        whiten[:, linear:, linear:] = inverse_factors(among)
        whiten[:, range(linear), range(linear)] = np.sqrt(_linear_priors(kernel))
        white = features @ whiten.mT
        scatter = np.sqrt(
            np.maximum(kernel.variance(inputs) - np.vecdot(white, white), kernel.noise)
        )
        white /= scatter[:, :, None]
        root = inverse_factors(white.mT @ white + np.eye(white.shape[2]))
        spread = root @ whiten
        weights = np.vecmat(np.matvec(root, np.vecmat(y / scatter, white)), spread)
        explained = whiten.mT @ whiten - spread.mT @ spread
        return cls(kernel, inputs, points, weights, explained)

    def extended(self, inputs: Floats, y: Floats) -> Self:
        """The posterior that has also seen these samples, each of which adds a point."""
        known, new, linear = self.weights.shape[1], y.shape[1], 1 + inputs.shape[2]
        points = np.concatenate([self.points, inputs], axis=1)
        features = _features(self.kernel, inputs, points)
        # A query's features times `link` is its present covariance with each new sample.
        link = np.empty_like(features)
        link[:, :, :known] = -features[:, :, :known] @ self.explained
        link[:, :, :linear] += features[:, :, :linear] * _linear_priors(self.kernel)[:, None]
        link[:, :, known:] = np.eye(new)
        root = inverse_factors(self.kernel.add_noise(features @ link.mT))
        gain = root @ link
        surprise = np.matvec(root, y - np.matvec(features[:, :, :known], self.weights))
        weights, explained = np.vecmat(surprise, gain), gain.mT.copy() @ gain
        weights[:, :known] += self.weights
        explained[:, :known, :known] += self.explained
        seen = np.concatenate([self.inputs, inputs], axis=1)
        return type(self)(self.kernel, seen, points, weights, explained)

    def predict(self, queries: Floats) -> tuple[Floats, Floats]:
        mean, variance = np.empty(queries.shape[:2]), self.kernel.variance(queries)
        for start in range(0, queries.shape[1], _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            features = _features(self.kernel, queries[:, part], self.points)
            mean[:, part] = np.matvec(features, self.weights)
            variance[:, part] -= np.vecdot(features @ self.explained, features)
        return mean, np.maximum(variance, self.kernel.noise)


def _features(kernel: GpKernel, inputs: Floats, points: Floats) -> Floats:
    ones = np.ones((*inputs.shape[:2], 1))
    return np.concatenate([ones, inputs, kernel.radial(inputs, points)], axis=2)


def _linear_priors(kernel: GpKernel) -> Floats:
    """The prior variances of the constant and of each input's slope."""
    return np.hstack([kernel.offset, kernel.slope.repeat(kernel.relevance.shape[1], axis=1)])
