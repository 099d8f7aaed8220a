"""What the panes have in common."""

import time
from typing import ClassVar

from PySide6.QtWidgets import QFrame

from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState


class Pane(QFrame):
    """Is shown each sight only while it is open, and refreshes when its `subject` has changed."""

    NAME: ClassVar[str]
    KEY: ClassVar[str]
    WIDTH: ClassVar[int] = 520
    REST: ClassVar[float] = 1.0
    """The least seconds between two refreshes that the user did not ask for."""

    def __init__(self, runner: Runner, sight: LiveScreenState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.runner, self.sight = runner, sight
        self._subject: object = None
        self._refreshed = 0.0

    def show_sight(self, sight: LiveScreenState, at_once: bool = False) -> None:
        self.sight, now = sight, time.monotonic()
        if at_once or (now - self._refreshed >= self.REST and self.subject() != self._subject):
            self._subject, self._refreshed = self.subject(), now
            self.refresh()

    def subject(self) -> object:
        """What the pane's content depends on."""
        return self.sight.scene, self.sight.snapshot.stale

    def refresh(self) -> None:
        raise NotImplementedError

    def pick(self, time: float | None) -> None:
        """The user has selected this time on the trend."""
