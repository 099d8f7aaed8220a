"""Whether a change of settings helped: the errors on unseen results, before it and after."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.evaluation.gaps import Gap, gap_of_errors

ESTIMATE = "estimate"
"""Stands beside the members' names for the estimate that is shown."""

_SAME = 1e-6  # a difference below this share of the error is rounding


@dataclass(frozen=True)
class ErrorChange:
    """A mean absolute error `now`. Without an earlier run, `before` is NaN and `gap` None."""

    now: float
    before: float = math.nan
    gap: Gap | None = None

    @property
    def verdict(self) -> Literal["", "same", "noise", "better", "worse"]:
        if self.gap is None:
            return ""
        if abs(self.gap.difference) <= _SAME * self.before:
            return "same"
        if not self.gap.real:
            return "noise"
        return "better" if self.gap.difference < 0 else "worse"


@dataclass(frozen=True)
class ErrorChanges:
    """The errors of each member, and of the `ESTIMATE`, on the same `count` lab results."""

    count: int
    by_name: dict[str, ErrorChange]


def error_changes(now: Estimates, before: Estimates | None) -> ErrorChanges:
    """Scored on the results that both runs predicted. If there are none, `now` stands alone."""
    now = now[np.isfinite(now.lab)]
    if not len(now):
        return ErrorChanges(0, {})
    earlier: dict[str, Floats] = {}
    if before is not None:
        before = before[np.isfinite(before.lab)]
        new, old = (run.time + 1j * run.lab for run in (now, before))
        _, ours, theirs = np.intersect1d(new, old, return_indices=True)
        if len(ours):
            now, earlier = now[ours], _errors(before[theirs])
    changes = {name: _change(errors, earlier.get(name)) for name, errors in _errors(now).items()}
    return ErrorChanges(len(now), changes)


def earlier_curves(now: Estimates, earlier: Estimates) -> dict[str, Floats]:
    """An earlier run's curves on the rows of `now`: NaN where it had no row, or gave the same."""
    row = earlier.time.searchsorted(now.time).clip(max=len(earlier) - 1)
    found, before, curves = earlier.time[row] == now.time, _curves(earlier), {}
    for name, curve in _curves(now).items():
        then = before[name][row] if name in before else curve
        curves[name] = np.where(found & (then != curve), then, np.nan)
    return curves


def _curves(rows: Estimates) -> dict[str, Floats]:
    return rows.traces | {ESTIMATE: rows.estimate}


def _errors(rows: Estimates) -> dict[str, Floats]:
    return {name: abs(curve - rows.lab) for name, curve in _curves(rows).items()}


def _change(now: Floats, before: Floats | None) -> ErrorChange:
    if before is None:
        return ErrorChange(float(now.mean()))
    gap = gap_of_errors(now[np.newaxis], before[np.newaxis])
    return ErrorChange(float(now.mean()), float(before.mean()), gap)
