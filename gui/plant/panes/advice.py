"""The advised moves, and the log of earlier advice with what came of it."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QTabWidget

from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.sensor.gains.results import MoveAdvice, figure
from tuyere.engine.service.advising import ReadAdviceLog
from tuyere.gui.advice.advice_card import AdviceCard
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import card, column, label
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.time_text import short_time

_LISTED = 100  # more than a week gives, and quick to draw
_LOG_SECONDS = 2.0  # between readings of the log
_ABOUT_LINE = (
    "These figures, and the trend's thick and thin lines, assume that no other tag moves. "
    "The forecast's fan allows for their usual moves."
)
_NO_HANDLES = "no handles are named. An engineer names them under Set up, Handles and goal"


class AdvicePane(Pane):
    NAME, KEY, WIDTH = "Advice", "F10", 500
    REFRESH_SECONDS = 0.0

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self.card, self.tabs = AdviceCard(), QTabWidget()
        self.about_line = label(_ABOUT_LINE, "muted", wrap=True)
        self.log = TableWidget(["Time", "Advice, and what came of it"], words=(0, 1), wide=1)
        self.log.setAccessibleName("Advice log")
        self.log.setWordWrap(True)
        self._rewrap = QTimer(self, singleShot=True, interval=0)
        self._rewrap.timeout.connect(self.log.resizeRowsToContents)
        self.log.horizontalHeader().sectionResized.connect(lambda: self._rewrap.start())
        self._filled: list[tuple[str, str]] = []
        self.tabs.addTab(
            card(column(self.card, self.about_line, margin=6, grow=self.card), ""), "Advice now"
        )
        self.tabs.addTab(self.log, "Earlier advice")
        self.setLayout(column(self.tabs, margin=8))
        self.setFocusProxy(self.tabs)

    @staticmethod
    def for_operators(state: LiveScreenState) -> bool:
        return bool(state.snapshot.setup.handles)

    def content_key(self) -> object:
        return self.state.snapshot.moves, time.monotonic() // _LOG_SECONDS

    def refresh(self) -> None:
        snapshot = self.state.snapshot
        advice = snapshot.moves or MoveAdvice.refusal(snapshot.now, _NO_HANDLES)
        self.card.show_advice(advice, snapshot.plant)
        self.about_line.setVisible(bool(advice.moves))
        query = ReadAdviceLog(_LISTED, quality=snapshot.name)
        self.ask(query, self._fill, lambda _: None)  # the screen tells of faults

    def _fill(self, entries: tuple[LoggedAdvice, ...]) -> None:
        snapshot, rows = self.state.snapshot, []
        for entry in reversed(entries):
            moves = (f"{name} {figure(move, signed=True)}" for name, move in entry.moves.items())
            outcome = entry.outcome.words if entry.outcome else "Too early to tell."
            when = short_time(entry.time, snapshot.plant.clock, snapshot.now)
            rows.append((when, f"{', '.join(moves)}\n{outcome}"))
        if rows != self._filled:
            self._filled = rows
            self.log.fill(rows)
            self._rewrap.start()
