"""What stands in for the live screen while a sensor starts, and once it has stopped."""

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

    def show_start(self, title: str, place: str) -> None:
        """`place` is the project's file, or its service's address."""
        self.title.setText(title)
        self.file.setText(place)
        self.banner.hide()
        self.again.hide()
        self.show()

    def show_end(self, title: str, place: str, why: str, again: str) -> None:
        """`why` is empty if the user asked for it. `again` are the words on the button."""
        self.show_start(title, place)
        if why:
            self.banner.say(why)
        self.again.setText(again)
        self.again.show()
        if self.isVisible():
            self.again.setFocus()
