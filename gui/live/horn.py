"""The sound of an alarm."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

_BEEP_MS = 1500


class Horn(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_BEEP_MS)
        self.timeout.connect(lambda: QApplication.beep())

    def sound(self, on: bool) -> None:
        if not on:
            self.stop()
        elif not self.isActive():
            QApplication.beep()
            self.start()
