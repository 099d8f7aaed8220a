"""QSFA-RVR at the selected sample: its slow features, and the choice among them."""

from typing import TYPE_CHECKING

import numpy as np

from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, row, scrolled
from tuyere.gui.plots.base import Plot
from tuyere.gui.plots.series import Trace
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.legend import entry
from tuyere.gui.trend.trend_plot import ENGINES, LinkedPlot, TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import SlowFeatures

_RETAINED, _DROPPED = ENGINES["qsfa-rvr"][1], "faint"
_LANE_PIXELS = 17
_AXIS_PIXELS = 40


class _SlowPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.about = ElidedLabel(role="muted")
        keys = entry(_RETAINED, "area", "Retained"), entry(_DROPPED, "area", "Dropped")
        self.header = row(10, *keys, self.about, STRETCH, spacing=16)

    def work_out(self, selection: Selection) -> "SlowFeatures | None":
        from tuyere.engine.evaluation.diagnostics import slow_features

        detail, rows = selection.detail(), selection.data.estimates
        if detail.qsfa_rvr is None or rows is None:
            return None
        time, inputs = selection.run.subject.analysis.inputs(detail)
        seen = np.searchsorted(time, rows.time[-1], side="right")
        return slow_features(detail.qsfa_rvr, time[:seen], inputs[:seen])

    def show_answer(self, selection: Selection, answer: "SlowFeatures | None") -> None:
        for plot in self.findChildren(Plot):
            plot.setVisible(answer is not None)
        if answer is None:
            self.about.setText("QSFA-RVR was not running at this sample.")
            return
        how = "as set" if answer.cv_errors is None else "by cross-validation"
        self.about.setText(f"{answer.retained} of {len(answer.lanes)} retained, {how}")
        self._draw(selection, answer)

    def _draw(self, selection: Selection, features: "SlowFeatures") -> None:
        raise NotImplementedError


class SlowFeaturesPage(_SlowPage):
    """Every feature in a lane of its own."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.plot = LinkedPlot(trend, "Slow feature")
        self.plot.key = self.header
        self.traces: list[Trace] = []
        self._retained = 0
        self.setLayout(column(self.header, scrolled(self.plot), spacing=0))

    def _draw(self, selection: Selection, features: "SlowFeatures") -> None:
        count, retained = len(features.lanes), features.retained
        if (count, retained) != (len(self.traces), self._retained):
            for trace in self.traces:
                self.plot.remove(trace)
            inks = [_RETAINED if k < retained else _DROPPED for k in range(count)]
            self.traces, self._retained = [self.plot.trace(ink, 1) for ink in inks], retained
            names = [(-k, f"✓ {k}" if k <= retained else str(k)) for k in range(1, count + 1)]
            self.plot.getAxis("left").setTicks([names])
            self.plot.y_range = (-count - 0.6, -0.4)
            self.plot.setMinimumHeight(_AXIS_PIXELS + _LANE_PIXELS * count)
        for trace, lane in zip(self.traces, features.lanes, strict=True):
            trace.values = lane
        self.plot.show_rows(selection.data.plant.clock, features.time)


class FeatureChoicePage(_SlowPage):
    """Slowness and correlation by feature, and the cross-validation curve."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.slowness = Plot("Slowness index (less is slower)", "Feature")
        self.correlation = Plot("Correlation with the lab", "Feature")
        self.validation = Plot("Cross-validation error (scaled)", "Features retained")
        self.bars = [
            (plot.bars(_RETAINED), plot.bars(_DROPPED))
            for plot in (self.slowness, self.correlation)
        ]
        self.curve, self.tried = self.validation.line(_DROPPED), self.validation.points(_DROPPED)
        self.chosen = self.validation.points(_RETAINED, 11)
        plots = row(self.slowness, self.correlation, self.validation)
        self.setLayout(column(self.header, plots, spacing=0))

    def _draw(self, selection: Selection, features: "SlowFeatures") -> None:
        numbers, kept = np.arange(1, len(features.lanes) + 1), features.retained
        for (retained, dropped), heights in zip(
            self.bars, (features.slowness, features.correlation), strict=True
        ):
            retained.setOpts(x=numbers[:kept], height=heights[:kept])
            dropped.setOpts(x=numbers[kept:], height=heights[kept:])
        errors = np.empty(0) if features.cv_errors is None else features.cv_errors
        tried = np.arange(1, len(errors) + 1)
        self.curve.setData(tried, errors)
        self.tried.setData(tried, errors)
        self.chosen.setData(tried[kept - 1 : kept], errors[kept - 1 : kept])
        self.validation.set_labels(
            "Cross-validation error (scaled)" if len(errors) else "Not cross-validated: choose Auto"
        )
        ticks = [[(number, str(number)) for number in numbers[:: 1 + len(numbers) // 13]]]
        for plot in (self.slowness, self.correlation, self.validation):
            plot.getAxis("bottom").setTicks(ticks)
            plot.reset_view()
