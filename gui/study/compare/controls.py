"""The choices that make up a comparison's plan."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_number
from tuyere.engine.evaluation.plan import MOST_REPEATS, PROTOCOLS, Plan
from tuyere.engine.models.registry import MODELS
from tuyere.gui.common.widgets import STRETCH, column, label, named, row, tip

_DEFAULT = Plan()


class PlanControls(QWidget):
    """The Compare view's controls. A protocol ticks its own models and disables what it ignores."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.protocol = named(QComboBox(), "Protocol")
        for name, protocol in PROTOCOLS.items():
            self.protocol.addItem(protocol.label, name)
        self.models = {
            key: named(QCheckBox(m.label), m.label, m.about) for key, m in MODELS.items()
        }
        self.history = _count("As the sensor", "How many lab results the models first learn from")
        self.first = _count("All", "Use only this many lab results from the start of the record")
        self.repeats = _count("", "How many random splits the scores are averaged over")
        self.repeats.setRange(1, MOST_REPEATS)
        self.repeats.setValue(_DEFAULT.repeats)
        self.tolerance = QLineEdit(f"{_DEFAULT.tolerance:g}")
        self.tolerance.setToolTip(tip("A smaller error, in the lab result's units, is a hit"))
        self.low, self.high = _range_end("Lowest"), _range_end("Highest")
        self.clean = QCheckBox("Leave out 3-sigma outliers")
        self.clean.setToolTip(tip("Samples with a tag or result far from the record's mean"))
        self._lay_out()
        self.protocol.currentIndexChanged.connect(self._follow_protocol)
        for box in (*self.models.values(), self.clean):
            box.toggled.connect(self.changed)
        for field in (self.history, self.first, self.repeats, self.tolerance, self.low, self.high):
            field.textChanged.connect(self.changed)
        self._follow_protocol()

    def plan(self) -> Plan:
        """What is now chosen. InputError if it cannot be read."""
        models = tuple(name for name, box in self.models.items() if box.isChecked())
        if not models:
            raise InputError("Tick at least one model to compare.")
        ends = _number(self.low, -math.inf), _number(self.high, math.inf)
        return Plan(
            protocol=self.protocol.currentData(),
            models=models,
            repeats=self.repeats.value(),
            first=self.first.value() or None,
            clean=self.clean.isEnabled() and self.clean.isChecked(),
            target_range=ends if any(map(math.isfinite, ends)) else None,
            tolerance=_number(self.tolerance, _DEFAULT.tolerance),
        )

    def _follow_protocol(self) -> None:
        protocol = PROTOCOLS[self.protocol.currentData()]
        self.protocol.setToolTip(tip(protocol.about))
        for name, box in self.models.items():
            box.setEnabled(name in protocol.possible)
            box.setChecked(name in protocol.models)
        self.repeats.setEnabled(self.protocol.currentData() == "random")
        for control in (self.low, self.high, self.clean):
            control.setEnabled(protocol.bare)
        self.changed.emit()

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setSpacing(0)
        for place, box in enumerate(self.models.values()):
            grid.addWidget(box, *divmod(place, 2))
        form = QFormLayout(verticalSpacing=5)
        form.addRow("History", self.history)
        form.addRow("First results", self.first)
        form.addRow("Repeats", self.repeats)
        form.addRow("Hit within", self.tolerance)
        form.addRow("Result range", row(self.low, self.high, spacing=4))
        headed = label("Protocol", "caption"), self.protocol, 4, label("Models", "caption"), grid
        self.setLayout(column(*headed, 4, form, self.clean, STRETCH, spacing=4))


def _count(nothing: str, about: str) -> QSpinBox:
    box = named(QSpinBox(maximum=9_999_999), "", about)
    box.setSpecialValueText(nothing)
    return box


def _range_end(end: str) -> QLineEdit:
    about = "Leave out samples whose lab result lies outside, such as other grades"
    return named(QLineEdit(placeholderText=end), f"{end} lab result", about)


def _number(field: QLineEdit, empty: float) -> float:
    return parse_number(field.text()) if field.text().strip() and field.isEnabled() else empty
