"""Least-squares support vector regression (Suykens, 1999), tuned by leave-one-out, in stacks."""

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.models.gp import GpKernel, inverse_factors
from tuyere.engine.models.rbf import gammas

WIDTHS, RIDGES = 4, (10.0, 1.0, 0.1, 0.01, 0.001)  # the grid tried, smoothest first
QUICK_SAMPLES = 40  # enough to choose from so coarse a grid, whose cost is cubic in them


def tuned_lssvr(inputs: Floats, y: Floats, queries: Floats, quick: bool) -> tuple[Floats, Floats]:
    """Each sample set's answer to its one query, and the leave-one-out error behind that answer.

    `inputs` is (sets, samples, columns) and `queries` (sets, 1, columns). Every set chooses its own
    kernel width and ridge, if `quick` by its first samples alone. Columns of zeros are padding.
    """
    used = np.maximum(inputs.any(axis=1).sum(axis=1, keepdims=True), 1)
    widths, some = gammas(1, WIDTHS), slice(QUICK_SAMPLES if quick else None)
    errors = []
    for width in widths:
        gram = _kernel(width / used, inputs[:, some], inputs[:, some])
        errors += [
            np.mean(solve_lssvr(gram, y[:, some], ridge)[2] ** 2, axis=1) for ridge in RIDGES
        ]
    at_width, at_ridge = np.divmod(_first_best(np.array(errors)), len(RIDGES))
    gamma = widths[at_width, None] / used
    gram, ridge = _kernel(gamma, inputs, inputs), np.take(RIDGES, at_ridge)[:, None]
    alpha, bias, residuals = solve_lssvr(gram, y, ridge)
    answers = np.vecdot(_kernel(gamma, queries, inputs)[:, 0], alpha) + bias
    return answers, np.mean(residuals**2, axis=1)


def _kernel(gamma: Floats, a: Floats, b: Floats) -> Floats:
    one = np.ones_like(gamma)
    return GpKernel(one, one, one, one, gamma * np.ones(a.shape[2])).radial(a, b)


def _first_best(errors: Floats) -> Ints:
    """From (choices, sets), each set's choice of least error. The first wins a near tie."""
    best: Ints = (errors <= errors.min(axis=0) * (1 + 1e-9)).argmax(axis=0)
    return best


def least_error(answers: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """From (choices, sets), each set's best answer and its error."""
    best = _first_best(errors), np.arange(errors.shape[1])
    return answers[best], errors[best]


def solve_lssvr(gram: Floats, y: Floats, ridge: Floats | float) -> tuple[Floats, Floats, Floats]:
    """Solve `(K + ridge I) alpha + bias = y` with `sum(alpha) = 0`.

    Also gives each sample's residual had it been left out: its alpha over its diagonal element
    of the bordered system's inverse (Cawley and Talbot, 2004).
    """
    matrix = gram.copy()
    np.einsum("mii->mi", matrix)[...] += ridge
    root = inverse_factors(matrix)
    solved = root.mT @ (root @ np.stack([y, np.ones_like(y)], axis=2))
    of_y, of_ones = solved[:, :, 0], solved[:, :, 1]
    total = of_ones.sum(axis=1, keepdims=True)
    bias = of_y.sum(axis=1, keepdims=True) / total
    alpha = of_y - bias * of_ones
    diagonal = np.einsum("mij,mij->mj", root, root) - of_ones**2 / total
    return alpha, bias[:, 0], alpha / diagonal
