"""What was learned of each tag, and the engineer's word in its place."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSpinBox

from tuyere.engine.errors import InputError
from tuyere.engine.sensor.estimates import TagFit
from tuyere.engine.settings import TagRule
from tuyere.gui.panels.diagnostics.page import Focus, Page
from tuyere.gui.panels.table import Table
from tuyere.gui.plots.trend import TrendPlot
from tuyere.gui.study import Study
from tuyere.gui.widgets import STRETCH, ElidedLabel, card, column, label, row, tip

_COLUMNS = {
    "Tag": "",
    "Weight": "The tag's share of the relevance of all tags",
    "Delay": "Dead time: how long before a move of the tag begins to show in the quality",
    "Lag": "How gradually the move then shows",
    "Overridden": "What was set by hand, in place of what was learned",
}


class TagsPage(Page):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        assert study.subject
        self._plant = study.subject.record.plant
        self._fits: dict[str, TagFit] = {}
        self.table = Table(list(_COLUMNS), words=(0, 4), wide=4)
        self.table.set_headers(list(_COLUMNS), list(_COLUMNS.values()))
        self.table.setAccessibleName("Tags")
        self.name, self.problem = ElidedLabel(role="heading"), label(wrap=True)
        self.used = QCheckBox("Use this tag")
        example = "such as 40min or 2h" if self._plant.clock.stamped else "in rows"
        self.delay = QLineEdit(placeholderText="Learned", accessibleName="Delay")
        self.delay.setToolTip(tip(f"The dead time, {example}. Leave it empty to have it learned."))
        self.weight = QSpinBox(maximum=100, singleStep=5, suffix=" %", keyboardTracking=False)
        self.weight.setSpecialValueText("Learned")
        self.weight.setToolTip(tip(f"{_COLUMNS['Weight']}. Set 0 to have it learned."))
        form = QFormLayout()
        form.addRow("Delay", self.delay)
        form.addRow("Weight", self.weight)
        editor = card(column(self.name, self.used, form, self.problem, STRETCH, margin=6), "")
        editor.setFixedWidth(18 * self.fontMetrics().height())
        self.setLayout(row(self.table, editor))
        self._fill()
        self.table.selectRow(0)
        self._show_rule()
        self.table.currentCellChanged.connect(self._show_rule)
        self.used.toggled.connect(lambda used: self._override(excluded=not used))
        self.delay.editingFinished.connect(self._take_delay)
        self.weight.valueChanged.connect(lambda share: self._override(weight=share / 100 or None))
        study.settings_changed.connect(self._fill)
        study.settings_changed.connect(self._show_rule)

    def question(self, focus: Focus) -> Callable[[], tuple[TagFit, ...]]:
        return lambda: focus.moment().tags

    def show_answer(self, focus: Focus, answer: tuple[TagFit, ...]) -> None:
        self._fits = {fit.name: fit for fit in answer}
        self._fill()

    def _rule(self, index: int | None = None) -> TagRule:
        name = self._plant.tags[max(self.table.currentRow(), 0) if index is None else index].name
        return next((r for r in self.study.settings.rules if r.name == name), TagRule(name))

    def _fill(self) -> None:
        self.table.fill([self._cells(self._rule(i)) for i in range(len(self._plant.tags))])

    def _cells(self, rule: TagRule) -> list[str]:
        fit, span = self._fits.get(rule.name), self._plant.clock.span
        if rule.excluded:
            return [rule.name, "–", "–", "–", "excluded"]
        learned = [f"{fit.weight:.0%}", span(fit.delay), span(fit.lag)] if fit else ["–"] * 3
        given = [what for what in ("weight", "delay") if getattr(rule, what) is not None]
        return [rule.name, *learned, " and ".join(given)]

    def _show_rule(self) -> None:
        rule = self._rule()
        self.name.setText(rule.name)
        self.problem.clear()
        with QSignalBlocker(self.used), QSignalBlocker(self.weight):
            self.used.setChecked(not rule.excluded)
            self.weight.setValue(round(100 * (rule.weight or 0)))
        self.delay.setText("" if rule.delay is None else self._plant.clock.span(rule.delay))
        for control in (self.delay, self.weight):
            control.setEnabled(not rule.excluded)

    def _take_delay(self) -> None:
        from tuyere.engine.data.durations import parse_span

        if not self.delay.isModified():
            return
        text = self.delay.text().strip()
        try:
            self._override(delay=parse_span(text, self._plant.clock) if text else None)
        except InputError as error:
            self.problem.setText(str(error))

    def _override(self, **words: Any) -> None:
        rule, settings = replace(self._rule(), **words), self.study.settings
        rules = [other for other in settings.rules if other.name != rule.name]
        if rule != TagRule(rule.name):
            rules.append(rule)
        self.problem.clear()
        self.study.change(replace(settings, rules=tuple(rules)))
