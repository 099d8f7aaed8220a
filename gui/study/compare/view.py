"""The Compare view: which model to trust on this record."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Record
from tuyere.engine.evaluation.comparison import Comparison, compare
from tuyere.engine.evaluation.findings import conclusion, method
from tuyere.engine.evaluation.plan import PROTOCOLS, Plan
from tuyere.engine.settings import Settings
from tuyere.gui.common import widgets
from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.study.compare.controls import PlanControls
from tuyere.gui.study.compare.figure_tabs import FigureTabs
from tuyere.gui.study.compare.figures import FigureChoice
from tuyere.gui.study.compare.report import save_report
from tuyere.gui.study.compare.table import SCORE_SETS, ModelTable


@dataclass(frozen=True, eq=False)
class _ComparedRecord:
    record: Record
    settings: Settings
    name: str
    path: str | None


class CompareView(QWidget):
    """The Compare view. `model_chosen` gives the key of the model wanted in the sensor."""

    model_chosen = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.comparison: Comparison | None = None
        self._subject: _ComparedRecord | None = None
        self.controls, self.table, self.figures = PlanControls(), ModelTable(), FigureTabs()
        self.banner, self.job_bar = widgets.Banner(), JobBar(self.worker)
        self.run_button = button("Compare", self.run, "Score the models (Ctrl+R)", "primary")
        self.report_button = button(
            "Save report…", self.ask_report, "One page with the table and figures (Ctrl+Shift+R)"
        )
        self.conclusion, self.method = (label("", role, wrap=True) for role in ("heading", "muted"))
        changed = label("The choices or settings have changed since these results. Click Compare.")
        self.outdated = widgets.notice(changed, role="warning")
        self._heading, self.invitation = (label("", role, wrap=True) for role in ("large", "muted"))
        self.score_set = named(QComboBox(), "Scores shown", "The report has them all")
        self.score_set.addItems(list(SCORE_SETS))
        self._lay_out()
        self.score_set.currentTextChanged.connect(self.table.show_scores)
        self.worker.failed.connect(self.banner.say)
        self.worker.busy_changed.connect(self._show_state)
        self.controls.changed.connect(self._show_state)
        self.table.chosen.connect(self.model_chosen)
        self.table.shown_changed.connect(self._show_figures)
        for keys, action in (("Ctrl+R", self.run_button), ("Ctrl+Shift+R", self.report_button)):
            QShortcut(QKeySequence(keys), self).activated.connect(action.click)
        self._escape = QShortcut(QKeySequence("Esc"), self)
        self._escape.activated.connect(self.worker.cancel)
        self._escape.activatedAmbiguously.connect(self.worker.cancel)  # the window is busy too
        self._show_state()

    def set_record(
        self, record: Record | None, settings: Settings, name: str, path: str | None = None
    ) -> None:
        """Say what is to be compared. What was found on another record is dropped."""
        if not self._subject or self._subject.record is not record:
            self.worker.cancel("compare")
            self.comparison = None
            self.banner.hide()
        self._subject = None if record is None else _ComparedRecord(record, settings, name, path)
        self.table.show_in_use(settings.model)
        self.figures.set_excluded(settings.excluded)
        self._show_state()

    def run(self) -> None:
        """Compare in other processes, which leave the window and a live sensor undisturbed."""
        if self._subject is None:
            return
        try:
            work = partial(compare, self._subject.record, *self._request(self._subject), apart=True)
        except InputError as error:
            self.banner.say(str(error))
        else:
            self.banner.hide()
            self.worker.submit("compare", work, self._show_comparison)

    def ask_report(self) -> None:
        """Ask where to save the report."""
        name = widgets.name_beside(self._subject.path if self._subject else None, "comparison.html")
        if path := widgets.ask_save_path(self, "Save report", name, "Web page (*.html)"):
            self.write_report(path)

    def write_report(self, path: Path) -> None:
        if self._subject and self.comparison:
            inputs = self._subject.path, self._subject.settings.reading.lab_file
            self.worker.submit(
                "report",
                partial(save_report, self.comparison, self._subject.name, path, inputs),
                lambda _: self.banner.say(f"The report is saved as {path}.", "notice"),
            )

    def shutdown(self) -> None:
        """End any work under way. Call this before the view is destroyed."""
        self.worker.close()

    def _request(self, subject: _ComparedRecord) -> tuple[Settings, Plan]:
        """The sensor's own model has no bearing on a comparison."""
        train = self.controls.history.value() or subject.settings.train
        return replace(subject.settings, model="auto", train=train), self.controls.plan()

    def _show_comparison(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.conclusion.setText(conclusion(comparison))
        self.method.setText(" ".join(method(comparison)))
        self.table.show_comparison(comparison)
        self._show_state()
        room = self._splitter.height()
        rows = min(self.table.height_needed(), room * 2 // 5)
        self._splitter.setSizes([rows, room - rows - self._splitter.handleWidth()])
        self._show_figures()

    def _show_figures(self) -> None:
        if self.comparison:
            focus = self.table.focus
            self.figures.show_figures(
                self.comparison, FigureChoice(self.table.ticked or (focus,), focus)
            )

    def _show_state(self) -> None:
        self.run_button.setEnabled(self._subject is not None)
        self.report_button.setEnabled(self.comparison is not None)
        self._escape.setEnabled(self.worker.busy)
        self._pages.setCurrentIndex(self.comparison is not None)
        self.outdated.setVisible(self._is_outdated())
        asking = "Choose a protocol and the models, then click Compare."
        self._heading.setText("Comparing…" if self.worker.busy else asking)
        about = PROTOCOLS[self.controls.protocol.currentData()].about
        self.invitation.setText(about if self._subject else "Open a record first.")

    def _is_outdated(self) -> bool:
        if self.comparison is None or self._subject is None:
            return False
        try:
            return self._request(self._subject) != (self.comparison.settings, self.comparison.plan)
        except InputError:
            return True

    def _lay_out(self) -> None:
        self.job_bar.bar.setFixedWidth(60)
        buttons = row(self.run_button, self.report_button)
        side = card(
            column(widgets.scrolled(self.controls), self.job_bar, buttons, spacing=6, margin=10)
        )
        side.setFixedWidth(self.controls.minimumSizeHint().width() + 36)
        for words in (self._heading, self.invitation):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._splitter = widgets.splitter(self.table, self.figures)
        self._splitter.setStretchFactor(1, 1)
        basis = row(self.method, self.score_set, grow=self.method)
        basis.setAlignment(self.score_set, Qt.AlignmentFlag.AlignBottom)
        parts = self.outdated, self.conclusion, basis, self._splitter
        invitation = column(STRETCH, self._heading, self.invitation, STRETCH, margin=60)
        self._pages = QStackedWidget()
        self._pages.addWidget(card(invitation))
        self._pages.addWidget(card(column(*parts, spacing=4, grow=self._splitter), ""))
        self.setLayout(row(side, column(self.banner, self._pages, grow=self._pages)))
        self.setFocusProxy(self.controls.protocol)
