"""One opened record, the choices made for its qualities, and what is computed from the two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal
from PySide6.QtGui import QUndoStack

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.settings import Settings, Verdict
from tuyere.gui.common.worker import Worker
from tuyere.gui.study import jobs
from tuyere.gui.study.choices import StudyChoices, UndoStep
from tuyere.gui.study.export import export_study
from tuyere.gui.study.jobs import OpenRecord, RefusedFile, StudyEstimates

if TYPE_CHECKING:
    from tuyere.engine.evaluation.suggestions import Suggestions
    from tuyere.engine.project.config.setup import ProjectSetup
    from tuyere.engine.project.store.study_file import SavedStudy

_KEPT_QUALITIES = 4  # whose work is kept for turning back to them; each holds a copy of the tags


class Study(QObject):
    """The open study. `settings`, `subject` and `run` are those of the `quality` that is shown.

    Once Predict has been asked for, a change of settings recomputes with no further request.
    While the estimates are `in_view`, so do undo and turning to another quality.
    `opened` follows every change of `source`: is it another file, and is it about to be predicted?
    `file_changed` is set once the data file has been written to since it was read.
    `suggested` tells of new `suggestions`, which follow each finished run.
    `ask_to_replace` is given each act that would put another study in this one's place.
    """

    opened = Signal(bool, bool)
    settings_changed = Signal()
    run_changed = Signal()
    suggested = Signal()
    exported = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker, self.undo_stack = Worker(self), QUndoStack(self)
        self.source: OpenRecord | RefusedFile | None = None
        self.choices, self.quality = StudyChoices(), ""
        self.run: StudyEstimates | None = None
        self.suggestions: Suggestions | None = None
        self.file: Path | None = None
        self.file_changed = self.in_view = self._wanted = False
        self.ask_to_replace: Callable[[Callable[[], object]], object] = lambda act: act()
        self._saved: StudyChoices | None = self.choices
        self._origins: dict[str, str] = {}
        self._read_as = ReadOptions()
        self._last_whole: StudyEstimates | None = None
        self._kept: dict[str, OpenRecord] = {}
        self._retired: list[OpenRecord] = []
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._notice_change)
        self.worker.cancelled.connect(self._stopped)
        self.worker.failed.connect(self.failed)

    @property
    def subject(self) -> OpenRecord | None:
        return self.source if isinstance(self.source, OpenRecord) else None

    @property
    def data(self) -> PlantData | None:
        return self.subject.data if self.subject else None

    @property
    def qualities(self) -> tuple[str, ...]:
        return self.data.names if self.data else ()

    @property
    def settings(self) -> Settings:
        return self.choices.of(self.quality)

    @property
    def name(self) -> str:
        return self.file.name if self.file else self.source.name if self.source else ""

    @property
    def origin(self) -> str | None:
        """Where the data first came from. A saved study is read from copies of its files."""
        path = self.source.path if self.source else ""
        return self._origins.get(path, path) or None

    @property
    def lab_origin(self) -> str | None:
        path = self.choices.reading.lab_file
        return self._origins.get(path or "", path)

    @property
    def place(self) -> str | None:
        """The file that the user knows the study by: the saved one, or else the data."""
        return str(self.file) if self.file else self.origin

    @property
    def modified(self) -> bool:
        """Whether there are unsaved changes. A preview of a live project is never saved."""
        return self.origin is not None and self.choices != self._saved

    @property
    def computing(self) -> bool:
        return self.worker.running("predict")

    @property
    def ready(self) -> bool:
        """Whether `subject` is the quality shown, read as the settings now say."""
        held = self.subject and (self.subject.quality, self._read_as)
        return held == (self.quality, self.choices.reading)

    @property
    def outdated(self) -> str:
        """Why what is held is not what the settings would give, or nothing."""
        if self.worker.running("read") and not self.ready:
            same = self._read_as == self.choices.reading
            return f"Turning to {self.quality}" if same else "Reading the file again"
        if self.ready and (self.run is None or self.run.settings == self.settings):
            return ""
        return "Recomputing" if self.computing else "The settings have changed. Press Predict."

    @property
    def finished(self) -> bool:
        """Whether `run` is whole and up to date."""
        return self.run is not None and self.run.complete and not self.outdated

    def setup(self) -> "ProjectSetup":
        """The choices, as a project holds them."""
        return jobs.setup_of(self.choices)

    def open(self, path: str, options: ReadOptions, *, predict: bool = False) -> None:
        """Read another file. What is open stays open unless that succeeds, or can be repaired."""

        def take(source: OpenRecord | RefusedFile) -> None:
            guessed = options == ReadOptions()
            if isinstance(source, RefusedFile) and guessed and not source.other_options_may_help:
                self._fail(str(source.error))
            else:
                self._begin(source, StudyChoices((("", Settings(reading=options)),)), predict)

        work = partial(jobs.read_file, path, options, "", ())
        self.ask_to_replace(lambda: self.worker.submit("read", work, take, self._fail))

    def open_saved(
        self, path: Path, scratch: Path, on_recovered: Callable[[], object] | None = None
    ) -> None:
        """Open a saved study, whose data are unpacked in `scratch`, or recover unsaved work."""

        def take(opened: tuple["SavedStudy", OpenRecord | RefusedFile]) -> None:
            saved, source = opened
            choices = StudyChoices(tuple((q.name, q.settings) for q in saved.setup.qualities))
            file = saved.view.get("file") if on_recovered else str(path)
            predict = bool(saved.view.get("predicted"))
            self._begin(source, choices, predict, Path(file) if file else None, saved.origins)
            if on_recovered:
                self._saved = None
                on_recovered()
                self.run_changed.emit()

        work = partial(jobs.read_saved, path, scratch)
        self.ask_to_replace(lambda: self.worker.submit("read", work, take, self._fail))

    def adopt(
        self, name: str, data: PlantData, settings: Mapping[str, Settings], quality: str = ""
    ) -> None:
        """Study data that come from no file, with the settings of each of their qualities."""

        def take(subject: OpenRecord) -> None:
            self._begin(subject, StudyChoices(tuple(settings.items())), predict=True)

        work = partial(jobs.open_record, name, data, quality)
        self.ask_to_replace(lambda: self.worker.submit("read", work, take, self._fail))

    def to_save(self) -> jobs.StudyToSave:
        """The study as it now stands. Call the result on a worker: it loads the project's code."""
        assert self.source
        view = {"quality": self.quality, "predicted": self._wanted}
        return partial(jobs.saved_study, self.choices, self.source.path, view, self._origins)

    def mark_saved(self, file: Path | None, choices: StudyChoices) -> None:
        """Note that these choices are safe in `file`."""
        self.file, self._saved = file, choices
        self.run_changed.emit()

    def went_live(self) -> None:
        """Note that the choices, and the study's file, now belong to a live project."""
        self.mark_saved(None, self.choices)

    def reload(self, *, predict: bool = False) -> None:
        """Read the same file again. A quality that is new to the study is then shown."""
        if self.source and self.source.path:
            asked = self.source.path, self.choices.reading, self.quality, self.choices.names
            take = partial(self._take, new=False, predict=predict)
            self.worker.submit("read", partial(jobs.read_file, *asked), take, self._fail)
            self.worker.cancel("predict")
            self.run_changed.emit()

    def change(self, settings: Settings) -> None:
        """Take up these settings for the quality shown, as one step that can be undone."""
        choices = self.choices.with_settings(self.quality, settings)
        if choices != self.choices:
            self.undo_stack.push(UndoStep(self.choices, choices, self.quality, self._exchange))
            self._take_up(choices, self.quality, predict=False)

    def show_quality(self, name: str) -> None:
        if name != self.quality:
            self._take_up(self.choices, name, self.in_view)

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
        elif self.subject and self._read_as == self.choices.reading and not self.file_changed:
            self._turn(self.subject, predict=True)
        else:
            self.reload(predict=True)

    def learn_ahead(self) -> None:
        """Learn from the history while the user looks over the data, so that Predict is quick."""
        if self.subject and self.ready and not self._wanted:
            self.worker.when_idle("learn", partial(jobs.learn, self.subject, self.settings))

    def export(self, path: Path, in_use: Sequence[str | None] = ()) -> None:
        """Write every quality's estimates as CSV, never over its own files or those `in_use`."""
        if self.run and self.finished:
            own = self.place, self.origin, self.lab_origin
            work = partial(export_study, path, self.run, self.choices, (*own, *in_use))
            self.worker.submit(f"export {path}", work, self.exported.emit)
        else:
            self.failed.emit("The estimates are not up to date. Press Predict, then export again.")

    def close(self) -> None:
        """Stop all work, and wait for it."""
        self.worker.close()
        self._retire(keep=0)
        self._close_retired()

    def _begin(
        self,
        source: OpenRecord | RefusedFile,
        choices: StudyChoices,
        predict: bool,
        file: Path | None = None,
        origins: Mapping[str, str] = {},
    ) -> None:
        self.choices = self._saved = choices
        self.quality, self.file, self._origins = choices.names[0], file, dict(origins)
        self.undo_stack.clear()
        self._last_whole = None
        self._take(source, new=True, predict=predict)

    def _exchange(self, choices: StudyChoices, quality: str) -> StudyChoices:
        before = self.choices
        self._take_up(
            choices, quality if quality in choices.names else choices.names[0], self.in_view
        )
        return before

    def _take_up(self, choices: StudyChoices, quality: str, predict: bool) -> None:
        turned, read_anew = quality != self.quality, choices.reading != self.choices.reading
        self.choices, self.quality = choices, quality
        if read_anew or (turned and choices.reading != self._read_as):
            self.reload(predict=predict)
        elif turned and self.subject:
            self._turn(self.subject, predict)
        elif self._wanted:
            self._compute()
        self.settings_changed.emit()
        self.run_changed.emit()

    def _turn(self, subject: OpenRecord, predict: bool) -> None:
        """Go from `subject` to the quality that is to be shown."""
        work = partial(jobs.turn_to, self._kept.get(self.quality, subject), self.quality)
        take = partial(self._take, new=False, predict=predict)
        self.worker.submit("read", work, take, self._fail)
        self.worker.cancel("predict")

    def _compute(self) -> None:
        if self.subject and self.ready:
            self._wanted = True
            self.worker.cancel("learn")
            last, asked = self._last_whole, (self.subject, self.settings)
            work = partial(jobs.estimate, *asked, last.earlier_than(*asked) if last else None)
            self.worker.stream("predict", work, self._advance, self._finish, self._fail)
            self.run_changed.emit()

    def _take(self, source: OpenRecord | RefusedFile, *, new: bool, predict: bool) -> None:
        for kind in ("learn", "predict", "suggest"):
            self.worker.cancel(kind)
        if isinstance(source, OpenRecord) and source.data is self.data:
            self._kept.pop(source.quality, None)
            self._retire(keep=_KEPT_QUALITIES - 1)
        else:
            self._retire(keep=0)
            if self.file and self.file_changed and not new:
                self._saved = None  # the saved study holds the data as they were
        self.worker.submit("retire", lambda _: self._close_retired(), lambda _: None, quiet=True)
        self.source, self.run, self._read_as = source, None, self.choices.reading
        self._wanted, self.suggestions = False, None
        if isinstance(source, OpenRecord):
            fitted = self.choices.fitted_to(source.data, self.quality)
            if self._saved == self.choices:
                self._saved = fitted
            self.choices, self.quality = fitted, source.quality
            self._kept[source.quality] = source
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

    def _retire(self, keep: int) -> None:
        """Let go of all but the qualities last shown. The worker closes them, in its turn."""
        while len(self._kept) > keep:
            self._retired.append(self._kept.pop(next(iter(self._kept))))

    def _close_retired(self) -> None:
        while self._retired:
            self._retired.pop().analysis.close()

    def _advance(self, run: StudyEstimates) -> None:
        self.run = run
        self.run_changed.emit()

    def _finish(self) -> None:
        if self.run:
            self._last_whole = replace(self.run, complete=True)
            self._advance(self._last_whole)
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
