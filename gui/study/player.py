"""Replay a record as if it were live."""

import numpy as np
from PySide6.QtCore import QElapsedTimer, Qt, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.gui.common.widgets import button, named, row

_SPEEDS = (0.25, 1, 4, 16, 64)
"""In lab intervals a second."""
_FRAME_MS = 50  # smooth to the eye, with time left to draw
_STEPS = 100  # of the slider: about one to a pixel
_LONGEST_WAIT = 2
"""Seconds spent in a gap in the record before it is skipped."""


class Player(QWidget):
    """The replay controls. `now` is the time replayed, or None when the whole record is shown."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.now: float | None = None
        self._time: Floats = np.empty(0)
        self._growing = False
        self._interval = 1.0
        self._watch = QElapsedTimer()
        self._timer = QTimer(self, interval=_FRAME_MS)
        self.play = button("Play", self.toggle, "Replay the record as if live (Ctrl+Space)")
        self.play.setMinimumWidth(self.fontMetrics().horizontalAdvance("Pause") + 36)
        self.end = button("Stop", self.stop, "Leave the replay and show the whole record")
        self.position = named(QSlider(Qt.Orientation.Horizontal), "Replay position")
        self.position.setMaximum(_STEPS)
        self.position.setMinimumWidth(50)
        self.position.setMaximumWidth(130)
        self.speed = named(QComboBox(), "Replay speed", "Plant time replayed in one second")
        self.speed.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setLayout(row(self.play, self.end, self.position, self.speed))
        self._timer.timeout.connect(self._tick)
        self.position.actionTriggered.connect(self._scrub)
        self._show()

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def set_pace(self, clock: Clock, lab_interval: float) -> None:
        """Offer speeds that suit this record."""
        self._interval = lab_interval
        self.speed.clear()
        for speed in _SPEEDS:
            self.speed.addItem(f"{clock.span(speed * lab_interval)} / s", speed * lab_interval)
        self.speed.setCurrentIndex(1)
        if clock.stamped:
            self.speed.insertItem(0, "Plant pace", 1.0)

    def set_rows(self, time: Floats, growing: bool) -> None:
        """The rows that can be replayed. While they are `growing`, the replay waits at the last."""
        self._time, self._growing = time, growing
        self.setEnabled(len(time) > 0)

    def toggle(self) -> None:
        """Play, or pause."""
        if self.playing:
            self._timer.stop()
        elif len(self._time):
            self._watch.start()
            self._timer.start()
            if self.now is None or self.now >= self._time[-1]:
                self.seek(self._time[0])
        self._show()

    def seek(self, now: float | None) -> None:
        """Replay from this time."""
        self.now = None if now is None else float(now)
        self._show()
        self.moved.emit()

    def stop(self) -> None:
        """Show the whole record again."""
        self._timer.stop()
        if self.now is not None:
            self.seek(None)

    def _tick(self) -> None:
        seconds, pace = self._watch.restart() / 1000, self.speed.currentData()
        if self.now is None or not len(self._time):
            return
        coming = self._time[np.searchsorted(self._time, self.now, side="right") :]
        if not len(coming):
            if not self._growing:
                self.toggle()
        elif coming[0] - self.now > _LONGEST_WAIT * max(pace, self._interval):
            self.seek(coming[0])
        else:
            self.seek(min(self.now + seconds * pace, coming[-1]))

    def _scrub(self) -> None:
        if len(self._time):
            self.seek(self._time[self.position.sliderPosition() * (len(self._time) - 1) // _STEPS])

    def _show(self) -> None:
        self.play.setText("Pause" if self.playing else "Play")
        self.end.setEnabled(self.now is not None)
        if self.now is None or not len(self._time):
            self.position.setValue(_STEPS)
        elif not self.position.isSliderDown():
            done = np.searchsorted(self._time, self.now) / max(len(self._time) - 1, 1)
            self.position.setValue(round(_STEPS * done))
