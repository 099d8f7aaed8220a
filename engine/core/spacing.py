"""How fast a plant's rows and lab results come. Every time constant of the sensor follows it."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats


@dataclass(frozen=True)
class SamplingIntervals:
    """The usual time between rows (`step`) and labs (`interval`), and the lab's `delay`.

    Rows further apart than `gap` have a shutdown between them. A last lab result older than
    `overdue` is unusually old.
    """

    step: float
    interval: float
    delay: float
    gap: float
    overdue: float

    @staticmethod
    def of(rows: Floats, draws: Floats, delay: float) -> "SamplingIntervals":
        """Measure it on the history's row and draw times."""
        step, long_step = _spacing(rows, 1.0)
        interval, long_interval = _spacing(draws, step)
        gap = max(10 * step, 4 * long_step)
        return SamplingIntervals(
            step, interval, delay, gap, delay + max(4 * interval, 2 * long_interval)
        )

    @property
    def patience(self) -> float:
        """How long after its draw a lab result can still be matched with its tags."""
        return max(100 * self.interval, 10 * self.delay, 2 * self.gap)

    @property
    def correction(self) -> float:
        """About how long lab results take to correct the estimate for something unforeseen."""
        return self.delay + 2 * self.interval

    @property
    def grain(self) -> float:
        """Of rows closer together than this, only the first is remembered."""
        return self.interval / 240


def _spacing(times: Floats, otherwise: float) -> tuple[float, float]:
    """The median and the 95th percentile of the time from one to the next."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    if not len(steps):
        return otherwise, otherwise
    usual, long = np.quantile(steps, [0.5, 0.95], method="lower")
    return float(usual), float(long)
