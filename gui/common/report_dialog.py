"""The dialog in which a report is chosen, made and saved."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLayout, QLineEdit, QWidget

from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.progress import Progress
from tuyere.engine.reports.request import KINDS, Report, ReportRequest
from tuyere.gui.common import widgets
from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import STRETCH, Banner, button, column, label, named, row
from tuyere.gui.common.worker import Worker

MakeReport = Callable[[ReportRequest, Progress], Report]

_LEAST_WIDTH = 480  # room for a verdict on one line
_WORDS = {  # what each kind holds, and where it starts unless a start is given
    "sign-off": (
        "Whether the estimate is good enough to use, with the evidence and a place to sign.",
        "The end of the history",
    ),
    "monthly": (
        "How the estimates did as they were shown: control charts, alarms and what to do next.",
        "A month before the end",
    ),
    "shift": ("The shift's trend, lab results, alarms and notes.", "12 hours before the end"),
}
_DATES = "On the plant's clock. If the record has no clock, give a row number."


class ReportDialog(QDialog):
    """It blocks nothing. `make` runs on the dialog's own worker, and `saved` gives the page's path.

    The name offered lies beside `place`. The files in `protect` are never written over.
    """

    saved = Signal(str)

    def __init__(
        self,
        parent: QWidget,
        make: MakeReport,
        *,
        kinds: Sequence[str],
        qualities: Sequence[str],
        place: str | None,
        protect: Sequence[str | Path | None],
    ) -> None:
        super().__init__(parent.window())  # a view may be deleted while the worker runs
        parent.window().installEventFilter(self)
        self._make, self._place, self._protect = make, place, tuple(protect)
        self.report: Report | None = None  # the last that was written
        self._written: Path | None = None
        self.worker, self.banner, self.about = Worker(self), Banner(), label("", "muted", wrap=True)
        self.kind, self.quality = named(QComboBox(), "Report"), named(QComboBox(), "Quality")
        for kind in kinds:
            self.kind.addItem(KINDS[kind], kind)
        for name in ("", *qualities):
            self.quality.addItem(name or "All qualities", name)
        self.start = named(QLineEdit(), "From", _DATES)
        self.end = named(QLineEdit(placeholderText="The last row"), "To", _DATES)
        self.save_button = button("&Save…", self.ask_path, "Make the report", "primary")
        self.open_button = button("&Open", self._open, "Read or print it in the web browser")
        self.save_button.setDefault(True)
        self._lay_out(several_kinds=len(kinds) > 1, several_qualities=len(qualities) > 1)
        self.kind.currentIndexChanged.connect(self._show_state)
        self.worker.busy_changed.connect(self._show_state)
        self.worker.failed.connect(self._say)
        self.finished.connect(self._end)
        self._show_state()

    def request(self) -> ReportRequest:
        period = self.start.text(), self.end.text()
        return ReportRequest(self.kind.currentData(), *period, self.quality.currentData())

    def ask_path(self) -> None:
        name = widgets.name_beside(self._place, f"{self.kind.currentData()}.html")
        if path := widgets.ask_save_path(self, "Save report", name, "Web page (*.html)"):
            self.write(path)

    def write(self, path: Path) -> None:
        self.banner.hide()
        work = partial(_write, self._make, self.request(), path, self._protect)
        self.worker.submit("report", work, partial(self._show_written, path))

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        """The worker must stop when the window is closed, though not when it is minimised."""
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.reject()
        return False

    def _show_written(self, path: Path, report: Report) -> None:
        self.report, self._written = report, path
        self._say(f"{report.summary}\nSaved as {path}", "notice")
        self._show_state()
        self.open_button.setFocus()
        self.saved.emit(str(path))

    def _say(self, text: str, role: str = "error") -> None:
        """A layout's least size does not count wrapped lines, so the dialog makes room for them."""
        self.banner.say(text, role)
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def _open(self) -> None:
        if self._written:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._written.resolve()))

    def _show_state(self) -> None:
        about, start = _WORDS[self.kind.currentData()]
        self.about.setText(f"{about} It is one web page, which can be printed or sent.")
        self.start.setPlaceholderText(start)
        self.save_button.setEnabled(not self.worker.busy)
        self.open_button.setEnabled(self._written is not None)

    def _end(self) -> None:
        self.worker.close()
        self.deleteLater()

    def _lay_out(self, several_kinds: bool, several_qualities: bool) -> None:
        self.setWindowTitle("Report" if several_kinds else f"{self.kind.currentText()} report")
        form = QFormLayout(verticalSpacing=6)
        fields = {
            "&Report": self.kind,
            "&Quality": self.quality,
            "&From": self.start,
            "&To": self.end,
        }
        for name, field in fields.items():
            form.addRow(name, field)
        form.setRowVisible(self.kind, several_kinds)
        form.setRowVisible(self.quality, several_qualities)
        form.addRow("", label("Such as 2024-03-31, or 2024-03-31 06:00", "muted"))
        self.about.setMinimumWidth(_LEAST_WIDTH)
        foot = row(STRETCH, self.save_button, self.open_button, button("Close", self.reject))
        layout = column(
            self.about, form, self.banner, STRETCH, JobBar(self.worker), foot, margin=14
        )
        layout.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        self.setLayout(layout)


def _write(
    make: MakeReport,
    request: ReportRequest,
    path: Path,
    protect: Sequence[str | Path | None],
    progress: Progress,
) -> Report:
    with atomic_write(path, protect=protect) as scratch:
        report = make(request, progress)
        progress(1.0, "Saving")  # a report that was cancelled replaces no file
        scratch.write_text(report.html, encoding="utf-8")
    return report
