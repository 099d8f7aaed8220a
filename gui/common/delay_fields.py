"""The two fields in which the engineer sets a tag's dead time and the flow that paces it."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit

from tuyere.engine.core.delays import delay_length
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.core.record import Plant
from tuyere.engine.settings import TagRule
from tuyere.gui.common.widgets import named

_DELAY_HINT = (
    "Such as 40min or 96h, or without a clock a number of rows. Empty, it is learned. "
    "0 removes a long dead time that was found."
)
_PACED_HINT = "The flow that carries the material. The delay holds at this tag's usual value."


class DelayFields(QObject):
    """`changed` gives the rule as edited, and `refused` says why an entry cannot be used."""

    changed = Signal(TagRule)
    refused = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._plant, self._rule = Plant((), ""), TagRule("")
        self.delay = named(QLineEdit(placeholderText="Learned"), "Delay", _DELAY_HINT)
        self.paced_by = named(QComboBox(minimumContentsLength=8), "Paced by", _PACED_HINT)
        self.paced_by.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.delay.editingFinished.connect(self._take)
        self.paced_by.activated.connect(self._take)

    def show_rule(self, rule: TagRule, plant: Plant) -> None:
        if plant != self._plant:
            self.paced_by.clear()
            self.paced_by.addItem("", None)
            for name in (tag.name for tag in plant.tags if tag.kind == "measured"):
                self.paced_by.addItem(name, name)
        self._rule, self._plant = rule, plant
        self.delay.setText("" if rule.delay is None else delay_length(rule.delay, plant.clock))
        self.paced_by.setItemText(0, "Learned" if rule.delay is None else "No flow: it is fixed")
        self.paced_by.setCurrentIndex(max(self.paced_by.findData(rule.paced_by), 0))
        for field in (self.delay, self.paced_by):
            field.setEnabled(not rule.excluded)

    def rule(self) -> TagRule:
        """The rule with what has been entered. Raises InputError if that makes no sense."""
        delay, paced_by = self._rule.delay, self.paced_by.currentData()
        if self.delay.isModified():  # as shown it is rounded
            typed = self.delay.text().strip()
            delay = parse_duration(typed, self._plant.clock.stamped) if typed else None
        if paced_by and not delay and paced_by != self._rule.paced_by:
            raise InputError(f"Now give the delay at the usual value of {paced_by}.")
        return replace(self._rule, delay=delay, paced_by=paced_by if delay else None)

    def _take(self) -> None:
        try:
            if (rule := self.rule()) != self._rule:
                self.changed.emit(rule)
        except InputError as error:
            self.refused.emit(str(error))
