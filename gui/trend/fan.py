"""The forecast on the trend: a fan past the row that it was made on, and a caption in words."""

import numpy as np
import pyqtgraph as pg

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.evaluation.thinning import Bins
from tuyere.gui.common import theme
from tuyere.gui.plots.series import BandSeries
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.trend.trend_data import TrendData

_NONE: Floats = np.empty(0)
_STRENGTHS = {"95": 0.13, "50": 0.17}  # of the ink in each band; the two overlap


def forecast_words(forecast: Forecast, data: TrendData) -> str:
    """The newest row's forecast at the furthest time of which it knows something."""
    status, span = Status(forecast.status[-1]), data.plant.clock.span
    if status is Status.BAD:
        return "No forecast while the estimate is Bad"
    known = np.flatnonzero(forecast.informed[-1, : forecast.last[-1] + 1])
    if not len(known):
        period = span(forecast.ahead[forecast.last[-1]])
        return f"No forecast: the tags do not foretell the next {period}"
    at = -1, known[-1]
    band = data.between(forecast.lower[at], forecast.upper[at])
    what = "Forecast" if status is Status.GOOD else "Uncertain forecast"
    return (
        f"{what}: {data.figure(forecast.value[at])} ({band}) in {span(forecast.ahead[known[-1]])}"
    )


class _FanBand(BandSeries):
    """A band with times of its own."""

    time = _NONE

    def draw(self, bins: Bins) -> Floats:
        start, end = self.getViewBox().viewRange()[0]
        super().draw(Bins.across(self.time, start, end, len(self.time) + 100, np.inf))
        seen = len(self.time) and self.time[0] <= end and start <= self.time[-1]
        return np.r_[self.lower, self.upper] if seen else _NONE


class Fan:
    """A forecast's items on a plot. One that knows nothing is a grey band with no line.

    `bands` are to be drawn with the plot's series. `period` is that of all that is drawn.
    """

    def __init__(self, plot: TimePlot) -> None:
        self.informed = [_FanBand("estimate", alpha) for alpha in _STRENGTHS.values()]
        self.uninformed = _FanBand("faint", _STRENGTHS["50"])
        self.bands = [*self.informed, self.uninformed]
        for band in self.bands:
            plot.add(band, band.update).setZValue(-9)
        self.line = plot.line("estimate", 2, dashed=True)
        self.unmoved, self.advised = plot.line("text", 1), plot.line("text", 2.5)
        self.caption = pg.TextItem(anchor=(1, 0))
        plot.add(self.caption, self._paint_caption, ignoreBounds=True).setZValue(25)
        self.caption.setParentItem(plot.box)
        plot.box.sigResized.connect(lambda box: self.caption.setPos(box.width(), 0))
        self.period: tuple[float, float] | None = None
        self.caption.hide()

    @property
    def length(self) -> float:
        return self.period[1] - self.period[0] if self.period else 0.0

    def show(self, forecast: Forecast | None, words: str, advised: Floats) -> None:
        """Draw the newest row's forecast, and `advised`: times ahead, without a move, with it."""
        time = value = moved_time = unmoved = moved = _NONE
        for band in self.bands:
            band.time = band.lower = band.upper = _NONE
        self.period = None
        if forecast is not None and forecast.status[-1] != Status.BAD:
            fan = -1, slice(forecast.last[-1] + 1)
            ahead, knows = forecast.ahead[fan[1]], forecast.informed[fan].any()
            ends = (forecast.lower, forecast.upper), (forecast.lower50, forecast.upper50)
            for band, (lower, upper) in zip(
                self.informed if knows else [self.uninformed], ends, strict=False
            ):
                band.time, band.lower, band.upper = (
                    forecast.time[-1] + ahead,
                    lower[fan],
                    upper[fan],
                )
            if knows:
                time, value = forecast.time[-1] + ahead, forecast.value[fan]
            moved_time, unmoved, moved = forecast.time[-1] + advised[0], advised[1], advised[2]
            self.period = forecast.time[-1], moved_time.max(initial=forecast.time[-1] + ahead[-1])
        self.line.setData(time, value)
        self.unmoved.setData(moved_time, unmoved)
        self.advised.setData(moved_time, moved)
        self.caption.setText(words)
        self.caption.setVisible(bool(words))

    def _paint_caption(self) -> None:
        self.caption.fill = pg.mkBrush(theme.colour("panel", 0.8))
        self.caption.setColor(theme.colour("text"))
