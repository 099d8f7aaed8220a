"""ENLR at the selected sample: the members' weights, and one member's similar set."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox

from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row
from tuyere.gui.plots.statistical import NormalProbabilityPlot, WeightGrid
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.diagnostics import EnlrDiagnostics


class EnlrPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self._pair: tuple[int, int] | None = None
        self.grid, self.normal = WeightGrid(), NormalProbabilityPlot("Normal-probability plot")
        self.quantity = named(
            QComboBox(maxVisibleItems=20),
            "Input or component",
            "Points along the dashed line mean a Gaussian spread",
        )
        self.about = named(label(role="muted"), "", "A Gaussian spread has a straightness of 1")
        self.heaviest = button(
            "Heaviest member", lambda: self._choose(None), "Click the grid to choose another"
        )
        side = label("Similar set", "caption"), self.quantity, self.about, STRETCH, self.heaviest
        controls = card(column(*side, margin=(0, 8, 6, 4)), "")
        longest = self.fontMetrics().horizontalAdvance("Independent component 10")
        controls.setFixedWidth(longest + 50)
        self.setLayout(row(self.grid, self.normal, controls))
        self.grid.chosen.connect(self._choose)
        self.quantity.currentIndexChanged.connect(self._show_quantity)

    def forget(self) -> None:
        super().forget()
        self._pair = None

    def work_out(self, selection: Selection) -> "EnlrDiagnostics | None":
        from tuyere.engine.evaluation.diagnostics import ensemble

        settings = selection.run.settings
        detail, ranges = selection.detail(), (settings.clusters, settings.components)
        if detail.enlr is None:
            return None
        return ensemble(detail.enlr, detail.inputs, detail.input_names, ranges, self._pair)

    def show_answer(self, selection: Selection, answer: "EnlrDiagnostics | None") -> None:
        for part in (self.grid, self.normal, self.quantity):
            part.setVisible(answer is not None)
        if answer is None:
            self.about.setText("ENLR was not running.")
            return
        self.grid.show_ensemble(answer)
        if answer.names != tuple(map(self.quantity.itemText, range(self.quantity.count()))):
            with QSignalBlocker(self.quantity):
                chosen = self.quantity.currentText()
                self.quantity.clear()
                self.quantity.addItems(answer.names)
                self.quantity.setCurrentText(chosen)
        self.heaviest.setEnabled(self._pair is not None)
        self._show_quantity()

    def _choose(self, pair: tuple[int, int] | None) -> None:
        self._pair = pair
        self.refresh()

    def _show_quantity(self) -> None:
        if shown := self.grid.shown:
            plot, (p, d) = shown.plots[self.quantity.currentIndex()], shown.pair
            self.normal.show_plot(plot, self.quantity.currentText())
            shape = f"Straightness {plot.straightness:.3f} of 1"
            self.about.setText(
                f"p = {p}, d = {d}: {len(plot.values)} samples\n"
                + (shape if plot.straightness > 0 else "All have the same value")
            )
