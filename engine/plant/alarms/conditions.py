"""Raises and clears alarms: an estimate, forecast or lab result off spec, Bad status and drift."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Labs
from tuyere.engine.plant.alarms.early_warning import Outlook
from tuyere.engine.project.config.alarms import (
    Alarm,
    AlarmEvent,
    AlarmRules,
    AlarmType,
    Change,
    Cusum,
    MonitorState,
)
from tuyere.engine.project.config.limits import GradeLog, Spec, spec_of
from tuyere.engine.project.store.trend import Trend


class Annunciator:
    """Holds the alarms and turns their conditions into events."""

    def __init__(self, alarms: Iterable[Alarm] = ()) -> None:
        self.alarms = {kind: Alarm(kind) for kind in AlarmType} | {a.kind: a for a in alarms}
        self._events: list[AlarmEvent] = []

    def observe(
        self, kind: AlarmType, time: float, holds: bool, delay: float = 0.0, detail: str = ""
    ) -> None:
        """Follow the condition once it has differed from the alarm for `delay` without a break."""
        alarm = self.alarms[kind]
        if holds == alarm.active:
            if alarm.turning is not None:
                self.alarms[kind] = replace(alarm, turning=None)
            return
        began = time if alarm.turning is None else alarm.turning
        if time - began < delay:
            self.alarms[kind] = replace(alarm, turning=began)
        elif holds:
            self.announce(kind, time, detail)
        else:
            self._change(replace(alarm, active=False, turning=None), time, "returned")

    def announce(self, kind: AlarmType, time: float, detail: str) -> None:
        """Raise the alarm, even if it is active. Unless shelved, it asks to be acknowledged."""
        until = self.alarms[kind].shelved_until
        raised = Alarm(kind, True, until is not None, time, detail, shelved_until=until)
        self._change(raised, time, "raised", detail)

    def acknowledge(self, kind: AlarmType, time: float) -> None:
        if not self.alarms[kind].acknowledged:
            self._change(replace(self.alarms[kind], acknowledged=True), time, "acknowledged")

    def shelve(self, kind: AlarmType, time: float, until: float, detail: str) -> None:
        """Keep the alarm quiet until the real time `until`. Its condition is still followed."""
        shelved = replace(self.alarms[kind], acknowledged=True, shelved_until=until)
        self._change(shelved, time, "shelved", detail)

    def unshelve(self, kind: AlarmType, time: float) -> None:
        """Put the alarm back in service. If its condition holds, it asks to be acknowledged."""
        alarm = self.alarms[kind]
        if alarm.shelved_until is not None:
            back = replace(alarm, acknowledged=not alarm.active, shelved_until=None)
            self._change(back, time, "unshelved")

    def expire(self, time: float, real_time: float) -> None:
        """Unshelve whatever was shelved until `real_time` or before."""
        for alarm in tuple(self.alarms.values()):
            if alarm.shelved_until is not None and alarm.shelved_until <= real_time:
                self.unshelve(alarm.kind, time)

    def take_events(self) -> list[AlarmEvent]:
        """The events since the last call."""
        events, self._events = self._events, []
        return events

    def _change(self, alarm: Alarm, time: float, change: Change, detail: str = "") -> None:
        self.alarms[alarm.kind] = alarm
        self._events.append(AlarmEvent(time, alarm.kind, change, detail))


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
        outlook: Outlook | None = None,
    ) -> None:
        """Go through new rows. `errors` are each new lab result's arrival and normal score."""
        waiting = sorted(errors, reverse=True)
        for row, time in enumerate(rows.estimates.time.tolist()):
            while waiting and waiting[-1][0] <= time:
                self._cusum = self._cusum.add(waiting.pop()[1], rules.drift_limit)
            if running[row]:
                self._check_limits(rows, row, time, rules)
                self._check_outlook(rows, row, time, rules, outlook)
                bad = rows.estimates.status[row] == Status.BAD
                self._delayed(AlarmType.BAD, time, bool(bad), rules, rows.estimates.reason[row])
                self._check_drift(time, rules.drift_limit)
            else:
                self._cusum = Cusum()
                for kind in (AlarmType.OFF_SPEC, AlarmType.BAD, AlarmType.EARLY, AlarmType.DRIFT):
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

    def _check_outlook(
        self, rows: Trend, row: int, time: float, rules: AlarmRules, outlook: Outlook | None
    ) -> None:
        """Only a Good row that is within the limits warns. The off-spec alarm ends the warning."""
        status, active = rows.estimates.status[row], self.alarms[AlarmType.EARLY].active
        superseded = self.alarms[AlarmType.OFF_SPEC].active or status == Status.BAD
        if outlook is None or superseded or not rules.early_warning:
            self.observe(AlarmType.EARLY, time, holds=False)
            return
        may_warn = active or (status == Status.GOOD and rows.off_spec[row] < rules.probability)
        holds = bool(
            may_warn and outlook.highest[row] >= rules.probability - active * rules.deadband
        )
        detail = outlook.warning(row, rules.probability) if holds and not active else ""
        self._delayed(AlarmType.EARLY, time, holds, rules, detail)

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
