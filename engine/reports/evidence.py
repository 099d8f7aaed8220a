"""What a report on one quality rests on, whether from a study or from a live project."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.core.record import Plant
from tuyere.engine.evaluation.metrics import METRICS
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.reports.accuracy import ScoredResults
from tuyere.engine.reports.period import Period
from tuyere.engine.settings import Settings

_MOST_LISTED = 60  # names, periods or results, before the rest are only counted


@dataclass(frozen=True, eq=False)
class QualityEvidence:
    """The estimates (`rows`) of a `period`, each of which stands for `holds_for` at most.

    `results` has a row for each lab result drawn in the period, with the estimate at its draw or
    NaN, and all the reviews. `earlier` are the estimate's errors on the results before the period.
    `learned` lab results, drawn by `history_end`, formed the history. `decimals` suit the quality.
    """

    plant: Plant
    settings: Settings
    period: Period
    rows: Trend
    holds_for: float
    results: Estimates
    grades: GradeLog
    learned: int
    history_end: float
    decimals: int
    earlier: Floats
    live: bool = False
    withdrawn: tuple[LabStanding, ...] = ()

    @cached_property
    def scored(self) -> ScoredResults | None:
        """Every result for which there was an estimate, or None without any."""
        known = self.results[np.isfinite(self.results.estimate)]
        return ScoredResults.of(known) if len(known) else None

    @property
    def unscored(self) -> int:
        """How many results were drawn while there was no estimate."""
        return int(np.isnan(self.results.estimate).sum())

    def grades_at(self, times: Floats) -> Texts:
        return np.array([self.grades.at(time) or "" for time in times.tolist()], dtype=object)

    def value(self, value: float) -> str:
        """A value of the quality, without its unit."""
        return f"{value:.{self.decimals}f}" if np.isfinite(value) else "-"

    def amount(self, error: float) -> str:
        """An error to three figures, with its unit."""
        return f"{figure(error)} {self.plant.unit}".strip()


def figure(value: float) -> str:
    """A number to three figures, or a dash."""
    return METRICS["mae"].text(value)


def percent(share: float) -> str:
    """A share in whole percent, with a decimal where rounding would say all or none."""
    if not np.isfinite(share):
        return "-"
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:z.1%}" if 0 < abs(share) <= 0.005 else f"{share:z.0%}"


def counted(count: int, thing: str) -> str:
    """Such as `1 result` or `1,200 results`."""
    return f"{count:,} {thing}{'s' * (count != 1)}"


def some_of(items: Sequence[str]) -> str:
    """A list in words, cut short if it is very long."""
    rest = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED]) + (f"; and {rest:,} more" if rest > 0 else "")
