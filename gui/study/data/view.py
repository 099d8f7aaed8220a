"""The Data view, which the user sees between opening a file and Predict."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabWidget, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.printout import overview
from tuyere.engine.evaluation.tag_series import far_out
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, row
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.study.data.guess import GuessForm, QuestionList
from tuyere.gui.study.data.tables import ColumnTable, SkippedTable
from tuyere.gui.tags.editor import edit_tags
from tuyere.gui.trend.trend_data import with_unit

_FORM_WIDTH = 322
_ANSWERS = {
    "date_order": {"Day first: 31/01/2024": "dmy", "Month first: 01/31/2024": "mdy"},
    "decimal": {"Decimal comma: 1.234,5": "comma", "Decimal point: 1,234.5": "point"},
}


class RefusalCard(QFrame):
    """Why a file was refused. `answered` gives the field of `ReadOptions` and its value."""

    answered = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.title, self.message = (
            widgets.ElidedLabel(role="large"),
            label(role="reason", wrap=True),
        )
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
        widgets.set_role(self, "notice" if asks else "error")


class TargetTrend(QFrame):
    """The target's lab results. A drag excludes a period: `excluded_changed` gives them all."""

    excluded_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.title, self.hint = widgets.NameLabel(role="heading"), widgets.ElidedLabel(role="muted")
        self.restore = button("&Use all periods", lambda: self.excluded_changed.emit(()))
        self.plot = TimePlot()
        self.plot.setAccessibleName("Lab results")
        self.plot.set_marking(True)
        self.plot.excluded_changed.connect(self.excluded_changed)
        self._labs = self.plot.dots("lab", 4)
        self._far_out = self.plot.dots("lab", 9, "d", pinned=True, hollow=True)
        self._history = self.plot.marker("accent", "History ends")
        self._history.label.anchors = [(0, 0), (1, 0)]
        self._history.label.setPosition(1)  # at the top: one wild result presses the rest down
        self.title.setMaximumWidth(20 * self.fontMetrics().height())
        header = row(6, self.title, self.hint, self.restore, grow=self.hint)
        self.setLayout(column(header, self.plot, spacing=2, margin=6))
        widgets.set_role(self, "card")

    def show_record(self, record: Record) -> None:
        plant = record.plant
        self._record = record
        self.title.setText(with_unit(plant.target, plant.unit))
        far = far_out(record.labs.value)
        for dots, labs in ((self._labs, record.labs[~far]), (self._far_out, record.labs[far])):
            dots.time, dots.values = labs.drawn, labs.value
        self.plot.set_labels(y=plant.unit)
        self.plot.set_clock(plant.clock)
        self.plot.set_time(record.time[[0, -1]])
        self.plot.reset_view()

    def show_settings(self, settings: Settings) -> None:
        count = len(settings.excluded)
        hint = "Drag across a period to exclude it."
        if count:
            hint = f"{count} period{'s' * (count > 1)} excluded: nothing is learned there."
        self.plot.set_excluded(settings.excluded)
        self.restore.setEnabled(count > 0)
        try:
            self._history.setPos(history_end(self._record, settings))
            self._history.show()
        except InputError as error:
            self._history.hide()
            hint = str(error)
        self.hint.setText(hint)


class DataView(QWidget):
    """Shows a reading, or why there is none, and emits the `Settings` that the user asks for."""

    settings_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._settings, self._labs = Settings(), 0
        self.form, self.refusal, self.questions = GuessForm(), RefusalCard(), QuestionList()
        self.columns, self.skipped, self.tabs = ColumnTable(), SkippedTable(), QTabWidget()
        self.overview, self.notes = (label("", role, wrap=True) for role in ("heading", "muted"))
        self.reset = button("Guess &again", self._guess_again, "Forget every choice made here.")
        self.edit = button("Calculate and descri&be tags…", self._edit_tags)
        self._data: PlantData | None = None
        self._pages = QStackedWidget()
        self._lay_out()
        self.form.changed.connect(self._read_with)
        self.form.share_changed.connect(lambda share: self._change(train=share))
        self.columns.role_chosen.connect(self.form.give_role)
        self.columns.delay_wanted.connect(self.form.ask_own_delay)
        self.questions.answered.connect(self._read_with)
        self.refusal.answered.connect(self._answer)

    def add_trend(self) -> None:
        """The second half of building the view, apart so that no one turn of the window is long."""
        self.trend = trend = TargetTrend()
        trend.excluded_changed.connect(lambda periods: self._change(excluded=periods))
        self._splitter.addWidget(trend)
        self._splitter.setSizes([660, 340])
        self.setTabOrder(self.skipped, trend.restore)
        self.setTabOrder(trend.restore, trend.plot)

    def show_report(self, reading: ImportReport, record: Record, settings: Settings) -> None:
        """Show a file that was read, and the `record` of one of its qualities."""
        self._labs, self._data = len(record.labs), reading.data
        self.form.show_report(reading, record.plant.target, settings.reading)
        self.overview.setText(overview(reading))
        self.notes.setText("  ".join(reading.notes))
        self.notes.setVisible(bool(reading.notes))
        self.questions.show_questions(reading.questions)
        self.columns.show_columns(reading.columns)
        self.skipped.show_skipped(reading.skipped)
        count = sum(len(aside.lines) for aside in reading.skipped)
        self.tabs.setTabText(0, f"Columns ({len(reading.columns):,})")
        self.tabs.setTabText(1, f"Set aside ({count:,})")
        self.tabs.setTabEnabled(1, count > 0)
        self.trend.show_record(record)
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
        self.form.show_refusal(refusal, settings.reading)
        self.show_settings(settings)

    def show_settings(self, settings: Settings) -> None:
        """Show settings that were changed elsewhere."""
        self._settings = settings
        self.form.show_options(settings.reading)
        self.form.show_history(settings, self._labs)
        if self._labs:
            self.trend.show_settings(settings)
        self.reset.setEnabled(settings.reading != self._unguessed())

    def _lay_out(self) -> None:
        footer = row(STRETCH, self.reset, margin=(12, 6, 12, 10))
        side = card(column(widgets.scrolled(self.form), footer, spacing=0))
        side.setFixedWidth(_FORM_WIDTH)
        self.tabs.addTab(self.columns, "Columns")
        self.tabs.addTab(self.skipped, "Set aside")
        self.tabs.setDocumentMode(True)
        self.tabs.tabBar().setDrawBase(False)
        heading = row(self.overview, self.edit, grow=self.overview)
        parts = heading, self.notes, self.questions, self.tabs
        self._splitter = widgets.splitter(
            card(column(*parts, spacing=4, margin=10, grow=self.tabs))
        )
        self._pages.addWidget(self._splitter)
        self._pages.addWidget(card(column(self.refusal, STRETCH), ""))
        self.setLayout(row(side, self._pages))

    def _answer(self, option: str, value: str) -> None:
        said: dict[str, Any] = {option: value}
        self._read_with(replace(self._settings.reading, **said))

    def _edit_tags(self) -> None:
        if self._data and (options := edit_tags(self._data, self._settings.reading, self)):
            self._read_with(options)

    def _guess_again(self) -> None:
        self._read_with(self._unguessed())

    def _unguessed(self) -> ReadOptions:
        """No choices but the formulas and descriptions, unless the file is refused."""
        own = self._settings.reading if self._labs else ReadOptions()
        return ReadOptions(calc=own.calc, tag_details=own.tag_details)

    def _read_with(self, options: ReadOptions) -> None:
        self._change(reading=options)

    def _change(self, **changes: Any) -> None:
        if (settings := replace(self._settings, **changes)) != self._settings:
            self.show_settings(settings)
            self.settings_changed.emit(settings)
