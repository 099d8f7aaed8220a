"""Choosing the kernel's hyperparameters by the marginal likelihood, under weak priors."""

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.models.cholesky import inverse_factors
from tuyere.engine.models.gp_kernel import Kernel
from tuyere.engine.models.newton import Slope, minimise

LEAST_NOISE = 1e-4
# For a0, a1, v0, b and each w, on standardised inputs and target. The bounds keep every
# covariance positive definite in double precision. The priors are log-normal.
_LOWEST = (1e-6, 1e-6, 1e-6, LEAST_NOISE, 1e-10)
_HIGHEST = (1e2, 1e2, 1e2, 1e1, 1e2)
_PRIOR_MEDIAN = (0.05, 0.01, 0.5, 0.2, 3.0)
_PRIOR_SPREAD = (1.5, 2.0, 1.0, 1.5, 2.5)
# Gains in log probability that are not worth another step.
_ROUGH, _FINE = 0.02, 1e-4
_SCREENED_SAMPLES = 400
_STARTS = (0.3, 1.3, 5.0)  # times the prior's median relevance


def fit_kernel(inputs: Floats, y: Floats) -> Kernel:
    """The most probable kernel for each process. `y` is (processes, samples)."""
    centre = _prior_centre(inputs)
    precision = _per_parameter(_PRIOR_SPREAD, inputs.shape[2]) ** -2

    def objective(theta: Floats, which: Ints) -> Slope:
        fit = negative_log_likelihood(theta, inputs[which], y[which])
        away = theta - centre[which]
        return Slope(
            fit.value + 0.5 * np.vecdot(away * precision, away),
            fit.gradient + away * precision,
            fit.curvature + np.diag(precision),
        )

    return Kernel.from_logs(minimise(objective, centre, *_bounds(inputs), _ROUGH))


def likeliest_kernel(inputs: Floats, y: Floats) -> Kernel:
    """The kernel of highest likelihood for a stack of one process, with no priors.

    Without them the likelihood often has several peaks. So it is climbed roughly from a few
    relevances, on a few hundred samples, and only the highest climb is finished, on all.
    """
    centre, bounds = _prior_centre(inputs), _bounds(inputs)
    relevance = _per_parameter((0, 0, 0, 0, 1), inputs.shape[2])
    starts = np.vstack([centre + np.log(times) * relevance for times in _STARTS])
    every = -(-y.shape[1] // _SCREENED_SAMPLES)

    def rough(theta: Floats, which: Ints) -> Slope:
        copies = np.zeros_like(which)
        return negative_log_likelihood(theta, inputs[copies, ::every], y[copies, ::every])

    def whole(theta: Floats, which: Ints) -> Slope:
        return negative_log_likelihood(theta, inputs, y)

    peaks = minimise(rough, starts, *bounds, _ROUGH)
    best = peaks[[rough(peaks, np.arange(len(peaks))).value.argmin()]]
    return Kernel.from_logs(minimise(whole, best, *bounds, _FINE))


def _prior_centre(inputs: Floats) -> Floats:
    """The logs of the priors' medians. The columns in use share one median relevance."""
    theta = np.tile(np.log(_per_parameter(_PRIOR_MEDIAN, inputs.shape[2])), (len(inputs), 1))
    used = inputs.any(axis=1).sum(axis=1, keepdims=True)
    theta[:, 4:] -= np.log(np.maximum(used, 1))
    return theta


def negative_log_likelihood(theta: Floats, inputs: Floats, y: Floats) -> Slope:
    """Its value, gradient and average information in the logs of the hyperparameters.

    With `alpha = C^-1 y` and `u_i = dC/dtheta_i alpha`, the gradient is
    `(tr(C^-1 dC/dtheta_i) - alpha' u_i) / 2`, and the average information `u_i' C^-1 u_j / 2`
    stands in for the Hessian at almost no cost (Gilmour, Thompson and Cullis, 1995).
    """
    kernel = Kernel.from_logs(theta)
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
    return Slope(value, 0.5 * (traces - (whitened.mT @ moves)[:, 0]), 0.5 * (moves.mT @ moves))


def _derivatives_times(kernel: Kernel, s: Floats, radial: Floats, alpha: Floats) -> Floats:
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


def _derivative_traces(kernel: Kernel, s: Floats, radial: Floats, precision: Floats) -> Floats:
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
