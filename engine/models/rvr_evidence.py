"""Sparse Bayesian regression: columns are added one by one, as by Tipping and Faul (2003), and
their priors are re-estimated all at once, as by Tipping (2001).

The data enter only through their Gram matrix, so the search costs the same however many rows
there are. Additions extend a Cholesky factor, which keeps its digits with nearly collinear columns.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrmm

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress
from tuyere.engine.models.gp import inverse_factors

TOLERANCE = 0.01  # the least gain in log evidence worth a step
LEAST_NOISE = 1e-6  # as a share of the target's variance
LEAST_NOVELTY = 1e-7  # a column with less outside the span of those kept would add only rounding
EAGER_NOISE, EAGER_STEPS = 1e-3, 20  # so little noise makes the first steps add columns freely
MOST_VECTORS, MOST_ROUNDS = 500, 100  # these bound the time on a target that is nearly noise-free
LEAST_ADDITIONS, REVISIONS = 10, 3  # allowed in a round, so that the two take about equal time
_SETTLED_NOISE = 0.01  # a smaller relative change of the noise is not worth another round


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
    """Take rounds of additions and of revisions, until neither is worth making.

    Wide kernels follow a bend only in groups, none of whose members would be added alone. An
    `eager` search starts with too little noise and too many columns, and deletes the needless.
    """
    search = _EvidenceSearch(moments, EAGER_NOISE if eager else 0.5)
    if eager:
        search.add(min(EAGER_STEPS, moments.rows // 4))
        search.update_noise()
    for done in range(MOST_ROUNDS):
        progress(done / (done + 20), "Choosing relevance vectors")
        size = len(search.columns)
        most = max(LEAST_ADDITIONS, size // 2)
        moved = search.add(most)
        if len(search.columns) == size + most:
            # Revising while additions still come freely would stop at a lower peak.
            search.update_noise()
            continue
        for _ in range(REVISIONS):
            if not search.revise():
                break
            moved = True
        if not moved:
            break
    return RelevanceVectors(search.columns, search.alpha, search.noise)


class _EvidenceSearch:
    """The columns kept, with their priors `alpha` and the posterior mean `mu` of their weights.

    The posterior covariance is `noise * root' root`, and `variance` is its diagonal.
    """

    def __init__(self, moments: GramMoments, noise: float) -> None:
        self.moments, self.noise = moments, noise
        self.columns: Ints = np.empty(0, dtype=np.intp)
        self.alpha: Floats = np.empty(0)
        self.solve()

    def solve(self) -> None:
        """Work out the posterior for the present columns, priors and noise."""
        matrix = self.moments.gram[self.columns[:, None], self.columns]
        matrix.flat[:: len(matrix) + 1] += self.noise * self.alpha
        self.root: Floats = inverse_factors(matrix[None])[0] if len(matrix) else matrix
        self.mu: Floats = (self.root @ self.moments.projection[self.columns]) @ self.root
        self.variance: Floats = self.noise * np.vecdot(self.root.T, self.root.T)

    def best_noise(self) -> float:
        """|y - Phi mu|^2 / (N - sum g), the constant counting as one well-determined weight."""
        pull = self.moments.projection[self.columns] + self.noise * self.alpha * self.mu
        residual = self.moments.energy - float(self.mu @ pull)
        determined = 1 + len(self.columns) - float(self.alpha @ self.variance)
        return max(residual / max(self.moments.rows - determined, 1), LEAST_NOISE)

    def update_noise(self) -> None:
        """Re-estimate the noise alone."""
        self.noise = self.best_noise()
        self.solve()

    def add(self, most: int) -> bool:
        """Add up to `most` columns, each the best given those before. False if none helps.

        `novelty` and `quality` are each column's S and Q, times the noise.
        """
        gram, size = self.moments.gram, len(self.columns)
        room = min(size + most, len(gram), MOST_VECTORS, self.moments.rows - 2)
        if room <= size:
            return False
        spanned, rows = np.empty((room, len(gram))), gram[self.columns]
        quality = self.moments.projection - self.mu @ rows
        spanned[:size] = dtrmm(1.0, self.root.T, rows.T, side=1, overwrite_b=True).T
        novelty = gram.diagonal() - np.einsum("ij,ij->j", spanned[:size], spanned[:size])
        novelty[self.columns] = 0
        columns, alphas = [], []
        for at in range(size, room):
            ratios = quality * quality / novelty.clip(LEAST_NOVELTY) * (novelty > LEAST_NOVELTY)
            column = ratios.argmax()
            ratio = max(float(ratios[column]) / self.noise, 1.0)
            if ratio - 1 - math.log(ratio) <= 2 * TOLERANCE:
                break
            ridge = float(novelty[column]) / (ratio - 1)
            pivot = math.sqrt(ridge * ratio)
            spanned[at] = row = (gram[column] - spanned[:at, column] @ spanned[:at]) / pivot
            quality -= quality[column] / pivot * row
            novelty -= row * row
            novelty[column] = 0
            columns.append(column)
            alphas.append(ridge / self.noise)
        if columns:
            self.columns = np.concatenate([self.columns, columns])
            self.alpha = np.concatenate([self.alpha, alphas])
            self.solve()
        return bool(columns)

    def revise(self) -> bool:
        """Delete needless columns, and re-estimate priors and noise. False if all are settled."""
        noise, size = self.best_noise(), len(self.columns)
        determined, signal = self._determined_and_signal()
        if (signal <= determined).any():
            self._delete_needless()
            determined, signal = self._determined_and_signal()
        # What each column would gain from its best alpha if the others kept theirs.
        ratio = np.maximum(signal / determined, 1 + 1e-9)
        gains = ratio - signal - np.log(ratio * self.alpha * self.variance) - 1
        settled = len(gains) == size and not (gains > 2 * TOLERANCE).any()
        if settled and abs(math.log(noise / self.noise)) < _SETTLED_NOISE:
            return False
        if len(gains):
            # Only one column may go all the way: neighbours that all did so would overshoot.
            best = gains.argmax()
            self.alpha = 1 / (ratio * self.variance)
            self.alpha[best] = determined[best] / self.variance[best] / (ratio[best] - 1)
        self.noise = noise
        self.solve()
        return True

    def _determined_and_signal(self) -> tuple[Floats, Floats]:
        """How far the data rather than the prior fix each weight, and its square over variance."""
        return np.maximum(1 - self.alpha * self.variance, 1e-12), self.mu * self.mu / self.variance

    def _delete_needless(self) -> None:
        """One at a time, since either of two similar columns is needless only beside the other."""
        kept = np.ones(len(self.columns), dtype=bool)
        root = self.root * math.sqrt(self.noise)
        while True:
            determined, signal = self._determined_and_signal()
            gains = (-np.log(self.alpha * self.variance) - signal) * (kept & (signal <= determined))
            place = gains.argmax()
            if gains[place] <= 0:
                break
            own = root[:, place].copy()
            shares = own @ root / self.variance[place]
            root -= own[:, None] * shares
            self.mu -= self.mu[place] * shares
            kept[place] = False
            self.variance = np.where(kept, np.vecdot(root.T, root.T), 1.0)
        self.columns, self.alpha = self.columns[kept], self.alpha[kept]
        self.mu, self.variance = self.mu[kept], self.variance[kept]
