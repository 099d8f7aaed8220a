"""Reports on a `.tuyere` file, which may be running meanwhile."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.project.store.project_file import ProjectFile, is_live
from tuyere.engine.project.store.study_file import StudyContents, open_study
from tuyere.engine.records import read
from tuyere.engine.reports import operations, particulars
from tuyere.engine.reports.assessment import QualityChapter, assess, part_of, report_on
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.engine.reports.shift import handover
from tuyere.engine.reports.shown import ShownQuality
from tuyere.engine.reports.study import source_facts, study_report


def write_report(
    project: str | Path,
    output: str | Path,
    kind: str = "",
    start: str = "",
    end: str = "",
    quality: str = "",
    progress: Progress = silent,
) -> Report:
    """Write a report on a study or a live project. The choices are those of a `ReportRequest`."""
    path, request = Path(project), ReportRequest(kind, start, end, quality)
    with atomic_write(output, protect=[path, *_files_used(path)]) as scratch:
        report = project_report(path, request, progress)
        scratch.write_text(report.html, encoding="utf-8")
    return report


def project_report(path: Path, request: ReportRequest, progress: Progress = silent) -> Report:
    """It opens the file for itself, so any thread or process may ask."""
    if is_live(path):
        with closing(ProjectFile.visit(path)) as file:
            return live_report(file, request, progress)
    with TemporaryDirectory(prefix="tuyere-") as scratch:
        study = open_study(path, Path(scratch), progress)
        reading = read(study.path, study.setup.reading, progress)
    source = source_facts(reading, study.origins.values() or [study.path])
    return study_report(path.name, reading.data, study.setup, source, request, progress)


@one_blas_thread
def live_report(file: ProjectFile, request: ReportRequest, progress: Progress = silent) -> Report:
    """From what a live project has committed to its file."""
    request = replace(request, kind=request.kind or "monthly")
    name = file.path.name if file.path else "A temporary project"
    qualities = request.qualities(file.setup().names)
    return report_on(request.kind, name, qualities, partial(_chapter, file, request), progress)


def _chapter(
    file: ProjectFile, request: ReportRequest, name: str, progress: Progress
) -> QualityChapter:
    shown = ShownQuality(file, name, request)
    evidence = shown.evidence(part_of(progress, 0, 2))
    if request.kind == "shift":
        return handover(shown, evidence)
    more = [
        *operations.alarm_counts(shown),
        *operations.advice(shown),
        *operations.versions(shown, evidence),
        *particulars.inputs(*shown.record(), (), part_of(progress, 1, 2)),
    ]
    live = shown.plant.clock.label(shown.setup.live_from)
    source = {
        "Estimates": f"As they were stored, never recomputed. Live since {live}",
        "Gains": "Learned for this report, from the tags and results up to the period's end",
    }
    return assess(request.kind, evidence, source, more, [operations.alarm_check(shown)])


def _files_used(path: Path) -> Iterable[str]:
    with closing(ProjectFile.visit(path)) as file:
        setup = file.setup()
        if setup.connection:
            return setup.of(setup.names[0]).files
        return file.get("study", StudyContents).files
