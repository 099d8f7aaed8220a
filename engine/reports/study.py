"""The sign-off of a study, for which the sensor is run through the record."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.evaluation.timeline import decimals
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.reports import particulars
from tuyere.engine.reports.assessment import QualityChapter, assess, report_on
from tuyere.engine.reports.evidence import QualityEvidence, counted, some_of
from tuyere.engine.reports.period import period_of
from tuyere.engine.reports.request import KINDS, Report, ReportRequest
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.sensor import start


@one_blas_thread
def study_report(
    name: str,
    data: PlantData,
    setup: ProjectSetup,
    source: Mapping[str, str],
    request: ReportRequest,
    progress: Progress = silent,
) -> Report:
    """The sign-off of the study `name`. `source` is what `source_facts` says of its files."""
    if request.kind not in ("", "sign-off"):
        raise InputError(
            f"The {KINDS[request.kind].lower()} is made from the estimates that a live project "
            f"showed, and {name} is a study. Ask for its sign-off."
        )

    def chapter(quality: str, progress: Progress) -> QualityChapter:
        own = setup.quality(quality) if quality in setup.names else QualitySetup(quality)
        return _chapter(data.record(quality), own, source, request, progress)

    return report_on("sign-off", name, request.qualities(data.names), chapter, progress)


def source_facts(reading: ImportReport, files: Iterable[str | None]) -> dict[str, str]:
    """The `files` that were read, and what of them was left out."""
    ignored = [
        f"{column.name} ({column.reason})" if column.reason else column.name
        for column in reading.columns
        if column.role == "ignored"
    ]
    data, label = reading.data, reading.data.tags.clock.label
    return {
        "Files": ", ".join(PureWindowsPath(path).name for path in files if path),
        "Record": f"{counted(len(data.time), 'row')} of {counted(len(data.tags.tags), 'tag')}, "
        f"{label(data.time[0])} to {label(data.time[-1])}",
        "Columns not used": some_of(ignored),
        "Notes on reading": " ".join(reading.notes),
    }


def _chapter(
    record: Record,
    own: QualitySetup,
    source: Mapping[str, str],
    request: ReportRequest,
    progress: Progress,
) -> QualityChapter:
    history = History.of(record, own.settings)
    times = np.r_[record.time, record.labs.drawn]
    if not len(times := times[times > history.end]):
        raise InputError("No row is left after the history. Make the history smaller.")
    known = float(times.min()), float(times.max())
    period = period_of(request, record.plant.clock, known, history.intervals.interval)
    sensor, parts = start(record, own.settings, progress)
    with closing(sensor):
        estimates = Estimates.join([replace(part, traces={}, weights={}) for part in parts])
    rows = estimates[(estimates.time >= period[0]) & (estimates.time <= period[1])]
    grade = None
    if record.grade is not None:
        grade = record.grade[record.time.searchsorted(rows.time, "right") - 1]
    evidence = QualityEvidence(
        plant=record.plant,
        settings=own.settings,
        period=period,
        rows=Trend.judge(rows, own.specs, grade),
        holds_for=history.intervals.gap,
        results=rows[np.isfinite(rows.lab)],
        grades=GradeLog(record.time, record.grade),
        learned=int((record.labs.drawn <= history.end).sum()),
        history_end=history.end,
        decimals=decimals(record.labs),
        earlier=np.empty(0),
    )
    inputs = list(particulars.inputs(record, own.settings, estimates.tags, progress))
    return assess("sign-off", evidence, source, inputs)
