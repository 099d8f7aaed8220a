"""Both engines at the selected sample: the slow features, and the normal-probability plot."""

from typing import TYPE_CHECKING

from tuyere.gui.common.widgets import row
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.engines import SimilarSetPanel, SlowFeaturesPanel
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EngineDiagnostics


class EnginesPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.slow, self.similar = SlowFeaturesPanel(trend), SimilarSetPanel()
        panels = row(self.slow, self.similar)
        panels.setStretch(0, 2)
        panels.setStretch(1, 1)
        self.setLayout(panels)

    def work_out(self, selection: Selection) -> "EngineDiagnostics":
        from tuyere.engine.evaluation.diagnostics import engine_diagnostics

        detail = selection.detail()
        return engine_diagnostics(detail, selection.run.settings, *selection.inputs(detail))

    def show_answer(self, selection: Selection, answer: "EngineDiagnostics") -> None:
        self.slow.show_features(answer.slow, selection.data.plant.clock)
        self.similar.show_ensemble(answer.enlr)
