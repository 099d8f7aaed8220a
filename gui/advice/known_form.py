"""What the engineer knows of one tag: the sign of its effect, or a step test."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import optional_number, parse_duration, written
from tuyere.engine.settings import TagRule
from tuyere.gui.common.widgets import Banner, button, column, label, named, row

_SIGNS = {0: "Either way", 1: "Raises it", -1: "Lowers it"}


class KnownGainForm(QWidget):
    """Edits the sign, gain, dead time and lag of a `TagRule`, and leaves the rest of it alone."""

    applied = Signal(object)  # the TagRule

    def __init__(self, compact: bool) -> None:
        super().__init__()
        self._rule, self._clock = TagRule(""), Clock()
        self.sign = named(QComboBox(), "Known sign", "What raising the tag does to the quality")
        for sign, words in _SIGNS.items():
            self.sign.addItem(words, sign)
        self.gain = _field("Gain", "The settled change of the quality for one unit of the tag")
        self.delay = _field("Delay", "The dead time, such as 30min. Learned if left empty")
        self.lag = _field("Lag", "The time constant, such as 1h. Learned if left empty")
        self.apply = button("Apply", self._apply, "Hold the model to this")
        self.banner = Banner()
        signed, test = (label("Known sign"), self.sign), (self.gain, self.delay, self.lag)
        tested = label("Step test"), *test, self.apply
        lines = [row(*signed, None), row(*tested)] if compact else [row(*signed, 8, *tested, None)]
        self.setLayout(column(*lines, self.banner, spacing=4))
        for field in test:
            field.returnPressed.connect(self._apply)

    @property
    def tag(self) -> str:
        """The name of the tag shown."""
        return self._rule.name

    def show_rule(self, rule: TagRule, clock: Clock) -> None:
        """What has been typed stays for as long as the rule does."""
        if (rule, clock) != (self._rule, self._clock):
            self._rule, self._clock = rule, clock
            self.sign.setCurrentIndex(self.sign.findData(rule.sign))
            self.gain.setText(written(rule.gain))
            self.delay.setText(self._span(rule.delay))
            self.lag.setText(self._span(rule.lag))
            self.banner.hide()

    def _span(self, length: float | None) -> str:
        return "" if length is None else self._clock.span(length)

    def _length(self, field: QLineEdit, was: float | None, what: str) -> float | None:
        if field.text() == self._span(was):  # as shown it is rounded
            return was
        typed = field.text().strip()
        return parse_duration(typed, self._clock.stamped, what) if typed else None

    def _apply(self) -> None:
        rule, sign = self._rule, self.sign.currentData()
        try:
            gain = optional_number(self.gain.text(), "The gain")
            if gain is not None and gain * sign < 0:
                raise InputError("The gain goes against the sign. Change one of them.")
            delay = self._length(self.delay, rule.delay, "The delay")
            lag = self._length(self.lag, rule.lag, "The lag")
        except InputError as error:
            self.banner.say(str(error))
            return
        self.banner.hide()
        paced_by = rule.paced_by if delay else None
        self.applied.emit(
            replace(rule, sign=sign, gain=gain, delay=delay, lag=lag, paced_by=paced_by)
        )


def _field(name: str, about: str) -> QLineEdit:
    field = named(QLineEdit(placeholderText=name), f"Step test: {name}", about)
    field.setMaximumWidth(90)
    return field
