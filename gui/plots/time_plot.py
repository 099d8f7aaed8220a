"""A plot against a record's time: thinned, broken at gaps, and scaled to what is in view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QBrush, QContextMenuEvent, QImage, QShowEvent
from PySide6.QtWidgets import QMenu

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.engine.evaluation.thinning import Bins, gap_length
from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink
from tuyere.gui.plots.base import Plot, pen
from tuyere.gui.plots.series import BandSeries, Dots, Trace
from tuyere.gui.plots.time_axis import TimeAxis

Periods = tuple[tuple[float, float], ...]

_AXIS_WIDTH = 68
"""Wider only for long figures, so that the plot does not shift as its scale changes."""
_REDRAW_PAUSE_MS = 3  # after a resize, for the window to answer the user
_AXIS_LABEL = 26  # pixels beside the figures


class _TimeBox(pg.ViewBox):
    """A view box in which a drag pans, or marks a period with Shift or `marking`."""

    marked = Signal(float, float, bool)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.can_mark = False
        self.marking = False
        self._marks = False

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.isStart():
            shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            left = event.button() == Qt.MouseButton.LeftButton
            self._marks = self.can_mark and left and (self.marking or shift)
        if not self._marks:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        ends = (self.mapSceneToView(p).x() for p in (event.buttonDownScenePos(), event.scenePos()))
        self.marked.emit(*sorted(ends), event.isFinish())


class TimePlot(Plot):
    """A plot against time. Make series with `trace`, `band` and `dots`, then call `set_time`.

    No array is copied, so a longer view of the same buffer is a cheap way to append.
    `excluded_changed` gives all the periods that the user now wants excluded, once
    `set_excluded` has been called.
    """

    clicked = Signal(float)
    excluded_changed = Signal(object)
    _marks_changed = Signal()

    def __init__(self, title: str = "", y: str = "") -> None:
        super().__init__(title, y=y, viewBox=_TimeBox(), axisItems={"bottom": TimeAxis()})
        self.time: Floats = np.empty(0)
        self.y_range: tuple[float, float] | None = None
        self.keep_in_view: Sequence[float] = ()
        self._gap = np.inf
        self._series: list[Trace | BandSeries] = []
        self._dots: list[Dots] = []
        self._excluded: Periods = ()
        self._shades: list[pg.LinearRegionItem] = []
        self._dragged: pg.LinearRegionItem | None = None
        self._outdated = False
        self.getAxis("left").setWidth(_AXIS_WIDTH)
        self.box.setMouseEnabled(y=False)
        self.box.disableAutoRange()
        self.box.sigXRangeChanged.connect(self.redraw)
        self._redraw_timer = QTimer(self, singleShot=True, interval=_REDRAW_PAUSE_MS)
        self._redraw_timer.timeout.connect(self.redraw)
        self.box.sigResized.connect(self.redraw_soon)
        self.box.marked.connect(self._mark)
        self.scene().sigMouseClicked.connect(self._click)

    def trace(self, ink: Ink, width: float = 1.5, *, name: str = "") -> Trace:
        """A new, empty line."""
        self._series.append(made := Trace())
        self.add(made, lambda: made.setPen(pen(ink, width)), name)
        return made

    def set_ink(self, trace: Trace, ink: Ink, width: float) -> None:
        """Give a line another colour."""
        self._painters[trace] = lambda: trace.setPen(pen(ink, width))
        self._painters[trace]()

    def band(self, ink: Ink, alpha: float = 1.0) -> BandSeries:
        """A new, empty area, behind the lines."""
        self._series.append(made := BandSeries(ink, alpha))
        self.add(made, made.update).setZValue(-10)
        return made

    def dots(
        self,
        ink: Ink,
        size: float = 7,
        symbol: str = "o",
        *,
        pinned: bool = False,
        hollow: bool = False,
        name: str = "",
    ) -> Dots:
        """New, empty points, before the lines."""
        self._dots.append(made := Dots(size, symbol, pinned))
        self._add_points(made, ink, hollow, name)
        return made

    def remove(self, item: Any) -> None:
        super().remove(item)
        for items in (self._series, self._dots, self._shades):
            if item in items:
                items.remove(item)

    def set_clock(self, clock: Clock) -> None:
        """Say what the times mean."""
        axis = self.getAxis("bottom")
        axis.clock, axis.picture = clock, None
        axis.update()
        self.getAxis("left").setWidth(_AXIS_WIDTH)

    def set_time(self, time: Floats) -> None:
        """Give the time of each row of the traces and bands, and redraw. The view stays put."""
        self.time = time
        self._gap = gap_length(time)
        self.redraw()

    def extent(self) -> tuple[float, float] | None:
        """The first and last time of anything on the plot."""
        times = [t for t in (self.time, *(dots.time for dots in self._dots)) if len(t)]
        return (min(t[0] for t in times), max(t[-1] for t in times)) if times else None

    def show_period(self, start: float, end: float, padding: float = 0.01) -> None:
        """Bring this period into view, and keep panning and zooming near the data."""
        first, last = self.extent() or (start, end)
        first, last = min(first, start), max(last, end)
        reach = max(last - first, 1.0)
        self.box.setLimits(xMin=first - reach, xMax=last + reach, minXRange=min(reach, 5.0))
        self.box.setXRange(start, max(end, start + 1), padding=padding)

    def reset_view(self) -> None:
        if extent := self.extent():
            self.show_period(*extent)

    def zoom(self, factor: float, about: float | None = None) -> None:
        self.box.scaleBy(x=factor, center=None if about is None else (about, 0))
        self.box.sigRangeChangedManually.emit([True, False])

    def redraw(self) -> None:
        """Draw the series anew, after their arrays or their visibility changed."""
        self._redraw_timer.stop()
        self._outdated = not self.isVisible()
        if not self._outdated:
            self.draw_now()
            self.box.prepareForPaint()  # left until the painting, it asks for a second one

    def redraw_soon(self) -> None:
        """Redraw once the events at hand are done: one layout may resize a plot many times."""
        if not self._redraw_timer.isActive():
            self._redraw_timer.start()

    def set_excluded(self, periods: Periods) -> None:
        """Shade these periods, and from now on let the user add and remove them."""
        self.box.can_mark = True
        self._excluded = periods
        for shade in list(self._shades):
            self.remove(shade)
        self._shades = [self._shade(*period) for period in periods]
        self._marks_changed.emit()

    def set_marking(self, on: bool) -> None:
        """Whether a plain drag marks a period to exclude. With Shift held it always does."""
        self.box.marking = on
        self.viewport().setCursor(Qt.CursorShape.SplitHCursor if on else Qt.CursorShape.ArrowCursor)
        self._marks_changed.emit()

    def share_exclusions(self, other: "TimePlot") -> None:
        """Shade the periods that `other` does, and have it pass on those that are marked here."""

        def follow() -> None:
            self.set_excluded(other._excluded)
            self.set_marking(other.box.marking)

        follow()
        other._marks_changed.connect(follow)
        self.excluded_changed.connect(other.excluded_changed)

    def fill_menu(self, menu: QMenu, event: QContextMenuEvent) -> None:
        if self.box.can_mark:
            start, end = self.box.viewRange()[0]
            at = self.box.mapSceneToView(self.mapToScene(event.pos())).x()
            others = tuple(p for p in self._excluded if not p[0] <= at <= p[1])
            menu.addAction("&Exclude the period in view", lambda: self._mark(start, end, True))
            if others != self._excluded:
                menu.addAction("&Use this period again", lambda: self.excluded_changed.emit(others))
            if self._excluded:
                menu.addAction("Use all pe&riods again", lambda: self.excluded_changed.emit(()))
            menu.addSeparator()
        super().fill_menu(menu, event)

    def image(self, scale: float = 2.0) -> QImage:
        self.draw_now()
        return super().image(scale)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._outdated:
            self.redraw()

    def draw_now(self) -> Bins:
        """Draw the series, visible or not, and give the rows in view."""
        start, end = self.box.viewRange()[0]
        bins = Bins.across(self.time, start, end, max(int(self.box.width()), 100), self._gap)
        drawn = [series.draw(bins) for series in self._series if series.isVisible()]
        dots = [dots for dots in self._dots if dots.isVisible()]
        drawn += [each.values[each.within(start, end)] for each in dots if not each.pinned]
        values = np.concatenate([*drawn, self.keep_in_view])
        values = values[np.isfinite(values)]
        if self.y_range:
            self.box.setYRange(*self.y_range, padding=0)
        elif len(values):
            low, high = values.min(), values.max()
            self.box.setYRange(low, high + self._legend_room() * (high - low), padding=0.07)
        self._widen_axis()
        for each in dots:
            each.draw(self.box.viewRect(), self.box.rect())
        return bins

    def _legend_room(self) -> float:
        """The share of the data's range to add above it, so that a legend hides none."""
        height = self.plotItem.legend.height() + 6 if self.plotItem.legend else 0
        return float(height / max(self.box.height() - height, height, 1))

    def _widen_axis(self) -> None:
        axis = self.getAxis("left")
        widest = max(map(self.fontMetrics().horizontalAdvance, axis.figures()), default=0)
        if widest + _AXIS_LABEL > axis.fixedWidth:
            axis.setWidth(widest + _AXIS_LABEL)

    def _shade(self, start: float, end: float) -> pg.LinearRegionItem:
        shade = pg.LinearRegionItem((start, end), movable=False)
        shade.setZValue(5)

        def paint() -> None:
            shade.setBrush(QBrush(theme.colour("faint", 0.28)))
            for edge in shade.lines:
                edge.setPen(pen("faint"))

        return self.add(shade, paint, ignoreBounds=True)

    def _mark(self, start: float, end: float, finished: bool) -> None:
        self._dragged = self._dragged or self._shade(start, end)
        self._dragged.setRegion((start, end))
        if finished:
            self.remove(self._dragged)
            self._dragged = None
            self.excluded_changed.emit(tuple(sorted((*self._excluded, (start, end)))))

    def _click(self, event: Any) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if event.double():
            self.reset_view()
        elif self.box.sceneBoundingRect().contains(event.scenePos()):
            self.clicked.emit(self.box.mapSceneToView(event.scenePos()).x())
