"""What has happened: the operators' notes, the changes of alarms, and the log."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QTabWidget

from tuyere.engine.core.clock import Clock
from tuyere.engine.project.store.notes import LONGEST_NOTE, Note
from tuyere.engine.project.store.project_file import LogEntry
from tuyere.engine.service import AlarmEvent
from tuyere.engine.service.messages import ReadJournal, WriteNote
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import ElidedLabel, button, card, column, named, row
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.time_text import short_time, time_labels
from tuyere.gui.trend.trend_plot import TrendPlot

_LISTED = 100  # more than a shift makes, and quick to draw


class JournalPane(Pane):
    """Each list is newest first. A new note is pinned to the time selected on the trend."""

    NAME, SHORT_NAME, KEY = "Notes and log", "Notes", "F8"
    WIDTH = 520

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self._notes: Sequence[Note] = ()
        self.notes = TableWidget(["Time", "By", "Note"], words=(0, 1, 2), wide=2)
        self.notes.clicked.connect(lambda cell: self._trend.select(self._notes[cell.row()].time))
        self.alarms = TableWidget(["Time", "Change", "Alarm"], words=(0, 1, 2), wide=2)
        self.log = TableWidget(["Time", "By", "Entry"], words=(0, 1, 2), wide=2)
        self.tabs = QTabWidget()
        self._rewrap = QTimer(self, singleShot=True, interval=0)
        self._rewrap.timeout.connect(self._fit_lines)
        self.tabs.currentChanged.connect(lambda: self._rewrap.start())
        self._filled: dict[TableWidget, list[tuple[str, str, str]]] = {}
        self._tables = self.notes, self.alarms, self.log
        for table, name in zip(self._tables, ("Notes", "Alarm history", "Log"), strict=True):
            table.setAccessibleName(name)
            table.setWordWrap(True)
            lines = table.verticalHeader()
            lines.setMinimumSectionSize(lines.defaultSectionSize())
            table.horizontalHeader().sectionResized.connect(lambda: self._rewrap.start())
            self.tabs.addTab(table, name)
        self.note = named(QLineEdit(placeholderText="A note for the next shift"), "Shift note")
        self.note.setMaxLength(LONGEST_NOTE)
        self.note.returnPressed.connect(self._write_note)
        self.write = button("Add the note", self._write_note, "It is kept with your name")
        self.pinned, self.refusal = ElidedLabel(role="muted"), Notice()
        self._entry = card(column(row(self.note, self.write), self.pinned, spacing=2), "")
        self.setLayout(column(self._entry, self.refusal, self.tabs, spacing=4, margin=8))

    def join(self, trend: TrendPlot) -> None:
        self._trend = trend

    def pick(self, time: float | None) -> None:
        snapshot = self.state.snapshot
        if time is None:
            words = "Pinned to now. Click a trend for another time."
        else:
            when = short_time(time, snapshot.plant.clock, snapshot.now)
            words = f"Pinned to {when}. End on the trend goes back to now."
        self.pinned.setText(words)

    def content_key(self) -> object:
        return time.monotonic()  # no snapshot tells of a new line in the log

    def refresh(self) -> None:
        may_write = self.runner.allows(WriteNote)
        self._entry.setVisible(may_write)
        self.setFocusProxy(self.note if may_write else self.tabs)
        self.pick(self._trend.selection)
        self.ask(ReadJournal(_LISTED), self._fill, lambda _: None)  # the screen tells of faults

    def _write_note(self) -> None:
        """What was typed stays in the field until it is on the disk."""

        def answered(refusal: str | None) -> None:
            self.note.setReadOnly(False)
            self.refusal.say(f"Not saved. {refusal}" if refusal else "", "error")
            if not refusal:
                self.note.clear()
                self.tabs.setCurrentWidget(self.notes)
                self._trend.select(None)
                self.refresh()

        if self.note.text().strip() and not self.note.isReadOnly():
            self.note.setReadOnly(True)
            time = self._trend.selection
            quality = "" if time is None else self.state.name
            self.runner.send(WriteNote(self.note.text(), time, quality=quality), answered, answered)

    def _fill(self, reply: tuple[Sequence[tuple[str, AlarmEvent]], Sequence[LogEntry]]) -> None:
        (events, entries), snapshot = reply, self.state.snapshot
        several = (project := self.runner.snapshot) is not None and len(project.qualities) > 1
        times = time_labels([event.time for _, event in events], snapshot.plant.clock)
        alarms = [
            (
                at,
                e.change.capitalize(),
                ": ".join(filter(None, [name * several, e.kind.label, e.detail])),
            )
            for at, (name, e) in zip(times, events, strict=True)
        ]
        times = time_labels([e.at for e in entries], Clock(zone=snapshot.setup.connection.zone))
        log = [(at, entry.author, entry.text) for at, entry in zip(times, entries, strict=True)]
        self._notes = project.notes[: -_LISTED - 1 : -1] if project else ()
        times = [short_time(note.time, snapshot.plant.clock, snapshot.now) for note in self._notes]
        notes = [(at, note.author, note.text) for at, note in zip(times, self._notes, strict=True)]
        for table, rows in zip(self._tables, (notes, alarms, log), strict=True):
            if rows != self._filled.get(table):
                self._filled[table] = rows
                table.fill(rows)
                self._rewrap.start()

    def _fit_lines(self) -> None:
        self._tables[self.tabs.currentIndex()].resizeRowsToContents()
