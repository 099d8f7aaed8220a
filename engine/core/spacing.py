"""The usual time between rows and between lab results."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats

_LONG = 0.95
"""The quantile that stands for a long spacing: a night or a weekend, but not a shutdown."""


def usual_spacing(
    times: Floats, default: float, *, last: int | None = None, quantile: float = 0.5, every: int = 1
) -> float:
    """The median, or another quantile, of the time between the `last` times, or between all.

    It is always a spacing that occurs. Repeated times count once. With no spacing it is `default`.
    With `every`, only one spacing in so many is looked at.
    """
    steps = np.diff(np.sort(times[-last:] if last else times))[::every]
    steps = steps[steps > 0]
    return float(np.quantile(steps, quantile, method="lower")) if len(steps) else default


@dataclass(frozen=True)
class SamplingIntervals:
    """The usual time between rows (`step`) and lab results (`interval`), and the lab's `delay`.

    Every time constant of the sensor follows these. Rows further apart than `gap` have an outage
    between them. A last lab result older than `overdue` is unusually old.
    """

    step: float
    interval: float
    delay: float
    gap: float
    overdue: float

    @staticmethod
    def of(rows: Floats, draws: Floats, delay: float) -> "SamplingIntervals":
        """Measured on the history's row and draw times."""
        step = usual_spacing(rows, 1.0)
        interval = usual_spacing(draws, step)
        gap = max(10 * step, 4 * usual_spacing(rows, step, quantile=_LONG))
        overdue = delay + max(4 * interval, 2 * usual_spacing(draws, step, quantile=_LONG))
        return SamplingIntervals(step, interval, delay, gap, overdue)

    @property
    def longest_delay(self) -> float:
        """How long after its draw a lab result can still be matched with its tags."""
        return max(100 * self.interval, 10 * self.delay, 2 * self.gap)

    @property
    def correction_time(self) -> float:
        """About how long lab results take to correct the estimate for something unforeseen."""
        return self.delay + 2 * self.interval

    @property
    def resolution(self) -> float:
        """Rows closer than this are not all remembered: it is a minute for a lab every 4 hours."""
        return self.interval / 240
