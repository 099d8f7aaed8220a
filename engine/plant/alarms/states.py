"""Alarms with the states of ISA-18.2: delays, acknowledgement and timed shelving."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

Change = Literal["raised", "returned", "acknowledged", "shelved", "unshelved"]


class AlarmType(Enum):
    """What an alarm is about, most urgent first."""

    OFF_SPEC = "off-spec"
    LAB = "lab-off-spec"
    STALE = "stale"
    BAD = "bad"
    DRIFT = "drift"

    @property
    def label(self) -> str:
        return _WORDS[self][0]

    @property
    def response(self) -> str:
        """What the alarm asks of the operator."""
        return _WORDS[self][1]


_WORDS = {
    AlarmType.OFF_SPEC: ("Likely off specification", "Correct the process, and draw a sample."),
    AlarmType.LAB: ("Lab result off spec", "Check the result and the process. Sample again."),
    AlarmType.STALE: ("Data has stopped", "Go by the lab, and have the connection checked."),
    AlarmType.BAD: ("Estimate is Bad", "Go by the lab, and have the instruments checked."),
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
