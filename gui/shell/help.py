"""The two boxes of the Help menu."""

from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QMessageBox, QWidget

from tuyere.gui.common.widgets import STRETCH, button, column, label, row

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
_LIVE = {
    "F2": "Enter a lab result",
    "F9": "Acknowledge the alarms",
    "F3, F4, F7, F8": "Lab results, why it moved, what if, history and log",
}


def show_shortcuts(parent: QWidget) -> None:
    """What the trend and the Live view answer to. The menus list their own shortcuts."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keyboard and mouse")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    form = QFormLayout(horizontalSpacing=24)
    for heading, effects in (("On the trend", _ON_THE_TREND), ("In the Live view", _LIVE)):
        form.addRow(label(heading, "heading"))
        for keys, effect in effects.items():
            form.addRow(label(keys, "muted"), label(effect))
    rest = label("Tab moves between controls. The menus show the other shortcuts.", "muted")
    close = row(STRETCH, button("Close", dialog.accept))
    dialog.setLayout(column(form, 6, rest, close, margin=18))
    dialog.open()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About Tuyere",
        f"Tuyere {version('tuyere')}\n\nA soft sensor: the lab's quality figure now, from process "
        "tags. It advises, and never writes to the plant's controls.\n\nThe demos are simulations.",
    )
