"""Estimates together with the limits that held for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.plant.limits import Spec, limits_by_row, off_spec
from tuyere.engine.sensor.estimates import Estimates, Status


@dataclass(frozen=True, eq=False)
class Trend:
    """Rows as they were shown. `estimates` has no traces, weights, reviews or tags.

    `low`, `target` and `high` are NaN where there was none. `off_spec` is the probability of being
    outside the limits, NaN without limits and where the estimate was Bad.
    """

    estimates: Estimates
    low: Floats
    target: Floats
    high: Floats
    off_spec: Floats

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Trend":
        return Trend(self.estimates[rows], *(getattr(self, name)[rows] for name in LIMIT_COLUMNS))

    @staticmethod
    def join(parts: Sequence["Trend"]) -> "Trend":
        """One or more consecutive parts as one."""
        return Trend(
            Estimates.join([part.estimates for part in parts]),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in LIMIT_COLUMNS),
        )

    @staticmethod
    def judge(estimates: Estimates, specs: Sequence[Spec], grade: Texts | None = None) -> "Trend":
        """Set the estimates against the limits of each row's grade."""
        grade = np.full(len(estimates), None) if grade is None else grade
        low, target, high = limits_by_row(specs, grade).T
        chance = np.where(estimates.status == Status.BAD, np.nan, off_spec(estimates, low, high))
        bare = replace(estimates, traces={}, weights={}, reviews=(), tags=())
        return Trend(bare, low, target, high, chance)


LIMIT_COLUMNS = ("low", "target", "high", "off_spec")
