"""Each tag's learned weight, delay and lag, and the controls that override them."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout

from tuyere.engine.core.delays import delay_words
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.record import Plant
from tuyere.engine.settings import TagRule, with_rule
from tuyere.gui.common.delay_fields import DelayFields
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, NameLabel, card, column, label, row, spin_box
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

_COLUMNS = {
    "Tag": "",
    "Weight": "The tag's share of the relevance of all tags",
    "Delay": "Dead time: how long before a move of the tag begins to show in the quality",
    "Lag": "How gradually the move then shows",
    "Overridden": "What was set by hand, in place of what was learned",
}


class TagsPage(DiagnosticsPage):
    _plant: Plant

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self._names: list[str] = []
        self._fits: dict[str, TagFit] = {}
        self.table = TableWidget(list(_COLUMNS), words=(0, 4))
        self.table.set_headers(list(_COLUMNS), list(_COLUMNS.values()))
        self.table.setAccessibleName("Tags")
        self.name, self.problem = NameLabel(role="heading"), label(wrap=True)
        self.used = QCheckBox("Use this tag")
        self._delay_fields = fields = DelayFields(self)
        self.delay, self.paced_by = fields.delay, fields.paced_by
        self.weight = spin_box("Weight", f"{_COLUMNS['Weight']}. At 0 it is learned.", 0, 100)
        self.weight.setSingleStep(5)
        self.weight.setSuffix(" %")
        self.weight.setSpecialValueText("Learned")
        form = QFormLayout()
        form.addRow("Delay", self.delay)
        form.addRow("Paced by", self.paced_by)
        form.addRow("Weight", self.weight)
        editor = card(column(self.name, self.used, form, self.problem, STRETCH, margin=6), "")
        editor.setFixedWidth(18 * self.fontMetrics().height())
        self.setLayout(row(self.table, editor))
        self.table.currentCellChanged.connect(self._show_rule)
        self.used.toggled.connect(lambda used: self._override(excluded=not used))
        fields.changed.connect(self._take)
        fields.refused.connect(self.problem.setText)
        self.weight.valueChanged.connect(lambda share: self._override(weight=share / 100 or None))
        study.settings_changed.connect(self._fill)
        study.settings_changed.connect(self._show_rule)

    def forget(self) -> None:
        super().forget()
        self._names = []
        self.table.fill([])

    def work_out(self, selection: Selection) -> tuple[TagFit, ...]:
        return selection.detail().tags

    def show_answer(self, selection: Selection, answer: tuple[TagFit, ...]) -> None:
        self._fits = {fit.name: fit for fit in answer}
        if not self._names:  # the heaviest first, and then no row moves under the engineer's hand
            weights = {fit.name: fit.weight for fit in answer}
            names = [tag.name for tag in selection.data.plant.tags]
            self._names = sorted(names, key=lambda name: -weights.get(name, 0))
        self._plant = selection.data.plant
        self._fill()
        if self.table.currentRow() < 0:
            self.table.selectRow(0)

    def _rule(self, name: str | None = None) -> TagRule:
        name = self._names[self.table.currentRow()] if name is None else name
        return next((r for r in self.study.settings.rules if r.name == name), TagRule(name))

    def _fill(self) -> None:
        self.table.fill([self._cells(self._rule(name)) for name in self._names])

    def _cells(self, rule: TagRule) -> list[str]:
        fit, clock = self._fits.get(rule.name), self._plant.clock
        if rule.excluded:
            return [rule.name, "–", "–", "–", "excluded"]
        learned = ["–"] * 3
        if fit:
            delay = delay_words(fit.delay, fit.paced_by, clock)
            learned = [f"{fit.weight:.0%}", delay, clock.span(fit.lag)]
        given = [what for what in ("weight", "delay") if getattr(rule, what) is not None]
        return [rule.name, *learned, " and ".join(given)]

    def _show_rule(self) -> None:
        if not self._names:
            return
        rule = self._rule()
        self.name.setText(rule.name)
        self.problem.clear()
        with QSignalBlocker(self.used), QSignalBlocker(self.weight):
            self.used.setChecked(not rule.excluded)
            self.weight.setValue(round(100 * (rule.weight or 0)))
        self._delay_fields.show_rule(rule, self._plant)
        self.weight.setEnabled(not rule.excluded)

    def _override(self, **words: Any) -> None:
        self._take(replace(self._rule(), **words))

    def _take(self, rule: TagRule) -> None:
        settings = self.study.settings
        self.problem.clear()
        self.study.change(replace(settings, rules=with_rule(settings.rules, rule)))
