"""One quality on the Overview. It is painted whole, since twenty tiles of widgets are too slow."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QAbstractButton, QSizePolicy, QWidget

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Status
from tuyere.engine.evaluation.thinning import Bins, gap_length, without_flares
from tuyere.engine.service import AlarmState
from tuyere.gui.common import theme
from tuyere.gui.common.widgets import tip
from tuyere.gui.plant.screen_state import LiveScreenState, alarm_count
from tuyere.gui.plant.time_text import age_text

LEAST_TILE = QSize(170, 112)  # twenty fit beside the alarms on a screen of 1366 by 768
_LARGE_TILE = QSize(300, 220)  # from this size a tile has larger type, and two lines of details
_PAD = 8
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


@dataclass(frozen=True)
class TileMark:
    """Words in a box of the colour `ink`, which is `filled` for what is urgent."""

    words: str
    ink: str
    filled: bool = False


@dataclass(frozen=True)
class TileText:
    """All the words on a tile. The figure is grey unless it is `usable`."""

    figure: str
    unit: str
    usable: bool
    status: str
    age: str
    details: tuple[str, str]
    alarms: TileMark | None
    marks: tuple[TileMark, ...]

    @staticmethod
    def of(state: LiveScreenState) -> "TileText":
        snapshot, data = state.snapshot, state.trend_data
        rows, lab = snapshot.trend.estimates, snapshot.last_lab
        facts = [
            f"Band {data.between(rows.lower[-1], rows.upper[-1])}" if len(rows) else "",
            state.limits_text,
            f"last lab {data.figure(lab.value)}" if lab else "",
        ]
        off_spec = bool(state.off_spec_text or state.lab_is_off)
        good = state.usable and snapshot.status is Status.GOOD
        marks = [
            TileMark(state.off_spec_text.replace("\n", " "), "bad", True),
            TileMark("Lab OFF SPEC" * state.lab_is_off, "bad", True),
            TileMark("Not live" * bool(snapshot.outage), "text"),
            TileMark("Move advised" * bool(snapshot.moves and snapshot.moves.moves), "accent"),
            TileMark("Sample now" * (state.sample_wanted and not off_spec), "accent"),
        ]
        return TileText(
            data.figure(rows.estimate[-1]) if len(rows) else "–",
            snapshot.plant.unit,
            state.usable,
            state.status_text + " estimate" * (good and off_spec),  # not a good product
            "" if snapshot.outage else f"{age_text(snapshot.age)} old",
            (" · ".join(filter(None, facts)), snapshot.reason),
            _alarm_mark(state),
            tuple(mark for mark in marks if mark.words),
        )

    def __str__(self) -> str:
        boxed = [mark.words for mark in (self.alarms, *self.marks) if mark]
        lines = (f"{self.figure} {self.unit}".strip(), self.status, *boxed, *self.details)
        return "\n".join(filter(None, lines))


def _alarm_mark(state: LiveScreenState) -> TileMark | None:
    alarms = state.snapshot.alarms
    new = [alarm for alarm in alarms if alarm.state is AlarmState.UNACKNOWLEDGED]
    urgent = [alarm for alarm in new or alarms if alarm.kind.urgent]
    ink = "bad" if alarm_count(urgent) else "uncertain"
    if new:
        return TileMark(f"▲ {len(new)} new", ink, filled=True)
    return TileMark(alarm_count(alarms), ink) if alarm_count(alarms) else None


class QualityTile(QAbstractButton):
    """A button that shows a quality's estimate, status, age, alarms and trend between its limits.

    `trend_outdated` asks for a call of `draw_trend`, which takes a millisecond or two.
    """

    trend_outdated = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.words: TileText | None = None
        self._state: LiveScreenState | None = None
        self._trend, self._trend_key = QPixmap(), object()
        self.setAccessibleName(name)
        self.setMinimumSize(LEAST_TILE)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        theme.changed.connect(self.trend_outdated)

    def show_state(self, state: LiveScreenState) -> None:
        self._state, words = state, TileText.of(state)
        if words != self.words:
            self.words = words
            self.setAccessibleDescription(str(words))
            self.setToolTip(tip(f"{self.name}\n{words}"))
            self.update()
        pixels_gone = state.snapshot.now * self.width() // state.usual_period
        if (key := (state.trend_data, state.spec, words.usable, pixels_gone)) != self._trend_key:
            self._trend_key = key
            self.trend_outdated.emit()

    def draw_trend(self) -> None:
        if self._state and self.isVisible():
            self._trend = _small_trend(self._state, self._lines()[-1].size(), self)
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.trend_outdated.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self.trend_outdated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.click()
        else:
            event.ignore()  # the arrows move through the grid

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_frame(painter)
            if self.words:
                self._paint_words(painter, self.words)

    @property
    def _large(self) -> bool:
        return self.size().expandedTo(_LARGE_TILE) == self.size()

    def _lines(self) -> list[QRect]:
        """The places of the name, the figure, the status, any details, and the trend."""
        room, lines = self.rect().adjusted(_PAD, _PAD - 3, -_PAD, -_PAD + 2), []
        for height in (24, 52, 24, 19, 22) if self._large else (18, 30, 19):
            lines.append(QRect(room.left(), room.top(), room.width(), height))
            room.setTop(room.top() + height)
        return [*lines, room]

    def _paint_frame(self, painter: QPainter) -> None:
        off_spec = self.words and any(mark.filled for mark in self.words.marks)
        width = 3 if off_spec else 1
        painter.fillRect(self.rect(), theme.colour("bad" if off_spec else "line"))
        inside = self.rect().adjusted(width, width, -width, -width)
        painter.fillRect(inside, theme.colour("panel"))
        if self.hasFocus():
            painter.setPen(QPen(theme.colour("accent"), 2))
            painter.drawRect(inside.adjusted(1, 1, -1, -1))

    def _paint_words(self, painter: QPainter, words: TileText) -> None:
        name, figure, status, *details, trend = self._lines()
        usual, large = (12, 32) if self._large else (9, 19)
        ink = "text" if words.usable else "faint"
        _write(painter, name, self.name, usual + 1, bold=True, cut=Qt.TextElideMode.ElideMiddle)
        if words.alarms:
            figure.setRight(_paint_mark(painter, figure, words.alarms, usual, _RIGHT).left() - 4)
        width = _write(painter, figure, words.figure, large, ink, bold=True)
        _write(painter, figure.adjusted(width + 5, large // 2, 0, 0), words.unit, usual, "muted")
        calm = self._state is not None and self._state.snapshot.status is Status.GOOD
        width = _write(painter, status, words.age, usual, "muted", side=_RIGHT)
        _write(painter, status.adjusted(0, 0, -width, 0), words.status, usual, bold=not calm)
        for place, line in zip(details, words.details, strict=False):
            _write(painter, place, line, 10, "muted")
        painter.drawPixmap(trend, self._trend)
        place = QRect(trend.left(), trend.top(), trend.width(), 2 * usual)
        for mark in words.marks:
            box = _paint_mark(painter, place, mark, usual - 1, _LEFT)
            place.translate(*((box.width() + 4, 0) if self._large else (0, place.height())))


def _set_font(painter: QPainter, points: int, bold: bool) -> None:
    font = painter.font()
    font.setPointSize(points)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)


def _write(
    painter: QPainter,
    place: QRect,
    text: str,
    points: int,
    ink: str = "text",
    *,
    bold: bool = False,
    side: Qt.AlignmentFlag = _LEFT,
    cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> int:
    """Write one line, shortened to fit, and give its width."""
    _set_font(painter, points, bold)
    text = painter.fontMetrics().elidedText(" ".join(text.split()), cut, place.width())
    painter.setPen(theme.colour(ink))
    painter.drawText(place, side | Qt.AlignmentFlag.AlignVCenter, text)
    return painter.fontMetrics().horizontalAdvance(text)


def _paint_mark(
    painter: QPainter, line: QRect, mark: TileMark, points: int, side: Qt.AlignmentFlag
) -> QRect:
    """Paint it at one side of the line, and give its box."""
    _set_font(painter, points, bold=True)
    box = painter.boundingRect(line, side | Qt.AlignmentFlag.AlignVCenter, mark.words)
    box = box.adjusted(0, -1, 10, 1) if side == _LEFT else box.adjusted(-10, -1, 0, 1)
    painter.fillRect(box, theme.colour(mark.ink))
    if not mark.filled:
        painter.fillRect(box.adjusted(1, 1, -1, -1), theme.colour("panel"))
    painter.setPen(theme.colour(f"on_{mark.ink}" if mark.filled else "text"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark.words)
    return box


def _small_trend(state: LiveScreenState, size: QSize, owner: QWidget) -> QPixmap:
    """The estimate, band and lab results up to now, between the present limits."""
    picture = QPixmap(size * owner.devicePixelRatioF())
    picture.setDevicePixelRatio(owner.devicePixelRatioF())
    picture.fill(theme.colour("panel"))
    rows, labs, end = state.snapshot.trend.estimates, state.trend_data.labs, state.snapshot.now
    start = end - state.usual_period
    bins = Bins.across(rows.time, start, end, size.width() // 2, gap_length(rows.time))
    line, (times, lower, upper) = bins.line(rows.estimate), bins.band(rows.lower, rows.upper)
    labs = labs[(labs.drawn >= start) & ~state.trend_data.flagged]
    limits = [limit for limit in (state.spec.low, state.spec.high) if limit is not None]
    usual = without_flares(upper - lower)
    values = np.concatenate([line[1], lower[usual], upper[usual], labs.value, limits])
    if not len(values := values[np.isfinite(values)]):
        return picture
    low, span = values.min(), np.ptp(values) or 1.0
    with QPainter(picture) as painter:
        painter.setFont(owner.font())
        _set_font(painter, 8, bold=False)
        figures = [f"{limit:g}" for limit in limits]
        right = size.width() - 4 - max(map(painter.fontMetrics().horizontalAdvance, [*figures, ""]))

        def pixels(time: Floats, value: Floats) -> tuple[Floats, Floats]:
            up = (value - low) / span * (size.height() - 12)  # half a line of type is left free
            return (time - start) / (end - start) * right, size.height() - 6 - up

        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("band" if state.usable else "grid"))
        known = np.isfinite(lower + upper)
        for ends in np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2):
            run = slice(*ends)
            outline = np.r_[times[run], times[run][::-1]], np.r_[lower[run], upper[run][::-1]]
            painter.drawPolygon(pg.functions.arrayToQPolygonF(*pixels(*outline)))
        levels = pixels(np.empty(0), np.array(limits))[1]
        for figure, level in zip(figures, levels.astype(int).tolist(), strict=True):
            painter.setPen(QPen(theme.colour("muted"), 1, Qt.PenStyle.DashLine))
            painter.drawLine(0, level, right, level)
            painter.drawText(right + 4, level + 4, figure)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.strokePath(
            pg.arrayToQPath(*pixels(*line), connect="finite"),
            QPen(theme.colour("estimate" if state.usable else "faint"), 1),
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("lab" if state.usable else "faint"))
        for x, y in zip(*pixels(labs.drawn, labs.value), strict=True):
            painter.drawEllipse(QPointF(x, y), 1.8, 1.8)
    return picture
