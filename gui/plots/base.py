"""The plot that all others build on: themed, literal in its text, and saved as PNG on request."""

import html
import math
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QIODevice, QPoint, QRect, QRectF, QSaveFile, QSize, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QPainter,
    QPen,
    QShowEvent,
)
from PySide6.QtWidgets import QLayout, QMenu, QMessageBox, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink
from tuyere.gui.common.widgets import ask_save_path, tip
from tuyere.gui.common.worker import explain

_LABEL_MARGIN = 40  # pixels of a side that its label cannot use
_LEAST_APART = 15  # pixels between ticks: the height of their figures
_PREFERRED = QSize(400, 200)
_export_scale: ContextVar[float] = ContextVar("export_scale", default=0.0)


def pen(ink: Ink, width: float = 1.0, *, dashed: bool = False) -> QPen:
    """A pen in a colour of the theme in force. Qt counts such a pen's width in device pixels."""
    ratio = _export_scale.get() or QGuiApplication.primaryScreen().devicePixelRatio()
    made: QPen = pg.mkPen(theme.colour(ink), width=width * ratio)
    if dashed:
        made.setDashPattern([5, 4])
    return made


class Axis(pg.AxisItem):
    """An axis with one level of well-spaced ticks, and a faint grid."""

    def __init__(self, orientation: str, **options: Any) -> None:
        super().__init__(orientation, **options)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, tickLength=0, tickAlpha=255, tickTextOffset=5)
        self.setTickDensity(1.2 if orientation == "bottom" else 1.6)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """pyqtgraph gives some ticks however short the axis, and lets their figures overlap."""
        [(spacing, ticks), *_] = super().tickValues(low, high, size) or [(1.0, [])]
        apart = spacing * size / (abs(high - low) or 1)
        return [(spacing, ticks[:: math.ceil(_LEAST_APART / max(apart, 1))])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.logMode or not 1e-5 <= spacing < 1e7:
            return list(super().tickStrings(values, scale, spacing))
        places = len(f"{spacing:.7f}".rstrip("0").partition(".")[2])
        return [f"{value:z.{places}f}" for value in values]

    def figures(self) -> list[str]:
        """Those that the ticks of an upright axis have for its present range."""
        low, high = self.range
        levels = self.tickValues(low, high, max(self.height(), 1))
        return [text for spacing, ticks in levels for text in self.tickStrings(ticks, 1, spacing)]


class Plot(pg.PlotWidget):
    """A plot whose items, made by `line`, `points` and `bars` or passed to `add`, follow the theme.

    Make items once and feed them with `setData`, or start afresh with `clear_items`.
    An item with a `name` is listed in the legend. A legend that stands above the plot is its `key`.
    """

    def __init__(self, title: str = "", x: str = "", y: str = "", **options: Any) -> None:
        axes = {"left": Axis("left"), "bottom": Axis("bottom")} | options.pop("axisItems", {})
        super().__init__(enableMenu=False, axisItems=axes, **options)
        self.box: pg.ViewBox = self.plotItem.vb
        self.key: QLayout | None = None
        self._painters: dict[Any, Callable[[], object]] = {}
        self._texts = {"title": title, "bottom": x, "left": y}
        self._written: object = None
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(4, 8, 12, 7)
        for side in ("left", "bottom"):
            self.getAxis(side).setGrid(255)
            self.getAxis(side).setZValue(-1000)
        line = self.fontMetrics().height()
        self.getAxis("bottom").setStyle(autoExpandTextSpace=False, tickTextHeight=line + 2)
        self.setMinimumSize(120, 80)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(title or y)
        self._restyle()
        theme.changed.connect(self._follow_theme)
        self.box.sigResized.connect(self._write_labels)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_theme()

    def sizeHint(self) -> QSize:
        """Qt's follows the scene, so plots side by side would share their room by chance."""
        return _PREFERRED

    def set_labels(
        self, title: str | None = None, x: str | None = None, y: str | None = None
    ) -> None:
        """Change those of the title and the axis labels that are given."""
        given = {"title": title, "bottom": x, "left": y}
        self._texts |= {place: text for place, text in given.items() if text is not None}
        self.setAccessibleName(self._texts["title"] or self._texts["left"])
        self._write_labels()

    def add(self, item: Any, paint: Callable[[], object], name: str = "", **options: Any) -> Any:
        """Add any pyqtgraph item. `paint` sets its colours, now and when the theme changes."""
        paint()
        self._painters[item] = paint
        self.plotItem.addItem(item, **options)
        if name:
            self._legend().addItem(item, html.escape(name))
        return item

    def remove(self, item: Any) -> None:
        """Take away one item."""
        del self._painters[item]
        self.plotItem.removeItem(item)

    def clear_items(self) -> None:
        """Take away every item."""
        for item in list(self._painters):
            self.remove(item)
        if self.plotItem.legend:
            self.plotItem.legend.clear()

    def line(
        self, ink: Ink, width: float = 1.5, *, dashed: bool = False, name: str = ""
    ) -> pg.PlotCurveItem:
        """An empty curve, which NaN will break."""
        item = pg.PlotCurveItem(connect="finite", antialias=True)
        item.setSegmentedLineMode("off" if dashed else "on")
        return self.add(item, lambda: item.setPen(pen(ink, width, dashed=dashed)), name)

    def points(
        self, ink: Ink, size: float = 6, symbol: str = "o", *, hollow: bool = False, name: str = ""
    ) -> pg.ScatterPlotItem:
        """An empty scatter."""
        item = pg.ScatterPlotItem(size=size, symbol=symbol, antialias=True)
        return self._add_points(item, ink, hollow, name)

    def _add_points(self, item: Any, ink: Ink, hollow: bool, name: str) -> Any:
        def paint() -> None:
            item.setPen(pg.mkPen(theme.colour(ink), width=1.6) if hollow else pg.mkPen(None))
            item.setBrush(pg.mkBrush(None if hollow else theme.colour(ink)))

        return self.add(item, paint, name)

    def bars(self, ink: Ink, *, name: str = "") -> pg.BarGraphItem:
        """Empty bars, to be fed with `setOpts(x=, height=)`."""
        item = pg.BarGraphItem(x=[], height=[], width=0.7, pen=pg.mkPen(None))
        return self.add(item, lambda: item.setOpts(brush=theme.colour(ink)), name)

    def marker(
        self, ink: Ink, text: str = "", *, angle: int = 90, dashed: bool = True, width: float = 1
    ) -> pg.InfiniteLine:
        """A vertical line, or at angle 0 a horizontal one, to be placed with `setPos`."""
        item = pg.InfiniteLine(angle=angle)
        if text:
            place = {"position": 0.0, "anchors": [(0, 1), (1, 1)]} if angle else {"position": 0.97}
            item.label = pg.InfLineLabel(item, text.replace("{", "{{").replace("}", "}}"), **place)

        def paint() -> None:
            item.setPen(pen(ink, width, dashed=dashed))
            if text:
                item.label.fill = pg.mkBrush(theme.colour("panel", 0.6 if angle else 0))
                item.label.setColor(theme.colour(ink))

        item.setZValue(20)
        return self.add(item, paint, ignoreBounds=True)

    def reset_view(self) -> None:
        """Show everything."""
        self.box.enableAutoRange()

    def image(self, scale: float = 2.0) -> QImage:
        """The plot as it stands under its `key`, with `scale` pixels to each of the screen's."""
        key = self.key.geometry() if self.key else QRect()
        area = self.viewport().rect().translated(0, key.height())
        image = QImage((area.size() + QSize(0, area.top())) * scale, QImage.Format.Format_RGB32)
        image.fill(theme.colour("panel"))
        image.setDevicePixelRatio(scale)  # so that points and legends grow with the rest
        on_screen = _export_scale.set(scale)
        try:
            self._restyle()
            with QPainter(image) as painter:
                self.render(painter, QRectF(area))
                if self.key and (holder := self.key.parentWidget()):
                    holder.render(painter, QPoint(), key, QWidget.RenderFlag.DrawChildren)
        finally:
            _export_scale.reset(on_screen)
            self._restyle()
        image.setDevicePixelRatio(1)
        return image

    def save_png(self, path: Path) -> None:
        """Write the plot whole, or raise an error and leave the file as it was."""
        if path.suffix.lower() != ".png":  # so that no data file is ever taken for the picture
            raise InputError(f"{path.name} was not written. Give a name that ends in .png.")
        file = QSaveFile(str(path))
        image: Any = self.image()
        opened = file.open(QIODevice.OpenModeFlag.WriteOnly)
        if not (opened and image.save(file, "PNG") and file.commit()):
            raise OSError(0, file.errorString(), str(path))

    def ask_save_png(self) -> None:
        """Ask where to save the plot, and save it."""
        if path := ask_save_path(self, "Save plot", "plot.png", "PNG image (*.png)"):
            try:
                self.save_png(path)
            except (InputError, OSError) as error:
                QMessageBox.warning(self, "Not saved", tip(explain(error)))

    def fill_menu(self, menu: QMenu, event: QContextMenuEvent) -> None:
        """The context menu's entries. Subclasses add their own."""
        menu.addAction("Show &all\tHome", self.reset_view)
        menu.addAction("Save plot as &PNG…", self.ask_save_png)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_menu(menu, event)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Home:
            self.reset_view()
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom(2.0 if key == Qt.Key.Key_Minus else 0.5)
        elif key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            pages = 0.5 if key == Qt.Key.Key_PageDown else -0.5
            self.pan(pages * self.box.viewRect().width())
        else:
            event.ignore()

    def pan(self, by: float) -> None:
        """Move the view along, as a drag would."""
        self.box.translateBy(x=by)
        self.box.sigRangeChangedManually.emit([True, False])

    def zoom(self, factor: float) -> None:
        """Show `factor` times as much."""
        self.box.scaleBy((factor, factor))

    def _legend(self) -> pg.LegendItem:
        if not self.plotItem.legend:
            self.plotItem.addLegend(offset=(8, 4), verSpacing=-4)
            self._restyle()
        return self.plotItem.legend

    def _follow_theme(self) -> None:
        """A hidden plot waits until it is shown."""
        if self.isVisible() and self._theme != theme.current():
            self._restyle()

    def _restyle(self) -> None:
        self._theme = theme.current()
        self.setBackground(theme.colour("panel"))
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(pen("line"))
            axis.setTickPen(pen("grid"))
            axis.setTextPen(pen("muted"))
        if legend := self.plotItem.legend:
            legend.setBrush(theme.colour("panel", 0.85))
            legend.setLabelTextColor(theme.colour("text"))
            for _, entry in legend.items:
                entry.setText(entry.text, color=theme.colour("text"))
        self._write_labels()
        for paint in self._painters.values():
            paint()

    def _write_labels(self) -> None:
        """Cut to the room that there is, in the middle, so that a unit at the end is kept."""
        cut, middle = self.fontMetrics().elidedText, Qt.TextElideMode.ElideMiddle
        wide, high = self.width() - _LABEL_MARGIN, self.height() - _LABEL_MARGIN
        texts = {
            place: html.escape(cut(text, middle, max(high if place == "left" else wide, 60)))
            for place, text in self._texts.items()
        }
        if (texts, theme.current()) == self._written:
            return
        self._written = texts, theme.current()
        self.plotItem.setTitle(
            texts["title"] or None, color=theme.colour("text").name(), size="10pt"
        )
        # A long title may be cut short, but must not push the plot out of its frame.
        self.plotItem.titleLabel.setMinimumWidth(1)
        for side in ("left", "bottom"):
            self.getAxis(side).setLabel(texts[side] or None, color=theme.colour("muted").name())
