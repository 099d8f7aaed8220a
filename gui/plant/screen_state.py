"""What the live screen shows at one instant."""

from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.record import Labs
from tuyere.engine.evaluation.timeline import decimals
from tuyere.engine.project.config.limits import Spec, spec_of
from tuyere.engine.service import Advice, Snapshot
from tuyere.gui.plant.time_text import age_text
from tuyere.gui.trend.trend_data import TrendData

_HUNG_SECONDS = 5.0
"""A step takes well under a second, so after so long without one the figures count as stale."""


@dataclass(frozen=True, eq=False)
class LiveScreenState:
    """A snapshot, and its `trend_data`, which stays the same object until it changes."""

    snapshot: Snapshot
    trend_data: TrendData

    @staticmethod
    def of(
        snapshot: Snapshot, silence: float, before: "LiveScreenState | None"
    ) -> "LiveScreenState":
        """`silence` is the seconds since the snapshot was taken."""
        if silence > _HUNG_SECONDS:
            why = f"The sensor has not answered for {age_text(silence)}. Check its disk or share."
            snapshot = replace(snapshot, stale=why, age=snapshot.age + silence, advice="")
        same_labs = before and before.snapshot.labs is snapshot.labs
        data = before.trend_data if before and same_labs else _trend_data(snapshot, before)
        if data.estimates is not snapshot.trend.estimates:
            data = replace(data, estimates=snapshot.trend.estimates)
        return LiveScreenState(snapshot, data)

    @property
    def spec(self) -> Spec:
        """The limits and target of the grade being made."""
        return spec_of(self.snapshot.setup.specs, self.snapshot.grade)

    @property
    def judged_by_spec(self) -> bool:
        """Whether the newest row was set against `spec`: not so just after the limits change."""
        trend, now = self.snapshot.trend, np.array([self.spec.low, self.spec.high], dtype=float)
        return np.array_equal(np.append(trend.low[-1:], trend.high[-1:]), now, equal_nan=True)

    @property
    def advice(self) -> str:
        """No sample is skipped on the strength of limits that no longer hold."""
        outdated = self.snapshot.advice == Advice.SKIP.value and not self.judged_by_spec
        return "" if outdated else self.snapshot.advice

    def amount(self, value: float) -> str:
        """A value of the target with its unit."""
        return f"{self.trend_data.figure(value)} {self.trend_data.plant.unit}".strip()

    def signed(self, change: float) -> str:
        """A change of the target."""
        return f"{change:+z.{self.trend_data.decimals}f}"


def _trend_data(snapshot: Snapshot, before: LiveScreenState | None) -> TrendData:
    kept = [lab for lab in snapshot.labs if not lab.withdrawn]
    labs = Labs.of([(lab.drawn, lab.arrived, lab.value) for lab in kept])
    rejected = tuple(
        LabReview(lab.drawn, lab.value, lab.arrived, False, lab.reason)
        for lab in kept
        if lab.accepted is False
    )
    places = before.trend_data.decimals if before else decimals(labs)
    return TrendData(snapshot.plant, labs, places, rejected=rejected)


def tag_value(value: float) -> str:
    """A tag's value, to four figures and without an exponent."""
    if not np.isfinite(value):
        return "–"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
