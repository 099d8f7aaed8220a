"""The dialogs of the Help menu."""

from importlib.metadata import version

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFormLayout, QLayout, QMessageBox, QWidget

from tuyere.engine.core.log import log_path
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
    "F6": "The overview of all qualities",
    "F9": "Acknowledge the alarms",
    "F3, F4, F7": "Lab results, why it moved, what if",
    "F8, F10, F12": "Notes and log, advice, engines",
}


def show_shortcuts(parent: QWidget) -> None:
    """List the keys of the trend and the Live view. The menus list their own shortcuts."""
    form = QFormLayout(horizontalSpacing=24)
    for heading, effects in (("On the trend", _ON_THE_TREND), ("In the Live view", _LIVE)):
        form.addRow(label(heading, "heading"))
        for keys, effect in effects.items():
            form.addRow(label(keys, "muted"), label(effect))
    rest = label("Tab moves between controls. The menus show the other shortcuts.", "muted")
    _show(parent, "Keyboard and mouse", column(form, 6, rest))


def show_log_file(parent: QWidget) -> None:
    """Say where the log file is, and offer to open its folder."""
    path, folder = label(str(log_path())), QUrl.fromLocalFile(log_path().parent)
    path.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    about = label("Starts, stops and faults are recorded here. It holds no passwords.", "muted")
    browse = button("&Open the folder", lambda: QDesktopServices.openUrl(folder))
    _show(parent, "Log file", column(about, row(path, STRETCH, browse)))


def _show(parent: QWidget, title: str, content: QLayout) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(content, row(STRETCH, button("Close", dialog.accept)), margin=18))
    dialog.open()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About Tuyere",
        f"Tuyere {version('tuyere')}\n\nA soft sensor: the lab's quality figure now, from process "
        "tags. It advises, and never writes to the plant's controls.\n\nThe demos are simulations.",
    )
