"""What a study has its worker do, and the results."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.evaluation.timeline import GrowingArray, Timeline
from tuyere.engine.settings import Settings
from tuyere.gui.study.choices import StudyChoices

if TYPE_CHECKING:
    from tuyere.engine.data.import_report import ImportReport
    from tuyere.engine.evaluation.suggestions import Suggestions
    from tuyere.engine.evaluation.tuning import ErrorMap
    from tuyere.engine.project.config.setup import ProjectSetup
    from tuyere.engine.project.store.study_file import SavedStudy
    from tuyere.engine.sensor.analysis import Analysis

Stamps = tuple[tuple[int, int] | None, ...]
StudyToSave = Callable[[], "SavedStudy"]


@dataclass(frozen=True, eq=False)
class OpenRecord:
    """One quality's `record` of the `data`, with a `reading` unless they are a live project's.

    `stamps` are those that its files had before they were read.
    """

    name: str
    path: str
    data: PlantData
    record: Record
    analysis: "Analysis"
    reading: "ImportReport | None" = None
    stamps: Stamps = ()

    @property
    def quality(self) -> str:
        return self.record.plant.target


@dataclass(frozen=True, eq=False)
class RefusedFile:
    """A file that could not be read as the settings stand."""

    path: str
    error: InputError

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def other_options_may_help(self) -> bool:
        error = self.error
        return isinstance(error, UnreadableFileError) and bool(
            error.option or error.sheets or error.columns
        )


@dataclass(frozen=True, eq=False)
class StudyEstimates:
    """The estimates so far for one subject and one value of the settings.

    `earlier` are the whole estimates of the same quality, from before the last change, and
    `ghosts` their curves on the rows of these, where they differ.
    """

    subject: OpenRecord
    settings: Settings
    history_end: float
    estimates: Estimates
    earlier: Estimates | None
    ghosts: dict[str, Floats]
    complete: bool = False

    def earlier_than(self, subject: OpenRecord, settings: Settings) -> Estimates | None:
        """The `earlier` of a run that follows this whole one."""
        if subject.quality != self.subject.quality:
            return None
        return self.earlier if settings == self.settings else self.estimates


def stamps(path: str, options: ReadOptions) -> Stamps:
    """When the data file and its lab file were last written, and their sizes."""

    def stamp(file: str) -> tuple[int, int] | None:
        try:
            status = Path(file).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    return tuple(stamp(file) for file in (path, options.lab_file) if file)


def open_record(name: str, data: PlantData, quality: str, _: Progress) -> OpenRecord:
    """This quality of the data, or else the first."""
    from tuyere.engine.sensor.analysis import Analysis

    record = data.record(quality if quality in data.names else "")
    return OpenRecord(name, "", data, record, Analysis(record, fan=True))


def turn_to(subject: OpenRecord, quality: str, progress: Progress) -> OpenRecord:
    """Another quality of the same data."""
    if subject.quality == quality:
        return subject
    other = open_record(subject.name, subject.data, quality, progress)
    return replace(subject, record=other.record, analysis=other.analysis)


def read_file(
    path: str, options: ReadOptions, quality: str, known: Sequence[str], progress: Progress
) -> OpenRecord | RefusedFile:
    """A file's first quality that is not among those `known`, or else `quality`."""
    progress(0, "Opening")
    from tuyere.engine.records import read

    before = stamps(path, options)
    try:
        reading = read(path, options, progress)
    except InputError as error:
        return RefusedFile(path, error.with_traceback(None))
    shown = next((name for name in reading.data.names if name not in known), quality)
    subject = open_record(reading.name, reading.data, shown, progress)
    return replace(subject, path=path, reading=reading, stamps=before)


def is_live_project(path: Path, _: Progress) -> bool:
    from tuyere.engine.project.store.project_file import is_live

    return is_live(path)


def read_saved(
    path: Path, scratch: Path, progress: Progress
) -> tuple["SavedStudy", OpenRecord | RefusedFile]:
    from tuyere.engine.project.store.study_file import open_study

    saved = open_study(path, scratch, progress)
    setup, quality = saved.setup, str(saved.view.get("quality"))
    return saved, read_file(saved.path, setup.reading, quality, setup.names, progress)


def setup_of(choices: StudyChoices) -> "ProjectSetup":
    from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup

    return ProjectSetup(choices.reading, tuple(QualitySetup(*each) for each in choices.by_quality))


def saved_study(
    choices: StudyChoices, path: str, view: dict[str, Any], origins: Mapping[str, str]
) -> "SavedStudy":
    from tuyere.engine.project.store.study_file import SavedStudy

    return SavedStudy(setup_of(choices), path, view, dict(origins))


def write_study(path: Path, study: "SavedStudy", only_choices: bool, progress: Progress) -> None:
    from tuyere.engine.project.store.study_file import save_choices, save_study

    if only_choices:
        save_choices(path, study)
    else:
        save_study(path, study, progress)


def estimate(
    subject: OpenRecord, settings: Settings, earlier: Estimates | None, progress: Progress
) -> Iterator[StudyEstimates]:
    from tuyere.engine.evaluation.changes import earlier_curves
    from tuyere.engine.sensor.history import history_end

    end, timeline, rows = history_end(subject.record, settings), Timeline(), 0
    columns: dict[str, GrowingArray] = defaultdict(GrowingArray)
    for part in subject.analysis.run(settings, progress):
        if len(part):
            rows += len(part)
            then = earlier_curves(part, earlier) if earlier else {}
            ghosts = {name: columns[name].append(curve) for name, curve in then.items()}
            yield StudyEstimates(subject, settings, end, timeline.append(part), earlier, ghosts)
    if not rows:
        raise InputError("No rows follow the history. Choose a shorter history in the Data view.")


def learn(subject: OpenRecord, settings: Settings, progress: Progress) -> None:
    """Learn from the history. The analysis keeps that for the run that follows."""
    next(subject.analysis.run(settings, progress), None)


def suggestions(subject: OpenRecord, settings: Settings, progress: Progress) -> "Suggestions":
    from tuyere.engine.evaluation.suggestions import suggest

    return suggest(subject.record, settings)


def error_maps(run: StudyEstimates, progress: Progress) -> Iterator["ErrorMap | None"]:
    from tuyere.engine.evaluation import tuning

    return tuning.error_maps(run.subject.analysis, run.settings, progress)
