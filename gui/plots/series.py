"""Lines, bands and dots on a time axis, which draw only what the screen can show."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import renderSymbol
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap, QPolygonF

from tuyere.engine.core.arrays import Floats
from tuyere.engine.evaluation.thinning import Bins, distinct_points, without_flares
from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink

_SMOOTH_SWEEPS = 60
"""Smoothing is slow, so a line that goes up and down its range more often is left rough."""
_NONE: Floats = np.empty(0)
_SLICE_POINTS = 48  # to a polygon of a band: about the fastest to fill
# Points to a pixel of width from which dots are smaller, go behind the lines, are smallest and
# fainter, and are thinned.
_CLOSE, _BEHIND, _CROWDED, _THINNED = 0.125, 0.5, 0.8, 4


def _on_screen(painter: QPainter, x: Floats, y: Floats) -> Floats:
    """These points in pixels, in which the painter works from now on."""
    to_screen = painter.transform()
    painter.resetTransform()
    return np.column_stack(
        [x * to_screen.m11() + to_screen.dx(), y * to_screen.m22() + to_screen.dy()]
    )


class Trace(pg.PlotCurveItem):
    """A line with one of `values` for each of the plot's times. NaN breaks it."""

    values = _NONE
    may_smooth = True

    def __init__(self) -> None:
        super().__init__(connect="finite")
        self.setSegmentedLineMode("on")
        self._boxes = pg.Qt.internals.PrimitiveArray(QRectF, 4)
        self._lines = pg.Qt.internals.PrimitiveArray(QLineF, 4)

    def draw(self, bins: Bins) -> Floats:
        """Draw these rows, and give the values drawn."""
        x, y = bins.line(self.values) if len(self.values) >= len(bins.time) else (_NONE, _NONE)
        travel = np.nansum(abs(np.diff(y)))
        span = np.fmax.reduce(y, initial=-np.inf) - np.fmin.reduce(y, initial=np.inf)
        smooth = self.may_smooth and not bins.thinned and travel <= _SMOOTH_SWEEPS * span
        self.setData(x, y, connect="finite", antialias=bool(smooth))
        return y

    def paint(self, painter: QPainter, *options: Any) -> None:
        """Unsmoothed, upright segments are drawn as rectangles, which is far faster."""
        if self.opts["antialias"]:
            super().paint(painter, *options)
            return
        points, pen = _on_screen(painter, *self.getData()), self.opts["pen"]
        segments = np.hstack([points[:-1], points[1:]])
        segments = segments[np.isfinite(segments).all(axis=1)]
        upright = abs(segments[:, 2] - segments[:, 0]) <= 1.01
        start, end = segments[upright, :2], segments[upright, 2:]
        width = pen.widthF() / painter.device().devicePixelRatioF()
        boxes = np.hstack([np.minimum(start, end) - width / 2, abs(end - start) + width])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(pen.color())
        painter.drawRects(*_loaded(self._boxes, boxes))
        painter.setPen(pen)
        painter.drawLines(*_loaded(self._lines, segments[~upright]))


def _loaded(primitives: Any, rows: Floats) -> Any:
    """The arguments with which a painter draws all these rows in one call."""
    primitives.resize(len(rows))
    primitives.ndarray()[:] = rows
    return primitives.drawargs()


class BandSeries(pg.GraphicsObject):
    """An area with a `lower` and an `upper` value for each of the plot's times."""

    lower = upper = _NONE

    def __init__(self, ink: Ink, alpha: float) -> None:
        super().__init__()
        self._ink, self._alpha, self._bounds = ink, alpha, QRectF()
        self._slices: list[QPolygonF] = []  # Qt fills them far faster than one jagged polygon

    def draw(self, bins: Bins) -> Floats:
        """Draw these rows, and give the values to scale by, which leave out a rare wide flare."""
        filled = len(self.lower) >= len(bins.time)
        x, lower, upper = bins.band(self.lower, self.upper) if filled else (_NONE,) * 3
        self.prepareGeometryChange()
        known = np.isfinite(lower + upper)
        runs = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
        below, above = np.column_stack([x, lower]), np.column_stack([x, upper])
        self._slices = []
        for first, end in runs.tolist():
            for start in range(first, end - 1, _SLICE_POINTS):
                part = slice(start, min(start + _SLICE_POINTS + 1, end))
                polygon = pg.functions.create_qpolygonf(2 * (part.stop - start))
                corners = pg.functions.ndarray_from_qpolygonf(polygon)
                corners[: part.stop - start] = below[part]
                corners[part.stop - start :] = above[part][::-1]
                self._slices.append(polygon)
        self._bounds = QRectF()
        if self._slices:
            low, high = lower[known].min(), upper[known].max()
            self._bounds = QRectF(x[0], low, x[-1] - x[0], high - low)
        self.update()
        usual = without_flares(upper - lower)
        return np.concatenate([lower[usual], upper[usual]])

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(self._ink, self._alpha))
        for polygon in self._slices:
            painter.drawPolygon(polygon)


class Dots(pg.ScatterPlotItem):
    """Like points, at a `time` of their own and in order. pyqtgraph styles each one in Python.

    `pinned` ones do not stretch the scale, and when beyond it are drawn at its edge.
    """

    time = values = _NONE

    def __init__(self, size: float, symbol: str, pinned: bool) -> None:
        self.places, self._size, self._bounds = np.empty((0, 2)), 0.0, QRectF()
        self._stamps = pg.Qt.internals.PrimitiveArray(QPainter.PixmapFragment, 10)
        super().__init__(size=size, symbol=symbol)
        self.pinned = pinned

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        ratio = painter.device().devicePixelRatioF()
        look = self.opts["symbol"], self._size, self.opts["pen"], self.opts["brush"]
        symbol = QPixmap.fromImage(renderSymbol(*look, dpr=ratio))
        # A fragment is its centre, then its source rectangle, scales, rotation and opacity.
        rest = 0, 0, symbol.width(), symbol.height(), 1 / ratio, 1 / ratio, 0, 1
        centres = _on_screen(painter, *self.places.T)
        if len(centres):
            rows = np.hstack([centres, np.tile(rest, (len(centres), 1))])
            fragments, count = _loaded(self._stamps, rows)
            painter.drawPixmapFragments(fragments, count, symbol)

    def within(self, start: float, end: float) -> slice:
        """Those from `start` to `end`."""
        return slice(np.searchsorted(self.time, start), np.searchsorted(self.time, end, "right"))

    def draw(self, view: QRectF, pixels: QRectF) -> None:
        """Draw those in view, smaller when they crowd."""
        shown = self.within(view.left(), view.right())
        x, y, edge = self.time[shown], self.values[shown], 0.03 * view.height()
        if self.pinned:
            y = np.clip(y, view.top() + edge, view.bottom() - edge)
        crowding = 0 if self.pinned else len(x) / max(pixels.width(), 1)
        if crowding > _THINNED:
            cell = 2 * view.width() / pixels.width(), 2 * view.height() / max(pixels.height(), 1)
            kept = distinct_points(x, y, *cell)
            x, y = x[kept], y[kept]
        share = 1.0 if crowding < _CLOSE else 0.7 if crowding < _CROWDED else 0.45
        self.setZValue(10 if crowding < _BEHIND else -5)
        self.setOpacity(1.0 if crowding < _CROWDED else 0.7)
        self.prepareGeometryChange()
        self.places, self._bounds = np.column_stack([x, y]), view
        self._size = round(self.opts["size"] * share)
        self.update()
