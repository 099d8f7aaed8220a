"""The engines' own plots, for a study or a live sensor: a similar set, and the slow features."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QLayout, QWidget

from tuyere.engine.core.clock import Clock
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, named, row, scrolled, tip
from tuyere.gui.plots.series import Trace
from tuyere.gui.plots.statistical import NormalProbabilityPlot
from tuyere.gui.trend.legend import entry
from tuyere.gui.trend.trend_plot import ENGINES, LinkedPlot, TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EnlrDiagnostics, SlowFeatures

RETAINED, DROPPED = ENGINES["qsfa-rvr"][1], "faint"
"""The inks of the slow features."""

_LANE_PIXELS = 17  # the height of a lane's number
_AXIS_PIXELS = 40  # the time axis and the margins
_ABOUT_SET = "The past samples most like this one. Gaussian values lie along the dashed line."


class SimilarSetPanel(QWidget):
    """The normal-probability plot of one input or component in an ENLR member's similar set."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: EnlrDiagnostics | None = None
        self.plot = NormalProbabilityPlot()
        self.plot.setAccessibleName("Normal-probability plot")
        self.quantity = named(QComboBox(maxVisibleItems=20), "Input or component", _ABOUT_SET)
        self.quantity.setMinimumContentsLength(10)
        self.quantity.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.about = ElidedLabel(role="muted")
        title = label("Normal-probability plot", "caption")
        title.setToolTip(tip(_ABOUT_SET))
        parts = title, self.quantity, self.plot, self.about
        self.setLayout(column(*parts, spacing=2, grow=self.plot))
        self.quantity.currentIndexChanged.connect(self._show_quantity)

    def show_ensemble(self, ensemble: "EnlrDiagnostics | None") -> None:
        """The quantity that was chosen stays chosen."""
        self.shown, names = ensemble, ensemble.names if ensemble else ()
        if names != tuple(map(self.quantity.itemText, range(self.quantity.count()))):
            with QSignalBlocker(self.quantity):
                chosen = self.quantity.currentText()
                self.quantity.clear()
                self.quantity.addItems(names)
                self.quantity.setCurrentText(chosen)
        self._show_quantity()

    def _show_quantity(self) -> None:
        if self.shown is None:
            self.plot.show_plot(None)
            self.about.setText("ENLR was not running.")
            return
        plot, (p, d) = self.shown.plots[self.quantity.currentIndex()], self.shown.pair
        self.plot.show_plot(plot)
        shape = f"straightness {plot.straightness:.3f}" if plot.straightness > 0 else "all equal"
        self.about.setText(f"p {p}, d {d}: {len(plot.values)} samples, {shape}")


def features_key(about: QWidget) -> QLayout:
    """The legend of the slow features, followed by `about`."""
    keys = entry(RETAINED, "area", "Retained"), entry(DROPPED, "area", "Dropped")
    return row(10, *keys, about, STRETCH, spacing=16)


def retained_words(features: "SlowFeatures | None") -> str:
    if features is None:
        return "QSFA-RVR was not running at this sample."
    how = "as set" if features.cv_errors is None else "by cross-validation"
    return f"{features.retained} of {len(features.lanes)} slow features retained, {how}"


class SlowFeaturesPanel(QWidget):
    """Every slow feature in a lane of its own, on the time axis of the `trend`."""

    def __init__(self, trend: TrendPlot) -> None:
        super().__init__()
        self.about = ElidedLabel(role="muted")
        self.plot = LinkedPlot(trend, "Slow feature")
        self.plot.key = features_key(self.about)
        self.traces: list[Trace] = []
        self._retained = 0
        self.setLayout(column(self.plot.key, scrolled(self.plot), spacing=0))

    def show_features(self, features: "SlowFeatures | None", clock: Clock) -> None:
        self.about.setText(retained_words(features))
        self.plot.setVisible(features is not None)
        if features is None:
            return
        if (len(features.lanes), features.retained) != (len(self.traces), self._retained):
            self._make_lanes(len(features.lanes), features.retained)
        for trace, lane in zip(self.traces, features.lanes, strict=True):
            trace.values = lane
        self.plot.show_rows(clock, features.time)

    def _make_lanes(self, count: int, retained: int) -> None:
        for trace in self.traces:
            self.plot.remove(trace)
        inks = [RETAINED if k < retained else DROPPED for k in range(count)]
        self.traces, self._retained = [self.plot.trace(ink, 1) for ink in inks], retained
        names = [(-k, f"✓ {k}" if k <= retained else str(k)) for k in range(1, count + 1)]
        self.plot.getAxis("left").setTicks([names])
        self.plot.y_range = (-count - 0.6, -0.4)
        self.plot.setMinimumHeight(_AXIS_PIXELS + _LANE_PIXELS * count)
