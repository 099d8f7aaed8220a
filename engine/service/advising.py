"""The messages about a quality's gains, handles and advice log."""

from typing import Annotated

from msgspec import Meta

from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.gains.results import TagGain
from tuyere.engine.service.messages import Message, Query

_MOST_ENTRIES = 10_000  # in one reply: more would hold up the estimates


class AskGains(Query[tuple[TagGain, ...]], frozen=True):
    """It is refused while they are worked out. Ask again when the snapshot's `gain_fits` rises."""

    def answer(self, project: LiveProject) -> tuple[TagGain, ...]:
        return self.sensor(project).gains.required().gains


class ReadAdviceLog(Query[tuple[LoggedAdvice, ...]], frozen=True):
    """The `most` latest entries, oldest first."""

    most: Annotated[int, Meta(ge=0, le=_MOST_ENTRIES)]

    def answer(self, project: LiveProject) -> tuple[LoggedAdvice, ...]:
        return project.file.quality(self.sensor(project).name).advice_log(most=self.most)


class SetHandles(Message[None], frozen=True):
    """The tags that may be advised on. With no `goal`, advice keeps the quality within limits."""

    handles: tuple[Handle, ...]
    goal: float | None = None

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).set_handles(self.handles, self.goal)
