"""Least-squares support vector regression (Suykens, 1999), tuned by leave-one-out, in stacks."""

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.models.gp import GpKernel, inverse_factors
from tuyere.engine.models.rbf import gammas

WIDTHS, RIDGES = 4, (10.0, 1.0, 0.1, 0.01, 0.001)  # the grid tried, smoothest first


def tuned_lssvr(inputs: Floats, y: Floats, queries: Floats) -> tuple[Floats, Floats]:
    """Each sample set's answer to its one query, and the leave-one-out error behind that answer.

    `inputs` is (sets, samples, columns) and `queries` (sets, 1, columns). Every set chooses its own
    kernel width and ridge. Columns of zeros are padding.
    """
    used = np.maximum(inputs.any(axis=1).sum(axis=1, keepdims=True), 1)
    one = np.ones((len(y), 1))
    answers, errors = [], []
    for gamma in gammas(1, WIDTHS):
        kernel = GpKernel(one, one, one, one, gamma / used * np.ones(inputs.shape[2]))
        gram, cross = kernel.radial(inputs, inputs), kernel.radial(queries, inputs)[:, 0]
        for ridge in RIDGES:
            alpha, bias, residuals = solve_lssvr(gram, y, ridge)
            answers.append(np.vecdot(cross, alpha) + bias)
            errors.append(np.mean(residuals**2, axis=1))
    return least_error(np.array(answers), np.array(errors))


def least_error(answers: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """From (choices, sets), each set's best answer and its error. The first wins a near tie."""
    best = (errors <= errors.min(axis=0) * (1 + 1e-9)).argmax(axis=0), np.arange(errors.shape[1])
    return answers[best], errors[best]


def solve_lssvr(gram: Floats, y: Floats, ridge: float) -> tuple[Floats, Floats, Floats]:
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
