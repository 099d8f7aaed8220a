"""Each tag's gain and verdict, the selected one's step response, and what is known of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gains.results import GAIN_CAUTION, GAIN_COLUMNS, TagGain, gain_rows
from tuyere.engine.settings import Settings, TagRule
from tuyere.gui.advice.known_form import KnownGainForm
from tuyere.gui.advice.step_plot import StepPlot
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import ElidedLabel, column, label, row, tip

if TYPE_CHECKING:
    from tuyere.engine.sensor.gains.cost import RuleCost

_COMPACT_COLUMNS = 3  # tag, gain and interval; the verdict stands below the table
_WIDEST_NAME = 220  # pixels, which leaves room for the verdict
_NONE_KNOWN = (
    "The history shows no tag's effect clearly. Enter a gain from a step test, or exclude tags "
    "that only repeat others."
)


class GainsView(QWidget):
    """For a whole view, or `compact` for a pane."""

    settings_changed = Signal(object)  # the Settings, with another rule for a tag

    def __init__(self, compact: bool = False) -> None:
        super().__init__()
        self._gains: Sequence[TagGain] = ()
        self._plant, self._settings, self._compact = Plant((), ""), Settings(), compact
        if compact:
            self.table = TableWidget(GAIN_COLUMNS[:_COMPACT_COLUMNS])
        else:
            self.table = TableWidget(GAIN_COLUMNS, words=(0, 5), wide=5)
        self.table.setAccessibleName("Each tag's gain")
        self.table.setToolTip(tip(GAIN_CAUTION))
        self.plot, self.form = StepPlot(), KnownGainForm(compact)
        self.verdict, self.cost = label(wrap=True), label(wrap=True)
        self.note = ElidedLabel(role="muted") if compact else label(role="muted", wrap=True)
        below = self.verdict, self.form, self.cost, self.note
        if compact:
            page = column(self.table, self.plot, *below, spacing=4)
            page.setStretch(0, 1)
            page.setStretch(1, 1)
        else:
            both = row(self.table, self.plot)
            both.setStretch(0, 5)
            both.setStretch(1, 3)
            page = column(both, *below, grow=both)
        self.setLayout(page)
        self.setFocusProxy(self.table)
        self.table.itemSelectionChanged.connect(self._show_selected)
        self.form.applied.connect(self._take_rule)
        self.show_note("")

    @property
    def selected(self) -> TagGain | None:
        at = self.table.currentRow()
        return self._gains[at] if 0 <= at < len(self._gains) else None

    def show_note(self, words: str) -> None:
        """Show no gains, and say why."""
        self._gains = ()
        self.table.fill([])
        self.note.setText(words)
        self.show_cost(None)
        self._show_selected()

    def show_gains(
        self,
        gains: Sequence[TagGain],
        plant: Plant,
        settings: Settings,
        cost: "RuleCost | None" = None,
    ) -> None:
        """The tag that was last selected stays so."""
        names, rows = [gain.name for gain in gains], gain_rows(gains, plant)
        at = names.index(self.form.tag) if self.form.tag in names else 0
        self._gains, self._plant, self._settings = gains, plant, settings
        if self._compact:
            rows = [cells[:_COMPACT_COLUMNS] for cells in rows]
        self.table.fill(rows)
        if not self._compact:
            self.table.setColumnWidth(0, min(self.table.columnWidth(0), _WIDEST_NAME))
        self.table.selectRow(at)
        self.note.setText(GAIN_CAUTION if any(gain.acts for gain in gains) else _NONE_KNOWN)
        self.show_cost(cost)
        self._show_selected()

    def show_cost(self, cost: "RuleCost | None") -> None:
        """What the signs and gains given cost in error."""
        self.cost.setText(cost.words if cost else "")
        self.cost.setVisible(cost is not None)

    def _show_selected(self) -> None:
        gain = self.selected
        self.plot.show_gain(gain, self._plant)
        self.form.setEnabled(gain is not None)
        self.verdict.setText(f"{gain.name}. {gain.verdict}." if gain else "")
        if gain:
            rules = (rule for rule in self._settings.rules if rule.name == gain.name)
            self.form.show_rule(next(rules, TagRule(gain.name)), self._plant.clock)

    def _take_rule(self, rule: TagRule) -> None:
        rules = {own.name: own for own in self._settings.rules} | {rule.name: rule}
        kept = tuple(own for own in rules.values() if own != TagRule(own.name))
        if kept != self._settings.rules:
            self.settings_changed.emit(replace(self._settings, rules=kept))
