"""Convex weights over rival estimates, following their errors on the labs that have arrived."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import RowSegment

MEMORY = 0.975
"""What an error still counts after one more result."""
CAUTION = 20.0
"""How many results' worth of belief there is in the weights that the rivals' ranking gives."""
RANKING, RANKED_ON = 16.0, 20.0
"""A rival's weight in that ranking falls as this power of its error, once so many results count."""
EVERY, AT_FIRST, GREAT = 8, 30, 3.0
"""The weights are renewed after so many results, but after each of the first, and when the rivals
in use err so many times more than is usual."""


@dataclass(frozen=True, eq=False)
class Blended:
    """Per row: the estimate, each rival's weight, and the blend's own recent absolute error."""

    estimate: Floats
    weights: Floats
    loss: Floats


class Blend:
    """Minimises the discounted absolute error of the blend, as reweighted least squares.

    Rivals that err in opposite directions both get weight, which a mere ranking would not give. But
    a few dozen errors tell that poorly, so the weights are drawn towards those of a ranking.
    """

    def __init__(self, start: Floats, longest_delay: float) -> None:
        self._start = self._weights = start / start.sum()
        self._past = RecentRowBuffer(longest_delay)
        self._moments = np.zeros((len(start), len(start)))
        self._sizes = np.zeros(len(start))
        self._total = self._count = 0.0
        self._seen = 0
        self._waiting: list[tuple[Floats, float]] = []  # errors, and what each counts for

    def run(self, segment: RowSegment, rivals: Floats) -> Blended:
        """`rivals` has a column for each."""
        self._past.append(segment.time[segment.kept], rivals[segment.kept])
        weights, losses = [self._weights], [self._total / max(self._count, 1.0)]
        for result in segment.results:
            then = self._past.exactly(result.row)
            if result.accepted and then is not None:
                self._learn(then - result.value)
            weights.append(self._weights)
            losses.append(self._total / max(self._count, 1.0))
        by_row = np.array(weights)[segment.arrived]
        return Blended((by_row * rivals).sum(axis=1), by_row, np.array(losses)[segment.arrived])

    def _learn(self, errors: Floats) -> None:
        error = abs(float(errors @ self._weights))
        self._total = MEMORY * self._total + error
        self._count = MEMORY * self._count + 1
        usual = self._total / self._count
        if not usual > 0 or len(errors) == 1:
            return
        self._seen += 1
        self._waiting.append((errors, 1 / (error + 0.5 * usual)))
        due = self._seen < AT_FIRST or len(self._waiting) >= EVERY
        if due or np.abs(errors) @ self._weights > GREAT * usual:
            self._renew(usual)

    def _renew(self, usual: float) -> None:
        errors, counts = map(np.array, zip(*self._waiting, strict=True))
        self._waiting, kept = [], MEMORY ** np.arange(len(counts), -1.0, -1.0)
        self._moments = kept[0] * self._moments + (errors.T * kept[1:] * counts) @ errors
        self._sizes = kept[0] * self._sizes + kept[1:] @ np.abs(errors)
        behind = (self._sizes + usual) / (self._sizes.min() + usual)
        ranked = self._start * behind ** (-RANKING * min(self._count / RANKED_ON, 1.0))
        # On the simplex, |w - ranked|^2 is the quadratic form of `away`.
        away = np.eye(len(ranked)) - (ranked / ranked.sum())[:, None]
        form = (self._moments / usual + CAUTION * away.T @ away) / self._count
        # The least w'Fw on the simplex is the least v'(F + 11')v - 2 1'v over v >= 0, rescaled.
        root, failed = lapack.dpotrf(form + 1.0)
        if not failed:
            found = nnls(root, lapack.dtrtrs(root, np.ones(len(ranked)), trans=1)[0])[0]
            self._weights = found / found.sum()
