"""The lab results that were rejected or overruled."""

from dataclasses import replace

from tuyere.engine.core.estimates import LabReview
from tuyere.engine.settings import Verdict
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, row
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

_MOST_LISTED = 200  # filling more rows would hold up the window


class LabsPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self._listed: list[LabReview] = []
        self._selected: tuple[float, float] | None = None  # kept while a run has yet to reach it
        self.table = TableWidget(["Drawn", "Result", "Standing", "Why"], words=(0, 2, 3), wide=3)
        self.table.setAccessibleName("Rejected and overruled lab results")
        self.count = label(wrap=True)
        self.overrule = button("Accept", self._overrule)
        self.undo = button("Leave it to the sensor", self._withdraw_verdict)
        hint = label("To reject any other result, select it on the trend.", "muted", wrap=True)
        side = card(column(self.count, self.overrule, self.undo, hint, STRETCH, margin=6), "")
        side.setFixedWidth(15 * self.fontMetrics().height())
        self.setLayout(row(self.table, side))
        self.table.itemSelectionChanged.connect(self._show_choice)
        self.table.activated.connect(self._go_to)
        self._show_choice()

    def work_out(self, selection: Selection) -> list[LabReview]:
        overruled = {(v.drawn, v.value) for v in selection.run.settings.verdicts}
        reviews = selection.data.estimates.reviews if selection.data.estimates else ()
        latest = {(review.drawn, review.value): review for review in reviews}
        newest_first = sorted(latest, reverse=True)
        return [latest[n] for n in newest_first if n in overruled or not latest[n].accepted]

    def show_answer(self, selection: Selection, answer: list[LabReview]) -> None:
        data = selection.data
        if chosen := self._chosen():
            self._selected = chosen.drawn, chosen.value
        self._listed = answer[:_MOST_LISTED]
        rows = []
        for lab in self._listed:
            standing = "Accepted" if lab.accepted else "Rejected"
            when = data.plant.clock.label(lab.drawn)
            rows.append([when, data.figure(lab.value), standing, lab.reason])
        self.table.fill(rows)
        labs = [(review.drawn, review.value) for review in self._listed]
        if self._selected in labs:
            self.table.selectRow(labs.index(self._selected))
        else:
            self.table.clearSelection()
        cut = f" The newest {_MOST_LISTED} are listed." if len(answer) > _MOST_LISTED else ""
        self.count.setText(f"{len(data.rejected)} of {len(data.labs):,} results rejected.{cut}")
        self._show_choice()

    def _chosen(self) -> LabReview | None:
        rows = [index.row() for index in self.table.selectionModel().selectedRows()]
        return self._listed[rows[0]] if rows and rows[0] < len(self._listed) else None

    def _show_choice(self) -> None:
        lab, verdicts = self._chosen(), self.study.settings.verdicts
        self.overrule.setEnabled(lab is not None)
        self.overrule.setText("Reject" if lab and lab.accepted else "Accept")
        self.undo.setEnabled(
            bool(lab and self.study.verdicts_without(lab.drawn, lab.value) != verdicts)
        )

    def _go_to(self) -> None:
        if lab := self._chosen():
            self.trend.select(lab.drawn)

    def _overrule(self) -> None:
        if lab := self._chosen():
            self.study.give_verdict(Verdict(lab.drawn, lab.value, accept=not lab.accepted))

    def _withdraw_verdict(self) -> None:
        if lab := self._chosen():
            others = self.study.verdicts_without(lab.drawn, lab.value)
            self.study.change(replace(self.study.settings, verdicts=others))
