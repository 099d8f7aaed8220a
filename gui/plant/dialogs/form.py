"""A dialog that hands what was entered to the running sensor."""

from PySide6.QtWidgets import QDialog, QLayout, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.service.messages import Message
from tuyere.gui.common.widgets import STRETCH, Banner, Part, button, column, label, row
from tuyere.gui.plant.runner import Runner

_LEAST_WIDTH = 500  # room for a file's path beside its name and button


class FormDialog(QDialog):
    """A form that blocks nothing, so alarms can be answered. A refusal loses no entry."""

    def __init__(self, runner: Runner, parent: QWidget) -> None:
        super().__init__(parent)
        self._runner = runner
        self.banner = Banner()
        self.ok = button("Apply", self._apply, role="primary")
        self.ok.setDefault(True)
        self.finished.connect(self.deleteLater)

    def lay_out(self, title: str, about: str, *parts: Part) -> None:
        self.setWindowTitle(title)
        foot = row(STRETCH, self.ok, button("Cancel", self.reject))
        words = label(about, "muted", wrap=True)
        words.setMinimumWidth(_LEAST_WIDTH)
        layout = column(words, *parts, self.banner, 4, foot, margin=14)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        self.setLayout(layout)

    def request(self) -> Message[None]:
        """The message that the fields make. Raises InputError if they make no sense."""
        raise NotImplementedError

    def _apply(self) -> None:
        try:
            request = self.request()
        except InputError as error:
            self.banner.say(str(error))
            return
        self.ok.setEnabled(False)
        self._runner.send(request, lambda _: self.accept(), self._refused, owner=self)

    def _refused(self, why: str) -> None:
        self.ok.setEnabled(True)
        self.banner.say(why)
