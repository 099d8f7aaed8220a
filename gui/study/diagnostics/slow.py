"""QSFA-RVR at the selected sample: its slow features, and the choice among them."""

from typing import TYPE_CHECKING

import numpy as np

from tuyere.gui.common.widgets import ElidedLabel, column, row
from tuyere.gui.plots.base import Plot
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.engines import (
    DROPPED,
    RETAINED,
    SlowFeaturesPanel,
    features_key,
    retained_words,
)
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import SlowFeatures


class _SlowPage(DiagnosticsPage):
    def work_out(self, selection: Selection) -> "SlowFeatures | None":
        from tuyere.engine.evaluation.diagnostics import slow_features

        detail = selection.detail()
        if detail.qsfa_rvr is None:
            return None
        return slow_features(detail.qsfa_rvr, *selection.inputs(detail))


class SlowFeaturesPage(_SlowPage):
    """Every feature in a lane of its own, right under the trend."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.panel = SlowFeaturesPanel(trend, scroll=True)
        self.setLayout(column(self.panel))

    def show_answer(self, selection: Selection, answer: "SlowFeatures | None") -> None:
        self.panel.show_features(answer, selection.data.plant.clock)


class FeatureChoicePage(_SlowPage):
    """Slowness and correlation by feature, and the cross-validation curve."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.slowness = Plot("Slowness index (less is slower)", "Feature")
        self.correlation = Plot("Correlation with the lab", "Feature")
        self.validation = Plot("Cross-validation error (scaled)", "Features retained")
        self.bars = [
            (plot.bars(RETAINED), plot.bars(DROPPED)) for plot in (self.slowness, self.correlation)
        ]
        self.curve, self.tried = self.validation.line(DROPPED), self.validation.points(DROPPED)
        self.chosen = self.validation.points(RETAINED, 11)
        plots = row(self.slowness, self.correlation, self.validation)
        self.about = ElidedLabel(role="muted")
        self.setLayout(column(features_key(self.about), plots, spacing=0))

    def show_answer(self, selection: Selection, answer: "SlowFeatures | None") -> None:
        self.about.setText(retained_words(answer))
        for plot in (self.slowness, self.correlation, self.validation):
            plot.setVisible(answer is not None)
        if answer:
            self._draw(answer)

    def _draw(self, features: "SlowFeatures") -> None:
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
