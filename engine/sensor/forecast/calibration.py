"""What arrived results teach about each horizon: how far to trust the GP, and the band's width.

Every array has an entry for each horizon, and no horizon affects another.
"""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints

MEMORY = 0.997
"""What an error still counts after one more result. Small gains show only over hundreds."""
START, CAUTION, LEAST_CAUTION = np.array([0.5, 0.0]), 10.0, 1.0
"""The weights before any error is known, and how many results that belief is worth: of the usual
size of each change, and of the size of the usual error."""
NO_TRUST, FULL_TRUST = -0.5, 1.5
"""The gain over the held estimate, in standard errors, up to which no change is forecast, and from
which all of it is."""
INFORMED_FROM, INFORMED_GAIN = 1.0, 0.02
"""A forecast knows something if it gains so many standard errors, and this share of the error."""

MISS = 0.05  # the share of results that the band may miss
ERRORS, PRIOR_ERRORS = 400, 30
"""The latest errors whose quantiles give the band, and how many `HEAVY_TAILED` counts for."""
HEAVY_TAILED = np.array([0.8, 2.8])
"""The median and the 95% quantile of a heavy-tailed error's size, over its mean size."""
LEVEL_GAIN, LARGEST_ERROR = 0.04, 5.0
"""The filter of the mean error, and the most that one error counts, in units of its scale."""
STEERING, MOST_STEERED = 0.06, (-0.2, 0.5)
"""Each miss widens the band by this logarithm, and 19 hits take that back."""


class ChangeWeights:
    """Weighs two changes to the estimate: the GP's own, and the step from the estimate to the GP.

    The weights minimise the discounted absolute error, as reweighted least squares. `trust` then
    scales the weighted change by the evidence that it has beaten no change at all.
    """

    def __init__(self, horizons: int) -> None:
        self.weights = np.tile(START, (horizons, 1))
        self._squares, self._products = np.zeros((horizons, 2, 2)), np.zeros((horizons, 2))
        self._count, self._held, self._gain, self._gain_variance = np.zeros((4, horizons))
        self.trust, self.informed = np.zeros(horizons), np.zeros(horizons, dtype=bool)

    def learn(self, at: Ints, changes: Floats, weighted: Floats, actual: Floats) -> None:
        """One result, for the horizons `at`. All three are measured from the held estimate."""
        error = np.abs(actual - weighted)
        gain = np.abs(actual) - error
        self._count[at] = count = MEMORY * self._count[at] + 1
        self._held[at] = held = MEMORY * self._held[at] + np.abs(actual)
        self._gain[at] = gained = MEMORY * self._gain[at] + gain
        self._gain_variance[at] = variance = MEMORY**2 * self._gain_variance[at] + gain**2
        evidence = gained / np.sqrt(np.where(variance > 0, variance, np.inf))
        self.trust[at] = ((evidence - NO_TRUST) / (FULL_TRUST - NO_TRUST)).clip(0.0, 1.0)
        self.informed[at] = (evidence > INFORMED_FROM) & (gained > INFORMED_GAIN * held)

        usual = np.where(held > gained, (held - gained) / count, np.inf)
        scaled = changes / (usual * (error + 0.5 * usual))[:, None]
        self._squares[at] = MEMORY * self._squares[at] + scaled[:, :, None] * changes[:, None]
        self._products[at] = MEMORY * self._products[at] + scaled * actual[:, None]
        squares = self._squares[at]
        ridge = LEAST_CAUTION + CAUTION * np.einsum("hii->hi", squares) / count[:, None]
        squares += ridge[:, :, None] * np.eye(2)
        found = np.linalg.solve(squares, (self._products[at] + ridge * START)[:, :, None])
        self.weights[at] = found[:, :, 0].clip(0.0, 1.0)


class HorizonBands:
    """Half-width = a row's `scale` x a quantile of past errors over their own scale.

    `widths` has the 50% and the 95% quantile. Errors are measured on the warped target.
    """

    def __init__(self, horizons: int, spread: float) -> None:
        """Until errors are known, they are taken to be as large as the results' own `spread`."""
        self._level = np.full(horizons, spread)
        self._errors = np.full((horizons, ERRORS), np.inf)
        self._count = np.zeros(horizons, dtype=np.intp)
        self._steered = np.zeros(horizons)
        self.widths = np.tile(HEAVY_TAILED, (horizons, 1))

    def scale(self, half_width: Floats) -> Floats:
        """Shape (rows, horizons): the mean error, drawn towards what each row's own band says."""
        own = half_width[:, None] / HEAVY_TAILED[1]
        return np.asarray(np.sqrt((own**2 + self._level**2) / 2))

    def learn(self, at: Ints, error: Floats, scale: Floats) -> None:
        """One result's error at the horizons `at`, and the `scale` that each forecast had."""
        missed: Bools = error > scale * self.widths[at, 1]
        self._steered[at] = (self._steered[at] + STEERING * (missed - MISS)).clip(*MOST_STEERED)
        self._errors[at, self._count[at] % ERRORS] = error / scale
        self._count[at] += 1
        count, level = np.minimum(self._count[at], ERRORS)[:, None], self._level[at]
        gain = np.maximum(LEVEL_GAIN, 1 / (count[:, 0] + 2))
        self._level[at] += gain * (np.minimum(error, LARGEST_ERROR * scale) - level)
        ranks = np.minimum(np.ceil((count + 1) * [0.5, 1 - MISS]).astype(np.intp), count) - 1
        own = np.take_along_axis(np.sort(self._errors[at]), ranks, axis=1)
        self.widths[at] = (count * own + PRIOR_ERRORS * HEAVY_TAILED) / (count + PRIOR_ERRORS)
        self.widths[at, 1] *= np.exp(self._steered[at])
