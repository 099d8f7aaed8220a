"""A dialog that hands what was entered to the running sensor, and a question to be answered."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLayout, QMessageBox, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.live_project import LiveProject
from tuyere.gui.common.widgets import STRETCH, Banner, Part, button, column, label, row
from tuyere.gui.plant.runner import Runner

Request = Callable[[LiveProject], object]


class FormDialog(QDialog):
    """It blocks nothing, so alarms can be answered meanwhile, and a refusal loses no entry."""

    def __init__(self, runner: Runner, parent: QWidget) -> None:
        super().__init__(parent)
        self._runner = runner
        self.banner = Banner()
        self.ok = button("Apply", self._apply, role="primary")
        self.ok.setDefault(True)
        self.setMinimumWidth(480)
        self.finished.connect(self._dispose)

    def lay_out(self, title: str, about: str, *parts: Part) -> None:
        self.setWindowTitle(title)
        foot = row(STRETCH, self.ok, button("Cancel", self.reject))
        layout = column(label(about, "muted", wrap=True), *parts, self.banner, 4, foot, margin=14)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        self.setLayout(layout)

    def request(self) -> Request:
        """What to ask of the session, as the fields stand. InputError if they make no sense."""
        raise NotImplementedError

    def _apply(self) -> None:
        try:
            request = self.request()
        except InputError as error:
            self.banner.say(str(error))
            return
        self.ok.setEnabled(False)
        self._runner.do(request, lambda _: self.accept(), self._refused, f"dialog {id(self)}")

    def _refused(self, why: str) -> None:
        self.ok.setEnabled(True)
        self.banner.say(why)

    def _dispose(self) -> None:
        self._runner.worker.cancel(f"dialog {id(self)}")
        self.deleteLater()


def confirm(parent: QWidget, question: str, verb: str, then: Callable[[], object]) -> None:
    """Ask without blocking. Enter and Esc both decline."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Tuyere", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    agree = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton("Keep it running", QMessageBox.ButtonRole.RejectRole))
    agree.clicked.connect(lambda: then())
    box.open()
