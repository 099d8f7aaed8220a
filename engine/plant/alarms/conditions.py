"""The conditions behind the alarms: an estimate or lab result off spec, Bad status and drift."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Labs
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.plant.alarms.states import Alarm, AlarmType, Annunciator
from tuyere.engine.project.config.limits import GradeLog, Spec, spec_of
from tuyere.engine.project.store.trend import Trend

_SLACK = 0.5  # CUSUM's k: tuned to a shift of one standard deviation
_WILDEST = 2.5  # no single lab result counts for more standard deviations


@dataclass(frozen=True)
class AlarmRules:
    """When alarms are raised and return.

    The off-specification alarm is raised at `probability` and returns `deadband` below it. It and
    the Bad alarm wait for `on_delay` and `off_delay`, in the record's time. Data is stale after
    `stale_after` seconds. `drift_limit` is CUSUM's h, in standard deviations of the lab errors.
    """

    probability: float = 0.5
    deadband: float = 0.3
    on_delay: float = 0.0
    off_delay: float = 0.0
    stale_after: float = 300.0
    drift_limit: float = 8.0
    sound: bool = True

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
        silence = max(3 * pace.step, pace.gap / 3, 60.0)
        return AlarmRules(
            on_delay=pace.step * (pace.interval // (12 * pace.step)),
            off_delay=pace.step * (pace.interval // (2 * pace.step)),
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
    """All that a monitor needs to go on after a restart."""

    alarms: tuple[Alarm, ...] = ()
    cusum: Cusum = Cusum()


class AlarmEvaluator(Annunciator):
    """An annunciator that reads its conditions from the trend and the lab results."""

    def __init__(self, state: MonitorState) -> None:
        super().__init__(state.alarms)
        self._cusum = state.cusum
        self._checked: tuple[Labs, Sequence[Spec], bool] | None = None

    @property
    def state(self) -> MonitorState:
        return MonitorState(tuple(self.alarms.values()), self._cusum)

    def scan(
        self,
        rows: Trend,
        running: Bools,
        errors: Sequence[tuple[float, float]],
        rules: AlarmRules,
    ) -> None:
        """Go through new rows. `errors` are each new lab result's arrival and normal score."""
        waiting = sorted(errors, reverse=True)
        for row, time in enumerate(rows.estimates.time.tolist()):
            while waiting and waiting[-1][0] <= time:
                self._cusum = self._cusum.add(waiting.pop()[1], rules.drift_limit)
            if running[row]:
                self._check_limits(rows, row, time, rules)
                bad = rows.estimates.status[row] == Status.BAD
                self._delayed(AlarmType.BAD, time, bool(bad), rules, rows.estimates.reason[row])
                self._check_drift(time, rules.drift_limit)
            else:
                self._cusum = Cusum()
                for kind in (AlarmType.OFF_SPEC, AlarmType.BAD, AlarmType.DRIFT):
                    self.observe(kind, time, holds=False)

    def check_labs(
        self,
        time: float,
        labs: Labs,
        specs: Sequence[Spec],
        grades: GradeLog,
        clock: Clock,
        running: bool,
    ) -> None:
        """Set the lab results that now stand against the limits of the grade at their draw.

        The alarm holds while a result of the newest sample is outside. Each result outside that
        is new since the last call raises it, even if a newer sample then makes it return at once.
        """
        before, self._checked = self._checked, (labs, specs, running)
        if before == self._checked:
            return

        def outside(some: Labs) -> list[str]:
            return [
                f"Result {value:.7g}, drawn {clock.label(drawn)}, is {breach}"
                for drawn, value in _pairs(some)
                if running and (breach := spec_of(specs, grades.at(drawn)).breach(value))
            ]

        known = set(_pairs(before[0] if before else labs))
        for detail in outside(labs[np.array([p not in known for p in _pairs(labs)], dtype=bool)]):
            self.announce(AlarmType.LAB, time, detail)
        standing = outside(labs[labs.drawn == labs.drawn.max(initial=-math.inf)])
        alarm = self.alarms[AlarmType.LAB]
        if not standing:
            self.observe(AlarmType.LAB, time, holds=False)
        elif not alarm.active or alarm.detail not in standing:
            self.announce(AlarmType.LAB, time, standing[-1])

    def _check_limits(self, rows: Trend, row: int, time: float, rules: AlarmRules) -> None:
        active = self.alarms[AlarmType.OFF_SPEC].active
        chance = rows.off_spec[row]
        if math.isnan(rows.low[row]) and math.isnan(rows.high[row]):
            self.observe(AlarmType.OFF_SPEC, time, holds=False)
        elif math.isnan(chance):  # a Bad estimate neither raises the alarm nor clears it
            self.observe(AlarmType.OFF_SPEC, time, holds=active)
        else:
            holds = bool(chance >= rules.probability - active * rules.deadband)
            detail = _excursion(rows, row) if holds and not active else ""
            self._delayed(AlarmType.OFF_SPEC, time, holds, rules, detail)

    def _check_drift(self, time: float, limit: float) -> None:
        above, below = self._cusum.above, self._cusum.below
        holds = max(above, below) >= (limit / 2 if self.alarms[AlarmType.DRIFT].active else limit)
        side = "above" if above > below else "below"
        self.observe(AlarmType.DRIFT, time, holds, detail=f"Lab results run {side} the estimate")

    def _delayed(
        self, kind: AlarmType, time: float, holds: bool, rules: AlarmRules, why: str
    ) -> None:
        self.observe(kind, time, holds, rules.on_delay if holds else rules.off_delay, why)


def _pairs(labs: Labs) -> list[tuple[float, float]]:
    return list(zip(labs.drawn.tolist(), labs.value.tolist(), strict=True))


def _excursion(rows: Trend, row: int) -> str:
    estimate, low, high = rows.estimates.estimate[row], rows.low[row], rows.high[row]
    is_high = math.isnan(low) or estimate - high > low - estimate
    limit = f"high limit {high:g}" if is_high else f"low limit {low:g}"
    is_good = rows.estimates.status[row] == Status.GOOD
    chance = f"{min(rows.off_spec[row], 0.99):.0%} likely off" if is_good else "status Uncertain"
    return f"Estimate {estimate:.4g} against the {limit}: {chance}"
