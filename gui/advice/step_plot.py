"""A tag's step response with its band."""

from typing import TYPE_CHECKING

import pyqtgraph as pg

from tuyere.engine.core.record import Plant
from tuyere.gui.common import theme
from tuyere.gui.plots.base import Plot

if TYPE_CHECKING:
    from tuyere.engine.sensor.gains.results import TagGain

_TIME_UNITS = (("d", 86400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0))
_LEAST_TICKS = 3  # a unit of time is used if the response lasts so many of it


class StepPlot(Plot):
    """The change of the quality after the tag rises by one unit. Nothing, if that is not known."""

    def __init__(self) -> None:
        super().__init__("Step response")
        self.lower, self.upper = pg.PlotCurveItem(), pg.PlotCurveItem()
        band = pg.FillBetweenItem(self.lower, self.upper)
        self.add(band, lambda: band.setBrush(theme.colour("band")), ignoreBounds=True)
        self._zero = self.marker("faint", angle=0)
        self.curve = self.line("estimate", 2)

    def show_gain(self, gain: "TagGain | None", plant: Plant) -> None:
        drawn = gain is not None and gain.known
        for side in ("left", "bottom"):
            self.plotItem.showAxis(side, drawn)
        self._zero.setVisible(drawn)
        if gain is None or not drawn:
            for curve in (self.curve, self.lower, self.upper):
                curve.setData([], [])
            self.set_labels("No step response: the gain is not known" if gain else "", "", "")
            return
        response, units = gain.response, _TIME_UNITS if plant.clock.stamped else (("rows", 1.0),)
        fitting = (unit for unit in units if response.time[-1] >= _LEAST_TICKS * unit[1])
        time_unit, length = next(fitting, units[-1])
        time = response.time / length
        self.curve.setData(time, response.change)
        self.lower.setData(time, response.lower)
        self.upper.setData(time, response.upper)
        unit = next((tag.unit for tag in plant.tags if tag.name == gain.name), "")
        self.set_labels(
            f"After {gain.name} rises by 1 {unit}".rstrip() + ", with the 95% band",
            f"Time since the step ({time_unit})",
            f"Change of {plant.target}" + (f" ({plant.unit})" if plant.unit else ""),
        )
        heights = min(response.lower.min(), 0.0), max(response.upper.max(), 0.0)
        self.box.setRange(xRange=(0, time[-1]), yRange=heights)
