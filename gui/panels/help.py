"""The two boxes of the Help menu."""

from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QMessageBox, QWidget

from tuyere.gui.widgets import STRETCH, button, column, label, row

_ON_THE_TREND = {
    "Click, or ← →": "Select a sample",
    "Ctrl+← Ctrl+→": "Select the previous or next lab result",
    "End": "Go back to the newest sample",
    "Drag, or Page Up, Page Down": "Pan",
    "Wheel, or + −": "Zoom",
    "Double click, or Home": "Show the whole record",
    "Shift+drag": "Exclude a period from learning",
    "Right click, or the Menu key": "Accept or reject a result, exclude, save as PNG",
}


def show_shortcuts(parent: QWidget) -> None:
    """What the trend answers to. The menus list their own shortcuts."""
    dialog = QDialog(parent, windowTitle="Keyboard and mouse")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    form = QFormLayout(horizontalSpacing=24)
    for keys, effect in _ON_THE_TREND.items():
        form.addRow(label(keys, "caption"), label(effect))
    rest = label("Tab moves between controls. The menus show the other shortcuts.", "muted")
    close = row(STRETCH, button("Close", dialog.accept))
    dialog.setLayout(column(label("On the trend", "heading"), form, rest, close, margin=18))
    dialog.open()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About Tuyere",
        f"Tuyere {version('tuyere')}\n\nA soft sensor: the lab's quality figure now, from process "
        "tags. It advises, and never writes to the plant's controls.\n\nThe demos are simulations.",
    )
