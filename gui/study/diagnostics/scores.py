"""The scores so far, beside those of the lab results alone: in full, and in one line."""

from typing import TYPE_CHECKING

from tuyere.engine.models.registry import MODELS
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, row
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.scores import Summary

_SHOWN = ("mae", "rmse", "skill", "r2", "direction", "coverage", "interval_score")
_NONE_YET = "No lab result to score yet"


def _basis(selection: Selection, summary: "Summary") -> str:
    from tuyere.engine.evaluation.scores import delay_words

    results = f"{summary.count:,} lab result{'' if summary.count == 1 else 's'}"
    results += f" ({summary.rejected} rejected)" if summary.rejected else ""
    return f"{results if summary.count else _NONE_YET}, {delay_words(selection.data.plant)}"


class ScoresPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.basis = label(wrap=True)
        self.table = TableWidget([], wide=None)
        self.table.setAccessibleName("Scores")
        self.setLayout(column(self.basis, self.table, margin=4))

    def work_out(self, selection: Selection) -> "Summary":
        return selection.summary()

    def show_answer(self, selection: Selection, answer: "Summary") -> None:
        from tuyere.engine.evaluation.metrics import HOLDING, METRICS, SMOOTHING

        names = {HOLDING: "Last accepted lab held", SMOOTHING: "Accepted labs smoothed"}
        metrics = [METRICS[key] for key in _SHOWN]
        self.table.set_headers(["", *(m.label for m in metrics)], ["", *(m.about for m in metrics)])
        model = MODELS[selection.run.settings.model].label
        groups = {"": answer.all, f", without the {answer.rejected} rejected": answer.accepted}
        self.basis.setText(f"{_basis(selection, answer)}. {answer.good_line}")
        self.table.fill(
            [
                [name + group, *(METRICS[key].text(getattr(scores, key)) for key in _SHOWN)]
                for group, standing in groups.items()
                if standing
                for name, scores in (
                    (model, standing.model),
                    (names[standing.method], standing.baseline),
                )
            ]
        )


class ScoreLine(DiagnosticsPage):
    """One line that compares the mean error with that of the lab results alone."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.verdict, self.basis = ElidedLabel(), ElidedLabel(role="muted")
        self.setLayout(row(self.verdict, self.basis, STRETCH, spacing=12))

    def follow(self, selection: Selection | None) -> None:
        super().follow(selection)
        if not self.current:
            self.verdict.setText("")
            self.basis.setText("")

    def work_out(self, selection: Selection) -> "Summary":
        return selection.summary()

    def show_answer(self, selection: Selection, answer: "Summary") -> None:
        from tuyere.engine.evaluation.metrics import METRICS

        self.basis.setText(_basis(selection, answer))
        self.verdict.setText("")
        if standing := answer.all:
            ours, alone = (METRICS["mae"].text(s.mae) for s in (standing.model, standing.baseline))
            self.verdict.setText(
                f"Mean error {ours}, against {alone} by {standing.method}. {answer.good_line}"
            )
