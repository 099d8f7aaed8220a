"""Convex weights over rival estimates, following their errors on the labs that have arrived."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import RowSegment

MEMORY = 0.985
"""What an error still counts after one more result."""

CAUTION = 3.0
"""How many results' worth of belief the starting weights have."""


@dataclass(frozen=True, eq=False)
class Blended:
    """Per row: the estimate, each rival's weight, and the blend's own recent absolute error."""

    estimate: Floats
    weights: Floats
    loss: Floats


class Blend:
    """Minimises the discounted absolute error of the blend, as reweighted least squares.

    Rivals that err in opposite directions both get weight, which a mere ranking would not give.
    """

    def __init__(self, start: Floats, longest_delay: float) -> None:
        self._start = self._weights = start / start.sum()
        self._past = RecentRowBuffer(longest_delay)
        self._moments = np.zeros((len(start), len(start)))
        self._total = self._count = 0.0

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
        self._moments = MEMORY * self._moments + np.outer(errors, errors) / (error + 0.5 * usual)
        # On the simplex, |w - start|^2 is the quadratic form of `away`.
        away = np.eye(len(errors)) - self._start[:, None]
        form = (self._moments / usual + CAUTION * away.T @ away) / self._count
        # The least w'Fw on the simplex is the least v'(F + 11')v - 2 1'v over v >= 0, rescaled.
        root, failed = lapack.dpotrf(form + 1.0)
        if not failed:
            found = nnls(root, lapack.dtrtrs(root, np.ones(len(errors)), trans=1)[0])[0]
            self._weights = found / found.sum()
