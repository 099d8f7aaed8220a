"""The trend: the estimate in its bands, its forecast, the lab results, and the engines' traces."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QMenu

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.evaluation.thinning import Bins, nearest
from tuyere.engine.settings import Verdict
from tuyere.gui.plots.overlays import Crosshair, OffScaleValues, StatusRibbon, Veil
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.trend.fan import Fan, forecast_words
from tuyere.gui.trend.trend_data import TrendData

ENGINES = {"enlr": ("ENLR", 0), "qsfa-rvr": ("QSFA-RVR", 1)}
"""The label and ink of each engine's trace."""

_AHEAD = 0.04  # of the period in view: left free, so that the newest point is not cut
_MOST_AHEAD = 0.35  # of the period in view: the most that is given to the forecast
_MOST_NOTES = 20  # figures beside rejected results: more would overlap
_REACH = 12  # pixels: a click as near as this to a lab result selects it


class TrendPlot(TimePlot):
    """Draws a `TrendData`. Extra series, such as limits, are made with `trace` and `marker`.

    `selected` gives the time that the user chose, or None for the newest.
    """

    selected = Signal(object)
    verdict_given = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.shown: TrendData | None = None
        self.selection: float | None = None
        self.band95, self.band50 = self.band("band"), self.band("band50")
        self.engines = {name: self.trace(ink, 1) for name, (_, ink) in ENGINES.items()}
        self.estimate = self.trace("estimate", 2)
        self.fan = Fan(self)
        self._series += self.fan.bands
        self.forecast: Forecast | None = None
        self._advised = np.empty((3, 0))
        self.labs = self.dots("lab")
        self.flagged = self.dots("bad", 13, "x", pinned=True)
        self.history = self.marker("muted", "History ends")
        self.cursor_line = self.marker("accent", dashed=False, width=2)
        self.ribbon, self.veil = StatusRibbon(self.box), Veil(self.box)
        self.crosshair, self.notes = Crosshair(self.box), OffScaleValues(self.box)
        self.history.hide()
        self.cursor_line.hide()
        self.scene().sigMouseMoved.connect(self._hover)
        self.clicked.connect(self.select_near)

    def show_data(self, data: TrendData) -> None:
        """Draw these rows and lab results. The period in view stays put."""
        before, self.shown = self.shown, data
        if before is None or before.plant is not data.plant:
            self.set_clock(data.plant.clock)
            self.set_labels(y=data.quantity, x="" if data.plant.clock.stamped else "Row")
            self.setAccessibleName(f"Trend of {data.plant.target}")
        rows, none = data.estimates, np.empty(0)
        self.estimate.values = rows.estimate if rows else none
        self.band95.lower, self.band95.upper = (rows.lower, rows.upper) if rows else (none, none)
        self.band50.lower = rows.lower50 if rows else none
        self.band50.upper = rows.upper50 if rows else none
        for name, trace in self.engines.items():
            trace.values = rows.traces.get(name, none) if rows else none
        for dots, labs in ((self.labs, ~data.flagged), (self.flagged, data.flagged)):
            dots.time, dots.values = data.labs.drawn[labs], data.labs.value[labs]
        self.history.setVisible(data.history_end is not None)
        self.history.setPos(data.history_end or 0)
        self.crosshair.hide()
        if before is None or before.plant is not data.plant or before.forecast is not data.forecast:
            self.forecast = data.forecast
        self._update_fan()
        self.set_time(rows.time if rows else none)

    def show_forecast(self, forecast: Forecast | None) -> None:
        """Draw the fan of this forecast's newest row, or none."""
        self.forecast = forecast
        self._update_fan()
        self.redraw()

    def show_advised(self, ahead: Floats, course: Floats, change: Floats) -> None:
        """Draw an advice's two futures: the `course` without the move, and with its `change`."""
        self._advised = np.array([ahead, course, course + change])
        self.show_forecast(self.forecast)

    def extent(self) -> tuple[float, float] | None:
        drawn, fan = super().extent(), self.fan.period
        return (drawn[0], max(drawn[1], fan[1])) if drawn and fan else drawn

    def follow(self, now: float, span: float | None = None) -> None:
        """Put `now` near the right edge, or the forecast's end. Without a `span` the zoom stays."""
        span = span or self.box.viewRect().width()
        end = now + min(self.fan.length + _AHEAD * span, _MOST_AHEAD * span)
        self.show_period(end - span, end, padding=0)

    def set_stale(self, why: str) -> None:
        """Fade the plot behind these words, or with none show it plainly."""
        self.veil.say(why)
        self.show_forecast(self.forecast)

    def select(self, time: float | None) -> None:
        """Mark a time, bring it into view, and emit `selected`."""
        if time == self.selection:
            return
        self.selection = time
        self.cursor_line.setVisible(time is not None)
        if time is not None:
            self.cursor_line.setPos(time)
            view = self.box.viewRect()
            if not view.left() <= time <= view.right():
                self.pan(time - view.center().x())
        self.selected.emit(time)

    def zoom(self, factor: float, about: float | None = None) -> None:
        """The selected sample stays where it is."""
        start, end = self.box.viewRange()[0]
        held = self.selection is not None and start <= self.selection <= end
        super().zoom(factor, self.selection if held else about)

    def step(self, direction: int, *, labs: bool = False) -> None:
        """Select the next or the previous row, or lab result."""
        if self.shown is None:
            return
        times = self.shown.labs.drawn if labs else self.time
        at = np.inf if self.selection is None else self.selection
        if direction > 0:
            index = int(np.searchsorted(times, at, side="right"))
        else:
            index = int(np.searchsorted(times, at)) - 1
        if 0 <= index < len(times):
            self.select(float(times[index]))

    def draw_now(self) -> Bins:
        bins = super().draw_now()
        view, rows = self.box.viewRect(), self.shown and self.shown.estimates
        scale = self.box.width() / view.width()
        self.ribbon.spells = {
            ink: ((bins.spells(rows.status, level) - view.left()) * scale).tolist()
            for level, (ink, _) in enumerate(StatusRibbon.HEIGHTS, start=1)
            if rows
        }
        self.notes.notes = self._beyond_scale()
        self.ribbon.update()
        return bins

    def fill_menu(self, menu: QMenu, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            at: float | None = self.box.mapSceneToView(self.mapToScene(event.pos())).x()
        else:
            at = self.selection
        if (data := self.shown) and (lab := data.lab_near(at)) is not None:
            verdict: Verdict = data.overrule(lab)
            verb = "A&ccept" if verdict.accept else "Re&ject"
            words = f"{verb} the lab result {data.figure(verdict.value)}"
            when = data.plant.clock.label(verdict.drawn)
            menu.addAction(f"{words} of {when}", lambda: self.verdict_given.emit(verdict))
            menu.addSeparator()
        super().fill_menu(menu, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self.step(1 if event.key() == Qt.Key.Key_Right else -1, labs=control)
        elif event.key() == Qt.Key.Key_End:
            self.select(None)
        else:
            super().keyPressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.crosshair.hide()
        super().leaveEvent(event)

    def _legend_room(self) -> float:
        """The forecast's caption hides no data either."""
        height = self.fan.caption.boundingRect().height() * self.fan.caption.isVisible()
        return max(super()._legend_room(), float(height / max(self.box.height(), 2 * height, 1)))

    def _update_fan(self) -> None:
        """A faded plot shows no forecast."""
        forecast = None if self.veil.text or self.shown is None else self.forecast
        words = forecast_words(forecast, self.shown) if forecast and self.shown else ""
        if words and len(self._advised[0]):
            words += "\nIf other tags stay: thick line with the advised move, thin without"
        self.fan.show(forecast, words, self._advised)

    def _beyond_scale(self) -> list[tuple[QPointF, str]]:
        places = self.flagged.places
        if self.shown is None or len(places) > _MOST_NOTES:
            return []
        values = self.flagged.values[self.flagged.within(*self.box.viewRange()[0])]
        at, figure = self.box.mapFromView, self.shown.figure
        return [
            (at(QPointF(x, y)), f"{'↑' if true > y else '↓'} {figure(true)}")
            for (x, y), true in zip(places, values, strict=False)
            if true != y
        ]

    def _snap(self, time: float) -> float | None:
        """A lab result within reach, or else the nearest row or lab result."""
        drawn = self.shown.labs.drawn if self.shown else ()
        near = [float(t[nearest(t, time)]) for t in (np.asarray(drawn), self.time) if len(t)]
        # Where results crowd, reaching for them would put the rows between out of reach.
        view = self.box.viewRect()
        crowd = np.diff(np.searchsorted(drawn, [view.left(), view.right()]))[0]
        reach = view.width() * min(_REACH / self.box.width(), 0.25 / max(crowd, 1))
        if near and abs(near[0] - time) <= reach:
            return near[0]
        return min(near, key=lambda each: abs(each - time), default=None)

    def select_near(self, time: float) -> None:
        """Select the row or lab result that a click at this time means."""
        self.select(self._snap(time))

    def _hover(self, position: QPointF) -> None:
        point = self.box.mapSceneToView(position)
        inside = self.box.sceneBoundingRect().contains(position) and not self.veil.isVisible()
        if not inside or self.shown is None or (time := self._snap(point.x())) is None:
            self.crosshair.hide()
            return
        engines = {n: ENGINES[n][0] for n, trace in self.engines.items() if trace.isVisible()}
        at = self.box.mapFromView(QPointF(time, point.y()))
        self.crosshair.point_at(at, self.shown.describe(time, engines))


class LinkedPlot(TimePlot):
    """A plot under the trend. Panning, zooming or clicking either does the same in the other."""

    def __init__(self, trend: TrendPlot, y: str) -> None:
        super().__init__(y=y)
        self._trend = trend
        self._cursor = self.marker("accent", dashed=False, width=2)
        trend.box.sigXRangeChanged.connect(self._follow_trend)
        trend.box.sigResized.connect(self._follow_trend)
        trend.selected.connect(self._follow_trend)
        self.box.sigRangeChangedManually.connect(self._move_trend)
        self.clicked.connect(trend.select_near)

    def show_rows(self, clock: Clock, time: Floats) -> None:
        """Draw the series, which have a value for each of these times."""
        self.set_clock(clock)
        self.set_time(time)
        self._follow_trend()

    def reset_view(self) -> None:
        self._trend.reset_view()

    def _follow_trend(self) -> None:
        self.getAxis("left").setWidth(self._trend.getAxis("left").fixedWidth)
        self.box.setXRange(*self._trend.box.viewRange()[0], padding=0)
        self._cursor.setVisible(self._trend.selection is not None)
        self._cursor.setPos(self._trend.selection or 0)

    def _move_trend(self) -> None:
        self._trend.box.setXRange(*self.box.viewRange()[0], padding=0)
        self._follow_trend()
