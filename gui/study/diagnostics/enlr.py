"""ENLR at the selected sample: the members' weights, and one member's similar set."""

from typing import TYPE_CHECKING

from tuyere.gui.common.widgets import button, row
from tuyere.gui.plots.statistical import WeightGrid
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.engines import SimilarSetPanel
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EnlrDiagnostics


class EnlrPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self._pair: tuple[int, int] | None = None
        self.grid, self.similar = WeightGrid(), SimilarSetPanel()
        self.heaviest = button(
            "Heaviest member", lambda: self._choose(None), "Click the grid to choose another"
        )
        self.similar.header.addWidget(self.heaviest)
        panels = row(self.grid, self.similar)
        panels.setStretch(0, 1)
        panels.setStretch(1, 1)
        self.setLayout(panels)
        self.grid.chosen.connect(self._choose)

    def forget(self) -> None:
        super().forget()
        self._pair = None

    def work_out(self, selection: Selection) -> "EnlrDiagnostics | None":
        from tuyere.engine.evaluation.diagnostics import enlr_at

        return enlr_at(selection.detail(), selection.run.settings, self._pair)

    def show_answer(self, selection: Selection, answer: "EnlrDiagnostics | None") -> None:
        self.grid.setVisible(answer is not None)
        if answer:
            self.grid.show_ensemble(answer)
        self.similar.show_ensemble(answer)
        self.heaviest.setEnabled(self._pair is not None)

    def _choose(self, pair: tuple[int, int] | None) -> None:
        self._pair = pair
        self.refresh()
