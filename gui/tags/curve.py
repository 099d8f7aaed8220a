"""A tag's curve, which is a row of upright bars where many rows share a pixel."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter

from tuyere.engine.core.arrays import Floats
from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink
from tuyere.gui.plots.base import pen


class TagCurve(pg.GraphicsObject):
    """Painting bars takes half the time of a line through each one's ends."""

    def __init__(self, ink: Ink) -> None:
        super().__init__()
        self._ink, self._bounds, self._bar_width = ink, QRectF(), 0
        self._points: Floats = np.empty((3, 0))
        self._bars = pg.Qt.internals.PrimitiveArray(QRectF, 4)
        self._lines = pg.Qt.internals.PrimitiveArray(QLineF, 4)

    def place(self, x: Floats, low: Floats, high: Floats, view: QRectF, bar_width: int) -> None:
        """Bars that are so many pixels wide or, for a width of 0, a line. NaN breaks either."""
        self.prepareGeometryChange()
        self._points, self._bounds, self._bar_width = np.array([x, low, high]), view, bar_width
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_screen = painter.transform()
        painter.resetTransform()
        x = self._points[0] * to_screen.m11() + to_screen.dx()
        foot, top = self._points[1:] * to_screen.m22() + to_screen.dy()
        thin = painter.device().devicePixelRatioF() == 1  # smoothing a wider line is slow
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, thin and not self._bar_width)
        if not self._bar_width:
            painter.setPen(pen(self._ink))
            lines = np.column_stack([x[:-1], top[:-1], x[1:], top[1:]])
            painter.drawLines(*_loaded(self._lines, lines))  # far faster than one wide path
            return
        # Each bar reaches up or down to the one before it, and along to the next.
        reached_top, reached_foot = top.copy(), foot.copy()
        reached_top[1:], reached_foot[1:] = np.fmin(top[1:], foot[:-1]), np.fmax(foot[1:], top[:-1])
        width = np.where(np.isnan(np.append(top[1:], np.nan)), 0, np.diff(x, append=x[-1:]))
        height = reached_foot - reached_top + 1
        bars = np.column_stack([x, reached_top - 0.5, np.maximum(width, self._bar_width), height])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(self._ink))
        painter.drawRects(*_loaded(self._bars, bars))


def _loaded(primitives: Any, rows: Floats) -> Any:
    """The arguments with which a painter draws all rows without a gap in one call."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    primitives.resize(len(rows))
    primitives.ndarray()[:] = rows
    return primitives.drawargs()
