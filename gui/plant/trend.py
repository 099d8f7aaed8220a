"""The live trend: it follows the present, between the limits that held for each row."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QFrame, QSizePolicy

from tuyere.gui.common.widgets import STRETCH, button, card, column, named, row
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.trend.legend import entry
from tuyere.gui.trend.trend_plot import TrendPlot

_LEVELS = {"high": ("High", "text"), "target": ("Target", "muted"), "low": ("Low", "text")}
_HOURS = (1, 8, 24, 72, 168, 720)
_ROWS = (30, 100, 300, 1000, 3000)
_RETURN_MS = 300_000  # a trend left in the past returns, lest it be taken for the present


class LiveTrend(QFrame):
    """The trend, with the limits as they were (traces) and as they are (dashed, named lines)."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.plot = plot = TrendPlot()
        self.traces = {name: plot.trace(ink, 1) for name, (_, ink) in _LEVELS.items()}
        self.ends = [plot.marker("accent", words) for words in ("From", "To")]
        self.levels = {
            name: plot.marker(ink, words, angle=0) for name, (words, ink) in _LEVELS.items()
        }
        for name, level in self.levels.items():
            level.label.anchors = [(0, 0 if name == "high" else 1)] * 2  # inside the limits
            level.label.setPosition(0.25 if name == "target" else 0.0)
        self.span = named(QComboBox(), "Period shown", "Period shown")
        self.back = button("Back to now", self.follow, "Follow the newest row again", "primary")
        self.following = True
        self._state: LiveScreenState | None = None
        self._framed = 0.0
        self._return_timer = QTimer(self, singleShot=True, interval=_RETURN_MS)
        self._lay_out()
        self.mark(None)
        self._return_timer.timeout.connect(self.follow)
        self.span.activated.connect(self.follow)
        plot.box.sigRangeChangedManually.connect(self._moved)

    def show_state(self, state: LiveScreenState) -> None:
        before, self._state = self._state, state
        before = before if before and before.name == state.name else None
        snapshot = state.snapshot
        new_levels = before is None or before.spec != state.spec
        if new_levels:
            self._show_levels(state)
        if before is None or new_levels or before.trend_data is not state.trend_data:
            for name, trace in self.traces.items():
                trace.values = getattr(snapshot.trend, name)
            self.plot.show_data(state.trend_data)
        if before is None:
            self._list_periods(state)
            self.follow()
        stale = "Not live" if snapshot.outage and self.following else ""
        if stale != self.plot.veil.text:
            self.plot.set_stale(stale)
        if self.following and abs(self._reach(state) - self._framed) >= self._time_per_pixel():
            self._frame(None)

    def follow(self) -> None:
        """Show the chosen period up to now, and keep up with it."""
        self._set_following(True)
        self._frame(self.span.currentData())

    def mark(self, period: tuple[float, float] | None) -> None:
        """Mark the two ends of a period, or none."""
        for end, time in zip(self.ends, period or (0, 0), strict=True):
            end.setVisible(period is not None)
            end.setPos(time)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_legend()

    def _fit_legend(self) -> None:
        wanted = [self._legend, self.span] + [self.back] * (not self.following)
        self._legend.setVisible(sum(w.sizeHint().width() + 24 for w in wanted) <= self.width())

    def _lay_out(self) -> None:
        legend = self._legend = card(
            row(
                entry("estimate", "line", "Estimate"),
                entry("band", "area", "Band"),
                entry("lab", "dot", "Lab"),
                entry("bad", "cross", "Rejected"),
                STRETCH,
                spacing=14,
            ),
            "",
        )
        legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        header = row(10, legend, STRETCH, self.back, self.span)
        header.setStretch(1, 1000)
        self.back.hide()
        self.setLayout(column(header, self.plot, spacing=2, margin=6))

    def _list_periods(self, state: LiveScreenState) -> None:
        clock = state.snapshot.plant.clock
        spans = [3600.0 * hours for hours in _HOURS] if clock.stamped else list(map(float, _ROWS))
        self.span.clear()
        for span in spans:
            self.span.addItem(clock.span(span), span)
        wanted = state.usual_period
        self.span.setCurrentIndex(spans.index(min(spans, key=lambda span: abs(span - wanted))))

    def _show_levels(self, state: LiveScreenState) -> None:
        values = {name: getattr(state.spec, name) for name in _LEVELS}
        self.plot.keep_in_view = [value for value in values.values() if value is not None]
        for name, level in self.levels.items():
            level.setVisible(values[name] is not None)
            if values[name] is not None:
                level.setPos(values[name])
                level.label.setFormat(f"{_LEVELS[name][0]} {values[name]:g}")

    def _frame(self, span: float | None) -> None:
        if self._state:
            self._framed = self._reach(self._state)
            self.plot.follow(self._state.snapshot.now, span)

    def _reach(self, state: LiveScreenState) -> float:
        """The latest time that the trend is to show."""
        return state.snapshot.now + self.plot.fan.length

    def _time_per_pixel(self) -> float:
        return float(self.plot.box.viewRect().width() / max(self.plot.box.width(), 1))

    def _moved(self) -> None:
        if self._state:
            self._set_following(self.plot.box.viewRect().right() >= self._state.snapshot.now)
        self._return_timer.start()

    def _set_following(self, following: bool) -> None:
        self.following = following
        self.back.setVisible(not following)
        self._fit_legend()
