"""What no tag explains in the lab results: noise, a passing disturbance, and drift.

    result - tags' effect = disturbance + level + noise

The disturbance fades exponentially. The level is a random walk whose slope is one too. These three
states have a banded precision matrix, so every solve takes time in proportion to the results.
Times are in lab intervals, and variances in shares of the results' variance.
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.optimize import minimize

from tuyere.engine.core.arrays import Floats

# Median and spread of each log-normal prior.
_PRIORS = np.array(
    [
        (0.02, 3.0),  # noise variance
        (0.03, 3.0),  # disturbance variance
        (4.0, 1.0),  # and time
        (3e-4, 3.0),  # variance that the level gains in a lab interval
        (1e-8, 3.5),  # and its slope
    ]
)
_REACH = 2.7  # prior deviations; further out the precision matrix loses too many digits
_START = (100.0, 0.01)  # variances of the first level and slope, wide enough to say nothing
_CLOSEST = 0.02  # results drawn closer together count as this far apart
_SEEN = np.array([1.0, 1.0, 0.0])  # the states that a result shows


class Disturbance:
    """The covariance `K` of the unexplained part of results drawn at `times`."""

    def __init__(self, times: Floats, sizes: Floats) -> None:
        self.times, self.sizes, self.noise = times, sizes, float(sizes[0])
        carried, gained = _transition(np.diff(times).clip(min=_CLOSEST), sizes)
        inverse, log_determinant = _invert(np.r_[np.diag([sizes[1], *_START])[None], gained])
        below = -inverse[1:] @ carried
        blocks = inverse + np.outer(_SEEN, _SEEN) / self.noise
        blocks[:-1] -= carried.transpose(0, 2, 1) @ below
        bands = np.zeros((6, 3 * len(times)))
        for column in range(3):
            bands[: 3 - column, column::3] = blocks[:, column:, column].T
            bands[3 - column : 6 - column, column:-3:3] = below[:, :, column].T
        self._factor = cholesky_banded(bands, lower=True, check_finite=False)
        self.log_determinant = float(
            2 * np.log(self._factor[0]).sum() + log_determinant + len(times) * np.log(self.noise)
        )

    def solve(self, columns: Floats) -> Floats:
        """`K^-1 columns`."""
        states = self._states(columns)
        return np.asarray((columns - states[0::3] - states[1::3]) / self.noise)

    def level(self, unexplained: Floats) -> Floats:
        """The part of these that is drift."""
        return self._states(unexplained)[1::3]

    def ahead(self, time: float) -> tuple[Floats, float]:
        """For a result drawn after the last: its predictor's weights and its error variance."""
        span = np.array([max(time - self.times[-1], _CLOSEST)])
        carried, gained = (each[0] for each in _transition(span, self.sizes))
        wanted = np.r_[np.zeros(3 * len(self.times) - 3), _SEEN @ carried]
        spread = self._solve_states(wanted)
        variance = wanted @ spread + _SEEN @ gained @ _SEEN + self.noise
        return (spread[0::3] + spread[1::3]) / self.noise, float(variance)

    def surprises(self, unexplained: Floats) -> Floats:
        """How far each result lies from what all the others say, in standard deviations."""
        inverse = self.solve(np.eye(len(self.times)))
        return np.asarray(inverse @ unexplained / np.sqrt(inverse.diagonal()))

    def _states(self, columns: Floats) -> Floats:
        shown = np.zeros((3 * len(columns), *columns.shape[1:]), order="F")
        shown[0::3] = shown[1::3] = columns / self.noise
        return self._solve_states(shown)

    def _solve_states(self, right: Floats) -> Floats:
        return np.asarray(cho_solve_banded((self._factor, True), right, check_finite=False))


def fit_disturbance(
    times: Floats, targets: Floats, columns: Floats, precision: Floats, start: Floats | None
) -> tuple[Disturbance, float]:
    """The most probable disturbance, and its negative log posterior.

    The coefficients of `columns`, of mean zero and this prior `precision`, are integrated out.
    """
    centre, spread = np.log(_PRIORS[:, 0]), _PRIORS[:, 1]
    both = np.column_stack([columns, targets])

    def cost(deviations: Floats) -> float:
        disturbance = Disturbance(times, np.exp(centre + spread * deviations))
        gram = both.T @ disturbance.solve(both)
        inner, shared = gram[:-1, :-1] + np.diag(precision), gram[:-1, -1]
        misfit = gram[-1, -1] - shared @ np.linalg.solve(inner, shared)
        volume = disturbance.log_determinant + np.linalg.slogdet(inner)[1]
        return float(misfit + volume + deviations @ deviations) / 2

    first = np.zeros(len(centre)) if start is None else (np.log(start) - centre) / spread
    found = minimize(
        cost,
        first,
        method="L-BFGS-B",
        bounds=[(-_REACH, _REACH)] * len(centre),
        options={"eps": 1e-3, "ftol": 1e-4, "gtol": 0.3, "maxfun": 120},
    )
    return Disturbance(times, np.exp(centre + spread * found.x)), float(found.fun)


def _transition(spans: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """For each span, the matrix that carries the states over it and the covariance they gain."""
    _, disturbance, memory, level, slope = sizes
    carried, gained = np.zeros((2, len(spans), 3, 3))
    carried[:, 0, 0] = np.exp(-spans / memory)
    carried[:, 1, 1] = carried[:, 2, 2] = 1.0
    carried[:, 1, 2] = spans
    gained[:, 0, 0] = -disturbance * np.expm1(-2 * spans / memory)
    gained[:, 1, 1] = level * spans + slope * spans**3 / 3
    gained[:, 1, 2] = gained[:, 2, 1] = slope * spans**2 / 2
    gained[:, 2, 2] = slope * spans
    return carried, gained


def _invert(gained: Floats) -> tuple[Floats, float]:
    """The inverses, and the sum of log determinants. The first state is apart from the others."""
    pair = gained[:, 1, 1] * gained[:, 2, 2] - gained[:, 1, 2] ** 2
    inverse = np.zeros_like(gained)
    inverse[:, 0, 0] = 1 / gained[:, 0, 0]
    inverse[:, 1, 1], inverse[:, 2, 2] = gained[:, 2, 2] / pair, gained[:, 1, 1] / pair
    inverse[:, 1, 2] = inverse[:, 2, 1] = -gained[:, 1, 2] / pair
    return inverse, float(np.log(gained[:, 0, 0] * pair).sum())
