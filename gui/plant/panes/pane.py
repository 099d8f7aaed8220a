"""What the panes have in common."""

import time
from collections.abc import Callable
from typing import ClassVar

from PySide6.QtWidgets import QFrame, QWidget

from tuyere.engine.service.messages import Message, Reply
from tuyere.gui.plant.runner import Failure, Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.trend.trend_plot import TrendPlot


class Pane(QFrame):
    """A panel beside the trend. While open, it refreshes when its `content_key` changes.

    Its button has the `SHORT_NAME`, if there is one, on a narrow screen. `under_trend` is a
    second panel that opens and closes with it.
    """

    NAME: ClassVar[str]
    SHORT_NAME: ClassVar[str] = ""
    KEY: ClassVar[str]
    WIDTH: ClassVar[int] = 480
    REFRESH_SECONDS: ClassVar[float] = 1.0
    """The least time between two refreshes that the user did not ask for."""

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.runner, self.state = runner, state
        self._content_key: object = None
        self._refreshed = 0.0
        self.under_trend: QWidget | None = None

    @staticmethod
    def for_operators(state: LiveScreenState) -> bool:
        """Whether an operator needs it. Everyone else is offered all panes."""
        return True

    def join(self, trend: TrendPlot) -> None:
        """Called once, before it is first shown, with the trend beside which it opens."""

    def show_state(self, state: LiveScreenState, at_once: bool = False) -> None:
        self.state, now = state, time.monotonic()
        due = now - self._refreshed >= self.REFRESH_SECONDS
        if at_once or (due and self.content_key() != self._content_key):
            self._content_key, self._refreshed = self.content_key(), now
            self.refresh()

    def ask(self, query: Message[Reply], show: Callable[[Reply], object], refuse: Failure) -> None:
        """It supersedes the pane's last query."""
        self.runner.send(query, show, refuse, self.NAME)

    def forget_query(self) -> None:
        self.runner.worker.cancel(self.NAME)

    def content_key(self) -> object:
        """What the pane's content depends on."""
        return self.state.trend_data, self.state.snapshot.stale, self.state.snapshot.gain_fits

    def refresh(self) -> None:
        raise NotImplementedError

    def pick(self, time: float | None) -> None:
        """The user has selected this time on the trend."""
