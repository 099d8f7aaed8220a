"""Fuzzy c-means (Bezdek, 1981) whose centres stay distinct."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.models.rbf import covering_rows

_MOST_STEPS = 200  # a guard only: the centres settle long before
_MOST_TRIES = 5  # each halves the fuzziness, so that the last is nearly k-means
# The least distance between two centres, as a share of the samples' rms distance from their mean.
_LEAST_GAP = 0.1


def distinct_centres(points: Floats, count: int, fuzzifier: float, seed: int) -> Floats:
    """Cluster from random memberships, and again more crisply while two centres coincide.

    Centres fall together when the fuzzifier is too high for the data, as with many noisy columns.
    """
    shares = np.random.default_rng([seed, count]).random((len(points), count)).T
    start = _weighted_means(points, (shares / shares.sum(axis=0)) ** fuzzifier)
    least = _LEAST_GAP * np.sqrt(points.var(axis=0).sum())
    for _ in range(_MOST_TRIES):
        centres = fuzzy_centres(points, start, fuzzifier)
        if (pdist(centres) >= least).all():
            return centres
        fuzzifier = 1 + (fuzzifier - 1) / 2
    return fuzzy_centres(points, points[covering_rows(points, count)], fuzzifier)


def fuzzy_centres(
    points: Floats, centres: Floats, fuzzifier: float, tolerance: float = 1e-3
) -> Floats:
    """Alternate memberships and centres until no centre moves by more than `tolerance`."""
    for _ in range(_MOST_STEPS):
        before = centres
        centres = _weighted_means(points, memberships(points, centres, fuzzifier) ** fuzzifier)
        if np.abs(centres - before).max() < tolerance:
            break
    return centres


def memberships(points: Floats, centres: Floats, fuzzifier: float) -> Floats:
    """Shape (centres, points): in proportion to `distance ** (-2 / (fuzzifier - 1))`."""
    distances = squared_distances(centres, points) + 1e-30
    shares: Floats = (distances.min(axis=0) / distances) ** (1 / (fuzzifier - 1))
    shares /= shares.sum(axis=0)
    return shares


def nearest(points: Floats, centres: Floats) -> Ints:
    """Each point's cluster of highest membership, whatever the fuzzifier."""
    homes: Ints = squared_distances(centres, points).argmin(axis=0)
    return homes


def squared_distances(a: Floats, b: Floats) -> Floats:
    """From each row of `a` to each of `b`. A pair's value does not depend on the other rows."""
    return np.asarray(cdist(a, b, "sqeuclidean"), dtype=np.float64)


def _weighted_means(points: Floats, weights: Floats) -> Floats:
    means: Floats = weights @ points / (weights.sum(axis=1, keepdims=True) + 1e-300)
    return means
