"""The operators' notes on the trend: a pin at each one's time, with as much text as fits."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from tuyere.engine.project.store.notes import Note
from tuyere.gui.common import theme
from tuyere.gui.plots.base import pen

_WIDEST, _NARROWEST = 260, 30  # pixels of a note's text: the list has all of it
_PADDING, _STEM = 4, 10
_ABOVE_FOOT = 13  # pixels, for the marks of Uncertain and Bad
_LEFT_FREE = 70  # pixels, for the name of the low limit


class NotePins(pg.GraphicsWidget):
    """A layer along the foot of a view box. The text is left of its pin, away from the forecast."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box)
        self._box = box
        self._notes: Sequence[Note] = ()
        self.setZValue(-1)  # a note never hides an estimate or a result
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        box.sigResized.connect(self._fit)
        box.sigXRangeChanged.connect(self._fit)

    def show_notes(self, notes: Sequence[Note]) -> None:
        """They must be in order of time."""
        if notes is not self._notes:
            self._notes = notes
            self._fit()

    def pins(self) -> list[tuple[float, Note]]:
        """The notes in view, each with its place in pixels from the left edge."""
        (start, end), width = self._box.viewRange()[0], self._box.width()
        shown = (note for note in self._notes if start <= note.time <= end)
        return [((note.time - start) / (end - start) * width, note) for note in shown]

    def paint(self, painter: QPainter, *_: Any) -> None:
        letters, taken = painter.fontMetrics(), float(_LEFT_FREE)
        height = letters.height() + 2
        top = self.rect().height() - _ABOVE_FOOT - height
        for x, note in self.pins():
            room, taken = int(min(x - taken - 3 * _PADDING, _WIDEST)), x
            painter.setPen(pen("accent"))
            if room >= _NARROWEST:
                text = letters.elidedText(
                    " ".join(note.text.split()), Qt.TextElideMode.ElideRight, room
                )
                width = letters.horizontalAdvance(text) + 2 * _PADDING
                plate = QRectF(x - width, top, width, height)
                painter.setBrush(theme.colour("field", 0.9))
                painter.drawRect(plate)
                painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
            painter.setBrush(theme.colour("accent"))
            painter.drawLine(QLineF(x, top + height, x, top - _STEM))
            painter.drawEllipse(QPointF(x, top - _STEM), 3, 3)

    def _fit(self, *_: object) -> None:
        self.setGeometry(self._box.rect())
        self.update()
