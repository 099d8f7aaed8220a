"""Sampling advice. docs/live.md gives the measurement that it rests on."""

from enum import Enum

import numpy as np

from tuyere.engine.plant.trend import Trend
from tuyere.engine.sensor.estimates import Status
from tuyere.engine.sensor.pace import Pace

_STRADDLE = 0.25  # the probability at which the 50% band reaches a limit
_CLEAR = 0.05
_WIDE = 1.5  # times the usual width
_USUAL_OVER = 30  # lab intervals


class Advice(Enum):
    """The value is what the operator reads."""

    NONE = ""
    UNTRUSTED = "Sample now: the estimate cannot be trusted."
    STRADDLING = "Sample now: the band straddles a limit."
    WIDE = "Sample now: the band is unusually wide."
    SKIP = "Well within limits: a sample due now can be skipped, at some cost in accuracy."


def advise(recent: Trend, pace: Pace) -> Advice:
    """The advice on the newest of these rows."""
    if not len(recent):
        return Advice.NONE
    shown, chance = recent.estimates, recent.off_spec[-1]
    if shown.status[-1] == Status.BAD:
        return Advice.UNTRUSTED
    if _STRADDLE <= chance <= 1 - _STRADDLE:
        return Advice.STRADDLING
    first = np.searchsorted(shown.time, shown.time[-1] - _USUAL_OVER * pace.interval)
    widths = shown.upper[first:] - shown.lower[first:]
    if widths[-1] > _WIDE * np.median(widths):
        return Advice.WIDE
    lately_checked = shown.time[-1] - shown.last_drawn[-1] <= pace.delay + 2 * pace.interval
    if chance < _CLEAR and shown.status[-1] == Status.GOOD and lately_checked:
        return Advice.SKIP
    return Advice.NONE
