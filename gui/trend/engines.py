"""The engines' own plots, for a study or a live sensor: a similar set, and the slow features."""

import math
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QLayout, QSizePolicy, QWidget

from tuyere.engine.core.clock import Clock
from tuyere.gui.common.widgets import ElidedLabel, column, named, row, scrolled, tip
from tuyere.gui.plots.series import Trace
from tuyere.gui.plots.statistical import NormalProbabilityPlot
from tuyere.gui.trend.legend import entry
from tuyere.gui.trend.trend_plot import ENGINES, LinkedPlot, TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EnlrDiagnostics, SlowFeatures

RETAINED, DROPPED = ENGINES["qsfa-rvr"][1], "faint"
"""The inks of the slow features."""

_LANE_PIXELS = 16  # the height of a lane's number
_AXIS_PIXELS = 40  # the time axis and the margins
_LEAST_WIDTH = 250  # of the normal-probability plot: room for its title and a short name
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
        title = ElidedLabel("Normal probability", "caption")
        title.setToolTip(tip(_ABOUT_SET))
        self.setMinimumWidth(_LEAST_WIDTH)
        self.header = row(title, self.quantity, grow=self.quantity)
        self.setLayout(column(self.header, self.plot, self.about, spacing=0, grow=self.plot))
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
    about.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    keys = entry(RETAINED, "area", "Retained"), entry(DROPPED, "area", "Dropped")
    return row(10, *keys, about, spacing=12, grow=about)


def retained_words(features: "SlowFeatures | None") -> str:
    if features is None:
        return "QSFA-RVR was not running at this sample."
    how = "as set" if features.cv_errors is None else "by cross-validation"
    return f"{features.retained} of {len(features.lanes)} slow features retained, {how}"


class SlowFeaturesPanel(QWidget):
    """The slow features, each in a lane of its own, on the time axis of the `trend`.

    Those retained are always shown, and as many of the others as fit. With `scroll`, all are.
    """

    def __init__(self, trend: TrendPlot, *, scroll: bool = False) -> None:
        super().__init__()
        self.about = ElidedLabel(role="muted")
        self.plot = LinkedPlot(trend, "Slow feature")
        self.plot.key = features_key(self.about)
        self.traces: list[Trace] = []
        self._retained, self._scroll = 0, scroll
        lanes = scrolled(self.plot) if scroll else self.plot
        self.setLayout(column(self.plot.key, lanes, spacing=0, grow=lanes))
        self.plot.box.sigResized.connect(self._fit_lanes)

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
        for trace in self.traces[count:]:
            self.plot.remove(trace)
        del self.traces[count:]
        self.traces += [self.plot.trace(DROPPED, 1) for _ in range(count - len(self.traces))]
        for k, trace in enumerate(self.traces):
            self.plot.set_ink(trace, RETAINED if k < retained else DROPPED, 1)
        self._retained = retained
        if self._scroll:
            self.plot.setMinimumHeight(_AXIS_PIXELS + _LANE_PIXELS * count)
        self._fit_lanes()

    def _fit_lanes(self) -> None:
        fitting = max(int(self.plot.box.height() / _LANE_PIXELS), 1)
        count = len(self.traces)
        shown = count if self._scroll else min(max(fitting, self._retained), count)
        for k, trace in enumerate(self.traces):
            trace.setVisible(k < shown)
        numbered = range(1, shown + 1, 1 if self._scroll else math.ceil(shown / fitting) or 1)
        names = [(-k, f"✓ {k}" if k <= self._retained else str(k)) for k in numbered]
        self.plot.getAxis("left").setTicks([names])
        self.plot.y_range = (-shown - 0.6, -0.4)
