"""Choosing the kernel's hyperparameters by the marginal likelihood, with damped Newton steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.models.gp import GpKernel, inverse_factors

_MOST_STEPS = 100  # a guard only: the descent stops by itself
_LONGEST_STEP, _NEAR_BOUND = 2.0, 0.05  # in logarithms of the hyperparameters
LEAST_NOISE = 1e-4  # as a share of the target's variance
# For a0, a1, v0, b and each w, on standardised inputs and target. The bounds keep every
# covariance positive definite in double precision. The priors are log-normal.
_LOWEST = (1e-6, 1e-6, 1e-6, LEAST_NOISE, 1e-10)
_HIGHEST = (1e2, 1e2, 1e2, 1e1, 1e2)
_PRIOR_MEDIAN = (0.05, 0.01, 0.5, 0.2, 3.0)
_PRIOR_SPREAD = (1.5, 2.0, 1.0, 1.5, 2.5)
# Gains in log probability that are not worth another step.
_QUICK, _ROUGH, _FINE = 4.0, 0.02, 1e-4
_SCREENED_SAMPLES = 400  # enough to tell the likelihood's peaks apart
_STARTS = (0.3, 1.3, 5.0)  # times the prior's median relevance


class ValueAndDerivatives(NamedTuple):
    """Each problem's value, gradient and a positive semi-definite stand-in for its Hessian."""

    value: Floats
    gradient: Floats
    curvature: Floats


Objective = Callable[[Floats, Ints], ValueAndDerivatives]
"""Takes one point for each of the problems whose numbers are given."""


def minimise(
    objective: Objective,
    start: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    last_step: bool = False,
) -> Floats:
    """Descend from each row of `start` until a step promises to gain less than `tolerance`.

    Every problem takes its own steps and stops by itself, whatever others share the call.
    With `last_step`, that small step is still taken, without trying it.
    """
    point = start.copy()
    active = np.arange(len(point))
    slope = objective(point, active)
    share = np.ones(len(point))
    for _ in range(_MOST_STEPS):
        step = _newton_step(point, slope, low, high) * share[:, None]
        active = np.flatnonzero(-0.5 * np.vecdot(step, slope.gradient) > tolerance)
        if not active.size:
            return np.clip(point + step, low, high) if last_step else point
        trial = np.clip(point[active] + step[active], low, high)
        found = objective(trial, active)
        better = found.value < slope.value[active]
        moved = active[better]
        point[moved] = trial[better]
        for known, new in zip(slope, found, strict=True):
            known[moved] = new[better]
        share[active] = np.minimum(share[active] * np.where(better, 2.0, 0.3), 1.0)
    return point


def _newton_step(point: Floats, slope: ValueAndDerivatives, low: Floats, high: Floats) -> Floats:
    """The step over the free coordinates. One pressed close to a bound goes onto it instead.

    Damping each coordinate by its own gradient keeps a flat direction from taking the whole step,
    and fades as the minimum nears.
    """
    to_bound = np.where(slope.gradient > 0, low, high) - point
    held = np.abs(to_bound) < _NEAR_BOUND
    gradient = np.where(held, 0.0, slope.gradient)
    damping = np.abs(gradient) / _LONGEST_STEP + np.where(held, 1e12, 1e-8)
    curvature = slope.curvature + damping[:, :, None] * np.eye(point.shape[1])
    step = -np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
    longest = np.abs(step).max(axis=1, keepdims=True)
    return np.where(held, to_bound, step * (_LONGEST_STEP / np.maximum(longest, _LONGEST_STEP)))


def fit_kernel(inputs: Floats, y: Floats, quick: bool = False) -> GpKernel:
    """The most probable kernel for each process. `y` is (processes, samples).

    A `quick` search ends with one untried step once it is near, which predicts as well.
    """
    centre = _prior_centre(inputs)
    precision = _per_parameter(_PRIOR_SPREAD, inputs.shape[2]) ** -2

    def objective(theta: Floats, which: Ints) -> ValueAndDerivatives:
        fit = negative_log_likelihood(theta, inputs[which], y[which])
        away = theta - centre[which]
        return ValueAndDerivatives(
            fit.value + 0.5 * np.vecdot(away * precision, away),
            fit.gradient + away * precision,
            fit.curvature + np.diag(precision),
        )

    tolerance = _QUICK if quick else _ROUGH
    return GpKernel.from_logs(minimise(objective, centre, *_bounds(inputs), tolerance, quick))


def likeliest_kernel(inputs: Floats, y: Floats) -> GpKernel:
    """The kernel of highest likelihood for a stack of one process, with no priors.

    Without them the likelihood often has several peaks. So it is climbed roughly from a few
    relevances, on a few hundred samples, and only the highest climb is finished, on all.
    """
    centre, bounds = _prior_centre(inputs), _bounds(inputs)
    relevance = _per_parameter((0, 0, 0, 0, 1), inputs.shape[2])
    starts = np.vstack([centre + np.log(times) * relevance for times in _STARTS])
    every = -(-y.shape[1] // _SCREENED_SAMPLES)

    def rough(theta: Floats, which: Ints) -> ValueAndDerivatives:
        copies = np.zeros_like(which)
        return negative_log_likelihood(theta, inputs[copies, ::every], y[copies, ::every])

    def whole(theta: Floats, which: Ints) -> ValueAndDerivatives:
        return negative_log_likelihood(theta, inputs, y)

    peaks = minimise(rough, starts, *bounds, _ROUGH)
    best = peaks[[rough(peaks, np.arange(len(peaks))).value.argmin()]]
    return GpKernel.from_logs(minimise(whole, best, *bounds, _FINE))


def _prior_centre(inputs: Floats) -> Floats:
    """The logs of the priors' medians. The columns in use share one median relevance."""
    theta = np.tile(np.log(_per_parameter(_PRIOR_MEDIAN, inputs.shape[2])), (len(inputs), 1))
    used = inputs.any(axis=1).sum(axis=1, keepdims=True)
    theta[:, 4:] -= np.log(np.maximum(used, 1))
    return theta


def negative_log_likelihood(theta: Floats, inputs: Floats, y: Floats) -> ValueAndDerivatives:
    """Its value, gradient and average information in the logs of the hyperparameters.

    With `alpha = C^-1 y` and `u_i = dC/dtheta_i alpha`, the gradient is
    `(tr(C^-1 dC/dtheta_i) - alpha' u_i) / 2`, and the average information `u_i' C^-1 u_j / 2`
    stands in for the Hessian at almost no cost (Gilmour, Thompson and Cullis, 1995).
    """
    kernel = GpKernel.from_logs(theta)
    radial = kernel.radial(inputs, inputs)
    covariance = kernel.linear(inputs, inputs)
    covariance += radial
    root = inverse_factors(kernel.add_noise(covariance))
    whitened = root @ y[:, :, None]
    alpha = root.mT @ whitened
    moves = root @ _derivatives_times(kernel, inputs, radial, alpha)
    value = 0.5 * (whitened**2 + np.log(2 * np.pi)).sum(axis=(1, 2))
    value -= np.log(np.einsum("mii->mi", root)).sum(axis=1)
    traces = _derivative_traces(kernel, inputs, radial, root.mT @ root)
    return ValueAndDerivatives(
        value, 0.5 * (traces - (whitened.mT @ moves)[:, 0]), 0.5 * (moves.mT @ moves)
    )


def _derivatives_times(kernel: GpKernel, s: Floats, radial: Floats, alpha: Floats) -> Floats:
    """`dC/dtheta_i alpha` in columns. Expanding `(s_i - s_j)^2` spares a matrix for each w."""
    width = s.shape[2]
    squares = s * s
    sums = radial @ (np.concatenate([np.ones_like(alpha), s, squares], axis=2) * alpha)
    plain, first, second = sums[:, :, :1], sums[:, :, 1 : 1 + width], sums[:, :, 1 + width :]
    columns = np.empty((*s.shape[:2], 4 + width))
    columns[:, :, 0] = kernel.offset * alpha.sum(axis=1)
    columns[:, :, 1:2] = s @ (kernel.slope[:, None] * (s.mT @ alpha))
    columns[:, :, 2:3] = plain
    columns[:, :, 3:4] = kernel.noise[:, None] * alpha
    columns[:, :, 4:] = kernel.relevance[:, None] * (2 * s * first - squares * plain - second)
    return columns


def _derivative_traces(kernel: GpKernel, s: Floats, radial: Floats, precision: Floats) -> Floats:
    """`tr(C^-1 dC/dtheta_i)`. It overwrites `precision`, which is `C^-1`."""
    basis = np.concatenate([np.ones_like(s[:, :, :1]), s], axis=2)
    linear = np.vecdot((precision @ basis).mT, basis.mT)
    noise = kernel.noise * np.einsum("mii->m", precision)[:, None]
    precision *= radial
    sums = precision @ basis
    plain, first = sums[:, :, :1], sums[:, :, 1:]
    parts = [
        kernel.offset * linear[:, :1],
        kernel.slope * linear[:, 1:].sum(axis=1, keepdims=True),
        plain.sum(axis=1),
        noise,
        2 * kernel.relevance * np.vecdot(s.mT, (first - s * plain).mT),
    ]
    return np.concatenate(parts, axis=1)


def _bounds(inputs: Floats) -> tuple[Floats, Floats]:
    width = inputs.shape[2]
    return np.log(_per_parameter(_LOWEST, width)), np.log(_per_parameter(_HIGHEST, width))


def _per_parameter(values: tuple[float, ...], width: int) -> Floats:
    return np.array(values[:4] + values[4:] * width)
