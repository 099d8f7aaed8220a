"""Damped Newton descent on many small, independent, bounded problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints

_MOST_STEPS = 100
_LONGEST_STEP = 2.0
_NEAR_BOUND = 0.05


class Slope(NamedTuple):
    """Each problem's value, gradient and a positive semi-definite stand-in for its Hessian."""

    value: Floats
    gradient: Floats
    curvature: Floats


Objective = Callable[[Floats, Ints], Slope]
"""Takes one point for each of the problems whose numbers are given."""


def minimise(
    objective: Objective, start: Floats, low: Floats, high: Floats, tolerance: float
) -> Floats:
    """Descend from each row of `start` until a step promises to gain less than `tolerance`.

    Every problem takes its own steps and stops by itself, whatever others share the call.
    """
    point = start.copy()
    active = np.arange(len(point))
    slope = objective(point, active)
    share = np.ones(len(point))
    for _ in range(_MOST_STEPS):
        step = _newton_step(point, slope, low, high) * share[:, None]
        active = np.flatnonzero(-0.5 * np.vecdot(step, slope.gradient) > tolerance)
        if not active.size:
            break
        trial = np.clip(point[active] + step[active], low, high)
        found = objective(trial, active)
        better = found.value < slope.value[active]
        moved = active[better]
        point[moved] = trial[better]
        for known, new in zip(slope, found, strict=True):
            known[moved] = new[better]
        share[active] = np.minimum(share[active] * np.where(better, 2.0, 0.3), 1.0)
    return point


def _newton_step(point: Floats, slope: Slope, low: Floats, high: Floats) -> Floats:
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
