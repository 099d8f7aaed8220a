"""What has happened: each change of an alarm, and each entry with its log-in."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QTabWidget

from tuyere.engine.core.clock import Clock
from tuyere.engine.plant.live_project import LiveProject
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import column
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.typed import labels

Rows = list[tuple[str, ...]]
_LISTED = 100


class Journal(Pane):
    """Newest first."""

    NAME, KEY = "Alarm history and log", "F8"
    WIDTH = 620

    def __init__(self, runner: Runner, sight: LiveScreenState) -> None:
        super().__init__(runner, sight)
        self.alarms = TableWidget(["Time", "Change", "Alarm"], words=(0, 1, 2), wide=2)
        self.log = TableWidget(["Time", "Log-in", "Entry"], words=(0, 1, 2), wide=2)
        self.tabs = QTabWidget()
        self._rewrap = QTimer(self, singleShot=True, interval=0)
        self._rewrap.timeout.connect(self._fit_lines)
        self.tabs.currentChanged.connect(lambda: self._rewrap.start())
        self._filled: dict[TableWidget, Rows] = {}
        for table, name in ((self.alarms, "Alarm history"), (self.log, "Log")):
            table.setAccessibleName(name)
            table.setWordWrap(True)
            lines = table.verticalHeader()
            lines.setMinimumSectionSize(lines.defaultSectionSize())
            table.horizontalHeader().sectionResized.connect(lambda: self._rewrap.start())
            self.tabs.addTab(table, name)
        self.setLayout(column(self.tabs, margin=8))
        self.setFocusProxy(self.tabs)

    def subject(self) -> object:
        return time.monotonic()  # no snapshot tells of a new line in the log

    def refresh(self) -> None:
        self.runner.do(_read, self._fill, kind="journal")

    def _fill(self, read: tuple[Rows, Rows]) -> None:
        for table, rows in zip((self.alarms, self.log), read, strict=True):
            if rows != self._filled.get(table):
                self._filled[table] = rows
                table.fill(rows)
                self._rewrap.start()

    def _fit_lines(self) -> None:
        (self.log if self.tabs.currentIndex() else self.alarms).resizeRowsToContents()


def _read(session: LiveProject) -> tuple[Rows, Rows]:
    events, entries = session.alarm_history(_LISTED), session.log(_LISTED)
    times = labels([event.time for event in events], session.plant.clock)
    real_times = labels([e.at for e in entries], Clock(zone=session.setup.connection.zone))
    return (
        [
            (
                at,
                event.change.capitalize(),
                ": ".join(filter(None, [event.kind.label, event.detail])),
            )
            for at, event in zip(times, events, strict=True)
        ],
        [(at, entry.login, entry.text) for at, entry in zip(real_times, entries, strict=True)],
    )
