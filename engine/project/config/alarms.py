"""The types of alarm, their states as in ISA-18.2, and the rules that raise them."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.spacing import SamplingIntervals

_SLACK = 0.5  # CUSUM's k: tuned to a shift of one standard deviation
_WILDEST = 2.5  # no single lab result counts for more standard deviations
_STALE_ROWS, _LEAST_STALE = 3, 60.0  # rows, seconds: one late row or a slow poll is no outage
_ON_DELAYS, _OFF_DELAYS = 12, 2  # to a lab interval: warn well before the lab, and do not chatter

Change = Literal["raised", "returned", "acknowledged", "shelved", "unshelved"]


class AlarmType(Enum):
    """What an alarm is about, most urgent first."""

    OFF_SPEC = "off-spec"
    LAB = "lab-off-spec"
    STALE = "stale"
    BAD = "bad"
    EARLY = "early-warning"
    DRIFT = "drift"

    @property
    def label(self) -> str:
        return _WORDS[self][0]

    @property
    def urgent(self) -> bool:
        """Whether it is about the present. The others leave time to think."""
        return self not in (AlarmType.EARLY, AlarmType.DRIFT)

    @property
    def response(self) -> str:
        """What the alarm asks of the operator."""
        return _WORDS[self][1]


_WORDS = {
    AlarmType.OFF_SPEC: ("Likely off specification", "Correct the process, and draw a sample."),
    AlarmType.LAB: ("Lab result off spec", "Check the result and the process. Sample again."),
    AlarmType.STALE: ("Data has stopped", "Go by the lab, and have the connection checked."),
    AlarmType.BAD: ("Estimate is Bad", "Go by the lab, and have the instruments checked."),
    AlarmType.EARLY: ("Heading off specification", "See the forecast, and correct in time."),
    AlarmType.DRIFT: ("Estimate drifts from the lab", "Have the instruments and the lab checked."),
}


class AlarmState(Enum):
    """An alarm's state. The value is its name on the screen."""

    NORMAL = "Normal"
    UNACKNOWLEDGED = "Unacknowledged"
    ACKNOWLEDGED = "Acknowledged"
    RETURNED = "Returned, unacknowledged"
    SHELVED = "Shelved"


@dataclass(frozen=True)
class Alarm:
    """One alarm as it stands. `since` is when it was last raised, and `detail` why.

    `turning` is when its condition began to differ from `active`. Both times are the record's;
    `shelved_until` is real time, in seconds since 1970 UTC.
    """

    kind: AlarmType
    active: bool = False
    acknowledged: bool = True
    since: float | None = None
    detail: str = ""
    turning: float | None = None
    shelved_until: float | None = None

    @property
    def state(self) -> AlarmState:
        if self.shelved_until is not None:
            return AlarmState.SHELVED
        if self.active:
            return AlarmState.ACKNOWLEDGED if self.acknowledged else AlarmState.UNACKNOWLEDGED
        return AlarmState.NORMAL if self.acknowledged else AlarmState.RETURNED


@dataclass(frozen=True)
class AlarmEvent:
    """A change of an alarm, at the record's `time`."""

    time: float
    kind: AlarmType
    change: Change
    detail: str = ""


@dataclass(frozen=True)
class AlarmRules:
    """When alarms are raised and return.

    The off-specification alarm is raised at `probability` and returns `deadband` below it. It and
    the Bad alarm wait for `on_delay` and `off_delay`, in the record's time. Data is stale after
    `stale_after` seconds. `drift_limit` is CUSUM's h, in standard deviations of the lab errors.
    With `early_warning`, the forecast raises an alarm by the same probability and delays.
    """

    probability: float = 0.5
    deadband: float = 0.3
    on_delay: float = 0.0
    off_delay: float = 0.0
    stale_after: float = 300.0
    drift_limit: float = 8.0
    sound: bool = True
    early_warning: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.deadband < self.probability < 1:
            raise InputError("The alarm's probability must be below 100%, and above its deadband.")
        if not (0 <= self.on_delay < math.inf and 0 <= self.off_delay < math.inf):
            raise InputError("An alarm's delays must be zero or more.")
        if not (0 < self.stale_after < math.inf and 0 < self.drift_limit < math.inf):
            raise InputError("The stale time and the drift limit must be above zero.")

    @staticmethod
    def suited_to(pace: SamplingIntervals, clock: Clock) -> "AlarmRules":
        """The defaults, with their times scaled to the plant's pace, in whole rows."""
        silence = max(_STALE_ROWS * pace.step, pace.gap / _STALE_ROWS, _LEAST_STALE)
        return AlarmRules(
            on_delay=pace.step * (pace.interval // (_ON_DELAYS * pace.step)),
            off_delay=pace.step * (pace.interval // (_OFF_DELAYS * pace.step)),
            stale_after=silence if clock.stamped else AlarmRules.stale_after,
        )


@dataclass(frozen=True)
class Cusum:
    """Page's two one-sided sums of standardised lab errors."""

    above: float = 0.0
    below: float = 0.0

    def add(self, score: float, limit: float) -> "Cusum":
        """The sums after one more error. They stop at `limit`, so that they fall back soon."""
        score = min(max(score, -_WILDEST), _WILDEST)
        above, below = self.above + score - _SLACK, self.below - score - _SLACK
        return Cusum(min(max(above, 0.0), limit), min(max(below, 0.0), limit))


@dataclass(frozen=True)
class MonitorState:
    """A quality's alarms and drift sums, as saved for a restart."""

    alarms: tuple[Alarm, ...] = ()
    cusum: Cusum = Cusum()
