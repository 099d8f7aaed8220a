"""Sparse Bayesian regression by the sequential algorithm of Tipping and Faul (2003).

Each step adds, re-estimates or deletes one column so as to raise the evidence. The data
enter only through their Gram matrix, so a step costs the same however many rows there are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress

TOLERANCE = 0.01  # the least gain in log evidence worth a step
CLEAR_GAIN = 0.1  # such additions go first: taking the best step each time stops at lower peaks
LEAST_NOISE = 1e-6  # as a share of the target's variance
LEAST_NOVELTY = 1e-7  # a column with less outside the span of those kept would add only rounding
EAGER_NOISE, EAGER_STEPS = 1e-3, 20  # so little noise makes the first steps add columns freely
MOST_VECTORS, MOST_ROUNDS = 500, 400  # these bound the time on a target that is nearly noise-free


@dataclass(frozen=True, eq=False)
class GramMoments:
    """Phi'Phi, Phi'y and y'y, for centred columns of unit length and a z-scored target."""

    gram: Floats
    projection: Floats
    energy: float
    rows: int


@dataclass(frozen=True, eq=False)
class RelevanceVectors:
    """The columns that are kept, the precision of each one's prior, and the noise variance."""

    columns: Ints
    alpha: Floats
    noise: float


def maximise_evidence(moments: GramMoments, eager: bool, progress: Progress) -> RelevanceVectors:
    """Take rounds of steps, re-estimating the noise after each, until neither moves.

    Wide kernels follow a bend only in groups, none of whose members would be added alone. An
    `eager` search starts with too little noise and too many columns, and deletes the needless.
    """
    search = _SequentialSearch(moments, EAGER_NOISE if eager else 0.5)
    if eager:
        for _ in range(min(EAGER_STEPS, moments.rows // 4)):
            search.step()
        search.refresh(search.best_noise())
    for done in range(MOST_ROUNDS):
        progress(done / (done + 20), "Choosing relevance vectors")
        # A refresh costs about a step for each vector kept, so larger models get longer rounds.
        moving = all(search.step() for _ in range(max(10, search.size // 4)))
        before = search.noise
        search.refresh(search.best_noise())
        if not moving and abs(math.log(search.noise / before)) < 0.01:
            break
    kept = slice(search.size)
    return RelevanceVectors(search.columns[kept], search.alpha[kept], search.noise)


class _SequentialSearch:
    """The posterior of the columns kept, and the sparsity S and quality Q of all the others."""

    def __init__(self, moments: GramMoments, noise: float) -> None:
        self.moments = moments
        room = min(len(moments.projection), MOST_VECTORS, moments.rows - 2)
        self.size = 0
        self.columns = np.zeros(max(room, 0), dtype=np.intp)
        self.alpha = np.zeros(len(self.columns))
        self.gram_rows = np.empty((len(self.columns), len(moments.projection)))
        self.refresh(noise)

    def refresh(self, noise: float) -> None:
        """Work everything out anew for this noise, which also clears the updates' rounding."""
        self.noise: float = noise
        columns, rows = self.columns[: self.size], self.gram_rows[: self.size]
        precision = rows[:, columns] / noise + np.diag(self.alpha[: self.size])
        factor = cholesky(precision, lower=True, check_finite=False)
        root = solve_triangular(factor, np.eye(self.size), lower=True, check_finite=False)
        spanned = root @ rows
        self.sigma: Floats = root.T @ root
        self.mu: Floats = root.T @ (root @ self.moments.projection[columns]) / noise
        explained = np.einsum("ij,ij->j", spanned, spanned) / noise
        self.sparsity: Floats = (self.moments.gram.diagonal() - explained) / noise
        self.quality: Floats = (self.moments.projection - self.mu @ rows) / noise

    def best_noise(self) -> float:
        """|y - Phi mu|^2 / (N - sum g), the constant counting as one well-determined weight."""
        columns, alpha = self.columns[: self.size], self.alpha[: self.size]
        fitted = self.mu @ self.moments.projection[columns]
        residual = self.moments.energy - float(fitted + self.noise * (alpha @ self.mu**2))
        determined = 1 + self.size - float(alpha @ self.sigma.diagonal())
        return max(residual / max(self.moments.rows - determined, 1), LEAST_NOISE)

    def step(self) -> bool:
        """Make one change, or return False if none is worth making."""
        change = self._best_change()
        if change is None:
            return False
        fragile = self._fragile()
        change()
        if fragile or self._fragile():
            self.refresh(self.noise)
        return True

    def _fragile(self) -> bool:
        """Whether the kept columns are so nearly collinear that an update loses its digits."""
        return bool(self.size and self.sigma.diagonal().max() > 1e6 * self.noise)

    def _best_change(self) -> Callable[[], None] | None:
        column, add_gain = self._best_addition()
        if self.size and add_gain < CLEAR_GAIN:
            place, gain, alpha = self._best_revision()
            if gain > max(add_gain - 1e-9, TOLERANCE) or (alpha == math.inf and gain > add_gain):
                return partial(self._revise, place, alpha)
        return partial(self._add, column) if add_gain > TOLERANCE else None

    def _best_addition(self) -> tuple[int, float]:
        if self.size == len(self.columns):
            return 0, 0.0
        distinct = self.sparsity > LEAST_NOVELTY / self.noise
        ratio = self.quality**2 / np.where(distinct, self.sparsity, np.inf)
        ratio[self.columns[: self.size]] = 0
        column = int(ratio.argmax())
        best = max(float(ratio[column]), 1.0)
        return column, (best - 1 - math.log(best)) / 2

    def _best_revision(self) -> tuple[int, float, float]:
        """The kept column that gains most from a new alpha, which is infinite to delete it."""
        alpha, variance = self.alpha[: self.size], self.sigma.diagonal()
        # s and q taken from the posterior are free of the cancellation in alpha S / (alpha - S).
        determined = np.maximum(1 - alpha * variance, 1e-12)
        signal = self.mu**2 / variance
        ratio = np.maximum(signal / determined, 1)
        gains = ratio - signal - np.log(ratio * alpha * variance)
        place = int(gains.argmax())
        excess = float(ratio[place]) - 1
        best = determined[place] / variance[place] / excess if excess else math.inf
        return place, (float(gains[place]) - 1) / 2, best

    def _add(self, column: int) -> None:
        size, row = self.size, self.moments.gram[column]
        s, q = self.sparsity[column], self.quality[column]
        alpha = s * s / (q * q - s)
        variance = 1 / (alpha + s)
        weight = variance * q
        overlap = self.sigma @ self.gram_rows[:size, column] / self.noise
        fresh = (row - overlap @ self.gram_rows[:size]) / self.noise
        self.sparsity -= variance * fresh**2
        self.quality -= weight * fresh
        change = np.append(overlap, -1.0)
        sigma = variance * change[:, None] * change
        sigma[:size, :size] += self.sigma
        self.sigma, self.mu = sigma, np.append(self.mu - weight * overlap, weight)
        self.columns[size], self.alpha[size], self.gram_rows[size] = column, alpha, row
        self.size += 1

    def _revise(self, place: int, alpha: float) -> None:
        spread, weight = self.sigma[place].copy(), self.mu[place]
        kappa = 1 / (spread[place] + 1 / (alpha - self.alpha[place]))
        reach = (spread / self.noise) @ self.gram_rows[: self.size]
        self.sparsity += kappa * reach**2
        self.quality += kappa * weight * reach
        self.sigma -= kappa * spread[:, None] * spread
        self.mu -= kappa * weight * spread
        self.alpha[place] = alpha
        if alpha == math.inf:
            self._drop(place)

    def _drop(self, place: int) -> None:
        self.size = last = self.size - 1
        for values in (self.columns, self.alpha, self.gram_rows, self.mu, self.sigma, self.sigma.T):
            values[place] = values[last]
        self.sigma, self.mu = self.sigma[:last, :last], self.mu[:last]
