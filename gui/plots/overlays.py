"""What is drawn over a time plot in screen pixels: the crosshair, the status ribbon, the veil."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter

from tuyere.gui.common import theme
from tuyere.gui.plots.base import pen


class _Overlay(pg.GraphicsWidget):
    """A layer over a view box. It takes its colours from the theme whenever it is painted."""

    def __init__(self, box: pg.ViewBox, depth: int) -> None:
        super().__init__(box)
        self.setZValue(depth)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        box.sigResized.connect(self._fit)

    def _fit(self, box: pg.ViewBox) -> None:
        self.setGeometry(box.rect())


def _plate(painter: QPainter, plate: QRectF, text: str) -> None:
    painter.setPen(pen("line"))
    painter.setBrush(theme.colour("field"))
    painter.drawRect(plate.adjusted(-8, -5, 8, 5).toRect())
    painter.setPen(pen("text"))
    painter.drawText(plate, Qt.TextFlag.TextWordWrap, text)


class Crosshair(_Overlay):
    """Lines through a point, and a reading beside them."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box, 300)
        self.text = ""
        self._at = QPointF()
        self.hide()

    def point_at(self, at: QPointF, text: str) -> None:
        self._at, self.text = at, text
        self.show()
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        room, x, y = self.rect(), self._at.x(), self._at.y()
        painter.setPen(pen("faint"))
        painter.drawLines([QLineF(x, 0, x, room.height()), QLineF(0, y, room.width(), y)])
        plate = painter.boundingRect(
            QRectF(0, 10, min(340, room.width() - 18), 0), Qt.TextFlag.TextWordWrap, self.text
        )
        left = x + 20 if x < room.width() / 2 else x - 20 - plate.width()
        plate.moveLeft(max(9, min(left, room.width() - plate.width() - 9)))
        _plate(painter, plate, self.text)


class StatusRibbon(_Overlay):
    """Marks of Uncertain and Bad along the foot. Bad is taller, so colour is not the only sign."""

    HEIGHTS = (("uncertain", 5), ("bad", 12))

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box, 100)
        self.spells: dict[str, list[list[float]]] = {}

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        foot = self.rect().height()
        for ink, height in self.HEIGHTS:
            painter.setBrush(theme.colour(ink))
            for left, right in self.spells.get(ink, ()):
                painter.drawRect(QRectF(left - 1, foot - height, right - left + 2, height))


class OffScaleValues(_Overlay):
    """The true values of flagged results, which may be drawn at the edge for want of room."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box, 100)
        self.notes: list[tuple[QPointF, str]] = []

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setPen(pen("bad"))
        obstacle, ascent = self.rect().width(), painter.fontMetrics().ascent()
        for at, text in reversed(self.notes):
            if at.x() + painter.fontMetrics().horizontalAdvance(text) + 18 < obstacle:
                painter.drawText(QPointF(at.x() + 9, max(at.y() + 4, ascent)), text)
            obstacle = at.x()


class Veil(_Overlay):
    """A cover that fades the plot and says why it is out of date."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box, 200)
        self.text = ""
        self.hide()

    def say(self, text: str) -> None:
        self.text = text
        self.setVisible(bool(text))
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.fillRect(self.rect(), theme.colour("panel", 0.66))
        font = QFont(painter.font())
        font.setPointSize(13)
        painter.setFont(font)
        room = self.rect().adjusted(20, 0, -20, 0)
        plate = painter.boundingRect(room, Qt.TextFlag.TextWordWrap, self.text)
        plate.moveCenter(room.center())
        _plate(painter, plate, self.text)
