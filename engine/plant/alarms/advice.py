"""Sampling advice and the stated chance of being off specification. Alarms count in both.

docs/results.md gives the measurements that they rest on.
"""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from tuyere.engine.core.estimates import Status
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.project.config.alarms import Alarm, AlarmType
from tuyere.engine.project.store.trend import Trend

_STRADDLE = 0.25  # the probability at which the 50% band reaches a limit
_CLEAR = 0.05  # the share of results that a 95% band lets pass
_LIKELY = 0.5  # a lower chance says "probably within the limits"
_WIDE = 1.5  # times the usual width
_USUAL_OVER = 30  # lab intervals: enough for a steady median, and few enough to be recent


class Advice(Enum):
    """The value is what the operator reads."""

    NONE = ""
    UNTRUSTED = "Sample now: the estimate cannot be trusted."
    LIKELY_OFF = "Sample now: the product may be off specification."
    LAB_OFF = "Sample now: the last lab result is off specification."
    DRIFTING = "Sample now: the estimate drifts from the lab."
    STRADDLING = "Sample now: the band straddles a limit."
    WIDE = "Sample now: the band is unusually wide."
    SKIP = "Well within limits: a sample due now can be skipped, at some cost in accuracy."


_DURING = {
    AlarmType.OFF_SPEC: Advice.LIKELY_OFF,
    AlarmType.LAB: Advice.LAB_OFF,
    AlarmType.STALE: Advice.UNTRUSTED,
    AlarmType.BAD: Advice.UNTRUSTED,
    AlarmType.DRIFT: Advice.DRIFTING,
}


def advise(recent: Trend, pace: SamplingIntervals) -> Advice:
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
    lately_checked = shown.time[-1] - shown.last_drawn[-1] <= pace.correction_time
    if chance < _CLEAR and shown.status[-1] == Status.GOOD and lately_checked:
        return Advice.SKIP
    return Advice.NONE


def advice_given_alarms(advice: Advice, alarms: Sequence[Alarm]) -> Advice:
    """The advice to show. An active alarm asks for a sample, acknowledged and shelved ones too.

    No sample is skipped during an early warning, or while an alarm waits to be acknowledged.
    """
    if active := next((alarm for alarm in alarms if alarm.active and alarm.kind in _DURING), None):
        return _DURING[active.kind]
    waiting = any(alarm.active or not alarm.acknowledged for alarm in alarms)
    return Advice.NONE if advice is Advice.SKIP and waiting else advice


def stated_chance(recent: Trend, alarms: Sequence[Alarm]) -> float | None:
    """The newest row's probability of being off specification, where it may be stated.

    It is calibrated only on Good rows, and never says "probably within" against the lab.
    """
    if not len(recent) or recent.estimates.status[-1] != Status.GOOD:
        return None
    lab_is_off = any(alarm.active for alarm in alarms if alarm.kind is AlarmType.LAB)
    chance = float(recent.off_spec[-1])
    return None if np.isnan(chance) or (lab_is_off and chance < _LIKELY) else chance
