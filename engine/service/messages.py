"""All that can be asked of a live project. Messages and replies hold plain values, never models."""

from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import Annotated, ClassVar, Generic, TypeVar

from msgspec import Meta, Struct

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabResult
from tuyere.engine.core.read_options import TagDetails
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.live_sensor import LiveSensor
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmRules, AlarmType
from tuyere.engine.project.config.connection import Connection, OpcUa
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ModelVersion
from tuyere.engine.project.store.project_file import LogEntry
from tuyere.engine.sensor.forecast import explain
from tuyere.engine.sensor.tags.shutdown import suggest_running
from tuyere.engine.settings import Running, Settings, TagRule

Reply = TypeVar("Reply")

# What one message from the network may read: more would hold up the estimates for seconds.
_MOST_ROWS, MOST_VALUES = 100_000, 50_000_000


class UserRole(IntEnum):
    """What a person may do. Each role includes those before it."""

    VIEWER = 1
    OPERATOR = 2
    ENGINEER = 3

    @property
    def label(self) -> str:
        return self.name.lower()


class Message(Struct, Generic[Reply], frozen=True, tag=True, kw_only=True):
    """A request, for people of at least its `role`. An empty `quality` means the first one.

    A file is given as a `Path`, whose content is sent to a service in its place. A message that
    `needs_project` is answered between two steps, and any other beside them. A command whose reply
    says what was done gives that reply's type as its `receipt`, and a repeat gets the same one.
    """

    role: ClassVar[UserRole] = UserRole.ENGINEER
    needs_project: ClassVar[bool] = True
    receipt: ClassVar[type | None] = None
    quality: str = ""

    def answer(self, project: LiveProject) -> Reply:
        """Do it. Only the handler calls this, once it has checked the role."""
        raise NotImplementedError

    def check_remote(self, project: LiveProject) -> None:
        """InputError for what may not be asked over the network."""

    def sensor(self, project: LiveProject) -> LiveSensor:
        return project.sensor(self.quality)


class Query(Message[Reply], frozen=True):
    """A request that changes nothing."""

    role = UserRole.VIEWER


class ShiftEntry(Message[Reply], frozen=True):
    """A change that an operator may make."""

    role = UserRole.OPERATOR


class RowFigures(Struct, frozen=True):
    """A row's time and estimate, and each tag's value and range seen."""

    time: float
    estimate: float
    values: Floats
    seen_low: Floats
    seen_high: Floats

    @staticmethod
    def of(row: explain.EstimateDetail) -> "RowFigures":
        return RowFigures(row.time, row.estimate, row.values, row.seen_low, row.seen_high)


class AskWhy(Query[tuple[RowFigures, RowFigures, explain.Change]], frozen=True):
    """The rows at two recent times, and each tag's part in the change between them."""

    start: float
    end: float

    def answer(self, project: LiveProject) -> tuple[RowFigures, RowFigures, explain.Change]:
        before, after = map(self.sensor(project).moment, (self.start, self.end))
        return RowFigures.of(before), RowFigures.of(after), explain.why(before, after)


class AskWhatIf(Query[tuple[RowFigures, explain.WhatIf]], frozen=True):
    """The newest row, and its estimate had these tags these values."""

    values: dict[str, float]

    def answer(self, project: LiveProject) -> tuple[RowFigures, explain.WhatIf]:
        sensor = self.sensor(project)
        model = sensor.gains.required() if self.values else sensor.gains.model()
        row = sensor.moment()
        return RowFigures.of(row), explain.what_if(row, self.values, model)


AlarmHistory = tuple[tuple[str, AlarmEvent], ...]


class ReadJournal(Query[tuple[AlarmHistory, tuple[LogEntry, ...]]], frozen=True):
    """The changes of all alarms, each with its quality's name, and the log. Newest first."""

    most: Annotated[int, Meta(ge=0, le=_MOST_ROWS)]

    def answer(self, project: LiveProject) -> tuple[AlarmHistory, tuple[LogEntry, ...]]:
        return project.file.alarm_history(self.most), project.log(self.most)


class ReadEstimates(Query[Estimates], frozen=True):
    """The rows of a period as they were shown, with the lab results as they now stand."""

    after: float
    until: float

    def answer(self, project: LiveProject) -> Estimates:
        return self.sensor(project).estimates(self.after, self.until)

    def check_remote(self, project: LiveProject) -> None:
        if len(self.sensor(project).shown(self.after, self.until, _MOST_ROWS + 1)) > _MOST_ROWS:
            raise InputError(f"Ask the service for up to {_MOST_ROWS:,} estimates at a time.")


class ReadData(Query[PlantData], frozen=True):
    """All rows so far, and the lab results of every quality."""

    def answer(self, project: LiveProject) -> PlantData:
        return project.data()

    def check_remote(self, project: LiveProject) -> None:
        if project.file.rows.span()[2] * len(project.tags.tags) > MOST_VALUES:
            raise InputError(
                f"The project has over {MOST_VALUES:,} values, more than a service sends at "
                "once. Back it up, and study the copy."
            )


class ReadGrades(Query[set[str]], frozen=True):
    """The names of all grades that have been made."""

    def answer(self, project: LiveProject) -> set[str]:
        return project.grades()


class ReadTag(Query[tuple[Floats, Floats]], frozen=True):
    """The times and values of one tag in a period."""

    name: str
    start: float
    end: float

    def answer(self, project: LiveProject) -> tuple[Floats, Floats]:
        return project.tag_range(self.name, self.start, self.end)


class ReadVersions(Query[tuple[ModelVersion, ...]], frozen=True):
    """The quality's model versions, newest first."""

    def answer(self, project: LiveProject) -> tuple[ModelVersion, ...]:
        return self.sensor(project).versions()


class EnterLab(ShiftEntry[str | LabResult | None], frozen=True):
    """Save a typed result, or correct the one whose id is `corrects`. The reply is then None.

    Otherwise nothing was saved, and the reply is what to ask first: a question on the value, until
    `value_confirmed`, or the result of the same draw time, until `repeat` says whether both stand.
    """

    value: float
    drawn: float
    corrects: int = 0
    value_confirmed: bool = False
    repeat: bool | None = None

    def answer(self, project: LiveProject) -> str | LabResult | None:
        sensor, value, drawn = self.sensor(project), self.value, self.drawn
        if not self.value_confirmed and (question := sensor.question_lab(value, drawn)):
            return question
        if self.repeat is None and (twin := sensor.twin_lab(value, drawn, self.corrects)):
            return twin
        if self.corrects:
            sensor.correct_lab(self.corrects, value, drawn, bool(self.repeat))
        else:
            sensor.enter_lab(value, drawn, bool(self.repeat))
        return None


class WithdrawLab(ShiftEntry[None], frozen=True):
    id: int

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).withdraw_lab(self.id)


class JudgeLab(ShiftEntry[None], frozen=True):
    id: int
    accept: bool

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).judge_lab(self.id, self.accept)


class RejectLabs(Message[None], frozen=True):
    """Reject the results of these draw times and values, as they were selected in a plot."""

    results: tuple[tuple[float, float], ...]

    def answer(self, project: LiveProject) -> None:
        sensor, wanted = self.sensor(project), set(self.results)
        for lab in sensor.labs():
            if (lab.drawn, lab.value) in wanted and not lab.withdrawn:
                sensor.judge_lab(lab.id, accept=False)


class Acknowledge(ShiftEntry[None], frozen=True):
    kind: AlarmType

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).alarms.acknowledge(self.kind)


class Shelve(ShiftEntry[None], frozen=True):
    kind: AlarmType
    seconds: float

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).alarms.shelve(self.kind, self.seconds)


class Unshelve(ShiftEntry[None], frozen=True):
    kind: AlarmType

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).alarms.unshelve(self.kind)


class WriteNote(ShiftEntry[None], frozen=True):
    """A shift note, pinned to a `time` on the trend or else to the present. It is logged too."""

    text: str
    time: float | None = None

    def answer(self, project: LiveProject) -> None:
        project.pin_note(self.text, self.time, self.quality)


class FindMissingPassword(Query[OpcUa | None], frozen=True):
    """The source, if it needs a password that the keyring does not have."""

    role = UserRole.OPERATOR

    def answer(self, project: LiveProject) -> OpcUa | None:
        if not isinstance(source := project.connection.source, OpcUa):
            return None
        from tuyere.engine.plant.opcua.passwords import needs_password

        return source if needs_password(project.connection) else None


class GivePassword(ShiftEntry[None], frozen=True):
    """Log in to the source, if it is still the `server` for which the password was typed."""

    server: OpcUa
    password: str
    remember: bool

    def answer(self, project: LiveProject) -> None:
        from tuyere.engine.plant.opcua.passwords import store_password

        if project.connection.source != self.server:
            raise InputError("The source has changed since this password was asked for.")
        if self.remember:
            store_password(self.server, self.password)
        project.reconnect(project.connection, self.password)


class ApplySettings(Message[None], frozen=True):
    """Make a new model version of these settings: at once, if they are the ready candidate's."""

    settings: Settings
    note: str = ""

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).apply(self.settings, self.note)


class ProposeSettings(Message[None], frozen=True):
    """Learn a candidate beside the running model. The snapshot compares the two."""

    settings: Settings

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).propose(self.settings)


class RunInShadow(Message[None], frozen=True):
    """Keep the candidate running, unseen by operators, until it is applied or discarded."""

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).run_in_shadow()


class DiscardCandidate(Message[None], frozen=True):
    def answer(self, project: LiveProject) -> None:
        self.sensor(project).discard_candidate()


class RollBack(Message[None], frozen=True):
    """Return to the version of this `number`, or else to the one before the running one."""

    number: int | None = None

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).roll_back(self.number)


class SetLabDelay(Message[None], frozen=True):
    """`delay` is in the clock's units."""

    delay: float

    def answer(self, project: LiveProject) -> None:
        project.set_lab_delay(self.delay, self.quality)


class AddTag(Message[None], frozen=True):
    """A new tag, with its past from `export` or else the source's file. `node` is for OPC UA."""

    name: str
    export: Path | None = None
    node: str = ""

    def answer(self, project: LiveProject) -> None:
        project.add_tag_from_file(self.name, str(self.export) if self.export else None, self.node)


class DefineTags(Message[None], frozen=True):
    """The calculated tags and the tags' details, as in `ReadOptions`, in place of the former."""

    calc: tuple[str, ...]
    tag_details: tuple[TagDetails, ...] = ()
    ignore: tuple[str, ...] = ()

    def answer(self, project: LiveProject) -> None:
        project.define_tags(self.calc, self.tag_details, self.ignore)


class AddHistory(Message[None], frozen=True):
    """Put the earlier rows and lab results of an export in front of the project's own."""

    export: Path

    def answer(self, project: LiveProject) -> None:
        project.add_history(str(self.export))


class SuggestRunning(Query[Running | None], frozen=True):
    """The condition that tells the history's shutdowns, unless one has been set."""

    role = UserRole.ENGINEER

    def answer(self, project: LiveProject) -> Running | None:
        sensor = self.sensor(project)
        settings = sensor.setup.settings
        return None if settings.running else suggest_running(sensor.record(), settings)


class SetRunning(Message[None], frozen=True):
    rule: Running | None

    def answer(self, project: LiveProject) -> None:
        sensor = self.sensor(project)
        sensor.apply(replace(sensor.setup.settings, running=self.rule))


class SetTagRules(Message[None], frozen=True):
    rules: tuple[TagRule, ...]

    def answer(self, project: LiveProject) -> None:
        sensor = self.sensor(project)
        sensor.apply(replace(sensor.setup.settings, rules=self.rules))


class SetLimits(Message[None], frozen=True):
    specs: tuple[Spec, ...]

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).set_specs(self.specs)


class SetAlarmRules(Message[None], frozen=True):
    rules: AlarmRules

    def answer(self, project: LiveProject) -> None:
        self.sensor(project).set_rules(self.rules)


class Reconnect(Message[None], frozen=True):
    connection: Connection
    password: str | None = None

    def answer(self, project: LiveProject) -> None:
        project.reconnect(self.connection, self.password)

    def check_remote(self, project: LiveProject) -> None:
        check_same_files(project.connection, self.connection)


class ConfirmOutputs(Message[None], frozen=True):
    def answer(self, project: LiveProject) -> None:
        project.confirm_outputs()


class StopService(Message[None], frozen=True):
    """End the service that runs the project, in order."""

    def answer(self, project: LiveProject) -> None:
        project.note("Asked the service to stop")


def check_same_files(old: Connection | None, new: Connection) -> None:
    """Refuse a connection that names a file which the `old` one does not have in that use."""

    def files(connection: Connection) -> set[tuple[str, str]]:
        source, csv = connection.source, connection.csv
        paths = {
            "source": None if isinstance(source, OpcUa) else source.path,
            "lab file": connection.lab_file,
            "output": csv.path if csv else None,
        }
        return {(use, path) for use, path in paths.items() if path is not None}

    if not files(new) <= (files(old) if old else set()):
        raise InputError(
            "An attached window cannot choose files on the service's computer. Stop the service, "
            "and open the project on that computer."
        )
