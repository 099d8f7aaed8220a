"""Specification limits, and the chance of being outside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tuyere.engine.arrays import Floats, Texts
from tuyere.engine.errors import InputError
from tuyere.engine.sensor.estimates import Estimates

_SCORE_50, _SCORE_95 = float(ndtri(0.75)), float(ndtri(0.975))


@dataclass(frozen=True)
class Spec:
    """Limits and target for one grade. With no `grade`, for all that have none of their own."""

    low: float | None = None
    target: float | None = None
    high: float | None = None
    grade: str | None = None

    def __post_init__(self) -> None:
        given = [value for value in (self.low, self.target, self.high) if value is not None]
        if not all(map(math.isfinite, given)):
            raise InputError("Limits and target must be finite numbers, or left empty.")
        if given != sorted(given) or (self.low is not None and self.low == self.high):
            raise InputError(
                "The low limit must lie below the high limit, with the target between them."
            )


def limits_by_row(specs: Sequence[Spec], grade: Texts) -> Floats:
    """Low limit, target and high limit, a row for each entry of `grade`, NaN for none."""
    limits = np.full((len(grade), 3), np.nan)
    for spec in sorted(specs, key=lambda spec: spec.grade is not None):
        rows = slice(None) if spec.grade is None else grade == spec.grade
        limits[rows] = np.array([spec.low, spec.target, spec.high], dtype=float)
    return limits


def normal_score(estimates: Estimates, value: Floats) -> Floats:
    """Where each row's `value` lies in that row's bands, in standard normal units.

    The estimate and the ends of the two calibrated bands are five known quantiles of a lab
    result. The score is linear between them and beyond, so skew and heavy tails carry over.
    """
    above = value >= estimates.estimate
    inner = np.abs(np.where(above, estimates.upper50, estimates.lower50) - estimates.estimate)
    outer = np.abs(np.where(above, estimates.upper, estimates.lower) - estimates.estimate)
    distance = np.abs(value - estimates.estimate)
    least = 1e-12 * (1 + np.abs(estimates.estimate))  # a band cut off at zero has no width there
    score = np.where(
        distance <= inner,
        _SCORE_50 * distance / np.maximum(inner, least),
        _SCORE_50 + (_SCORE_95 - _SCORE_50) * (distance - inner) / np.maximum(outer - inner, least),
    )
    return np.asarray(np.where(above, score, -score))


def off_spec(estimates: Estimates, low: Floats, high: Floats) -> Floats:
    """The probability that a sample drawn on each row would be outside its limits.

    NaN where a row has neither limit.
    """
    below = ndtr(normal_score(estimates, low))
    above = ndtr(-normal_score(estimates, high))
    chance: Floats = np.nansum([below, above], axis=0)
    chance[np.isnan(low) & np.isnan(high)] = np.nan
    return chance
