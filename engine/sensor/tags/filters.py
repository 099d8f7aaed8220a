"""A cascade of first-order filters on each tag. Together its stages span dead time and lag."""

import numpy as np
from scipy.linalg import lapack

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.spacing import SamplingIntervals

FILTERS = 6


def time_constants(pace: SamplingIntervals, reach: float = 0.0) -> Floats:
    """From about one row to a few lab intervals, and at least far enough to delay by `reach`."""
    first = max(pace.step, pace.interval / 60)
    return np.geomspace(first, max(8 * pace.step, 2 * pace.interval, reach), FILTERS)


class Cascade:
    """Filters rows as they come, by the real time between them."""

    def __init__(self, constants: Floats) -> None:
        self._constants = constants
        self._time = -np.inf
        self._last: Floats | None = None

    def run(self, time: Floats, values: Floats) -> Floats:
        """Shape (rows, tags, stages). Stage 0 is the tag itself.

        Each filter `y[i] - a[i] y[i-1] = (1 - a[i]) x[i]` is a bidiagonal system that LAPACK solves
        row by row, so the result is the same to the bit however the rows are cut into calls.
        """
        stages = np.empty((len(self._constants) + 1, values.shape[1], len(time) + 1))
        stages[:, :, 0] = 0.0 if self._last is None else self._last
        stages[0, :, 1:] = values.T
        elapsed = np.diff(time, prepend=self._time)
        bands = np.ones((2, len(time) + 1), order="F")
        for stage, constant in enumerate(self._constants if values.shape[1] else (), 1):
            kept = np.exp(-elapsed / constant)
            bands[1, :-1] = -kept
            np.multiply(stages[stage - 1, :, 1:], 1 - kept, out=stages[stage, :, 1:])
            stages[stage] = lapack.dtbtrs(bands, stages[stage].T, uplo="L", diag="U")[0].T
        self._time, self._last = time[-1], stages[:, :, -1].copy()
        return np.ascontiguousarray(stages[:, :, 1:].T)


def mixes(constants: Floats, step: float, delays: Floats, lags: Floats) -> Floats:
    """For each dead time and lag, the mix of stages (summing to 1) with the nearest step response.

    Shape (len(delays), stages).
    """
    since = np.geomspace(step, 6 * constants.sum() + step, 200) - step
    before_and_since = np.r_[-step, since]
    unit_step = np.r_[0.0, np.ones(len(since))][:, None]
    responses = Cascade(constants).run(before_and_since, unit_step)[1:, 0]
    moving = np.maximum(since[:, None] + step - delays, 0.0)
    wanted = 1 - np.exp(-moving / np.maximum(lags, 1e-3 * step))
    # The ridge keeps the mix from amplifying noise for the sake of a sharp edge.
    gram = responses.T @ responses + 0.1 * np.eye(responses.shape[1])
    mix = np.linalg.solve(gram, responses.T @ wanted).T
    return np.asarray(mix / mix.sum(axis=1, keepdims=True))
