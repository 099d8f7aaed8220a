"""The alarm list of ISA-18.2: what stands, what it asks for, acknowledging and shelving."""

from functools import partial

from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from tuyere.engine.core.clock import Clock
from tuyere.engine.project.config.alarms import Alarm, AlarmState, AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import Acknowledge, Shelve, Unshelve
from tuyere.gui.common.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    card,
    column,
    label,
    named,
    restyle,
    row,
    scrolled,
    set_role,
    tip,
)
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.time_text import short_time

_CROWD = 3  # so many alarms fit only in small type and without their details
_SHELF_SECONDS = (900, 3600, 4 * 3600, 8 * 3600, 24 * 3600)
_NO_LIMITS = "Without limits there is no off-specification alarm. Give them under Set up."


def alarm_count(alarms: tuple[Alarm, ...]) -> str:
    """Such as `2 alarms`, or nothing. Shelved ones do not count."""
    count = sum(alarm.state not in (AlarmState.NORMAL, AlarmState.SHELVED) for alarm in alarms)
    return f"{count} alarm{'s' * (count > 1)}" if count else ""


class AlarmRow(QFrame):
    """One alarm and its buttons, filled with colour only while it is unacknowledged."""

    def __init__(self, kind: AlarmType, runner: Runner) -> None:
        super().__init__()
        self.title, self.state = label(kind.label, wrap=True), label(wrap=True)
        self.words = label(wrap=True)
        seen, back = (partial(runner.send, message(kind)) for message in (Acknowledge, Unshelve))
        self.acknowledge = button("Acknowledge", seen, "I have seen this alarm (F9)")
        self.unshelve = button("Unshelve", back, "Put this alarm back in service")
        self.shelve = named(QPushButton("Shelve"), "Shelve", "Keep it quiet for a set time")
        menu = QMenu(self.shelve)
        for seconds in _SHELF_SECONDS:
            shelve = partial(runner.send, Shelve(kind, seconds))
            menu.addAction(f"For {Clock().span(seconds)}", shelve)
        self.shelve.setMenu(menu)
        for control in (self.acknowledge, self.shelve, self.unshelve):
            control.setAccessibleDescription(kind.label)
        foot = row(self.state, self.acknowledge, self.shelve, self.unshelve, spacing=6)
        foot.setStretch(0, 1)
        self.setLayout(column(self.title, self.words, foot, spacing=2, margin=4))
        self.hide()

    def show_alarm(self, alarm: Alarm, snapshot: Snapshot, roomy: bool) -> None:
        state, urgent = alarm.state, alarm.kind is not AlarmType.DRIFT
        if state is AlarmState.UNACKNOWLEDGED:
            set_role(self.title, "bad" if urgent else "uncertain")
        else:
            set_role(self.title, "large" if state is AlarmState.ACKNOWLEDGED else "heading")
        if state in (AlarmState.UNACKNOWLEDGED, AlarmState.ACKNOWLEDGED):
            set_role(self, "error" if urgent else "warning")
        else:
            set_role(self, "notice" if state is AlarmState.RETURNED else "card")
        clock = snapshot.plant.clock
        since = alarm.since is not None and short_time(alarm.since, clock, snapshot.now)
        words = f"Raised {since}. {alarm.detail.rstrip('.')}.\n{alarm.kind.response}"
        self.words.setText(words)
        self.setToolTip(tip(words if since else ""))
        self.words.setVisible(roomy and alarm.active and state is not AlarmState.SHELVED)
        self.state.setText(_state_text(alarm, Clock(zone=snapshot.setup.connection.zone)))
        self.acknowledge.setVisible(not alarm.acknowledged)
        self.shelve.setVisible(state in (AlarmState.UNACKNOWLEDGED, AlarmState.ACKNOWLEDGED))
        self.unshelve.setVisible(state is AlarmState.SHELVED)
        if bool(self.title.property("small")) == roomy:
            for part in (self.title, self.acknowledge, self.shelve, self.unshelve):
                part.setProperty("small", not roomy)
                restyle(part)


def _state_text(alarm: Alarm, real_clock: Clock) -> str:
    if alarm.shelved_until is None:
        return alarm.state.value
    until = real_clock.label(alarm.shelved_until)[-5:]
    return f"Shelved until {until}" + (", still holds" if alarm.active else "")


class AlarmList(QFrame):
    """The alarms, most urgent first. The order is fixed, so none moves from under the pointer."""

    def __init__(self, runner: Runner, horn: Horn) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.rows = {kind: AlarmRow(kind, runner) for kind in AlarmType}
        self.heading = ElidedLabel(role="heading")
        self.no_limits = label(_NO_LIMITS, "muted", wrap=True)
        self.muted = label("Sound is off", "muted")
        self.test = button("Test the sound", horn.play, "Play the alarm sound once")
        self.test.setProperty("small", True)
        self._shown: object = None
        rows = card(column(*self.rows.values(), self.no_limits, STRETCH, spacing=4), "")
        self.scroller = scrolled(rows)
        head = row(self.heading, self.muted, self.test)
        head.setStretch(0, 1)
        self.setLayout(column(head, self.scroller, spacing=4, margin=8))

    def show_snapshot(self, snapshot: Snapshot, spec: Spec) -> None:
        """`spec` is that of the grade being made."""
        self.no_limits.setVisible(spec.low is None and spec.high is None)
        self.muted.setVisible(not snapshot.setup.rules.sound)
        today = snapshot.plant.clock.label(snapshot.now).partition(" ")[0]
        shown = snapshot.alarms, snapshot.running, today
        if shown == self._shown:
            return
        self._shown = shown
        listed = [alarm for alarm in snapshot.alarms if alarm.state is not AlarmState.NORMAL]
        for alarm in snapshot.alarms:
            if alarm in listed:
                self.rows[alarm.kind].show_alarm(alarm, snapshot, roomy=len(listed) < _CROWD)
            self.rows[alarm.kind].setVisible(alarm in listed)
        calm = "No alarms" if snapshot.running else "Alarms suspended"
        shelved = sum(alarm.state is AlarmState.SHELVED for alarm in listed)
        counts = alarm_count(snapshot.alarms), f"{shelved} shelved" if shelved else ""
        self.heading.setText(", ".join(filter(None, counts)) or calm)

    def acknowledge_first(self) -> None:
        """Acknowledge the most urgent alarm that is waiting for it."""
        for each in self.rows.values():
            if each.acknowledge.isVisibleTo(self):
                each.acknowledge.click()
                return
