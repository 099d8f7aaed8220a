"""The messages that the documented HTTP calls send to the handler."""

from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.service.messages import Query, ShiftEntry


class ReadShown(Query[Trend], frozen=True):
    """The `most` newest rows of a period as they were shown, after leaving out `skip` newer."""

    start: float
    end: float
    most: int
    skip: int

    def answer(self, project: LiveProject) -> Trend:
        rows = self.sensor(project).shown(self.start, self.end, self.most + self.skip)
        return rows[: -self.skip or None]


class ReadLabs(Query[list[LabStanding]], frozen=True):
    """The `most` newest lab results, newest first, after leaving out `skip` newer."""

    most: int
    skip: int

    def answer(self, project: LiveProject) -> list[LabStanding]:
        return self.sensor(project).labs()[::-1][self.skip :][: self.most]


class PostLab(ShiftEntry[LabStanding | None], frozen=True):
    """A result from a lab system, which answers no questions and may send it many times."""

    receipt = LabStanding
    value: float
    drawn: float
    repeat: bool

    def answer(self, project: LiveProject) -> LabStanding:
        sensor = self.sensor(project)
        for lab in sensor.labs():
            if (lab.drawn, lab.value) == (self.drawn, self.value) and not lab.withdrawn:
                return lab
        id = sensor.enter_lab(self.value, self.drawn, self.repeat)
        return sensor.results.journal.result(id)
