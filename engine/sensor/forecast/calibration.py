"""What arrived results teach about each horizon: how far to trust the GP, and the band's width.

Every array has an entry for each horizon, and no horizon affects another.
"""

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints

MEMORY = 0.997
"""What an error still counts after one more result. Small gains show only over hundreds."""
START, CAUTION, LEAST_CAUTION = 0.5, 10.0, 1.0
"""The weight before any error is known, and how many results that belief is worth: with changes of
the usual size, and with changes as large as the usual error."""
NO_TRUST, FULL_TRUST = 0.0, 2.0
"""The gain over the held estimate, in standard errors, up to which no change is forecast, and from
which all of it is."""
INFORMED_FROM, INFORMED_GAIN = 1.0, 0.02
"""A forecast knows something if it gains so many standard errors, and this share of the error."""

MISS = 0.05  # the share of results that the band may miss
ERRORS, PRIOR_ERRORS = 400, 8
"""The latest errors whose quantiles give the band, and how many `HEAVY_TAILED` counts for."""
HEAVY_TAILED = np.array([0.8, 2.8])
"""The median and the 95% quantile of a heavy-tailed error's size, over its mean size."""
LEVEL_GAIN, LARGEST_ERROR = 0.04, 5.0
"""The filter of the mean error, and the most that one error counts, in units of its scale."""
STEERING, MOST_STEERED = 0.1, (-0.5, 0.5)
"""Each miss widens the band by this logarithm, and 19 hits take that back."""


class ChangeWeights:
    """How much of the change that the GP expects is added to the estimate.

    The `weights` minimise the discounted absolute error, as reweighted least squares. `trust` then
    scales the weighted change by the evidence that it has beaten no change at all.
    """

    def __init__(self, overlap: Floats) -> None:
        """`overlap` is how many results in a row share a forecast's period, and so its luck."""
        self._overlap, self.weights = overlap, np.full(len(overlap), START)
        self._sums = np.zeros((6, len(overlap)))
        self.trust, self.informed = np.zeros(len(overlap)), np.zeros(len(overlap), dtype=bool)

    def learn(self, at: Ints, change: Floats, weighted: Floats, actual: Floats) -> None:
        """One result, for the horizons `at`. All three are measured from the held estimate."""
        error = np.abs(actual - weighted)
        gain = np.abs(actual) - error
        count, errors, gains, variance, squares, products = sums = MEMORY * self._sums[:, at]
        count += 1
        errors += error
        gains += gain
        variance[:] = MEMORY * variance + self._overlap[at] * gain**2
        evidence = gains / np.sqrt(np.where(variance > 0, variance, np.inf))
        self.trust[at] = ((evidence - NO_TRUST) / (FULL_TRUST - NO_TRUST)).clip(0.0, 1.0)
        self.informed[at] = (evidence > INFORMED_FROM) & (gains > INFORMED_GAIN * errors)

        usual = np.where(errors > 0, errors / count, np.inf)
        scaled = change / (usual * (error + 0.5 * usual))
        squares += scaled * change
        products += scaled * actual
        ridge = LEAST_CAUTION + CAUTION * squares / count
        self.weights[at] = ((products + ridge * START) / (squares + ridge)).clip(0.0, 1.0)
        self._sums[:, at] = sums


class HorizonBands:
    """Half-width = a row's `scale` x a quantile of past errors over their own scale.

    `widths` has the 50% and the 95% quantile. Errors are measured on the warped target.
    """

    def __init__(self, overlap: Floats, spread: float) -> None:
        """Until errors are known, they are taken to be as large as the results' own `spread`.

        `overlap` is as for `ChangeWeights`: so many errors in a row count as one.
        """
        self._overlap, horizons = overlap, len(overlap)
        self._level = np.full(horizons, spread)
        self._errors = np.full((horizons, ERRORS), np.inf)
        self._count = np.zeros(horizons, dtype=np.intp)
        self._steered = np.zeros(horizons)
        self.widths = np.tile(HEAVY_TAILED, (horizons, 1))

    def scale(self, half_width: Floats) -> Floats:
        """Shape (rows, horizons): the mean error, drawn towards what each row's own band says."""
        own = half_width[:, None] / HEAVY_TAILED[1]
        return np.asarray(np.sqrt((own**2 + self._level**2) / 2))

    def learn(self, at: Ints, error: Floats, scale: Floats, half_width: Floats) -> None:
        """One result's error at the horizons `at`, and the scale and 95% band each had."""
        missed = error > half_width
        self._steered[at] = (
            self._steered[at] + STEERING / self._overlap[at] * (missed - MISS)
        ).clip(*MOST_STEERED)
        self._errors[at, self._count[at] % ERRORS] = error / scale
        self._count[at] += 1
        count, level = np.minimum(self._count[at], ERRORS)[:, None], self._level[at]
        gain = np.maximum(LEVEL_GAIN / self._overlap[at], 1 / (count[:, 0] + 2))
        self._level[at] += gain * (np.minimum(error, LARGEST_ERROR * scale) - level)
        ranks = np.minimum(np.ceil((count + 1) * [0.5, 1 - MISS]).astype(np.intp), count) - 1
        own = np.take_along_axis(np.sort(self._errors[at]), ranks, axis=1)
        worth = count / self._overlap[at, None]
        self.widths[at] = (worth * own + PRIOR_ERRORS * HEAVY_TAILED) / (worth + PRIOR_ERRORS)
        self.widths[at, 1] *= np.exp(self._steered[at])
