"""The two fields in which a lab result is entered or corrected."""

from msgspec.structs import replace
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.lab_results import LabResult
from tuyere.engine.core.numbers import parse_number, written
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import EnterLab
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, button, card, column, named, row, tip
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.time_text import parse_moment

_TITLE = "Enter a lab result (F2)"
_RECEIPT_MS = 60_000  # an old "Saved" must not be taken for that of a new result


class LabForm(QFrame):
    """The lab form. The draw time has no default, which would be wrong by the lab's delay."""

    def __init__(self, runner: Runner, quality: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._runner, self._quality = runner, quality
        self._snapshot: Snapshot | None = None
        self._replaces: LabResult | None = None
        self._questioned: EnterLab | None = None
        self.title = ElidedLabel(_TITLE, "heading")
        self.value = named(QLineEdit(placeholderText="Value"), "Lab result")
        self.drawn = named(
            QLineEdit(), "Draw time", "When it was drawn: 14:05, or 2024-03-01 14:05"
        )
        self.enter = button("Enter", self._submit, "Save this result", "primary")
        self.cancel = button("Cancel", self.reset, "Leave the result as it is (Esc)")
        self.change = button("Change it", self.begin)
        self.take = button("Take it", lambda: self._answer(None))
        self.replace = button("Replace", lambda: self._answer(False), "The earlier one was wrong")
        self.repeat = button("Add as a repeat", lambda: self._answer(True), "Both are right")
        self._answers = card(row(STRETCH, self.change, self.take, self.replace, self.repeat), "")
        self.message = Notice(self._answers)
        fields = row(self.value, self.drawn, self.enter, spacing=6)
        fields.setStretch(0, 2)
        fields.setStretch(1, 3)
        head = row(self.title, self.cancel)
        head.setStretch(0, 1)
        self.setLayout(column(head, fields, self.message, spacing=5, margin=8))
        self._receipt = QTimer(self, singleShot=True, interval=_RECEIPT_MS)
        self._receipt.timeout.connect(self.message.hide)
        self.value.returnPressed.connect(self._next_field)
        self.drawn.returnPressed.connect(self._submit)
        for field in (self.value, self.drawn):
            field.textEdited.connect(lambda: self._say(""))
        self.reset()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot, plant = snapshot, snapshot.plant
        self.value.setToolTip(tip(f"{plant.target} in {plant.unit}" if plant.unit else ""))
        self.drawn.setPlaceholderText("Drawn at, hh:mm" if plant.clock.stamped else "Drawn on row")

    def begin(self) -> None:
        """Put the cursor in the value's field."""
        self._say("")
        self.value.setFocus()
        self.value.selectAll()

    def correct(self, lab: LabResult) -> None:
        """Fill the fields with a result, to be replaced by what is entered."""
        if snapshot := self._snapshot:
            self._replaces, clock = lab, snapshot.plant.clock
            self.title.setText(f"Correct {lab.value:g} of {clock.label(lab.drawn)}")
            self.value.setText(written(lab.value))
            self.drawn.setText(clock.label(lab.drawn))
            self.cancel.show()
            self.begin()

    def reset(self) -> None:
        """Empty the form, for a new result."""
        self._replaces = None
        self.title.setText(_TITLE)
        self.value.clear()
        self.drawn.clear()
        self.cancel.hide()
        self._say("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.reset()
        else:
            super().keyPressEvent(event)

    def _next_field(self) -> None:
        if self.drawn.text():
            self._submit()
        else:
            self.drawn.setFocus()

    def _submit(self) -> None:
        if (snapshot := self._snapshot) is None or self.value.isReadOnly():
            return
        clock, old, field = snapshot.plant.clock, self._replaces, self.value
        try:
            value = parse_number(self.value.text(), "The result")
            field = self.drawn
            if old and self.drawn.text() == clock.label(old.drawn):
                drawn = old.drawn  # the label leaves out the seconds
            else:
                drawn = parse_moment(self.drawn.text(), clock, snapshot.now)
        except InputError as error:
            self._say(str(error), "error")
            field.setFocus()
            field.selectAll()
            return
        entry = EnterLab(value, drawn, old.id if old else 0, quality=self._quality)
        self._send(entry, clock.label(drawn))

    def _answer(self, repeat: bool | None) -> None:
        if (entry := self._questioned) and (snapshot := self._snapshot):
            answered = replace(entry, value_confirmed=True, repeat=repeat)
            self._send(answered, snapshot.plant.clock.label(entry.drawn))

    def _send(self, entry: EnterLab, when: str) -> None:
        def answered(question: str | LabResult | None) -> None:
            self._lock(False)
            if question:
                self.take.setVisible(isinstance(question, str))
                for choice in (self.replace, self.repeat):
                    choice.setVisible(isinstance(question, LabResult))
                if isinstance(question, LabResult):
                    question = f"That draw time already has the result {question.value:g}."
                self._say(f"Not saved yet. {question}", "warning", entry)
                self.change.setFocus()
            else:
                self.reset()
                self._say(f"Saved {entry.value:g}, drawn {when}.")
                self._receipt.start()

        def refused(why: str) -> None:
            self._lock(False)
            self._say(f"Not saved. {why}", "error")

        self.value.setFocus()
        self._say("")
        self._lock(True)
        self._runner.send(entry, answered, refused)

    def _lock(self, locked: bool) -> None:
        for field in (self.value, self.drawn):
            field.setReadOnly(locked)

    def _say(self, words: str, role: str = "notice", about: EnterLab | None = None) -> None:
        self._receipt.stop()
        self._questioned = about
        self._answers.setVisible(about is not None)
        self.message.say(words, role)
