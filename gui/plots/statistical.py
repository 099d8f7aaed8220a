"""The grid of ENLR's member weights, and the normal-probability plot."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter

from tuyere.gui.common import theme
from tuyere.gui.plots.base import Plot, pen

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EnlrDiagnostics, NormalPlot

_LEAST_FIGURE = 8  # pixels: smaller figures cannot be read
_MOVES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


class _Cells(pg.GraphicsObject):
    """Row i and column j of the weights is the unit square at x = j, y = i."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = np.zeros((0, 0))
        self.marked = (0, 0)

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self.weights.shape[1], self.weights.shape[0])

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_screen = painter.transform()
        painter.resetTransform()
        font, room = painter.font(), to_screen.mapRect(QRectF(0, 0, 1, 1)).height()
        font.setPixelSize(max(_LEAST_FIGURE, min(painter.fontInfo().pixelSize(), int(room) - 1)))
        painter.setFont(font)
        for (i, j), weight in np.ndenumerate(self.weights):
            cell = to_screen.mapRect(QRectF(j, i, 1, 1)).adjusted(1, 1, -1, -1)
            depth = float(weight / self.weights.max())
            painter.fillRect(cell, theme.colour("accent", 0.04 + 0.5 * depth**2))
            text = f"{100 * weight:.1f}" if weight else "–"
            fits = cell.width() > painter.fontMetrics().horizontalAdvance(text)
            if fits and room >= _LEAST_FIGURE:
                painter.setPen(pen("text"))
                painter.drawText(cell.adjusted(0, -4, 0, 4), Qt.AlignmentFlag.AlignCenter, text)
            if (i, j) == self.marked:
                painter.setPen(pen("text", 2))
                painter.drawRect(cell)


class WeightGrid(Plot):
    """ENLR's weights by p and d. `chosen` gives the (p, d) clicked, or reached with the arrows."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__("Member weights (%)", "Independent components, d", "Clusters, p")
        self.shown: EnlrDiagnostics | None = None
        self.cells = _Cells()
        self.add(self.cells, self.cells.update)
        self.box.setMouseEnabled(False, False)
        self.box.invertY()
        for side in ("left", "bottom"):
            self.getAxis(side).setGrid(False)
        self.scene().sigMouseClicked.connect(self._click)

    def show_ensemble(self, ensemble: "EnlrDiagnostics") -> None:
        self.shown = ensemble
        p, d = ensemble.pair
        self.cells.prepareGeometryChange()
        self.cells.weights = ensemble.weights
        self.cells.marked = ensemble.clusters.index(p), ensemble.components.index(d)
        self.cells.update()
        for side, values in (("left", ensemble.clusters), ("bottom", ensemble.components)):
            self.getAxis(side).setTicks([[(i + 0.5, str(value)) for i, value in enumerate(values)]])
        self.reset_view()

    def reset_view(self) -> None:
        if self.shown:
            self.box.setRange(self.cells.boundingRect(), padding=0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if move := _MOVES.get(event.key()):
            self._choose(self.cells.marked[0] + move[0], self.cells.marked[1] + move[1])
        else:
            event.ignore()

    def _click(self, event: Any) -> None:
        point = self.box.mapSceneToView(event.scenePos())
        if self.cells.boundingRect().contains(point):
            self._choose(int(point.y()), int(point.x()))

    def _choose(self, i: int, j: int) -> None:
        rows, columns = self.cells.weights.shape
        if self.shown and 0 <= i < rows and 0 <= j < columns and self.cells.weights[i, j]:
            self.chosen.emit((self.shown.clusters[i], self.shown.components[j]))


_PERCENTS = {
    **{-3.090: "0.1", -2.326: "1", -1.282: "10", 0.0: "50"},
    **{1.282: "90", 2.326: "99", 3.090: "99.9"},
}
"""Normal scores, and the share of a Gaussian that lies below each."""
_TICKS_HEIGHT = 6  # lines of text: on a lower plot every other figure is left out


class NormalProbabilityPlot(Plot):
    """A normal-probability plot: Gaussian values lie along the dashed line."""

    def __init__(self, title: str = "") -> None:
        super().__init__(title, y="Probability (%)")
        self.reference = self.line("muted", 1, dashed=True)
        self.samples = self.points(0, 5)
        self.box.sigResized.connect(self._set_ticks)
        self._set_ticks()

    def _set_ticks(self) -> None:
        crowded = self.box.height() < _TICKS_HEIGHT * self.fontMetrics().height()
        ticks = list(_PERCENTS.items())
        self.getAxis("left").setTicks([ticks[1::2] if crowded else ticks])

    def show_plot(self, plot: "NormalPlot | None", name: str = "") -> None:
        """Draw the values of the quantity `name`, or with None nothing."""
        self.samples.setData(*((plot.values, plot.scores) if plot else ([], [])))
        self.reference.setData(*(reversed(plot.line) if plot else ([], [])))
        self.set_labels(x=name)
        self.reset_view()
