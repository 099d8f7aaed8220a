"""Symmetric FastICA with the log-cosh contrast (Hyvärinen, 1999), on many sample sets at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats

# Nearly Gaussian sources are slow to settle, and then any rotation serves as well as another.
MOST_STEPS, QUICK_STEPS = 30, 8
_DAMPING = 0.04  # see `_fixed_point`
_NULL_SPREAD = 1e-5  # a direction with a smaller standard deviation holds only rounding
# In standard deviations. A sample farther out would swamp a covariance matrix's precision.
FARTHEST = 30.0


@dataclass(frozen=True, eq=False)
class Unmixing:
    """From inputs to components. `matrices` is (sizes, inputs, components), padded with zeros."""

    centre: Floats
    matrices: Floats

    def components(self, scores: Floats) -> Floats:
        """Shape (sizes, samples, components), in standard deviations and never absurdly many."""
        return np.clip((scores - self.centre) @ self.matrices, -FARTHEST, FARTHEST)


def unmix(
    sets: Sequence[Floats], sizes: Sequence[int], rows: int, steps: int = MOST_STEPS
) -> list[Unmixing]:
    """For each set of z-scores, that many independent components of its leading principal ones.

    A set of lower rank gives fewer. Sets are padded to `rows` rows rather than to the longest,
    so that not even the rounding of one depends on the others.
    """
    centres = [points.mean(axis=0) for points in sets]
    counts = np.array([len(points) for points in sets], dtype=np.float64)
    centred = np.zeros((len(sets), rows, len(centres[0])))
    for padded, points, centre in zip(centred, sets, centres, strict=True):
        padded[: len(points)] = points - centre
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    spreads = lengths / np.sqrt(counts[:, None])
    ranks = (spreads > _NULL_SPREAD).sum(axis=1)
    whitening = axes.mT / np.maximum(spreads, _NULL_SPREAD)[:, None]
    matrices = np.zeros((len(sets), len(sizes), centred.shape[2], max(sizes)))
    for at, size in enumerate(sizes):
        found = np.minimum(ranks, size)
        for rank in np.unique(found[found > 0]):
            which = found == rank
            leading = np.ascontiguousarray(whitening[which, :, :rank])
            rotation = rotations(centred[which] @ leading, counts[which], steps=steps)
            matrices[which, at, :, :rank] = leading @ rotation.mT
    return [Unmixing(*parts) for parts in zip(centres, matrices, strict=True)]


def rotations(
    white: Floats, counts: Floats, tolerance: float = 1e-4, steps: int = MOST_STEPS
) -> Floats:
    """The orthogonal unmixing matrix of each whitened set, starting from its principal axes.

    `white` is (sets, rows, columns); rows beyond a set's count are zero.
    """
    result = np.tile(np.eye(white.shape[2]), (len(white), 1, 1))
    active, rotation = np.arange(len(white)), result.copy()
    for _ in range(steps):
        left, _, right = np.linalg.svd(_fixed_point(rotation, white, counts[active, None]))
        result[active] = turned = left @ right
        moving = np.abs(np.vecdot(turned, rotation)).min(axis=1) < 1 - tolerance
        rotation = turned
        if not moving.all():
            active, rotation, white = active[moving], rotation[moving], white[moving]
        if not active.size:
            break
    return result


def _fixed_point(rotation: Floats, white: Floats, counts: Floats) -> Floats:
    """FastICA's update `E[x g(w'x)] - E[g'(w'x)] w`, damped, and signed to keep each row's sense.

    The update's part along `w` measures non-Gaussianity and divides the step. Undamped, a nearly
    Gaussian source makes the iteration chaotic, and a change of units changes the answer.
    """
    bent = np.tanh(rotation @ white.mT)
    slopes = counts - np.vecdot(bent, bent)
    update: Floats = (bent @ white - slopes[:, :, None] * rotation) / counts[:, :, None]
    sense = np.where(np.vecdot(update, rotation) < 0, -1.0, 1.0)
    return sense[:, :, None] * update + _DAMPING * rotation
