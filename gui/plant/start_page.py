"""What stands in for the live screen while a sensor starts, and once it has stopped."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import STRETCH, Banner, ElidedLabel, button, card, column, label, row
from tuyere.gui.common.worker import Worker


class StartPage(QFrame):
    """A page without figures, so that a stopped sensor cannot be taken for a live one."""

    again_wanted = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.title, self.file = label("No sensor is running", "title"), ElidedLabel(role="large")
        self.banner = Banner()
        self.again = button("Resume", self.again_wanted.emit, role="primary")
        self.again.hide()
        actions = row(self.again, JobBar(worker), STRETCH)
        middle = card(column(self.title, self.file, self.banner, actions, spacing=14), "")
        middle.setFixedWidth(640)
        self.setLayout(column(STRETCH, row(STRETCH, middle, STRETCH), STRETCH, STRETCH))
        self.setFocusProxy(self.again)

    def show_start(self, path: Path) -> None:
        self._show("Starting the sensor", path)
        self.again.hide()

    def show_end(self, path: Path, why: str, ran: bool) -> None:
        """`why` is empty if the user asked for it."""
        self._show("The sensor is stopped" if ran else "The sensor did not start", path)
        if why:
            self.banner.say(why)
        self.again.setText("Resume" if ran else "Try again")
        self.again.show()
        if self.isVisible():
            self.again.setFocus()

    def _show(self, title: str, path: Path) -> None:
        self.title.setText(title)
        self.file.setText(str(path))
        self.banner.hide()
        self.show()
