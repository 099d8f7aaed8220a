"""A copy of unsaved work, kept in the user's folder and offered after a crash."""

import logging
import secrets
import shutil
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from tuyere.engine.core.log import user_folder
from tuyere.engine.core.progress import Progress, silent
from tuyere.gui.common.widgets import button, label, notice
from tuyere.gui.common.worker import Worker, explain
from tuyere.gui.study import jobs
from tuyere.gui.study.study import Study

_DELAY_MS = 2000  # after a change: the most work that a crash can lose, plus the time to write
_LONGEST_NAME = 50  # characters, within every system's limit

log = logging.getLogger(__name__)


class RecoveryFolder:
    """One window's folder for its copy, with a lock beside it that lasts as long as its process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = QLockFile(f"{path}.lock")
        self.lock.setStaleLockTime(0)  # only the end of its process frees it, never its age

    @property
    def copies(self) -> list[Path]:
        """The newest first. There are two only while one takes the other's place."""
        return sorted(self.path.glob("*.tuyere"), key=lambda copy: -copy.stat().st_mtime)

    def claim(self) -> bool:
        """Take the lock, unless a running window has it."""
        return self.lock.isLocked() or self.lock.tryLock(0)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)  # what stays is cleared at the next start
        self.lock.unlock()


class Recovery(QObject):
    """Keeps the copy in step with the study, on `worker`. `notice` offers a copy left behind."""

    def __init__(self, study: Study, worker: Worker, scratch: Path) -> None:
        super().__init__(study)
        self._study, self._worker, self._scratch = study, worker, scratch
        self._own = RecoveryFolder(user_folder() / "recovery" / secrets.token_hex(8))
        self._offered: list[RecoveryFolder] = []
        self._recovered: list[RecoveryFolder] = []
        self._copied_data: object = None
        self._copied_choices: object = None
        self._warned, self._allowed = False, True
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self.update_copy)
        self.words = label(wrap=True)
        self.recover = button("Recover", self._recover, "Open the study as it was", "primary")
        self.discard = button("Discard", self._discard, "Delete the unsaved changes")
        self.notice = notice(self.words, self.recover, self.discard, role="warning")
        study.run_changed.connect(self._schedule)

    def offer(self) -> None:
        """Look for copies whose windows have ended. One that is not answered is offered again."""
        for path in self._own.path.parent.glob("*/"):
            folder = RecoveryFolder(path)
            if path != self._own.path and folder.claim():
                self._offered.append(folder) if folder.copies else folder.remove()
        self._offered.sort(key=lambda folder: folder.copies[0].stat().st_mtime)
        self._show_offer()

    def set_allowed(self, allowed: bool) -> None:
        """The offer is kept from an operator, who must not discard an engineer's work."""
        self._allowed = allowed
        self.notice.setVisible(allowed and bool(self._offered))

    def update_copy(self) -> None:
        """Write the copy, or remove it once nothing is unsaved."""
        if self._worker.running("recovery"):
            self._timer.start()
        else:
            self._copied_choices = self._unsaved()
            self._worker.submit("recovery", self._job(), lambda _: None, self._warn, quiet=True)

    def close(self, keep: bool) -> None:
        """Leave a copy of unsaved work if asked to `keep` it. The worker must have been closed."""
        self._timer.stop()
        self._study.run_changed.disconnect(self._schedule)
        try:
            self._job()(silent) if keep else self._clear(self._recovered, silent)
        except Exception as error:
            explain(error)  # into the log: the window has gone
        for folder in (self._own, *self._offered, *self._recovered):
            folder.lock.unlock()

    def _unsaved(self) -> object:
        study = self._study
        return (study.choices, study.source, study.file) if study.modified else None

    def _schedule(self) -> None:
        if self._unsaved() != self._copied_choices and not self._timer.isActive():
            self._timer.start()

    def _job(self) -> partial[None]:
        study, replaced = self._study, list(self._recovered)
        if not (study.modified and study.source):
            return partial(self._clear, replaced)
        name = Path(str(study.place).replace("demo:", "demo-")).stem[:_LONGEST_NAME]
        copy, stamps = self._own.path / f"{name}.tuyere", study.subject and study.subject.stamps
        data = copy, study.source.path, study.choices.reading.lab_file, stamps
        return partial(self._write, copy, study.to_save(), study.file, data, replaced)

    def _write(
        self,
        copy: Path,
        saved: jobs.StudyToSave,
        file: Path | None,
        data: object,
        replaced: list[RecoveryFolder],
        progress: Progress,
    ) -> None:
        """On the worker. The data are packed once; after that only the choices are written."""
        self._own.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._own.claim()  # before the folder exists, or another window could clear it away
        self._own.path.mkdir(exist_ok=True)
        study = saved()
        study = replace(study, view=study.view | {"file": file and str(file)})
        jobs.write_study(copy, study, data == self._copied_data and copy.exists(), progress)
        self._copied_data = data
        for older in set(self._own.copies) - {copy}:
            older.unlink()
        self._drop(replaced)

    def _clear(self, replaced: list[RecoveryFolder], _: Progress) -> None:
        self._own.remove()
        self._drop(replaced)

    def _drop(self, replaced: list[RecoveryFolder]) -> None:
        """A recovered copy goes only once this window has its own, or needs none."""
        for folder in list(replaced):
            folder.remove()
            self._recovered.remove(folder)

    def _warn(self, why: str) -> None:
        if not self._warned:
            self._warned = True
            self._study.failed.emit(f"Unsaved changes would not survive a crash. {why}")

    def _show_offer(self) -> None:
        self.set_allowed(self._allowed)
        if self._offered and (copies := self._offered[-1].copies):
            when = datetime.fromtimestamp(copies[0].stat().st_mtime)
            words = f"Tuyere ended with unsaved changes to {copies[0].stem}"
            self.words.setText(f"{words}, last made at {when:%Y-%m-%d %H:%M}.")

    def _recover(self) -> None:
        folder = self._offered[-1]

        def recovered() -> None:
            log.info("Recovered unsaved changes from %s", folder.path)
            self._offered = [other for other in self._offered if other is not folder]
            self._recovered.append(folder)
            self._show_offer()

        for copy in folder.copies[:1]:
            self._study.open_saved(copy, self._scratch, recovered)

    def _discard(self) -> None:
        self._offered.pop().remove()
        self._show_offer()
