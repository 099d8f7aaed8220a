"""The controls that correct the guess of how to read a file, and the reader's questions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QFrame,
    QInputDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QSpinBox,
    QWidget,
)

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.questions import Question
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import STRETCH, button, column, label, literal, row, set_role, tip

Choices = list[tuple[str, Any]]

_ORDERS: Choices = [("Day first", "dmy"), ("Month first", "mdy")]
_STAMPS: Choices = [("Sample drawn", "drawn"), ("Result reported", "reported")]
_FILLS: Choices = [
    ("As it stands", "plain"),
    ("Held at last value", "held"),
    ("Interpolated", "interpolated"),
]
_MARKS: Choices = [("Point", "point"), ("Comma", "comma")]
_AT_A_TIME = 3  # questions: more would crowd out the table of columns
_ANSWER_WIDTH = 230
_LAB_FIELDS = {
    "target": ("&Target", "The lab result to be estimated."),
    "qualities": (
        "Qualities",
        "Estimate another lab result too, with a delay and model of its own.",
    ),
    "lab_file": ("&Lab file", "A separate file of lab results, with its own times."),
    "lab_sheet": ("Lab sheet", "The sheet that holds the lab results."),
    "lab_delay": (
        "Lab &delay",
        "Time from drawing a sample to its result, such as 48min or 2h; rows if there is no clock.",
    ),
    "lab_stamp": ("Lab stam&p", "What the time beside a lab result marks."),
    "lab_held": ("Lab column", "A historian may repeat a result, or draw a line to the next."),
    "train": ("Histor&y", "The share of lab results to learn from. The rest are predicted."),
}
_FILE_FIELDS = {
    "sheet": ("Sheet", "The sheet that holds the tags."),
    "time": ("T&ime", "The column that gives each row's time."),
    "date_order": ("Date &order", "Whether 01/02/2024 is in February or in January."),
    "zone": ("Time &zone", "The zone of the plant's clock, such as Europe/Berlin."),
    "missing": ("&Missing codes", "Numbers that stand for no value, such as -9999 999."),
    "decimal": ("Decimal mark", "Needed only where a number such as 1,234 leaves doubt."),
    "encoding": ("E&ncoding", "If names look garbled, give the text's encoding, such as cp1250."),
}


class ChoiceBox(QComboBox):
    """A drop-down list that the mouse wheel does not change."""

    def __init__(self) -> None:
        super().__init__(minimumContentsLength=12)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def offer(self, choices: Choices, guessed: Any, chosen: Any) -> None:
        """List the choices after `Auto`, which names the one `guessed`. Select the one `chosen`."""
        names = {value: text for text, value in choices}
        if chosen is not None and chosen not in names:
            choices = [*choices, (str(chosen), chosen)]
        known = chosen is None and guessed in names
        self.clear()
        auto = f"Auto: {names[guessed]}" if known else "Auto"
        self.addItem(self.fontMetrics().elidedText(auto, Qt.TextElideMode.ElideRight, 156), None)
        for text, value in choices:
            self.addItem(text, value)
        self.setCurrentIndex([None, *(value for _, value in choices)].index(chosen))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past the form must not change it


class GuessForm(QWidget):
    """The form of read options. `changed` gives `ReadOptions`, `share_changed` the history."""

    changed = Signal(object)
    share_changed = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self._options, self.folder = ReadOptions(), ""
        self._names: tuple[str, ...] = ()  # of the qualities that were read
        self._shown = ""
        self._guessed_target: str | None = None
        listed = ("target", "lab_sheet", "lab_stamp", "lab_held", "sheet", "time", "date_order")
        self.choices = {name: ChoiceBox() for name in (*listed, "decimal")}
        self.texts = {name: QLineEdit() for name in ("lab_delay", "zone", "missing", "encoding")}
        self.lab_file = button("", self._browse)
        self.remove_lab = button("Remove", lambda: self._use_lab_file(None))
        self.add_quality, self._candidates = QPushButton("Add"), QMenu(self)
        self.add_quality.setMenu(self._candidates)
        self._candidates.setStyleSheet("QMenu { menu-scrollable: 1; }")  # a plant has many tags
        self._candidates.triggered.connect(lambda name: self._estimate(*self._names, name.data()))
        self.remove_quality = button("Remove", self._remove_quality, "The quality that is shown")
        self.history = QSpinBox(minimum=1, maximum=99, singleStep=5)
        self.history.setKeyboardTracking(False)
        self.history.setMinimumWidth(1)  # its suffix must not widen the form
        self._form = QFormLayout(self, horizontalSpacing=10, verticalSpacing=6)
        self._form.setContentsMargins(12, 10, 12, 10)
        self._controls: dict[str, QWidget] = {**self.choices, **self.texts}
        self._controls |= {"lab_file": self.lab_file, "train": self.history}
        self._controls["qualities"] = self.add_quality
        self._lay_out()
        for name, choice in self.choices.items():
            choice.activated.connect(lambda _, n=name: self._choose(n))
        for name, text in self.texts.items():
            text.editingFinished.connect(lambda n=name: self._type(n))
        self.history.valueChanged.connect(lambda percent: self.share_changed.emit(percent / 100))

    def show_report(self, reading: ImportReport, shown: str, options: ReadOptions) -> None:
        """Show what was guessed beside what was chosen, for the quality that is `shown`."""
        self._names, self._shown = reading.data.names, shown
        plant, quality = reading.data.plant(shown), reading.data.quality(shown)
        in_file = [column for column in reading.columns if not column.calculated]
        lab_results_first = sorted(in_file, key=lambda column: column.role == "input")
        targets = [column.name for column in lab_results_first if column.numeric]
        times = [c.name for c in in_file if c.role in ("time", "ignored")]
        guessed = {
            "target": plant.target,
            "lab_sheet": reading.lab_sheet,
            "lab_stamp": "reported" if reading.lab_reported else "drawn",
            "lab_held": _fill(quality.held, quality.rounding is not None),
            "sheet": reading.sheet,
            "time": reading.time or "none",
            "date_order": plant.habits.date_order,
            "decimal": plant.habits.decimal,
        }
        self._offer(options, guessed, targets, times, reading)
        delay = plant.clock.span(plant.delay)
        self._hint(
            lab_delay=f"{delay} (assumed)" if plant.delay_assumed else delay,
            zone=plant.clock.zone or "As written",
            encoding=f"Auto: {reading.encoding}" if reading.encoding else "Auto",
        )

    def show_refusal(self, refusal: UnreadableFileError, options: ReadOptions) -> None:
        """Offer what is known of a refused file, with the focus on the likely remedy."""
        self._names, self._shown = (), ""
        self._offer(options, {}, list(refusal.columns), list(refusal.columns), refusal)
        self._hint(lab_delay="Such as 2h", zone="Such as Europe/Berlin", encoding="Auto")
        if control := self._controls.get(refusal.option or ""):
            control.setFocus()

    def show_options(self, options: ReadOptions) -> None:
        """Take these as the options that the next change builds on."""
        self._options = options

    def show_history(self, settings: Settings, labs: int) -> None:
        """The history as a share of so many lab results."""
        train, count = settings.train, min(labs, settings.history_size(labs))
        with QSignalBlocker(self.history):
            self.history.setValue(round(100 * (train if train < 1 else count / max(labs, 1))))
            self.history.setSuffix(f" %  ({count:,} results)" if labs else " %")

    def give_role(self, name: str, role: str) -> None:
        """Give a column a role. A new target takes the place of the one shown, which is delayed."""
        if role == "target" and self._names:
            if name not in self._names:
                self._estimate(*(name if each == self._shown else each for each in self._names))
            elif self._options.target is None:
                self._change(target=name)
        else:
            self._change(**vars(self._options.with_role(name, role)))

    def ask_own_delay(self, name: str) -> None:
        """Make a column a lab result that is an input, and ask how late it arrives."""

        def take(typed: str) -> None:
            delayed = self._options.with_role(name, "delayed")
            self._change(**vars(delayed.with_lab_delay(name, typed.strip() or None)))

        dialog = QInputDialog(self)
        dialog.setWindowTitle("Lab delay of an input")
        dialog.setLabelText(tip(f"{name} arrives so long after its draw, such as 48min or 2h:"))
        dialog.setTextValue(dict(self._options.lab_delays).get(name, ""))
        dialog.textValueSelected.connect(take)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _lay_out(self) -> None:
        order: list[QWidget] = []
        for heading, fields in (("Lab results", _LAB_FIELDS), ("File", _FILE_FIELDS)):
            self._form.addRow(title := label(heading, "heading"))
            title.setContentsMargins(0, 8 if order else 0, 0, 0)
            for name, (words, about) in fields.items():
                control, caption = self._controls[name], label(words)
                caption.setBuddy(control)
                control.setToolTip(tip(about))
                control.setAccessibleName(words.replace("&", ""))
                order.append(control)
                if remove := {"lab_file": self.remove_lab, "qualities": self.remove_quality}.get(
                    name
                ):
                    self._form.addRow(caption, row(control, remove, spacing=4, grow=control))
                    order.append(remove)
                else:
                    self._form.addRow(caption, control)
        for first, second in pairwise(order):
            self.setTabOrder(first, second)

    def _offer(
        self,
        options: ReadOptions,
        guessed: dict[str, Any],
        targets: list[str],
        times: list[str],
        source: ImportReport | UnreadableFileError,
    ) -> None:
        self._options, several = options, len(self._names) > 1
        if options.target is None:
            self._guessed_target = guessed.get("target")
        targets = [name for name in targets if name == self._shown or name not in self._names]
        self._candidates.clear()
        for name in (name for name in targets if name != self._shown):
            self._candidates.addAction(literal(name)).setData(name)
        self.add_quality.setEnabled(bool(self._names and self._candidates.actions()))
        self.remove_quality.setVisible(several)
        lab_sheets = source.lab_sheets if options.lab_file else source.sheets
        choices = {
            "target": _named(targets),
            "lab_sheet": _named(lab_sheets),
            "lab_stamp": _STAMPS,
            "lab_held": _FILLS,
            "sheet": _named(source.sheets),
            "time": [*_named(times), ("Row numbers", "none")],
            "date_order": _ORDERS,
            "decimal": _MARKS,
        }
        said = vars(options) | {"lab_held": _fill(options.lab_held, options.lab_interpolated)}
        if several:  # what is said for all qualities shows only in its effect
            said |= {"target": self._shown, "lab_delay": None}
            said["lab_held"] = said["lab_held"] if self._shown == self._names[0] else None
        said["lab_held"] = dict(options.lab_forms).get(self._shown, said["lab_held"])
        said["lab_delay"] = dict(options.lab_delays).get(self._shown, said["lab_delay"])
        for name, choice in self.choices.items():
            choice.offer(choices[name], guessed.get(name), said[name])
        for name, text in self.texts.items():
            value = said[name] or ""
            if not (text.hasFocus() and text.isModified()):
                text.setText(value if isinstance(value, str) else " ".join(value))
        name = Path(options.lab_file).name if options.lab_file else "Choose…"
        name = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 84)
        self.lab_file.setText(literal(name))
        self.lab_file.setToolTip(tip(options.lab_file or _LAB_FIELDS["lab_file"][1]))
        self.remove_lab.setVisible(bool(options.lab_file))
        self._form.setRowVisible(self.choices["sheet"], bool(source.sheets or options.sheet))
        sheets = len(lab_sheets) > 1 or bool(options.lab_sheet)
        self._form.setRowVisible(self.choices["lab_sheet"], sheets)

    def _hint(self, **hints: str) -> None:
        for name, hint in ({"missing": "None"} | hints).items():
            self.texts[name].setPlaceholderText(hint)

    def _choose(self, name: str) -> None:
        value = self.choices[name].currentData()
        if name == "sheet" and value != self._options.sheet:
            self._options = self._options.without_columns()
        if name in ("time", "target") and value is not None:
            self.give_role(value, name)
        elif name == "target" and len(self._names) > 1:  # only a single target can be guessed
            self.choices[name].setCurrentText(self._shown)
        elif name == "lab_held" and self._shown in self._names[1:]:
            self._change(**vars(self._options.with_lab_form(self._shown, value)))
        elif name == "target" and self._guessed_target in self._options.delayed:
            options = self._options.with_role(self._guessed_target, "target")
            self._change(**vars(replace(options, target=None)))
        elif name == "lab_held":
            self._change(
                lab_forms=self._options.with_lab_form(self._shown, None).lab_forms,
                lab_held=value and value == "held",
                lab_interpolated=value and value == "interpolated",
            )
        else:
            self._change(**{name: value})

    def _type(self, name: str) -> None:
        typed = self.texts[name].text().strip()
        self.texts[name].setModified(False)
        codes = tuple(code.strip(",") for code in typed.replace(";", " ").split())
        if name == "lab_delay" and (len(self._names) > 1 or self._options.lab_delays):
            self._change(**vars(self._options.with_lab_delay(self._shown, typed or None)))
        else:
            self._change(**{name: codes if name == "missing" else typed or None})

    def _estimate(self, *names: str) -> None:
        """Make exactly these the qualities. Those so far may only have been guessed."""
        options = replace(self._options, target=self._names[0], more_targets=self._names[1:])
        if names[0] != self._names[0]:  # these two are about the first
            options = replace(options, lab_held=None, lab_interpolated=None)
        self._change(**vars(options.with_targets(names)))

    def _remove_quality(self) -> None:
        self._estimate(*(name for name in self._names if name != self._shown))

    def _browse(self) -> None:
        kinds = "Lab results (*.csv *.tsv *.txt *.xlsx *.xls *.parquet);;All files (*)"
        path, _ = QFileDialog.getOpenFileName(self, "Choose the lab file", self.folder, kinds)
        if path:
            self._use_lab_file(path)

    def _use_lab_file(self, path: str | None) -> None:
        self._change(lab_file=path, lab_sheet=None, target=None, more_targets=(), delayed=())

    def _change(self, **said: Any) -> None:
        if (options := replace(self._options, **said)) != self._options:
            self._options = options
            self.changed.emit(options)


class QuestionList(QFrame):
    """The reader's questions, hidden if there are none. `answered` gives new `ReadOptions`."""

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
            self._rows[place].setLayout(row(6, text, answer, grow=text))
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


def _fill(held: bool | None, interpolated: bool | None) -> str | None:
    """Which of `_FILLS` these two options mean."""
    if held is None and interpolated is None:
        return None
    return "interpolated" if interpolated else "held" if held else "plain"


def _named(names: list[str] | tuple[str, ...]) -> Choices:
    return [(name, name) for name in names]
