"""Tell new lab results from the old one that a node goes on showing."""

import math

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.record import Labs
from tuyere.engine.plant.opcua.values import OpcValue
from tuyere.engine.plant.sources.base import usual_step

_RECENT = 20  # known results against which a new one is checked
_QUIET_SHARE = 0.25  # of the lab interval: far longer than a scan, and shorter than a re-test
_USUAL_INTERVAL = 3600.0  # seconds, where there are no results to tell


class NewResultDetector:
    """Picks out a node's new results: another value, or the same one stamped after a long quiet.

    The quiet tells two equal results in a row from a server that stamps a value at every scan. It
    follows the `pace`, the times of some results. `known` holds the results already had, with their
    UTC stamps as `arrived`. Values up to `since` are the past, and give no result.
    """

    def __init__(self, known: Labs, since: float, pace: Floats) -> None:
        self.quiet = _QUIET_SHARE * usual_step(pace, default=_USUAL_INTERVAL)
        self.since = since
        self._known = known[-_RECENT:]
        self._last: OpcValue | None = None
        self._unbroken = False

    @property
    def stamp(self) -> float:
        """Of the last sample seen."""
        return -math.inf if self._last is None else self._last.stamp

    def interrupt(self) -> None:
        """The next new stamp may be a restart's or a repair's, and no result."""
        self._unbroken = False

    def is_new(self, sample: OpcValue) -> bool:
        """Look at the node's next sample."""
        if math.isnan(sample.number):
            self.interrupt()
            return False
        last, unbroken = self._last, self._unbroken
        self._last, self._unbroken = sample, True
        same = np.isclose(self._known.value, sample.number, rtol=1e-6, atol=0)  # a Float's digits
        if sample.stamp <= self.since or any(
            same & (abs(self._known.arrived - sample.stamp) < self.quiet)
        ):
            return False
        if last is None:
            return not same[-1:].any()
        return sample.number != last.number or (
            unbroken and sample.stamp - last.stamp >= self.quiet
        )
