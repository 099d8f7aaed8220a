"""What the headline and the trend show at one instant, and the words for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Bools
from tuyere.engine.core.estimates import Estimates, LabReview, Status
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.record import Labs, Plant
from tuyere.engine.evaluation.thinning import nearest
from tuyere.engine.settings import Verdict

_SIGNS = {Status.GOOD: "✓", Status.UNCERTAIN: "▲", Status.BAD: "✕"}


def status_with_sign(status: Status) -> str:
    """Such as `✓ Good`: the sign tells the statuses apart without their colours."""
    return f"{_SIGNS[status]} {status.label}"


def with_unit(name: str, unit: str) -> str:
    """A name and then its unit in brackets, unless the name already ends in the unit."""
    said = name.endswith((f"({unit})", f"[{unit}]", f" {unit}"))
    return name if said or not unit else f"{name} ({unit})"


@dataclass(frozen=True, eq=False)
class TrendData:
    """The estimates and lab results that a trend shows.

    `labs` are those that have arrived, `rejected` those now set aside. Figures are written with
    `decimals` places. `forecast` may have fewer rows than `estimates`.
    """

    plant: Plant
    labs: Labs
    decimals: int
    estimates: Estimates | None = None
    rejected: tuple[LabReview, ...] = ()
    history_end: float | None = None
    forecast: Forecast | None = None

    @property
    def quantity(self) -> str:
        """The target's name with its unit."""
        return with_unit(self.plant.target, self.plant.unit)

    @cached_property
    def flagged(self) -> Bools:
        """Which of the lab results stand rejected."""
        flagged = np.zeros(len(self.labs), dtype=bool)
        if self.rejected:
            rejected = [review.drawn + 1j * review.value for review in self.rejected]
            near = np.flatnonzero(np.isin(self.labs.drawn, np.real(rejected)))
            flagged[near] = np.isin(self.labs.drawn[near] + 1j * self.labs.value[near], rejected)
        return flagged

    def figure(self, value: float) -> str:
        """A value of the target, or a dash for none."""
        if not np.isfinite(value):
            return "–"
        return f"{value:z.{self.decimals}f}" if abs(value) < 1e9 else f"{value:.4g}"

    def between(self, low: float, high: float) -> str:
        """The ends of a band."""
        return f"{self.figure(low)} to {self.figure(high)}"

    def row_at(self, time: float | None) -> int | None:
        """The row in force at `time`, or the newest. None if there is none so early."""
        if not self.estimates:
            return None
        row = np.searchsorted(self.estimates.time, np.inf if time is None else time, "right") - 1
        return int(row) if row >= 0 else None

    def lab_near(self, time: float | None) -> int | None:
        """The lab result drawn nearest to `time`, or the newest."""
        if not len(self.labs):
            return None
        return len(self.labs) - 1 if time is None else nearest(self.labs.drawn, time)

    def rejection(self, drawn: float, value: float) -> LabReview | None:
        """The review by which this lab result stands rejected, if it does."""
        return next((r for r in self.rejected if (r.drawn, r.value) == (drawn, value)), None)

    def overrule(self, lab: int) -> Verdict:
        """The verdict that reverses this lab result's standing."""
        drawn, value = float(self.labs.drawn[lab]), float(self.labs.value[lab])
        return Verdict(drawn, value, accept=bool(self.flagged[lab]))

    def describe(self, time: float, traces: dict[str, str]) -> str:
        """All that is known of one time. `traces` labels the members to be included."""
        lines = [self.plant.clock.label(time)]
        if self.estimates and (row := self.row_at(time)) is not None:
            rows = self.estimates
            band = self.between(rows.lower[row], rows.upper[row])
            lines.append(f"Estimate {self.figure(rows.estimate[row])}  ({band})")
            for name in (name for name in traces if name in rows.traces):
                lines.append(f"{traces[name]} {self.figure(rows.traces[name][row])}")
            lines.append(
                ": ".join(filter(None, [Status(rows.status[row]).label, rows.reason[row]]))
            )
        for lab in np.flatnonzero(self.labs.drawn == time):
            standing = ", rejected" if self.flagged[lab] else ""
            lines.append(f"Lab result {self.figure(self.labs.value[lab])}{standing}")
        return "\n".join(lines)
