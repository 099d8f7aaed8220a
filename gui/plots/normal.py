"""A normal-probability plot with its reference line."""

from typing import TYPE_CHECKING

from tuyere.gui.plots.base import Plot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import NormalPlot

_PERCENTS = {
    **{-3.090: "0.1", -2.326: "1", -1.282: "10", 0.0: "50"},
    **{1.282: "90", 2.326: "99", 3.090: "99.9"},
}
"""Normal scores, and the share of a Gaussian that lies below each."""


class NormalProbabilityPlot(Plot):
    """Gaussian values lie along the dashed line."""

    def __init__(self, title: str = "") -> None:
        super().__init__(title, y="Probability (%)")
        self.reference = self.line("muted", 1, dashed=True)
        self.samples = self.points(0, 5)
        self.getAxis("left").setTicks([list(_PERCENTS.items())])

    def show_plot(self, plot: "NormalPlot", name: str) -> None:
        """Draw the values of the quantity `name`."""
        self.samples.setData(plot.values, plot.scores)
        self.reference.setData(*reversed(plot.line))
        self.set_labels(x=name)
        self.reset_view()
