"""The tags against each other: each one's moves explained by those of a few others."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints

PARTNERS = 3
"""At most this many tags explain one other: enough for a twin, a ratio or a small balance."""
LEAST_GAIN = 0.4
"""A partner must explain this share of what is left, which chance correlation does not."""


@dataclass(frozen=True, eq=False)
class Partners:
    """For each tag, the `tags` that move with it and their `slopes`, of shape (PARTNERS, tags).

    A slope of zero stands for no partner.
    """

    tags: Ints
    slopes: Floats

    @staticmethod
    def fit(moves: Floats, barred: Bools | None = None) -> "Partners":
        """By forward selection and least squares, on finite moves about zero.

        A `barred` tag is nobody's partner.
        """
        count = moves.shape[1]
        size = np.sqrt((moves**2).sum(axis=0))
        size[size == 0] = 1.0
        correlation = (moves / size).T @ (moves / size)
        tags, slopes = np.zeros((PARTNERS, count), dtype=np.intp), np.zeros((PARTNERS, count))
        allowed = np.ones(count, dtype=bool) if barred is None else ~barred
        for tag in range(count):
            chosen = _select(correlation, tag, allowed)
            fitted = np.linalg.solve(correlation[np.ix_(chosen, chosen)], correlation[chosen, tag])
            tags[: len(chosen), tag] = chosen
            slopes[: len(chosen), tag] = fitted * size[tag] / size[chosen]
        return Partners(tags, slopes)

    def explain(self, values: Floats) -> Floats:
        """The part of each tag that follows from its partners, but for a constant."""
        explained = np.zeros(values.shape)
        for tags, slopes in zip(self.tags, self.slopes, strict=True):
            if slopes.any():
                explained += values[..., tags] * slopes
        return explained

    def any_of(self, marked: Bools) -> Bools:
        """Per row and tag, whether one of its partners is marked."""
        return np.asarray((marked[:, self.tags] & (self.slopes != 0)).any(axis=1))


def _select(correlation: Floats, tag: int, allowed: Bools) -> list[int]:
    """Partners one by one, each the best for what the earlier ones leave unexplained."""
    shared, own = correlation[tag].copy(), correlation.diagonal().copy()
    chosen: list[int] = []
    directions: list[Floats] = []
    while len(chosen) < PARTNERS and own[tag] > 1e-6:
        gains = np.where(allowed & (own > 0.01), shared**2 / np.maximum(own, 0.01), 0.0)
        gains[tag] = 0.0
        best = int(gains.argmax())
        if gains[best] < LEAST_GAIN * own[tag]:
            break
        direction = correlation[best] - sum(d * d[best] for d in directions)
        direction = direction / np.sqrt(own[best])
        shared, own = shared - direction * direction[tag], own - direction**2
        chosen.append(best)
        directions.append(direction)
    return chosen
