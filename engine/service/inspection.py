"""The queries with which a running project is looked into: its engines, tags and reports."""

import math
import threading
from contextlib import suppress

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.evaluation.diagnostics import EngineDiagnostics, engine_diagnostics
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.engine.service.messages import MOST_VALUES, Query

_TRACED_ROWS = 240  # of the slow features: a point for every few pixels
_REPORTING = threading.Lock()  # one report at a time leaves the estimates their turn


class MakeReport(Query[Report], frozen=True):
    """It is made from the project's file, beside the steps."""

    needs_project = False
    request: ReportRequest

    def answer(self, project: LiveProject) -> Report:
        from tuyere.engine.reports.project import project_report  # slow to load

        if project.path is None:
            raise InputError("A report needs a project that is kept in a file.")
        if not _REPORTING.acquire(blocking=False):
            raise InputError("Another report is being made. Try again in a moment.")
        try:
            return project_report(project.path, self.request)
        finally:
            _REPORTING.release()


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
