"""Each engine's error on unseen results, beside its value before the last change."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from tuyere.engine.evaluation.timeline import scorable
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, row, set_role, tip
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.legend import Swatch
from tuyere.gui.trend.trend_plot import ENGINES, TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.changes import ErrorChange, ErrorChanges

GHOST = "faint"
"""The ink of the estimate as it was before the last change."""

_VERDICTS = {
    "": ("", ""),
    "same": ("same", "The change made no difference to it."),
    "noise": ("noise", "The difference is no more than noise."),
    "better": ("✓ better", "It is lower by more than noise."),
    "worse": ("✕ worse", "It is higher by more than noise."),
}
_ABOUT = "Mean absolute error on the results after the history, each predicted before it was known"


class ErrorTable(DiagnosticsPage):
    """`cells` has the name, error before, error now and verdict of each engine and the blend."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.title = ElidedLabel("Error on unseen results", "caption")
        grid = QGridLayout()
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(1)
        before = label("Before", "muted")
        before.setToolTip(
            tip("Before the last change. Its curves are the faint ones on the trend.")
        )
        grid.addLayout(row(STRETCH, Swatch(GHOST, "line"), before, spacing=3), 0, 0, 1, 2)
        grid.addWidget(label("Now", "muted"), 0, 2, Qt.AlignmentFlag.AlignRight)
        names = {name: words for name, (words, _) in ENGINES.items()} | {"estimate": "Blend"}
        self.cells = {
            name: (label(words), label(role="muted"), label("–"), label(role="muted"))
            for name, words in names.items()
        }
        for line, cells in enumerate(self.cells.values(), start=1):
            for place, cell in enumerate(cells):
                if place:
                    cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                grid.addWidget(cell, line, place)
        grid.setColumnMinimumWidth(3, self.fontMetrics().horizontalAdvance("✓ better") + 8)
        self.setLayout(column(self.title, grid, spacing=0))

    def forget(self) -> None:
        super().forget()
        for name in self.cells:
            self._show_change(name, None)

    def follow(self, selection: Selection | None) -> None:
        """A run that is under way is not scored: it would be compared on a part of the results."""
        super().follow(selection if selection and selection.run.complete else None)
        self.setEnabled(self.current)

    def work_out(self, selection: Selection) -> "ErrorChanges":
        from tuyere.engine.evaluation.changes import error_changes

        run = selection.run
        rows = scorable(run.estimates, run.subject.record.labs, selection.until)
        return error_changes(rows, run.earlier)

    def show_answer(self, selection: Selection, answer: "ErrorChanges") -> None:
        self.setEnabled(True)
        self.title.setText(f"Error on {answer.count:,} unseen result{'s' * (answer.count != 1)}")
        self.title.setToolTip(tip(_ABOUT))
        blended = selection.run.settings.model == "auto"
        self.cells["estimate"][0].setText("Blend" if blended else "Estimate")
        for name in self.cells:
            self._show_change(name, answer.by_name.get(name))

    def _show_change(self, name: str, change: "ErrorChange | None") -> None:
        _, before, now, verdict = self.cells[name]
        before.setText(_figure(change.before) if change and change.gap else "")
        now.setText(_figure(change.now) if change else "–")
        words, about = _VERDICTS[change.verdict if change else ""]
        if change and (gap := change.gap) and change.verdict != "same":
            about += f"\nDifference {gap.difference:+.2g}"
            about += f" ± {gap.margin:.2g} (95%)" if gap.margin > 0 else ", on too few results"
        verdict.setText(words)
        verdict.setToolTip(tip(about))
        set_role(verdict, "strong" if change and change.verdict in ("better", "worse") else "muted")


def _figure(error: float) -> str:
    from tuyere.engine.evaluation.metrics import METRICS  # loaded with the errors

    return METRICS["mae"].text(error)
