"""The alarm list of ISA-18.2, for all qualities: what stands, acknowledging and shelving."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from tuyere.engine.core.clock import Clock
from tuyere.engine.service import Alarm, AlarmState, AlarmType, Snapshot
from tuyere.engine.service.messages import Acknowledge, Message, Shelve, Unshelve
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import STRETCH, button, column, label, row, set_role
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.redraw_queue import RedrawQueue
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import ProjectScreenState, alarm_count
from tuyere.gui.plant.time_text import short_time

_CROWD = 3  # so many alarms fit only in small type and without their details
_SHELF_SECONDS = (900, 3600, 4 * 3600, 8 * 3600, 24 * 3600)
_COMPACT_ROWS = 2  # that are in view above an open pane; more are scrolled to
_LAYOUT_MS = 50  # new rows have their places by then, and one can be scrolled to


@dataclass(frozen=True)
class ListedAlarm:
    """One line of the list: an alarm that these `qualities` share, in words."""

    alarm: Alarm
    qualities: tuple[str, ...]
    title: str
    words: str
    state: str


def listed_alarms(project: ProjectScreenState) -> dict[tuple[AlarmType, str], ListedAlarm]:
    """By kind and first quality, most urgent first.

    When the data stops it does so for every quality, and that is listed once.
    """
    groups: dict[object, list[tuple[Snapshot, Alarm]]] = {}
    snapshots = project.snapshot.qualities
    for kind in AlarmType:
        for snapshot in snapshots:
            for alarm in snapshot.alarms:
                if alarm.kind is kind and alarm.state is not AlarmState.NORMAL:
                    alike = alarm.state if kind is AlarmType.STALE else snapshot.name
                    groups.setdefault((kind, alike), []).append((snapshot, alarm))
    lines = [_line(group, len(snapshots)) for group in groups.values()]
    return {(line.alarm.kind, line.qualities[0]): line for line in lines}


def _line(group: list[tuple[Snapshot, Alarm]], quality_count: int) -> ListedAlarm:
    (snapshot, alarm), names = group[0], tuple(snapshot.name for snapshot, _ in group)
    title, words, state = alarm.kind.label, "", alarm.state.value
    if len(names) < quality_count:
        title = f"{names[0] if len(names) == 1 else f'{len(names)} qualities'}: {title}"
    if alarm.since is not None:
        since = short_time(alarm.since, snapshot.plant.clock, snapshot.now)
        words = f"Raised {since}. {alarm.detail.rstrip('.')}.\n{alarm.kind.response}"
    if alarm.shelved_until is not None:
        until = Clock(zone=snapshot.setup.connection.zone).label(alarm.shelved_until)[-5:]
        state = f"Shelved until {until}" + ", still holds" * alarm.active
    return ListedAlarm(alarm, names, title, words, state)


class AlarmRow(QFrame):
    """One alarm and its buttons, filled with colour only while it is unacknowledged."""

    def __init__(self, kind: AlarmType, runner: Runner) -> None:
        super().__init__()
        self._kind, self._runner = kind, runner
        self._qualities: tuple[str, ...] = ()
        self.title, self.state, self.words = label(wrap=True), label(wrap=True), label(wrap=True)
        seen, back = partial(self._send, Acknowledge), partial(self._send, Unshelve)
        self.acknowledge = button("Acknowledge", seen, "I have seen this alarm (F9)")
        self.unshelve = button("Unshelve", back, "Put this alarm back in service")
        self.shelve = widgets.named(QPushButton("Shelve"), "Shelve", "Keep it quiet for a set time")
        menu = QMenu(self.shelve)
        for seconds in _SHELF_SECONDS:
            shelve = partial(self._send, partial(Shelve, seconds=seconds))
            menu.addAction(f"For {Clock().span(seconds)}", shelve)
        self.shelve.setMenu(menu)
        self._buttons = (self.acknowledge, self.shelve, self.unshelve)
        foot = row(self.state, *self._buttons, spacing=6, grow=self.state)
        self.setLayout(column(self.title, self.words, foot, spacing=2, margin=4))

    def show_alarm(self, line: ListedAlarm, roomy: bool, may_answer: bool) -> None:
        alarm, self._qualities = line.alarm, line.qualities
        state, urgent = alarm.state, alarm.kind.urgent
        standing = state in (AlarmState.UNACKNOWLEDGED, AlarmState.ACKNOWLEDGED)
        if state is AlarmState.UNACKNOWLEDGED:
            set_role(self.title, "bad" if urgent else "uncertain")
        else:
            set_role(self.title, "large" if standing else "heading")
        if standing:
            set_role(self, "error" if urgent else "warning")
        else:
            set_role(self, "notice" if state is AlarmState.RETURNED else "card")
        self.title.setText(line.title)
        self.words.setText(line.words)
        self.state.setText(line.state)
        self.setToolTip(widgets.tip(line.words))
        self.words.setVisible(roomy and standing)
        offered = (not alarm.acknowledged, standing, state is AlarmState.SHELVED)
        for control, shown in zip(self._buttons, offered, strict=True):
            control.setVisible(shown and may_answer)
            control.setAccessibleDescription(line.title)
        small_title = not roomy or line.title != alarm.kind.label  # a quality's name needs room
        for part in (self.title, *self._buttons):
            small = small_title if part is self.title else not roomy
            if bool(part.property("small")) != small:
                part.setProperty("small", small)
                widgets.restyle(part)
        self.show()

    def _send(self, message: Callable[..., Message[None]]) -> None:
        for quality in self._qualities:
            self._runner.send(message(self._kind, quality=quality))


class AlarmList(QFrame):
    """The alarms, most urgent first. The order is fixed, so none moves from under the pointer."""

    def __init__(self, runner: Runner, horn: Horn) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._runner = runner
        self.rows: dict[tuple[AlarmType, str], AlarmRow] = {}
        self.lines: dict[tuple[AlarmType, str], ListedAlarm] = {}
        self.queue = RedrawQueue(self)
        self._style, self._compact = (True, True), False
        self._names: tuple[str, ...] = ()
        self.heading = widgets.ElidedLabel(role="heading")
        self.no_limits = label(role="muted", wrap=True)
        self.muted = label("Sound is off", "muted")
        self.test = button("Test the sound", horn.play, "Play the alarm sound once")
        self.test.setProperty("small", True)
        self._list = column(self.no_limits, STRETCH, spacing=4)
        self.scroller = widgets.scrolled(widgets.card(self._list, ""))
        self._scroll_soon = QTimer(self, singleShot=True, interval=_LAYOUT_MS)
        self._scroll_soon.timeout.connect(self._scroll_to_waiting)
        head = row(self.heading, self.muted, self.test, grow=self.heading)
        self.setLayout(column(head, self.scroller, spacing=4, margin=8))

    @property
    def count(self) -> str:
        """Such as `2 alarms`, or nothing."""
        return alarm_count(line.alarm for line in self.lines.values())

    def show_project(self, project: ProjectScreenState) -> None:
        before, self.lines, self._names = self.lines, listed_alarms(project), tuple(project.states)
        may_answer = self._runner.allows(Acknowledge)
        roomy = len(self.lines) < _CROWD and not self._compact
        old_style, self._style = self._style, (roomy, may_answer)
        for key in self.lines | before:
            if self.lines.get(key) != before.get(key) or self._style != old_style:
                self.queue.put(key, partial(self._show_row, key))
        self.queue.run()
        states = project.states.values()
        unlimited = [state.name for state in states if not state.has_limits]
        self.no_limits.setText(_no_limits_text(unlimited, len(states)))
        self.no_limits.setVisible(bool(unlimited) and not self._compact)
        self.muted.setVisible(not (may_answer and project.has_sound))
        calm = "No alarms" if any(each.snapshot.running for each in states) else "Alarms suspended"
        shelved = sum(line.alarm.state is AlarmState.SHELVED for line in self.lines.values())
        counts = ", ".join(filter(None, [self.count, f"{shelved} shelved" if shelved else ""]))
        self.heading.setText("Alarms are not known" if project.unheard else counts or calm)
        self._fit_height()

    def set_compact(self, compact: bool) -> None:
        """From the next `show_project`, take no more height than a few small rows need."""
        self._compact = compact

    def _fit_height(self) -> None:
        rows = [self.rows[key] for key in self.lines if key in self.rows][:_COMPACT_ROWS]
        self.scroller.setVisible(bool(rows) or not self._compact)
        needed = sum(each.heightForWidth(each.width()) + self._list.spacing() for each in rows)
        self.scroller.setMinimumHeight(needed * self._compact)
        self.scroller.setMaximumHeight(needed if self._compact else self.maximumHeight())

    def acknowledge_first(self) -> None:
        """Acknowledge the most urgent alarm that is waiting for it."""
        if self._style[1] and (waiting := next(iter(self._waiting()), None)):
            waiting.acknowledge.click()

    def _waiting(self) -> Iterable[AlarmRow]:
        waiting = (key for key, line in self.lines.items() if not line.alarm.acknowledged)
        return (self.rows[key] for key in waiting if key in self.rows)

    def _show_row(self, key: tuple[AlarmType, str]) -> None:
        """Rows are made when first needed, and kept."""
        if key not in self.lines:
            if key in self.rows:
                self.rows[key].hide()
            return
        if key not in self.rows:
            order = [(kind, name) for kind in AlarmType for name in self._names]
            place = sum(earlier in self.rows for earlier in order[: order.index(key)])
            self.rows[key] = AlarmRow(key[0], self._runner)
            self._list.insertWidget(place, self.rows[key])
        self.rows[key].show_alarm(self.lines[key], *self._style)
        self._scroll_soon.start()

    def _scroll_to_waiting(self) -> None:
        """The alarm that F9 acknowledges is kept in view, unless the list is being clicked on."""
        if not self.scroller.underMouse() and (waiting := next(iter(self._waiting()), None)):
            self.scroller.ensureWidgetVisible(waiting, 0, 0)


def _no_limits_text(names: list[str], quality_count: int) -> str:
    which = f" for {names[0] if len(names) == 1 else f'{len(names)} qualities'}"
    which *= len(names) < quality_count
    return f"Without limits{which} there is no off-specification alarm. Give them under Set up."
