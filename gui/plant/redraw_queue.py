"""Spreads the redrawing of many tiles or alarms over several turns of the event loop."""

import time
from collections.abc import Callable, Hashable

from PySide6.QtCore import QObject, QTimer

_TURN_SECONDS = 0.008  # with the layout and painting that follow, well within 50 ms
_PAUSE_MS = 1  # lets input and painting in between two turns


class RedrawQueue(QTimer):
    """Work for the window's thread, done in order. Active until all of it is done."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, singleShot=True, interval=_PAUSE_MS)
        self._waiting: dict[Hashable, Callable[[], object]] = {}
        self.timeout.connect(self.run)

    def put(self, key: Hashable, work: Callable[[], object]) -> None:
        """It replaces any waiting work of the same `key`, and keeps that one's place."""
        self._waiting[key] = work
        self.start()

    def run(self) -> None:
        """Do one turn's work now."""
        self.start()  # so that a fault in one piece of work does not strand the others
        until = time.perf_counter() + _TURN_SECONDS
        while self._waiting and time.perf_counter() < until:
            self._waiting.pop(next(iter(self._waiting)))()
        if self._waiting:
            self.start()
        else:
            self.stop()
