"""One tag against the quality: a scatter at a chosen delay, and the correlation at every delay."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.record import Record
from tuyere.engine.evaluation.tag_relation import Correlations, TagPairing, correlation
from tuyere.engine.evaluation.tag_series import TagSeries, value_span
from tuyere.gui.common import theme
from tuyere.gui.common.widgets import ElidedLabel, button, column, label, named, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.plots.base import Plot
from tuyere.gui.plots.series import Dots
from tuyere.gui.tags.lanes import point_at
from tuyere.gui.tags.tag_list import tag_title
from tuyere.gui.trend.trend_data import with_unit

_TIME_SHADES = {"light": (0.05, 0.8), "dark": (0.3, 1.0)}  # the part of viridis that stands out
_SIZES, _CROWD = (4, 7), 800  # pixels of a point with more than so many, and with fewer
_DELAY_UNITS = ("d", 86400), ("h", 3600), ("min", 60), ("s", 1)


class _SelectingBox(pg.ViewBox):
    """A view box in which a drag pans, or selects a rectangle with Shift or while `marking`."""

    boxed = Signal(QRectF)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.can_mark, self.marking, self._marks = True, False, False

    def marks(self, event: Any) -> bool:
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        left = event.button() == Qt.MouseButton.LeftButton
        return self.can_mark and left and (self.marking or shift)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.isStart():
            self._marks = self.marks(event)
        if not self._marks:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        self.updateScaleBox(event.buttonDownPos(), event.pos())
        if event.isFinish():
            self.rbScaleBox.hide()
            corners = map(self.mapSceneToView, (event.buttonDownScenePos(), event.scenePos()))
            self.boxed.emit(QRectF(*corners).normalized())


class _Points(Dots):
    """Dots of a given size, so that the groups of one scatter look alike."""

    def __init__(self, symbol: str) -> None:
        super().__init__(_SIZES[1], symbol, pinned=False)

    def place(self, x: Floats, y: Floats, view: QRectF, size: int) -> None:
        self.prepareGeometryChange()
        self.places, self._bounds, self._size = np.column_stack([x, y]), view, size
        self.update()


class TagScatter(Plot):
    """Points in coloured groups. `selected` gives the indices of those boxed or clicked."""

    selected = Signal(object)

    def __init__(self) -> None:
        super().__init__(viewBox=_SelectingBox())
        self._x: Floats = np.empty(0)
        self._y: Floats = np.empty(0)
        self._group: Ints = np.empty(0, np.intp)
        self._groups: list[_Points] = []
        self.box.disableAutoRange()
        self.box.sigRangeChanged.connect(self._draw)
        self.box.sigResized.connect(self._draw)
        self.box.boxed.connect(self._select_box)
        self.scene().sigMouseClicked.connect(self._click)

    def set_groups(self, names: list[str], in_order: bool) -> None:
        """Groups that are `in_order` get shades of one scale. Group -1 is the excluded points."""
        self.clear_items()
        self._groups = [self._add_points(_Points("x"), "faint", False, "")]
        for at, name in enumerate(names):
            dots = _Points("o")

            def paint(dots: Dots = dots, at: int = at) -> None:
                dots.setPen(pg.mkPen(None))
                dots.setBrush(_shade(at, len(names)) if in_order else theme.colour(at))

            self._groups.append(self.add(dots, paint, name))

    def set_marking(self, allowed: bool, on: bool) -> None:
        """Whether points may be selected at all, and whether that is so without Shift."""
        self.box.can_mark, self.box.marking = allowed, on
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)

    def show_points(self, x: Floats, y: Floats, group: Ints) -> None:
        self._x, self._y, self._group = x, y, group
        self._draw()

    def reset_view(self) -> None:
        """Show the points that are in use, with room for the legend on their left."""
        used = (self._group >= 0) & np.isfinite(self._x)
        if used.any():
            (left, right), legend = value_span(self._x[used]), self.plotItem.legend.width() + 10
            left -= (right - left) * legend / max(self.box.width() - legend, legend)
            self.box.setRange(xRange=(left, right), yRange=value_span(self._y[used]), padding=0.05)

    def _draw(self) -> None:
        x, y, view = self._x, self._drawn_heights(), self.box.viewRect()
        for number, dots in enumerate(self._groups, -1):
            own = (self._group == number) & np.isfinite(x)
            dots.place(x[own], y[own], view, _SIZES[number < 0 or len(x) <= _CROWD])

    def _drawn_heights(self) -> Floats:
        """Excluded points beyond the scale are drawn, and so selected, at its edge."""
        (low, high), edge = self.box.viewRange()[1], 0.02 * self.box.viewRect().height()
        pinned = np.clip(self._y, low + edge, high - edge)
        return np.where(self._group < 0, pinned, self._y)

    def _select_box(self, area: QRectF) -> None:
        x, y = self._x, self._drawn_heights()
        inside = (x >= area.left()) & (x <= area.right()) & (y >= area.top()) & (y <= area.bottom())
        self.selected.emit(np.flatnonzero(inside))

    def _click(self, event: Any) -> None:
        if event.double():
            self.reset_view()
        elif self.box.marks(event) and self._groups:
            self.selected.emit(point_at(self.box, event.scenePos(), self._x, self._drawn_heights()))


def _shade(at: int, count: int) -> QColor:
    places = np.linspace(*_TIME_SHADES[theme.current()], count)
    return QColor(pg.colormap.get("viridis").map(places[at], mode="qcolor"))


class RelationPage(QWidget):
    """`results_selected` gives the `Labs` selected in the scatter."""

    results_selected = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker, self._job = worker, f"correlation {id(self)}"
        self._shown: tuple[Record, TagPairing, TagSeries, Bools] | None = None
        self._group: Ints = np.empty(0, np.intp)
        self._unit, self._strongest = 1.0, 0
        self.scatter, self.curves = TagScatter(), Plot(y="Correlation")
        self._levels = self.curves.line("accent", 2, name="Levels")
        self._changes = self.curves.line(0, dashed=True, name="Changes between results")
        self.curves.marker("faint", angle=0, dashed=False)
        self._marker = self.curves.marker("text")
        self.curves.box.setMouseEnabled(False, False)
        self.curves.scene().sigMouseClicked.connect(self._click_curves)
        about = "How long before each sample the tag is read. Below 0, the tag follows the quality."
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Delay", about)
        self.reading = ElidedLabel()
        self.reading.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 36)
        self.best = button(
            "Stron&gest",
            lambda: self.slider.setValue(self._strongest),
            "Go to the delay at which the levels are most correlated.",
        )
        self.colours = named(QComboBox(), "Colour of the points")
        self.colours.addItems(["Colour by time", "Colour by grade"])
        controls = label("Delay"), self.slider, self.reading, self.best, self.colours
        plots = row(self.scatter, self.curves, spacing=4)
        plots.setStretch(0, 3)
        plots.setStretch(1, 2)
        self.setLayout(column(plots, row(*controls, grow=self.slider), spacing=4, grow=plots))
        self.slider.valueChanged.connect(self._show_points)
        self.colours.currentIndexChanged.connect(self._regroup)
        self.scatter.selected.connect(self._select)

    def show_tag(self, record: Record, pairing: TagPairing, series: TagSeries, used: Bools) -> None:
        """`used` marks the pairing's results that are not excluded. The delay stays as it was."""
        before, self._shown = self._shown, None
        if before is None or before[1] is not pairing:
            delay = before[1].delays[self.slider.value()] if before else 0.0
            self.slider.setRange(0, len(pairing.delays) - 1)
            self.slider.setValue(int(np.argmin(abs(pairing.delays - delay))))
            self.colours.setEnabled(record.grade is not None)
            if before is None or record.grade is None:
                self.colours.setCurrentIndex(int(record.grade is not None))
            self._shown = record, pairing, series, used
            self._regroup()
        self._shown = record, pairing, series, used
        plant, tag, longest = record.plant, series.tag, pairing.delays[-1]
        self.scatter.set_labels(
            x=with_unit(tag_title(tag), tag.unit), y=with_unit(plant.target, plant.unit)
        )
        units = _DELAY_UNITS if plant.clock.stamped else (("rows", 1),)
        unit, self._unit = next((unit for unit in units if longest > 3 * unit[1]), units[-1])
        self.curves.set_labels(x=f"Delay ({unit})")
        self.curves.box.setXRange(*pairing.delays[[0, -1]] / self._unit)
        self._show_points()
        self.scatter.reset_view()
        self._show_correlations(None)
        self._worker.submit(
            self._job,
            lambda _: pairing.correlations(series.sound, used),
            self._show_correlations,
            quiet=True,
        )

    def _regroup(self) -> None:
        if self._shown:
            pairing, by_time = self._shown[1], self.colours.currentIndex() == 0
            self._group, names = pairing.by_time() if by_time else pairing.by_grade()
            self.scatter.set_groups(names, by_time)
            self._show_points()
            self.scatter.reset_view()

    def _show_points(self) -> None:
        if not self._shown:
            return
        record, pairing, series, used = self._shown
        delay, y = float(pairing.delays[self.slider.value()]), pairing.labs.value
        x = pairing.before(series.sound, delay)
        self.scatter.show_points(x, y, np.where(used, self._group, -1))
        self._marker.setPos(delay / self._unit)
        r, count = correlation(x[used], y[used]), np.count_nonzero(np.isfinite(x[used]))
        found = f"r = {r:z.2f}" if math.isfinite(r) else "no correlation"
        self.reading.setText(f"{record.plant.clock.span(delay)}: {found}, {count:,} results")

    def _show_correlations(self, found: Correlations | None) -> None:
        assert self._shown
        pairing = self._shown[1]
        strongest = pairing.strongest(found) if found else None
        self._strongest = strongest or 0
        self.best.setEnabled(strongest is not None)
        if found is None or strongest is None:
            self._levels.clear()
            self._changes.clear()
            return
        self._levels.setData(pairing.delays / self._unit, found.levels)
        self._changes.setData(pairing.delays / self._unit, found.changes)
        low, high = value_span(np.r_[found.levels, found.changes, -0.1, 0.1])
        self.curves.box.setYRange(low, high + 0.2 * (high - low))  # room for the legend

    def _click_curves(self, event: Any) -> None:
        if self._shown and event.button() == Qt.MouseButton.LeftButton:
            delay = self.curves.box.mapSceneToView(event.scenePos()).x() * self._unit
            self.slider.setValue(int(np.argmin(abs(self._shown[1].delays - delay))))

    def _select(self, which: Ints) -> None:
        if self._shown and len(which):
            self.results_selected.emit(self._shown[1].labs[which])
