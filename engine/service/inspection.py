"""The queries with which a running project is looked into: its engines, tags and reports."""

import math
import threading
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.evaluation.diagnostics import EngineDiagnostics, engine_diagnostics
from tuyere.engine.evaluation.processes import run_apart
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.engine.sensor.tags.delay_search import suggest_delays
from tuyere.engine.service.messages import MOST_VALUES, Query, Reply, UserRole
from tuyere.engine.settings import TagRule

_TRACED_ROWS = 240  # of the slow features: a point for every few pixels
_LONG_QUERY = threading.Lock()  # several at once would crowd out the estimates


class FileQuery(Query[Reply], frozen=True):
    """A long query. It reads the project's file for itself, beside the steps, one at a time."""

    needs_project = False

    def run(self, file: ProjectFile, progress: Progress) -> Reply:
        raise NotImplementedError

    def answer(self, project: LiveProject) -> Reply:
        if project.path is None:
            raise InputError("That needs a project that is kept in a file.")
        if not _LONG_QUERY.acquire(blocking=False):
            raise InputError("Another report or search is under way. Try again in a moment.")
        try:
            job = partial(self._run_on, project.path)
            return run_apart([job], silent, gently=False)[0] if project.apart else job(silent)
        finally:
            _LONG_QUERY.release()

    def _run_on(self, path: Path, progress: Progress) -> Reply:
        with closing(ProjectFile.visit(path)) as file:
            return self.run(file, progress)


class MakeReport(FileQuery[Report], frozen=True):
    request: ReportRequest

    def run(self, file: ProjectFile, progress: Progress) -> Report:
        from tuyere.engine.reports.project import live_report  # slow to load

        return live_report(file, self.request, progress)


class SuggestDelays(FileQuery[tuple[TagRule, ...]], frozen=True):
    """Rules for the dead times that all rows so far show."""

    role = UserRole.ENGINEER

    def run(self, file: ProjectFile, progress: Progress) -> tuple[TagRule, ...]:
        setup = file.setup()
        name = self.quality or setup.names[0]
        own, journals = setup.of(name), {each: file.quality(each).journal() for each in setup.names}
        record = file.data({each: journal.labs for each, journal in journals.items()}).record(name)
        settings = own.with_verdicts(journals[name].verdicts).settings
        return suggest_delays(record, settings, own.history_end)


class ReadTagRecord(Query[Record], frozen=True):
    """These tags over a period, with the quality's results. Other qualities count as tags."""

    names: tuple[str, ...]
    start: float = -math.inf
    end: float = math.inf

    def answer(self, project: LiveProject) -> Record:
        return self.sensor(project).period(self.start, self.end, self.names)

    def check_remote(self, project: LiveProject) -> None:
        rows = len(project.file.rows.read(self.start, self.end, ()).time)
        if rows * len(self.names) > MOST_VALUES:
            raise InputError(f"That is over {MOST_VALUES:,} values. Choose fewer tags.")


class ReadNewestData(Query[PlantData], frozen=True):
    """The newest rows and recent results, on which a formula can be previewed."""

    def answer(self, project: LiveProject) -> PlantData:
        return project.newest_data()


class ReadTagFits(Query[tuple[TagFit, ...]], frozen=True):
    """What the running model has learned of each tag."""

    def answer(self, project: LiveProject) -> tuple[TagFit, ...]:
        return tuple(fit for fit in self.sensor(project).moment().tags if not fit.cycle)


class AskEngines(Query[EngineDiagnostics], frozen=True):
    """The engines on the row `at` or else the newest, with the slow features over a period.

    The sensor remembers about 100 lab intervals of rows, so the features may begin later.
    """

    start: float
    end: float
    at: float | None = None

    def answer(self, project: LiveProject) -> EngineDiagnostics:
        sensor = self.sensor(project)
        row, newest = sensor.moment(self.at), sensor.moment()
        stages = {}
        for time in np.linspace(self.start, min(self.end, newest.time), _TRACED_ROWS).tolist():
            with suppress(InputError):
                earlier = sensor.moment(time)
                stages[earlier.time] = earlier.stages
        times, traced = zip(*sorted((stages or {row.time: row.stages}).items()), strict=True)
        inputs = row.segment.dynamics.aligned(np.array(traced))
        return engine_diagnostics(row, sensor.setup.settings, np.array(times), inputs)
