"""What the user sees between opening a file and Predict."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QSplitter, QStackedWidget, QTabWidget, QWidget

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.printout import overview
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    card,
    column,
    label,
    row,
    scrolled,
    set_role,
)
from tuyere.gui.study.data.columns import ColumnTable
from tuyere.gui.study.data.guess import GuessForm
from tuyere.gui.study.data.questions import QuestionList
from tuyere.gui.study.data.skipped import AsideTable
from tuyere.gui.study.data.target import TargetTrend

_FORM_WIDTH = 322
_ANSWERS = {
    "date_order": {"Day first: 31/01/2024": "dmy", "Month first: 01/31/2024": "mdy"},
    "decimal": {"Decimal comma: 1.234,5": "comma", "Decimal point: 1,234.5": "point"},
}
_CLOCK_OPTIONS = ("time", "date_order", "zone", "sheet")


class RefusalCard(QFrame):
    """Why a file was refused. `answered` gives the field of `ReadOptions` and its value."""

    answered = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.title, self.message = ElidedLabel(role="large"), label(role="reason", wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.answers = {
            (option, value): button(words, partial(self.answered.emit, option, value))
            for option, choices in _ANSWERS.items()
            for words, value in choices.items()
        }
        for answer in self.answers.values():
            answer.hide()
        again = "The file is read again whenever a setting on the left changes."
        self._remedy = label(again, "muted", wrap=True)
        answers = row(*self.answers.values(), STRETCH)
        self.setLayout(
            column(self.title, self.message, answers, self._remedy, spacing=12, margin=20)
        )

    def show_refusal(self, path: str, refusal: UnreadableFileError) -> None:
        asks = refusal.option in _ANSWERS
        name = Path(path).name
        self.title.setText(f"One question about {name}" if asks else f"{name} cannot be used yet")
        cause, _, _ = str(refusal).rpartition(". ")  # the buttons take the place of the remedy
        self.message.setText(f"{cause}." if asks and cause else str(refusal))
        for (option, _), answer in self.answers.items():
            answer.setVisible(option == refusal.option)
        set_role(self, "notice" if asks else "error")


class DataView(QWidget):
    """Shows a reading, or why there is none, and emits the `Settings` that the user asks for."""

    settings_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._settings, self._labs = Settings(), 0
        self.form, self.refusal, self.questions = GuessForm(), RefusalCard(), QuestionList()
        self.columns, self.asides, self.tabs = ColumnTable(), AsideTable(), QTabWidget()
        self.overview, self.notes = (label("", role, wrap=True) for role in ("heading", "muted"))
        self.reset = button("Guess &again", self._guess_again, "Forget every choice made here.")
        self._pages = QStackedWidget()
        self._splitter = QSplitter(
            Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8
        )
        self._lay_out()
        self.form.changed.connect(self._read_with)
        self.form.share_changed.connect(lambda share: self._change(train=share))
        self.columns.role_chosen.connect(self.form.give_role)
        self.questions.answered.connect(self._read_with)
        self.refusal.answered.connect(self._answer)

    def add_trend(self) -> None:
        """The second half of building the view, apart so that no one turn of the window is long."""
        self.trend = trend = TargetTrend()
        trend.excluded_changed.connect(lambda periods: self._change(excluded=periods))
        self._splitter.addWidget(trend)
        self._splitter.setSizes([660, 340])
        self.setTabOrder(self.asides, trend.restore)
        self.setTabOrder(trend.restore, trend.plot)

    def show_reading(self, reading: ImportReport, settings: Settings) -> None:
        """Show a file that was read."""
        self._labs = len(reading.record.labs)
        self.form.show_reading(reading, settings.reading)
        self.overview.setText(overview(reading))
        self.notes.setText("  ".join(reading.notes))
        self.notes.setVisible(bool(reading.notes))
        self.questions.show_questions(reading.questions)
        self.columns.show_columns(reading.columns)
        self.asides.show_asides(reading.asides)
        count = sum(len(aside.lines) for aside in reading.asides)
        self.tabs.setTabText(0, f"Columns ({len(reading.columns):,})")
        self.tabs.setTabText(1, f"Set aside ({count:,})")
        self.tabs.setTabEnabled(1, count > 0)
        self.trend.show_record(reading.record)
        self._pages.setCurrentIndex(0)
        self.show_settings(settings)

    def show_refusal(self, path: str, error: Exception, settings: Settings) -> None:
        """Show why a file was not read, with the controls that may mend it."""
        refusal = (
            error if isinstance(error, UnreadableFileError) else UnreadableFileError(str(error))
        )
        self._labs = 0
        self.refusal.show_refusal(path, refusal)
        self._pages.setCurrentIndex(1)
        self.form.show_refusal(path, refusal, settings.reading)
        self.show_settings(settings)

    def show_settings(self, settings: Settings) -> None:
        """Show settings that were changed elsewhere."""
        self._settings = settings
        self.form.show_options(settings.reading)
        self.form.show_history(settings, self._labs)
        if self._labs:
            self.trend.show_settings(settings)
        self.reset.setEnabled(settings.reading != ReadOptions())

    def _lay_out(self) -> None:
        footer = row(STRETCH, self.reset)
        footer.setContentsMargins(12, 6, 12, 10)
        side = card(column(scrolled(self.form), footer, spacing=0))
        side.setFixedWidth(_FORM_WIDTH)
        self.tabs.addTab(self.columns, "Columns")
        self.tabs.addTab(self.asides, "Set aside")
        self.tabs.setDocumentMode(True)
        self.tabs.tabBar().setDrawBase(False)
        top = column(self.overview, self.notes, self.questions, self.tabs, spacing=4, margin=10)
        top.setStretch(3, 1)
        self._splitter.addWidget(card(top))
        self._pages.addWidget(self._splitter)
        self._pages.addWidget(card(column(self.refusal, STRETCH), ""))
        self.setLayout(row(side, self._pages))

    def _answer(self, option: str, value: str) -> None:
        said: dict[str, Any] = {option: value}
        self._read_with(replace(self._settings.reading, **said))

    def _guess_again(self) -> None:
        self._read_with(ReadOptions())

    def _read_with(self, options: ReadOptions) -> None:
        """Excluded periods are times on the clock, and mean nothing on another."""
        old = self._settings.reading
        same = all(getattr(options, name) == getattr(old, name) for name in _CLOCK_OPTIONS)
        self._change(reading=options, excluded=self._settings.excluded if same else ())

    def _change(self, **changes: Any) -> None:
        if (settings := replace(self._settings, **changes)) != self._settings:
            self.show_settings(settings)
            self.settings_changed.emit(settings)
