"""Legend entries that stand above a plot, where they hide no data."""

from typing import Literal

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QLayout, QWidget

from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink
from tuyere.gui.common.widgets import ElidedLabel, row
from tuyere.gui.plots.base import pen

Shape = Literal["line", "area", "dot", "cross", "low", "high"]
_BARS = {"line": (5, 2), "area": (0, 12), "low": (7, 5), "high": (0, 12)}


class Swatch(QWidget):
    """A sample of how something is drawn."""

    def __init__(self, ink: Ink, shape: Shape, alpha: float = 1.0) -> None:
        super().__init__()
        self._ink, self._shape, self._alpha = ink, shape, alpha
        self.setFixedSize(18 if shape in ("line", "area") else 10, 12)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._shape == "cross":
                painter.setPen(pen(self._ink, 2.4))
                painter.drawLine(1, 2, 9, 10)
                painter.drawLine(1, 10, 9, 2)
                return
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(self._ink, self._alpha))
            if self._shape == "dot":
                painter.drawEllipse(QRectF(1.5, 2.5, 7, 7))
            else:
                top, height = _BARS[self._shape]
                painter.drawRect(QRectF(0, top, self.width(), height))


def entry(ink: Ink, shape: Shape, name: str | QCheckBox) -> QLayout:
    """A swatch with its name, or with the box that switches it on and off."""
    if isinstance(name, str):
        return row(Swatch(ink, shape), ElidedLabel(name, "muted"), spacing=5)
    return row(name, Swatch(ink, shape), spacing=2)
