"""The queries with which a running project is looked into: its engines, tags and reports."""

from contextlib import suppress

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.evaluation.diagnostics import EngineDiagnostics, engine_diagnostics
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.service.messages import Query

_TRACED_ROWS = 240  # of the slow features: a point for every few pixels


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
