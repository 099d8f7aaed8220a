"""A plot under the trend that shares its time axis and its selection."""

from typing import TYPE_CHECKING

from tuyere.engine.core.arrays import Floats
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.plots.trend import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.core.clock import Clock


class Companion(TimePlot):
    """Panning, zooming or clicking either plot does the same in the other."""

    def __init__(self, trend: TrendPlot, y: str) -> None:
        super().__init__(y=y)
        self._trend = trend
        self._cursor = self.marker("accent", dashed=False, width=2)
        trend.box.sigXRangeChanged.connect(self._keep_up)
        trend.box.sigResized.connect(self._keep_up)
        trend.selected.connect(self._keep_up)
        self.box.sigRangeChangedManually.connect(self._lead)
        self.clicked.connect(trend.select_near)

    def show_rows(self, clock: "Clock", time: Floats) -> None:
        """Draw the series, which have a value for each of these times."""
        self.set_clock(clock)
        self.set_time(time)
        self._keep_up()

    def reset_view(self) -> None:
        self._trend.reset_view()

    def _keep_up(self) -> None:
        self.getAxis("left").setWidth(self._trend.getAxis("left").fixedWidth)
        self.box.setXRange(*self._trend.box.viewRange()[0], padding=0)
        self._cursor.setVisible(self._trend.selection is not None)
        self._cursor.setPos(self._trend.selection or 0)

    def _lead(self) -> None:
        self._trend.box.setXRange(*self.box.viewRange()[0], padding=0)
        self._keep_up()
