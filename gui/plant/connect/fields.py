"""Small parts of the connection dialog."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QFormLayout, QLabel, QLayout, QLineEdit, QWidget

from tuyere.gui.common.widgets import button, label, named, row

_NAME_WIDTH = 110


class PathField(QWidget):
    """A file's path, typed or chosen. With `new`, the file need not exist yet."""

    def __init__(self, purpose: str, hint: str = "", new: bool = False) -> None:
        super().__init__()
        self._purpose, self._new = purpose, new
        self.edit = named(QLineEdit(placeholderText=hint), purpose)
        self.setLayout(row(self.edit, button("Choose…", self._choose, purpose)))
        self.setFocusProxy(self.edit)

    def path(self) -> str:
        """Absolute, since a sensor is resumed from any folder; a demo's name; or empty."""
        typed = self.edit.text().strip().strip('"')  # Explorer's "Copy as path" adds the quotes
        return str(Path(typed).absolute()) if typed and not typed.startswith("demo:") else typed

    def _choose(self) -> None:
        if self._new:
            appending = QFileDialog.Option.DontConfirmOverwrite
            chosen, _ = QFileDialog.getSaveFileName(
                self, self._purpose, self.path() or "estimates.csv", "*.csv", options=appending
            )
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, self._purpose, self.path())
        if chosen:
            self.edit.setText(chosen)


def form(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Named fields, which line up with those of every other form."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in rows:
        title = label(name)
        title.setMinimumWidth(_NAME_WIDTH)
        layout.addRow(title, field)
    return layout


def copyable(role: str = "") -> QLabel:
    """Lines that the user may want to paste elsewhere. Unwrapped, or a form may hide the last."""
    made = label(role=role)
    made.setMinimumWidth(_NAME_WIDTH)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made
