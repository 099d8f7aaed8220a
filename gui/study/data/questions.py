"""The reader's questions, each with its answers and the likely one chosen."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from tuyere.engine.data.questions import Question
from tuyere.gui.common.widgets import STRETCH, button, column, label, row, set_role
from tuyere.gui.study.data.guess import ChoiceBox

_AT_A_TIME = 3  # more would crowd out the table of columns
_ANSWER_WIDTH = 230


class QuestionList(QFrame):
    """`answered` gives the `ReadOptions` of the answer chosen. It is hidden while it has none."""

    answered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._questions: Sequence[Question] = ()
        self._first = 0
        self.texts = [label(wrap=True) for _ in range(_AT_A_TIME)]
        self.answers = [ChoiceBox() for _ in range(_AT_A_TIME)]
        self.more = button("", lambda: self._show_from(self._first + _AT_A_TIME))
        self._rows = [QWidget() for _ in range(_AT_A_TIME)]
        for place, (text, answer) in enumerate(zip(self.texts, self.answers, strict=True)):
            answer.setMinimumWidth(_ANSWER_WIDTH)
            answer.setSizeAdjustPolicy(answer.SizeAdjustPolicy.AdjustToContents)
            answer.setMaximumWidth(2 * _ANSWER_WIDTH)
            answer.activated.connect(lambda choice, own=place: self._answer(own, choice))
            line = row(6, text, answer)
            line.setStretch(1, 1)
            self._rows[place].setLayout(line)
        self.setLayout(column(*self._rows, row(STRETCH, self.more), spacing=4, margin=6))
        set_role(self, "notice")
        self.hide()

    def show_questions(self, questions: Sequence[Question]) -> None:
        """Show these questions. The same ones again stay at the same page."""
        same = [q.text for q in questions] == [q.text for q in self._questions]
        self._questions = questions
        self._show_from(self._first if same else 0)
        self.setVisible(bool(questions))

    def _show_from(self, first: int) -> None:
        count = len(self._questions)
        self._first = first = first if first < count else 0
        shown = self._questions[first : first + _AT_A_TIME]
        for place, line in enumerate(self._rows):
            line.setVisible(place < len(shown))
        for question, text, answer in zip(shown, self.texts, self.answers, strict=False):
            text.setText(question.text)
            answer.setAccessibleName(question.text)
            answer.clear()
            answer.addItems([choice.label for choice in question.choices])
            answer.setCurrentIndex(question.chosen)
        self.more.setText(f"More questions ({first + len(shown)} of {count})")
        self.more.setVisible(count > _AT_A_TIME)

    def _answer(self, place: int, choice: int) -> None:
        question = self._questions[self._first + place]
        if choice != question.chosen:
            self.answered.emit(question.choices[choice].options)
