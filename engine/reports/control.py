"""Control charts of the differences from the lab, after ASTM D6299 and D3764.

They are the individuals, moving range and exponentially weighted moving average (EWMA) charts.
The centre line is zero, since any lasting difference from the lab is a fault.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import signal

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.reports.accuracy import LEAST_RESULTS
from tuyere.engine.reports.noise import autocorrelation

REFERENCE = 100  # the results before the period that set its limits
WEIGHT = 0.4  # of the newest difference in the EWMA, as in D6299
_SIGMAS = 3
_RANGE_LIMIT = 3.27  # times the mean moving range: the factor D4 for pairs
_WILD = 6  # times the median size, or 4 sigma: such a difference would blow up the limits


@dataclass(frozen=True, eq=False)
class ControlCharts:
    """Each chart's values and limit. `reference` earlier results set the limits, or 0 did.

    `usual_outside` is the share of the differences that set the limits and yet lie beyond them.
    """

    differences: Floats
    limit: float
    smoothed: Floats
    smoothed_limit: float
    ranges: Floats
    range_limit: float
    reference: int
    usual_outside: float

    @staticmethod
    def of(differences: Floats, earlier: Floats) -> "ControlCharts":
        """With too few `earlier` differences, the limits come from the period's own."""
        earlier = earlier[-REFERENCE:] if len(earlier) >= LEAST_RESULTS else earlier[:0]
        basis = earlier if len(earlier) else differences
        typical = float(np.median(abs(basis))) or float(abs(basis).mean())
        usual = basis[abs(basis) <= _WILD * typical]
        limit = _SIGMAS * float(usual.std(ddof=1))
        # An EWMA of first-order autoregressive values swings more widely (Schmid, 1997).
        carried = autocorrelation(usual) * (1 - WEIGHT)
        share = WEIGHT / (2 - WEIGHT) * (1 + carried) / (1 - carried)
        # One wild result shows on the individuals chart. It is kept from looking like a drift.
        smoothed = signal.lfilter([WEIGHT], [1, WEIGHT - 1], np.clip(differences, -limit, limit))
        return ControlCharts(
            differences=differences,
            limit=limit,
            smoothed=np.asarray(smoothed, dtype=float),
            smoothed_limit=limit * math.sqrt(share),
            ranges=abs(np.diff(differences, prepend=np.nan)),
            range_limit=_RANGE_LIMIT * float(abs(np.diff(usual)).mean()),
            reference=len(earlier),
            usual_outside=float(np.mean(abs(basis) > limit)),
        )

    @property
    def outside(self) -> Bools:
        """The differences that are beyond their limit."""
        return abs(self.differences) > self.limit

    @property
    def drifted(self) -> Bools:
        """Where the EWMA is beyond its limit."""
        return abs(self.smoothed) > self.smoothed_limit
