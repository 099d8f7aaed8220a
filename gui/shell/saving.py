"""Save and Save as, and the question before unsaved changes are lost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from tuyere.engine.core.progress import Progress
from tuyere.gui.common.widgets import ask_save_path
from tuyere.gui.common.worker import Worker
from tuyere.gui.shell.recovery import Recovery
from tuyere.gui.study import jobs
from tuyere.gui.study.study import Study

SUFFIX = ".tuyere"
Act = Callable[[], object]


class StudySaver(QObject):
    """Saves the study on a worker of its own, which neither waits for Predict nor is cancelled.

    The data of the studies that are opened are unpacked in `scratch`. `saved` gives the path.
    """

    saved = Signal(str)

    def __init__(self, window: QWidget, study: Study) -> None:
        super().__init__(window)
        self._window, self._study = window, study
        self.worker = Worker(self)
        self._scratch = TemporaryDirectory(prefix="tuyere-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.recovery = Recovery(study, self.worker, self.scratch)
        self._after_saving: Act | None = None
        self._saved_data: object = None
        self._begun = 0
        self._closed = False
        study.ask_to_replace = lambda act: self.may_leave(act) and act()
        study.opened.connect(self._count_study)

    @property
    def saving(self) -> bool:
        return self.worker.running("save")

    def save(self) -> bool:
        """Begin to save in the study's file, or ask for one. False if the user gave none."""
        return self._write(self._study.file) if self._study.file else self.save_as()

    def save_as(self) -> bool:
        name = Path(str(self._study.place).replace("demo:", "demo-")).with_suffix(SUFFIX)
        if not name.parent.is_dir():  # the data came from another computer
            name = Path(name.name)
        path = ask_save_path(
            self._window, "Save the study", str(name), f"Tuyere project (*{SUFFIX})"
        )
        if path and path.suffix.lower() != SUFFIX:
            path = path.with_name(path.name + SUFFIX)
            if path.exists():  # the dialog asked about another name
                self._study.failed.emit(f"{path} exists already. Choose it, or another name.")
                return False
        return path is not None and self._write(path)

    def may_leave(self, later: Act) -> bool:
        """Whether the study may be left now. If it is being saved first, `later` follows that."""
        if not self.saving:
            answer = self._ask() if self._study.modified else QMessageBox.StandardButton.Discard
            if answer != QMessageBox.StandardButton.Save or not self.save():
                return answer == QMessageBox.StandardButton.Discard
        self._after_saving = later
        return False

    def close(self, *, keep_unsaved: bool) -> None:
        """Stop, and perhaps leave unsaved changes to be offered at the next start."""
        if not self._closed:
            self._closed = True
            self.worker.close()
            self.recovery.close(keep_unsaved)
            self._scratch.cleanup()

    def _ask(self) -> int:
        buttons = QMessageBox.StandardButton
        words = f"Save the changes to {self._study.name}?"
        choices = buttons.Save | buttons.Discard | buttons.Cancel
        box = QMessageBox(
            QMessageBox.Icon.Question, "Unsaved changes", words, choices, self._window
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setInformativeText("A saved study holds its data and all your choices.")
        box.setDefaultButton(buttons.Save)
        answer = box.exec()
        box.deleteLater()
        return answer

    def _write(self, path: Path) -> bool:
        """A data file that has changed on disk is not taken in place of the data last saved."""
        study, saved, begun = self._study, self._study.to_save(), self._begun
        choices, changed = study.choices, study.file_changed
        data = path, study.subject and study.subject.stamps, choices.reading.lab_file
        only_choices = changed and data == self._saved_data

        def work(progress: Progress) -> None:
            jobs.write_study(path, saved(), only_choices, progress)

        def done(_: None) -> None:
            later, self._after_saving = self._after_saving, None
            if begun == self._begun:
                self._saved_data = data
                if changed and not only_choices:  # show the data that were saved
                    study.file_changed = False
                    study.reload(predict=study.in_view)
                study.mark_saved(path, choices)
            self.saved.emit(str(path))
            if later and (not study.modified or self.may_leave(later)):
                later()

        self.worker.submit("save", work, done, partial(self._fail, path))
        return True

    def _fail(self, path: Path, why: str) -> None:
        self._after_saving = None
        self._study.failed.emit(f"{path.name} was not saved. {why}")

    def _count_study(self, new: bool) -> None:
        """So that a save that ends late is not credited to the next study."""
        self._begun += new
