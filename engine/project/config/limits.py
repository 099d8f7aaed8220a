"""Specification limits, and the chance of being outside them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.data.roles.grades import grade_key

_SCORE_50, _SCORE_95 = float(ndtri(0.75)), float(ndtri(0.975))
_ROUNDING = 1e-7  # relative; a server's single-precision 0.8 reads as 0.80000001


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

    def breach(self, value: float) -> str:
        """Such as `above the high limit 0.7`, or nothing. A value on a limit is within it."""
        if self.high is not None and value - self.high > _ROUNDING * abs(self.high):
            return f"above the high limit {self.high:g}"
        if self.low is not None and self.low - value > _ROUNDING * abs(self.low):
            return f"below the low limit {self.low:g}"
        return ""


class GradeLog:
    """Which grade was being made at any time. Only the changes are kept."""

    def __init__(self, time: Floats, grade: Texts | None) -> None:
        self._since = [-math.inf]
        self._grades: list[str | None] = [None]
        self.extend(time, grade)

    def extend(self, time: Floats, grade: Texts | None) -> None:
        """Take in later rows."""
        if grade is not None and len(grade):
            changed = grade != np.append(np.array(self._grades[-1:], dtype=object), grade[:-1])
            self._since += time[changed].tolist()
            self._grades += grade[changed].tolist()

    def at(self, time: float) -> str | None:
        return self._grades[bisect_right(self._since, time) - 1]


def spec_of(specs: Sequence[Spec], grade: str | None) -> Spec:
    """The grade's own limits, or else the common ones. Case and blanks in its name do not count."""
    by_key = {spec.grade and grade_key(spec.grade): spec for spec in specs}
    return by_key.get(grade and grade_key(grade)) or by_key.get(None) or Spec()


def normal_score(estimates: Estimates, value: Floats) -> Floats:
    """Where each row's `value` lies in that row's bands, in standard normal units.

    The estimate and the ends of the two calibrated bands are five known quantiles of a lab
    result. The score is linear between them and beyond, so skew and heavy tails carry over.
    """
    above = value >= estimates.estimate
    inner = np.abs(np.where(above, estimates.upper50, estimates.lower50) - estimates.estimate)
    outer = np.abs(np.where(above, estimates.upper, estimates.lower) - estimates.estimate)
    distance = np.abs(value - estimates.estimate)
    least = 1e-12 * (1 + np.abs(estimates.estimate))  # a band cut off at a bound has no width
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
