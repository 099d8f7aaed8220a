"""What has happened: each change of any quality's alarms, and each entry with its author."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QTabWidget

from tuyere.engine.core.clock import Clock
from tuyere.engine.project.store.project_file import LogEntry
from tuyere.engine.service import AlarmEvent
from tuyere.engine.service.messages import ReadJournal, WriteNote
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import button, card, column, named, row
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.time_text import time_labels

_LISTED = 100  # more than a shift makes, and quick to draw


class JournalPane(Pane):
    """The alarm history and the log, newest first, with a field for shift notes."""

    NAME, KEY = "Alarm history and log", "F8"
    WIDTH = 620

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self.alarms = TableWidget(["Time", "Change", "Alarm"], words=(0, 1, 2), wide=2)
        self.log = TableWidget(["Time", "By", "Entry"], words=(0, 1, 2), wide=2)
        self.tabs = QTabWidget()
        self._rewrap = QTimer(self, singleShot=True, interval=0)
        self._rewrap.timeout.connect(self._fit_lines)
        self.tabs.currentChanged.connect(lambda: self._rewrap.start())
        self._filled: dict[TableWidget, list[tuple[str, str, str]]] = {}
        for table, name in ((self.alarms, "Alarm history"), (self.log, "Log")):
            table.setAccessibleName(name)
            table.setWordWrap(True)
            lines = table.verticalHeader()
            lines.setMinimumSectionSize(lines.defaultSectionSize())
            table.horizontalHeader().sectionResized.connect(lambda: self._rewrap.start())
            self.tabs.addTab(table, name)
        self.note = named(QLineEdit(placeholderText="A note for the next shift"), "Shift note")
        self.note.returnPressed.connect(self._write_note)
        self.write = button("Add to the log", self._write_note, "It is kept with your name")
        self.refusal, self._entry = Notice(), card(row(self.note, self.write), "")
        self.setLayout(column(self.tabs, self.refusal, self._entry, margin=8))
        self.setFocusProxy(self.tabs)

    def content_key(self) -> object:
        return time.monotonic()  # no snapshot tells of a new line in the log

    def refresh(self) -> None:
        self._entry.setVisible(self.runner.allows(WriteNote))
        self.ask(ReadJournal(_LISTED), self._fill, lambda _: None)  # the screen tells of faults

    def _write_note(self) -> None:
        """What was typed stays in the field until it is on the disk."""

        def answered(refusal: str | None) -> None:
            self.note.setReadOnly(False)
            self.refusal.say(f"Not saved. {refusal}" if refusal else "", "error")
            if not refusal:
                self.note.clear()
                self.tabs.setCurrentWidget(self.log)
                self.refresh()

        if self.note.text().strip() and not self.note.isReadOnly():
            self.note.setReadOnly(True)
            self.runner.send(WriteNote(self.note.text()), answered, answered)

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
        for table, rows in ((self.alarms, alarms), (self.log, log)):
            if rows != self._filled.get(table):
                self._filled[table] = rows
                table.fill(rows)
                self._rewrap.start()

    def _fit_lines(self) -> None:
        (self.log if self.tabs.currentIndex() else self.alarms).resizeRowsToContents()
