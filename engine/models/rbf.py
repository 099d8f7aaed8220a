"""Radial basis columns, and a quick trial of their width."""

import numpy as np
from scipy.spatial.distance import cdist

from tuyere.engine.core.arrays import Bools, Floats, Ints

TRIAL_CENTRES = 32  # enough to rank kernel widths as a full RVR would
_RIDGES = np.logspace(-7, 1, 17)  # as shares of the largest eigenvalue


def rbf(X: Floats, centres: Floats, gamma: float) -> Floats:
    """exp(-gamma |x - c|^2), a row for each x and a column for each centre."""
    distances = cdist(X, centres, "sqeuclidean")
    return _bell(distances, gamma, distances)


def _bell(distances: Floats, gamma: float, columns: Floats) -> Floats:
    """exp(-gamma distances), written into `columns`."""
    np.multiply(distances, -gamma, out=columns)
    # Denormal numbers would slow every product that they enter a hundredfold.
    return np.exp(np.maximum(columns, -200, out=columns), out=columns)


def spread_rows(X: Floats, most: int) -> Floats:
    """At most `most` rows, evenly spaced."""
    return X[np.linspace(0, len(X) - 1, min(most, len(X))).astype(np.intp)]


def covering_rows(X: Floats, most: int, near: float = 0.0, least: int = 1) -> Ints:
    """At most `most` rows, each the farthest from those before, so that rare conditions get one.

    `least` rows or more are enough once every row is within the squared distance `near` of one.
    """
    if len(X) <= (min(least, most) if near else most):
        return np.arange(len(X))
    # |a - b|^2 as one product. The lengths are shortened by more than its rounding, so that a
    # repeated row is at no distance.
    X = X - np.median(spread_rows(X, 31), axis=0)
    lengths, ones = np.vecdot(X, X) * (1 - 1e-13), np.ones(len(X))
    left, right = np.column_stack([-2 * X, lengths, ones]), np.vstack([X.T, ones, lengths]).copy()
    chosen, gap = [0], np.full(len(X), np.inf)
    while len(chosen) < most:
        farthest = int(np.minimum(gap, left[chosen[-1]].dot(right), out=gap).argmax())
        if gap[farthest] <= (near if len(chosen) >= least else 0):
            break
        chosen.append(farthest)
    return np.array(chosen)


def gammas(inputs: int, count: int) -> Floats:
    """Widths to try on z-scores, from nearly linear, each half as wide as the one before."""
    return 4.0 ** np.arange(count) / (32 * inputs)


def trial_errors(
    X: Floats, y: Floats, held: Bools, widths: Floats, centres: int = TRIAL_CENTRES
) -> Floats:
    """For each gamma in `widths`, the summed squared error on the `held` rows.

    The model tried is RVR with a few centres and one alpha shared between them, chosen by the
    evidence. It ranks widths and inputs much as RVR does, for one small eigendecomposition.
    """
    train, mean = X[~held], y[~held].mean()
    chosen = spread_rows(train, centres)
    target, count = y[~held] - mean, len(train)
    ordered = np.concatenate([train, X[held]])
    distances = cdist(chosen, ordered, "sqeuclidean")
    columns = np.empty((len(widths), *distances.shape))
    for gamma, each in zip(widths, columns, strict=True):
        _bell(distances, gamma, each)
        each -= each[:, :count].mean(axis=1, keepdims=True)
    fit, test = columns[:, :, :count], columns[:, :, count:]
    strength, axes = np.linalg.eigh(fit @ fit.mT)
    along = np.vecmat(fit @ target, axes)
    ridge = (strength[:, -1:] + 1e-12) * _RIDGES
    shrunk = strength[:, None, :] + ridge[:, :, None]
    residual = np.maximum(target @ target - (along[:, None, :] ** 2 / shrunk).sum(axis=2), 1e-300)
    cost = (count - 1) * np.log(residual) + np.log(shrunk / ridge[:, :, None]).sum(axis=2)
    weights = np.matvec(axes, along / shrunk[np.arange(len(widths)), cost.argmin(axis=1)])
    errors: Floats = ((np.vecmat(weights, test) + mean - y[held]) ** 2).sum(axis=1)
    return errors
