"""A dialog that stays open beside the live screen, and follows one quality."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QDialog, QWidget

from tuyere.gui.common.widgets import Banner
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState

_SCREEN_SHARE = 0.9


class FollowingDialog(QDialog):
    """It blocks nothing. `proposed` gives settings to be tried beside the running model."""

    proposed = Signal(object)

    def __init__(self, runner: Runner, state: LiveScreenState, parent: QWidget) -> None:
        super().__init__(parent)
        self.runner, self.state, self.quality = runner, state, state.name
        self.banner = Banner()
        self.finished.connect(self.deleteLater)

    def show_state(self, state: LiveScreenState) -> None:
        """Called whenever the screen is drawn."""
        raise NotImplementedError

    def resize_within_screen(self, width: int, height: int) -> None:
        self.resize(QSize(width, height).boundedTo(self.screen().availableSize() * _SCREEN_SHARE))
