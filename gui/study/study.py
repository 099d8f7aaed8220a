"""One opened record, its settings, and what has been computed from the two."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.settings import Settings, TagRule, Verdict
from tuyere.gui.common.worker import Worker
from tuyere.gui.study import jobs
from tuyere.gui.study.jobs import OpenRecord, RefusedFile, StudyEstimates

if TYPE_CHECKING:
    from tuyere.engine.evaluation.suggestions import Suggestions


class Study(QObject):
    """Once Predict has been asked for, a change of settings recomputes with no further request.

    `opened` follows every change of `source`: is it another file, and is it about to be predicted?
    `file_changed` is set once the file has been written to since it was read.
    `suggested` tells of new `suggestions`, which follow each finished run.
    """

    opened = Signal(bool, bool)
    settings_changed = Signal()
    run_changed = Signal()
    suggested = Signal()
    exported = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.source: OpenRecord | RefusedFile | None = None
        self.settings = Settings()
        self.run: StudyEstimates | None = None
        self.suggestions: Suggestions | None = None
        self._target = ""
        self._read_as = ReadOptions()
        self._retired: list[OpenRecord] = []
        self._wanted = False
        self.file_changed = False
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._notice_change)
        self.worker.cancelled.connect(self._stopped)
        self.worker.failed.connect(self.failed)

    @property
    def subject(self) -> OpenRecord | None:
        return self.source if isinstance(self.source, OpenRecord) else None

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

    def open(self, path: str, options: ReadOptions, *, predict: bool = False) -> None:
        """Read another file. What is open stays open unless that succeeds, or can be repaired."""

        def take(source: OpenRecord | RefusedFile) -> None:
            if (
                isinstance(source, RefusedFile)
                and not source.other_options_may_help
                and options == ReadOptions()
            ):
                self._fail(str(source.error))
            else:
                self.settings = Settings(reading=options)
                self._take(source, new=True, predict=predict)

        self.worker.submit("read", partial(jobs.read_file, path, options), take, self._fail)

    def adopt(self, name: str, record: Record, settings: Settings) -> None:
        """Study a record that comes from no file."""

        def take(subject: OpenRecord) -> None:
            self.settings = settings
            self._take(subject, new=True, predict=True)

        self.worker.submit("read", lambda _: jobs.subject_of(name, record), take, self._fail)

    def reload(self, *, predict: bool = False) -> None:
        """Read the same file again."""
        if self.source and self.source.path:
            work = partial(jobs.read_file, self.source.path, self.settings.reading)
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
            work = partial(jobs.export_run, path, self.run, in_use)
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
            work = partial(jobs.estimate, self.subject, self.settings)
            self.worker.stream("predict", work, self._advance, self._finish, self._fail)
            self.run_changed.emit()

    def _take(self, source: OpenRecord | RefusedFile, *, new: bool, predict: bool) -> None:
        self.worker.cancel("predict")
        self.worker.cancel("suggest")
        self._retire()
        self.worker.submit("retire", lambda _: self._close_retired(), lambda _: None, quiet=True)
        self.source, self.run, self._read_as = source, None, self.settings.reading
        self._wanted, self.suggestions = False, None
        if isinstance(source, OpenRecord):
            plant = source.record.plant
            if not new and plant.target != self._target:
                self.settings = _for_another_target(self.settings)
            self.settings, self._target = _for_tags_of(plant, self.settings), plant.target
        self._watch(source)
        self.opened.emit(new, predict)
        self.settings_changed.emit()
        if predict:
            self._compute()
        self.run_changed.emit()

    def _watch(self, source: OpenRecord | RefusedFile) -> None:
        """The watcher hears of later writes, and the stamps tell of one during the reading."""
        if watched := self._watcher.files():
            self._watcher.removePaths(watched)
        for file in (source.path, self._read_as.lab_file):
            if file and Path(file).is_file():
                self._watcher.addPath(file)
        before = source.stamps if isinstance(source, OpenRecord) else ()
        self.file_changed = bool(before) and before != jobs.stamps(source.path, self._read_as)

    def _retire(self) -> None:
        if self.subject:
            self._retired.append(self.subject)

    def _close_retired(self) -> None:
        while self._retired:
            self._retired.pop().analysis.close()

    def _advance(self, run: StudyEstimates) -> None:
        self.run = run
        self.run_changed.emit()

    def _finish(self) -> None:
        if self.run:
            self._advance(replace(self.run, complete=True))
            work = partial(jobs.suggestions, self.run.subject, self.run.settings)
            self.worker.submit("suggest", work, self._take_suggestions, quiet=True)

    def _take_suggestions(self, suggestions: "Suggestions") -> None:
        self.suggestions = suggestions
        self.suggested.emit()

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


def _for_another_target(settings: Settings) -> Settings:
    """Without the verdicts, bounds, delays and weights, which were about the old target."""
    rules = tuple(TagRule(rule.name, excluded=True) for rule in settings.rules if rule.excluded)
    return replace(settings, verdicts=(), bounds=(None, None), rules=rules)


def _for_tags_of(plant: Plant, settings: Settings) -> Settings:
    """Without what was said of a column that is no longer a tag."""
    tags, running = {tag.name for tag in plant.tags}, settings.running
    rules = tuple(rule for rule in settings.rules if rule.name in tags)
    running = running if running and running.tag in tags else None
    return replace(settings, rules=rules, running=running)
