"""Estimates together with the limits that held for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.lab_results import LabResult
from tuyere.engine.project.config.limits import Spec, off_spec, spec_of


@dataclass(frozen=True, eq=False)
class Trend:
    """Estimates as they were shown, with their limits but no traces, weights, reviews or tags.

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
        low, target, high = limits = np.empty((3, len(grade)))
        for name in set(grade):
            spec = spec_of(specs, name)
            limits.T[grade == name] = np.array([spec.low, spec.target, spec.high], dtype=float)
        chance = np.where(estimates.status == Status.BAD, np.nan, off_spec(estimates, low, high))
        bare = replace(estimates, traces={}, weights={}, reviews=(), tags=(), forecast=None)
        return Trend(bare, low, target, high, chance)


LIMIT_COLUMNS = ("low", "target", "high", "off_spec")


def at_draws(shown: Estimates, results: Sequence[LabResult], holds_for: float) -> Estimates:
    """A row for each result: its draw time and value, with the row that was `shown` then.

    Where none was, or it was older than `holds_for`, the row is Bad and has no estimate.
    """
    drawn, value = np.array([(lab.drawn, lab.value) for lab in results]).reshape(-1, 2).T
    columns = [name for name, value in vars(shown).items() if isinstance(value, np.ndarray)]
    blank: dict[str, Any] = dict.fromkeys(columns, np.full(1, np.nan))
    blank["status"], blank["tags_help"] = np.array([Status.BAD]), np.array([False])
    blank["reason"] = np.array(["No estimate at this sample's draw"], dtype=object)
    rows = Estimates.join([replace(shown, **blank), shown])
    row = shown.time.searchsorted(drawn, "right")
    return replace(rows[row * (drawn - rows.time[row] <= holds_for)], time=drawn, lab=value)


def with_results(shown: Estimates, results: Sequence[LabResult], holds_for: float) -> Estimates:
    """These rows with `results` in their lab column, one to a row. The rest get rows `at_draws`."""
    lab, rowless = np.full(len(shown), np.nan), []
    for result in results:
        rows = range(*(shown.time.searchsorted(result.drawn, side) for side in ("left", "right")))
        if (row := next((row for row in rows if np.isnan(lab[row])), None)) is None:
            rowless.append(result)
        else:
            lab[row] = result.value
    joined = Estimates.join([replace(shown, lab=lab), at_draws(shown, rowless, holds_for)])
    return joined[np.argsort(joined.time, kind="stable")]
