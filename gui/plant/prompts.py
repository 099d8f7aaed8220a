"""A message that stays for as long as it holds, and a question before ending something."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMessageBox, QWidget

from tuyere.gui.common.widgets import Part, column, label, row, set_role


class Notice(QFrame):
    """A message that, unlike a banner, cannot be dismissed. It is hidden while it has no words."""

    def __init__(self, *below: Part, beside: Part = 0) -> None:
        super().__init__()
        self._words = label(wrap=True)
        words = row(self._words, beside, spacing=0, grow=self._words)
        self.setLayout(column(words, *below, spacing=4, margin=5))
        self.hide()

    def say(self, words: str, role: str) -> None:
        """As a `notice`, a `warning` or an `error`."""
        self._words.setText(words)
        set_role(self, role)
        self.setVisible(bool(words))

    def text(self) -> str:
        return self._words.text()


def confirm(
    parent: QWidget,
    question: str,
    then: Callable[[], object],
    verb: str = "Stop it",
    decline: str = "Keep it running",
) -> QMessageBox:
    """Ask without blocking. Enter and Esc both decline."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Tuyere", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    agree = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(decline, QMessageBox.ButtonRole.RejectRole))
    agree.clicked.connect(lambda: then())
    box.open()
    return box
