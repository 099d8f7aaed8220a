"""The quality and some tags on one time axis: each in a lane of its own, or all overlaid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.evaluation.tag_series import TagSeries, far_out, spells_in_view, value_span
from tuyere.engine.evaluation.thinning import Bins, gap_length, nearest
from tuyere.gui.common import theme
from tuyere.gui.common.theme import Ink
from tuyere.gui.plots.base import pen
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.tags.curve import TagCurve
from tuyere.gui.tags.tag_list import tag_title
from tuyere.gui.trend.trend_data import with_unit

MOST_TAGS = 10
"""So many have colours of their own, and lanes that can still be read."""
CLICK_REACH = 8
"""A click within so many pixels of a point selects it."""
_MARGIN = 5  # pixels between a lane's edge and its data
_TICKS_CLOSEST, _TICKS_APART = 12, 60  # pixels between ticks, at least and about at most
_MOST_RESULTS = 10_000  # in view. More, as from an analyser, are thinned evenly
_FINE_OVERLAY = 4  # tags. More are overlaid in bars of two pixels, which paint twice as fast
_LONGEST_TITLE = 420  # pixels


@dataclass
class _Lane:
    """Shows the values from `low` to `high` between the heights `foot` and `head`, of 0 to 1."""

    foot: float
    head: float
    low: float = 0.0
    high: float = 1.0

    def fit(self, low: float, high: float) -> None:
        if math.isfinite(low):
            spare = 0.0 if high - low > 1e-9 * abs(low) else abs(low) / 100 or 1.0
            self.low, self.high = low - spare, high + spare

    def heights(self, values: Floats) -> Floats:
        """Values beyond the scale are drawn at its edge."""
        share = np.clip((values - self.low) / (self.high - self.low), 0, 1)
        return self.foot + share * (self.head - self.foot)

    def ticks(self, pixels: float) -> list[tuple[float, str]]:
        """Round values, with their heights on a plot that is so many pixels high."""
        wanted = max((self.head - self.foot) * pixels / _TICKS_APART, 2)
        power = 10.0 ** math.floor(math.log10(self.high - self.low))
        for step in power * np.array([5, 2, 1, 0.5, 0.2, 0.1, 0.05]):
            values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1)
            if len(values) >= int(wanted):
                break
        apart = step / (self.high - self.low) * (self.head - self.foot) * pixels
        values = values[:: math.ceil(_TICKS_CLOSEST / max(apart, 1))]
        return list(zip(self.heights(values), (f"{value:z.7g}" for value in values), strict=True))


class _Painted(pg.GraphicsWidget):
    """A layer over a view box, which `paint_with` draws in pixels."""

    def __init__(self, box: pg.ViewBox, depth: int, paint_with: Any) -> None:
        super().__init__(box)
        self._paint_with = paint_with
        self.setZValue(depth)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        box.sigResized.connect(self._fit)

    def _fit(self, box: pg.ViewBox) -> None:
        self.setGeometry(box.rect())

    def paint(self, painter: QPainter, *_: Any) -> None:
        self._paint_with(painter, self.rect())


class LanePlot(TimePlot):
    """Each series has its own scale, which follows its sound values in view. Faults are red.

    A result that is far out is a diamond at its lane's edge.
    `results_selected` gives the `Labs` of a result that was clicked while marking.
    """

    results_selected = Signal(object)

    def __init__(self) -> None:
        self._shown: Sequence[TagSeries] = ()
        self._labs, self._used, self._far_out = Labs(), np.empty(0, bool), np.empty(0, bool)
        self._quality, self._clock, self._gap_length = "", Clock(), np.inf
        self._lanes: list[_Lane] = []
        self._stacked, self.cursor_time = True, math.nan
        super().__init__()
        self.y_range = 0.0, 1.0
        self.setAccessibleName("Trends of the tags and the quality")
        self._curves = [self._new_curve(ink) for ink in range(MOST_TAGS)]
        self._results, self._left_out = self.dots("lab", 6), self.dots("faint", 7, "x")
        self._off_scale = self.dots("lab", 9, "d", pinned=True, hollow=True)
        self._overlay = _Painted(self.box, 250, self._paint_over)
        self.scene().sigMouseMoved.connect(self._follow_mouse)
        self.scene().sigMouseClicked.connect(self._select)

    def show_record(self, record: Record, used: Bools, *, keep_view: bool) -> None:
        """Take the rows and the quality. The tags follow with `show_tags`."""
        plant, self._labs, self._used, self._shown = record.plant, record.labs, used, ()
        self._quality, self._clock = with_unit(plant.target, plant.unit), plant.clock
        self._gap_length, self._far_out = gap_length(record.time), far_out(record.labs.value)
        self.set_clock(plant.clock)
        self.set_time(record.time)
        if not keep_view:
            self.reset_view()

    def show_tags(self, series: Sequence[TagSeries]) -> None:
        self._shown = series
        self.redraw()

    def show_used(self, used: Bools) -> None:
        """Cross out the other results."""
        self._used = used
        self.redraw()

    def set_stacked(self, stacked: bool) -> None:
        self._stacked = stacked
        self.redraw()

    def readings(self) -> list[tuple[Ink, str, str]]:
        """For the quality and each tag: its colour, its title, and its value at the cursor."""
        at, found = self.cursor_time, list[tuple[Ink, str, str]]()
        result = ""
        if math.isfinite(at) and len(self._labs):
            lab = nearest(self._labs.drawn, at)
            result = (
                f"{self._labs.value[lab]:.6g}, drawn {self._clock.label(self._labs.drawn[lab])}"
            )
            result += "" if self._used[lab] else ", excluded"
        found.append(("lab", self._quality, result))
        row = nearest(self.time, at) if math.isfinite(at) and len(self.time) else None
        for ink, (series, lane) in enumerate(zip(self._shown, self._lanes[1:], strict=False)):
            words = "" if self._stacked else f"{lane.low:.5g} to {lane.high:.5g}"
            if row is not None:
                logged = abs(self.time[row] - at) <= self._gap_length
                value = series.values[row] if logged else math.nan
                parts = f"{value:.6g}" * math.isfinite(value), series.fault_words(row) * int(logged)
                words = ", ".join(filter(None, parts)) or "no value"
            found.append((ink, with_unit(tag_title(series.tag), series.tag.unit), words))
        return found

    def draw_now(self) -> Bins:
        start, end = self.box.viewRange()[0]
        self._lanes = self._laid_out()
        first, stop = self._labs.drawn.searchsorted([start, end]).tolist()
        in_view = slice(first, stop + 1, 1 + (stop - first) // _MOST_RESULTS)
        labs, used = self._labs[in_view], self._used[in_view]
        far = self._far_out[in_view]
        usual = used & ~far
        self._lanes[0].fit(*value_span(labs.value[usual] if usual.any() else labs.value))
        kinds = (self._results, usual), (self._off_scale, used & far), (self._left_out, ~used)
        for dots, which in kinds:
            dots.time, dots.values = labs.drawn[which], self._lanes[0].heights(labs.value[which])
        bins = super().draw_now()
        self._draw_tags(start, end)
        scaled = self._lanes if self._stacked else self._lanes[:1]
        ticks = [tick for lane in scaled for tick in lane.ticks(self.box.height())]
        self.getAxis("left").setTicks([ticks])
        self._overlay.update()
        return bins

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.cursor_time = math.nan
        self._overlay.update()

    def _new_curve(self, ink: Ink) -> TagCurve:
        curve = TagCurve(ink)
        self.add(curve, curve.update, ignoreBounds=True).setZValue(-6)
        return curve

    def _draw_tags(self, start: float, end: float) -> None:
        width = 1 if self._stacked or len(self._shown) <= _FINE_OVERLAY else 2
        pixels = max(int(self.box.width()) // width, 100)
        bins = Bins.across(self.time, start, end, pixels, self._gap_length)
        crowded = bins.thinned or len(bins.first) > self.box.width() / 2
        view, width = self.box.viewRect(), width * crowded
        for at, curve in enumerate(self._curves):
            curve.setVisible(at < len(self._shown))
        for curve, series, lane in zip(self._curves, self._shown, self._lanes[1:], strict=False):
            x, low, high = bins.band(series.values, series.values)
            lane.fit(*value_span(np.clip(np.r_[low, high], *series.span)))
            curve.place(x, lane.heights(low), lane.heights(high), view, width)

    def _laid_out(self) -> list[_Lane]:
        """The quality's lane, at the top, and then the tags'. Each leaves room for its title."""
        count, pixels = 1 + len(self._shown), max(self.box.height(), 1)
        margin, title = _MARGIN / pixels, self.fontMetrics().height() / pixels
        if not self._stacked:
            return [_Lane(margin, 1 - margin) for _ in range(count)]
        margin, title = min(margin, 0.1 / count), min(title, 0.3 / count)
        tops = 1 - np.arange(count) / count
        return [_Lane(top - 1 / count + margin, top - margin - title) for top in tops.tolist()]

    def _paint_over(self, painter: QPainter, room: QRectF) -> None:
        (start, end), readings = self.box.viewRange()[0], self.readings()
        height = room.height() / len(readings)
        painter.setPen(Qt.PenStyle.NoPen)
        for at, series in enumerate(self._shown, 1):
            spells = spells_in_view(series.spells, start, end, room.width()).tolist()
            foot = (at + 1) * height if self._stacked else room.height() - 5 * (at - 1)
            for alpha, tall in ((1.0, 4), (0.13, height * self._stacked)):
                painter.setBrush(theme.colour("bad", alpha))
                painter.drawRects([QRectF(a - 1, foot - tall, b - a + 2, tall) for a, b in spells])
        painter.setPen(pen("line"))
        for at in range(1, len(readings) * self._stacked):
            painter.drawLine(QLineF(0, round(at * height), room.width(), round(at * height)))
        line = painter.fontMetrics().height()
        if math.isfinite(self.cursor_time):
            x = (self.cursor_time - start) / (end - start) * room.width()
            painter.setPen(pen("muted"))
            painter.drawLine(QLineF(x, 0, x, room.height()))
            words = self._clock.label(self.cursor_time if self._clock.stamped else self._row_time)
            width = painter.fontMetrics().horizontalAdvance(words)
            _write(painter, room.width() - width - 10, 1, "text", words)
        for at, (ink, title, words) in enumerate(readings):
            top = 1 + at * (height if self._stacked else line)
            title = painter.fontMetrics().elidedText(
                title, Qt.TextElideMode.ElideMiddle, _LONGEST_TITLE
            )
            _write(painter, _write(painter, 2, top, ink, title), top, "text", words)

    @property
    def _row_time(self) -> float:
        return float(self.time[nearest(self.time, self.cursor_time)])

    def _follow_mouse(self, place: QPointF) -> None:
        inside = self.box.sceneBoundingRect().contains(place) and len(self.time)
        self.cursor_time = self.box.mapSceneToView(place).x() if inside else math.nan
        self._overlay.update()

    def _select(self, event: Any) -> None:
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        wanted = self.box.can_mark and (self.box.marking or shift) and not event.double()
        if wanted and event.button() == Qt.MouseButton.LeftButton and self._lanes:
            heights = self._lanes[0].heights(self._labs.value)
            if len(hit := point_at(self.box, event.scenePos(), self._labs.drawn, heights)):
                self.results_selected.emit(self._labs[hit])


def point_at(box: pg.ViewBox, place: QPointF, x: Floats, y: Floats) -> Ints:
    """The index of the point that a click at this place of the scene hits, as an array, if any."""
    at, (wide, high) = box.mapSceneToView(place), box.viewPixelSize()
    pixels = np.hypot((x - at.x()) / wide, (y - at.y()) / high)
    near = np.flatnonzero(pixels <= CLICK_REACH)
    return near[np.argsort(pixels[near])[:1]]


def _write(painter: QPainter, left: float, top: float, ink: Ink, text: str) -> float:
    """Write on a plate that keeps the text legible over a curve, and give its right edge."""
    if not text:
        return left
    metrics = painter.fontMetrics()
    plate = QRectF(left, top, metrics.horizontalAdvance(text) + 8, metrics.height())
    painter.fillRect(plate, theme.colour("panel", 0.88))
    painter.setPen(pen(ink))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
    return plate.right()
