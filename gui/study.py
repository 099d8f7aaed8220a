"""One opened record, its settings, and what has been computed from the two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.errors import InputError
from tuyere.engine.evaluation.timeline import Timeline
from tuyere.engine.progress import Progress
from tuyere.engine.sensor.estimates import Estimates
from tuyere.engine.settings import Settings, Verdict
from tuyere.gui.worker import Worker

if TYPE_CHECKING:
    from tuyere.engine.data.reading import Reading
    from tuyere.engine.data.record import Record
    from tuyere.engine.sensor.analysis import Analysis

_ROWS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class Subject:
    """A record under study. It has a `reading` unless it was taken from the live sensor."""

    name: str
    path: str
    record: "Record"
    analysis: "Analysis"
    reading: "Reading | None" = None


@dataclass(frozen=True, eq=False)
class Refused:
    """A file that could not be read as the settings stand."""

    path: str
    error: InputError

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def mendable(self) -> bool:
        """Whether other options might get it read."""
        error = self.error
        return isinstance(error, Refusal) and bool(error.option or error.sheets or error.columns)


@dataclass(frozen=True, eq=False)
class Run:
    """The estimates so far for one subject and one value of the settings."""

    subject: Subject
    settings: Settings
    history_end: float
    estimates: Estimates
    complete: bool = False


class Study(QObject):
    """Once Predict has been asked for, a change of settings recomputes with no further request.

    `opened` follows every change of `source`: is it another file, and is it about to be predicted?
    `file_changed` is set once the file has been written to since it was read.
    """

    opened = Signal(bool, bool)
    settings_changed = Signal()
    run_changed = Signal()
    exported = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.source: Subject | Refused | None = None
        self.settings = Settings()
        self.run: Run | None = None
        self._read_as = ReadOptions()
        self._retired: list[Subject] = []
        self._wanted = False
        self.file_changed = False
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._notice_change)
        self.worker.cancelled.connect(self._stopped)
        self.worker.failed.connect(self.failed)

    @property
    def subject(self) -> Subject | None:
        return self.source if isinstance(self.source, Subject) else None

    @property
    def computing(self) -> bool:
        return self.worker.running("predict")

    @property
    def ready(self) -> bool:
        """Whether `subject` was read as the settings now say."""
        return self.subject is not None and self._read_as == self.settings.reading

    @property
    def outdated(self) -> str:
        """Why what is held is not what the settings would give, or nothing."""
        if self.worker.running("read") and not self.ready:
            return "Reading the file again"
        if self.ready and (self.run is None or self.run.settings == self.settings):
            return ""
        return "Recomputing" if self.computing else "The settings have changed. Press Predict."

    @property
    def finished(self) -> bool:
        """Whether `run` is whole and up to date."""
        return self.run is not None and self.run.complete and not self.outdated

    def open(self, path: str, *, predict: bool = False) -> None:
        """Read another file. What is open stays open unless that succeeds, or can be repaired."""

        def take(source: Subject | Refused) -> None:
            if isinstance(source, Refused) and not source.mendable:
                self._fail(str(source.error))
            else:
                self.settings = Settings()
                self._take(source, new=True, predict=predict)

        self.worker.submit("read", partial(_read, path, ReadOptions()), take, self._fail)

    def adopt(self, name: str, record: "Record", settings: Settings) -> None:
        """Study a record that comes from no file."""

        def take(subject: Subject) -> None:
            self.settings = settings
            self._take(subject, new=True, predict=True)

        self.worker.submit("read", lambda _: _subject(name, "", record), take, self._fail)

    def reload(self, *, predict: bool = False) -> None:
        """Read the same file again."""
        if self.source and self.source.path:
            work = partial(_read, self.source.path, self.settings.reading)
            take = partial(self._take, new=False, predict=predict)
            self.worker.submit("read", work, take, self._fail)
            self.worker.cancel("predict")
            self.run_changed.emit()

    def change(self, settings: Settings) -> None:
        """Take up these settings."""
        before, self.settings = self.settings, settings
        if settings == before:
            return
        if settings.reading != before.reading:
            self.reload()
        elif self._wanted:
            self._compute()
        self.settings_changed.emit()
        self.run_changed.emit()

    def give_verdict(self, verdict: Verdict) -> None:
        """Accept or reject a lab result, in place of any earlier word on it."""
        verdicts = (*self.verdicts_without(verdict.drawn, verdict.value), verdict)
        self.change(replace(self.settings, verdicts=verdicts))

    def verdicts_without(self, drawn: float, value: float) -> tuple[Verdict, ...]:
        """The verdicts on all lab results but this one."""
        return tuple(v for v in self.settings.verdicts if (v.drawn, v.value) != (drawn, value))

    def predict(self) -> None:
        """Compute the estimates, reading the file first if need be."""
        if self.ready and not self.file_changed:
            self._compute()
        else:
            self.reload(predict=True)

    def export(self, path: Path, in_use: Sequence[str | None] = ()) -> None:
        """Write the finished run as CSV, never over its own files or those `in_use`."""
        if self.run and self.finished:
            work = partial(_export, path, self.run, in_use)
            self.worker.submit(f"export {path}", work, self.exported.emit)
        else:
            self.failed.emit("The estimates are not up to date. Press Predict, then export again.")

    def close(self) -> None:
        """Stop all work, and wait for it."""
        self.worker.close()
        self._retire()
        self._close_retired()

    def _compute(self) -> None:
        if self.subject and self.ready:
            self._wanted = True
            work = partial(_predict, self.subject, self.settings)
            self.worker.stream("predict", work, self._advance, self._finish, self._fail)
            self.run_changed.emit()

    def _take(self, source: Subject | Refused, *, new: bool, predict: bool) -> None:
        self.worker.cancel("predict")
        self._retire()
        self.worker.submit("retire", lambda _: self._close_retired(), lambda _: None, quiet=True)
        self.source, self.run, self._read_as = source, None, self.settings.reading
        self._wanted = self.file_changed = False
        if isinstance(source, Subject):  # a rule on what is no longer a tag could not be undone
            tags = {tag.name for tag in source.record.plant.tags}
            rules = tuple(rule for rule in self.settings.rules if rule.name in tags)
            self.settings = replace(self.settings, rules=rules)
        if watched := self._watcher.files():
            self._watcher.removePaths(watched)
        for file in (source.path, self.settings.reading.lab_file):
            if file and Path(file).is_file():
                self._watcher.addPath(file)
        self.opened.emit(new, predict)
        self.settings_changed.emit()
        if predict:
            self._compute()
        self.run_changed.emit()

    def _retire(self) -> None:
        if self.subject:
            self._retired.append(self.subject)

    def _close_retired(self) -> None:
        while self._retired:
            self._retired.pop().analysis.close()

    def _advance(self, run: Run) -> None:
        self.run = run
        self.run_changed.emit()

    def _finish(self) -> None:
        if self.run:
            self._advance(replace(self.run, complete=True))

    def _fail(self, message: str) -> None:
        self.failed.emit(message)
        self.run_changed.emit()

    def _stopped(self, kind: str) -> None:
        if kind in ("read", "predict"):
            self.run_changed.emit()

    def _notice_change(self) -> None:
        if not self.file_changed:
            self.file_changed = True
            self.run_changed.emit()


def _subject(name: str, path: str, record: "Record", reading: "Reading | None" = None) -> Subject:
    from tuyere.engine.sensor.analysis import Analysis

    return Subject(name, path, record, Analysis(record), reading)


def _read(path: str, options: ReadOptions, progress: Progress) -> Subject | Refused:
    progress(0, "Opening")
    from tuyere.engine.data.reader import read

    try:
        reading = read(path, options, progress)
    except InputError as error:
        return Refused(path, error.with_traceback(None))
    return _subject(reading.name, path, reading.record, reading)


def _predict(subject: Subject, settings: Settings, progress: Progress) -> Iterator[Run]:
    from tuyere.engine.sensor.history import history_end

    end, timeline, rows = history_end(subject.record, settings), Timeline(), 0
    for part in subject.analysis.run(settings, progress):
        if len(part):
            rows += len(part)
            yield Run(subject, settings, end, timeline.append(part))
    if not rows:
        raise InputError("No rows follow the history. Choose a shorter history in the Data view.")


def _export(path: Path, run: Run, in_use: Sequence[str | None], progress: Progress) -> str:
    from tuyere.engine.export import atomic_write, write_estimates

    rows, inputs = run.estimates, (run.subject.path, run.settings.reading.lab_file, *in_use)
    with (
        atomic_write(path, protect=inputs) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as stream,
    ):
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            progress(first / len(rows), f"Writing {path.name}")
            part = rows[first : first + _ROWS_AT_ONCE]
            write_estimates(part, run.subject.record.plant, stream, header=not first)
    return f"Saved {len(rows):,} estimates to {path}"
