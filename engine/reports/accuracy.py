"""The estimate's errors on unseen lab results, beside those of the fairest baseline."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Texts
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.evaluation.baseline import held_and_smoothed, smoothed_as_tuned
from tuyere.engine.evaluation.gaps import LEVEL
from tuyere.engine.evaluation.metrics import HOLDING, SMOOTHING
from tuyere.engine.reports.noise import NoisyMean, mean_of, share_of

LEAST_RESULTS = 20
"""The fewest results that are judged: as many as ASTM D6299 asks for a first control chart."""
_AS_REPORTED = "holding the last lab result as reported"
_AS_TUNED = "a fixed lab filter tuned on the history"


@dataclass(frozen=True)
class GroupAccuracy:
    """Over `count` results. `saved` is the share of the baseline's mean error that is saved.

    `bias` is the mean of estimate less lab, and `coverage` the share inside the 95% band.
    """

    count: int
    error: float
    baseline: float
    saved: NoisyMean
    bias: NoisyMean
    coverage: NoisyMean

    @property
    def standing(self) -> str:
        """Against the baseline: `better`, `worse`, `could be noise` or `too few`."""
        if self.count < LEAST_RESULTS:
            return "too few"
        if not self.saved.real:
            return "could be noise"
        return "better" if self.saved.value > 0 else "worse"


@dataclass(frozen=True, eq=False)
class ScoredResults:
    """Lab results with their estimates (`rows`), and what each of the `rivals` would have said.

    The rivals use no tag. The baseline is the one that did best on these very results.
    """

    rows: Estimates
    rivals: dict[str, Floats]

    @staticmethod
    def of(rows: Estimates) -> "ScoredResults":
        """Where a rival has no result to go by yet, it counts as level with the estimate."""
        held, smoothed = held_and_smoothed(rows.reviews, rows.time)
        tuned = smoothed_as_tuned(rows.reviews, rows.time)
        rivals = {HOLDING: held, _AS_REPORTED: rows.last_lab, SMOOTHING: smoothed, _AS_TUNED: tuned}
        return ScoredResults(
            rows, {name: np.where(np.isfinite(v), v, rows.estimate) for name, v in rivals.items()}
        )

    @cached_property
    def baseline(self) -> str:
        return min(self.rivals, key=lambda name: abs(self.rivals[name] - self.rows.lab).mean())

    @property
    def errors(self) -> Floats:
        """Estimate less lab."""
        return self.rows.estimate - self.rows.lab

    @property
    def inside(self) -> Bools:
        """Which results the 95% band held."""
        return (self.rows.lab >= self.rows.lower) & (self.rows.lab <= self.rows.upper)

    @property
    def rejected(self) -> Bools:
        """Which results the sensor or the operator would not learn from."""
        rejected = {(review.drawn, review.value) for review in self.rows.rejected()}
        results = zip(self.rows.time.tolist(), self.rows.lab.tolist(), strict=True)
        return np.array([result in rejected for result in results], dtype=bool)

    def accuracy(self, which: Bools | slice = slice(None), level: float = LEVEL) -> GroupAccuracy:
        """Of one or more of the results."""
        errors = self.errors[which]
        theirs = abs(self.rivals[self.baseline] - self.rows.lab)[which]
        gap, baseline = mean_of(theirs - abs(errors), level), float(theirs.mean())
        scale = baseline or math.nan
        return GroupAccuracy(
            count=len(errors),
            error=float(abs(errors).mean()),
            baseline=baseline,
            saved=NoisyMean(gap.value / scale, gap.low / scale, min(gap.high / scale, 1.0)),
            bias=mean_of(errors),
            coverage=share_of(self.inside[which]),
        )

    def by_group(self, groups: Texts) -> dict[str, GroupAccuracy]:
        """For each group that the results fall in, in order of first appearance.

        The groups share the 5% chance of a false finding between them (Bonferroni).
        """
        counts = np.unique(groups, return_counts=True)[1]
        level = LEVEL / max(int((counts >= LEAST_RESULTS).sum()), 1)
        return {name: self.accuracy(groups == name, level) for name in dict.fromkeys(groups)}
