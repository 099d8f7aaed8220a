"""Each tag's learned weight, delay and lag, and the controls that override them."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.settings import TagRule
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, NameLabel, card, column, label, named, row, spin_box
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

_DELAY_HINT = "Such as 40min or 2h, or without a clock a number of rows. Empty, it is learned."
_COLUMNS = {
    "Tag": "",
    "Weight": "The tag's share of the relevance of all tags",
    "Delay": "Dead time: how long before a move of the tag begins to show in the quality",
    "Lag": "How gradually the move then shows",
    "Overridden": "What was set by hand, in place of what was learned",
}


class TagsPage(DiagnosticsPage):
    _clock: Clock

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self._names: list[str] = []
        self._fits: dict[str, TagFit] = {}
        self.table = TableWidget(list(_COLUMNS), words=(0, 4))
        self.table.set_headers(list(_COLUMNS), list(_COLUMNS.values()))
        self.table.setAccessibleName("Tags")
        self.name, self.problem = NameLabel(role="heading"), label(wrap=True)
        self.used = QCheckBox("Use this tag")
        self.delay = named(QLineEdit(placeholderText="Learned"), "Delay", _DELAY_HINT)
        self.weight = spin_box("Weight", f"{_COLUMNS['Weight']}. At 0 it is learned.", 0, 100)
        self.weight.setSingleStep(5)
        self.weight.setSuffix(" %")
        self.weight.setSpecialValueText("Learned")
        form = QFormLayout()
        form.addRow("Delay", self.delay)
        form.addRow("Weight", self.weight)
        editor = card(column(self.name, self.used, form, self.problem, STRETCH, margin=6), "")
        editor.setFixedWidth(18 * self.fontMetrics().height())
        self.setLayout(row(self.table, editor))
        self.table.currentCellChanged.connect(self._show_rule)
        self.used.toggled.connect(lambda used: self._override(excluded=not used))
        self.delay.editingFinished.connect(self._take_delay)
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
        self._clock = selection.data.plant.clock
        self._fill()
        if self.table.currentRow() < 0:
            self.table.selectRow(0)

    def _rule(self, name: str | None = None) -> TagRule:
        name = self._names[self.table.currentRow()] if name is None else name
        return next((r for r in self.study.settings.rules if r.name == name), TagRule(name))

    def _fill(self) -> None:
        self.table.fill([self._cells(self._rule(name)) for name in self._names])

    def _cells(self, rule: TagRule) -> list[str]:
        fit, span = self._fits.get(rule.name), self._clock.span
        if rule.excluded:
            return [rule.name, "–", "–", "–", "excluded"]
        learned = [f"{fit.weight:.0%}", span(fit.delay), span(fit.lag)] if fit else ["–"] * 3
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
        self.delay.setText("" if rule.delay is None else self._clock.span(rule.delay))
        for control in (self.delay, self.weight):
            control.setEnabled(not rule.excluded)

    def _take_delay(self) -> None:
        if not (self._names and self.delay.isModified()):
            return
        text = self.delay.text().strip()
        try:
            self._override(delay=parse_duration(text, self._clock.stamped) if text else None)
        except InputError as error:
            self.problem.setText(str(error))

    def _override(self, **words: Any) -> None:
        rule, settings = replace(self._rule(), **words), self.study.settings
        rules = [other for other in settings.rules if other.name != rule.name]
        if rule != TagRule(rule.name):
            rules.append(rule)
        self.problem.clear()
        self.study.change(replace(settings, rules=tuple(rules)))
