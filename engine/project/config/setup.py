"""All that was chosen for a project, and the words in which the log tells of a change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.data.names import find
from tuyere.engine.data.times.zones import find_zone
from tuyere.engine.project.config.alarms import AlarmRules
from tuyere.engine.project.config.connection import (
    Connection,
    CsvOutput,
    FollowFile,
    OpcUa,
    check_output,
)
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings, Verdict


@dataclass(frozen=True)
class Setup:
    """A live project's set-up as one quality sees it.

    The history ends at `history_end`, and rows after `live_from` came from the source.
    """

    settings: Settings
    connection: Connection
    specs: tuple[Spec, ...]
    rules: AlarmRules
    history_end: float
    live_from: float
    handles: tuple[Handle, ...] = ()
    goal: float | None = None

    def __post_init__(self) -> None:
        _check_specs(self.specs)

    def with_verdicts(self, live: Sequence[Verdict]) -> "Setup":
        """With the verdicts given while live after the settings' own, as a sensor needs them."""
        verdicts = (*self.settings.verdicts, *live)
        return replace(self, settings=replace(self.settings, verdicts=verdicts))

    @property
    def files(self) -> list[str]:
        """The files that are read or written, besides the project's own."""
        output = self.connection.csv.path if self.connection.csv else None
        return [*self.connection.inputs, *filter(None, (output, self.settings.reading.lab_file))]


@dataclass(frozen=True)
class ModelVersion:
    """Model settings as they were applied, at the real time `at` and the record's time `since`.

    `score` is their mean absolute error on `scored_on` recent lab results, and `baseline` that of
    the lab results alone.
    """

    number: int
    settings: Settings
    history_end: float
    at: float
    author: str
    note: str = ""
    score: float | None = None
    scored_on: int = 0
    since: float | None = None
    baseline: float | None = None


@dataclass(frozen=True)
class QualitySetup:
    """What was chosen for one quality. Its history's end is fixed on going live.

    `version` is the number of the running model, and `shadow` a candidate that runs beside it.
    Moves are advised for the `handles`: towards the `goal`, or else to stay within the limits.
    """

    name: str
    settings: Settings = field(default_factory=Settings)
    specs: tuple[Spec, ...] = ()
    rules: AlarmRules = field(default_factory=AlarmRules)
    history_end: float | None = None
    version: int = 1
    shadow: Settings | None = None
    handles: tuple[Handle, ...] = ()
    goal: float | None = None

    def __post_init__(self) -> None:
        _check_specs(self.specs)

    def without_tags(self, names: Collection[str]) -> "QualitySetup":
        """Without the rules for these tags. InputError if one of them is needed."""

        def without(settings: Settings) -> Settings:
            rules = tuple(rule for rule in settings.rules if rule.name not in names)
            uses = {rule.paced_by: f"paces the delay of {rule.name!r}" for rule in rules}
            if settings.running:
                uses[settings.running.tag] = "tells whether the plant is running"
            for name in uses.keys() & names:
                raise InputError(f"{name!r} {uses[name]} for {self.name}. Change that first.")
            return replace(settings, rules=rules)

        shadow = self.shadow and without(self.shadow)
        return replace(self, settings=without(self.settings), shadow=shadow)


@dataclass(frozen=True)
class ProjectSetup:
    """What was chosen for a project. A study has no `connection`.

    Rows after `live_from` came from the source. Each quality's settings are given this `reading`.
    """

    reading: ReadOptions
    qualities: tuple[QualitySetup, ...]
    connection: Connection | None = None
    live_from: float | None = None

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise InputError("Two qualities have the same name. Rename one of them.")
        alike = tuple(
            replace(
                quality,
                settings=replace(quality.settings, reading=self.reading),
                shadow=quality.shadow and replace(quality.shadow, reading=self.reading),
            )
            for quality in self.qualities
        )
        object.__setattr__(self, "qualities", alike)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(quality.name for quality in self.qualities)

    def quality(self, name: str) -> QualitySetup:
        if name not in self.names:
            raise InputError(f"There is no quality {name!r}. Choose from {', '.join(self.names)}.")
        return self.qualities[self.names.index(name)]

    def with_quality(self, quality: QualitySetup) -> "ProjectSetup":
        """With `quality` in place of the one of its name, or else added."""
        by_name = {each.name: each for each in (*self.qualities, quality)}
        return replace(self, qualities=tuple(by_name.values()))

    def of(self, name: str) -> Setup:
        """As one quality of a live project sees it."""
        own = self.quality(name)
        if self.connection is None or self.live_from is None or own.history_end is None:
            raise InputError("This is a study that has not gone live. Open it in the window.")
        chosen = own.settings, self.connection, own.specs, own.rules
        return Setup(*chosen, own.history_end, self.live_from, own.handles, own.goal)

    def with_setup(self, name: str, setup: Setup) -> "ProjectSetup":
        """The inverse of `of`. A change of the connection or the read options holds for all."""
        own = replace(
            self.quality(name),
            settings=setup.settings,
            specs=setup.specs,
            rules=setup.rules,
            history_end=setup.history_end,
            handles=setup.handles,
            goal=setup.goal,
        )
        qualities = self.with_quality(own).qualities
        return ProjectSetup(setup.settings.reading, qualities, setup.connection, setup.live_from)


def _check_specs(specs: Sequence[Spec]) -> None:
    if len({spec.grade for spec in specs}) < len(specs):
        raise InputError("A grade has two sets of limits. Keep one of them.")


def lab_file_followed(connection: Connection, settings: Settings) -> str | None:
    """The connection's lab file or, beside a followed file, that of the history."""
    follows = isinstance(connection.source, FollowFile)
    return connection.lab_file or (settings.reading.lab_file if follows else None)


def history_among_rows(record: Record, settings: Settings) -> float:
    """The history's last draw, but none after the last row: rows to come are all estimated."""
    end, drawn = min(history_end(record, settings), record.time[-1]), record.labs.drawn
    return float(max(drawn[drawn <= end], default=end))


def history_pace(record: Record, end: float) -> SamplingIntervals:
    """How fast rows and lab results came in the history that ends at `end`."""
    drawn = record.labs.drawn
    return SamplingIntervals.of(
        record.time[record.time <= end], drawn[drawn <= end], record.plant.delay
    )


def changes(old: Any, new: Any) -> str:
    """The fields in which two dataclasses of a kind differ, for the log."""
    pairs = [(f.name, getattr(old, f.name), getattr(new, f.name)) for f in fields(old)]
    return "; ".join(
        f"{name.replace('_', ' ')} from {in_words(was)} to {in_words(now)}"
        for name, was, now in pairs
        if was != now
    )


def in_words(value: Any) -> str:
    """A setting as the log shows it."""
    if is_dataclass(value) or isinstance(value, Struct):
        each = structs.fields(value) if isinstance(value, Struct) else fields(value)
        given = [(part.name, getattr(value, part.name)) for part in each]
        named = [f"{name} {in_words(item)}" for name, item in given if item not in (None, "", ())]
        return f"({', '.join(named)})"
    if isinstance(value, tuple) and value:
        return ", ".join(map(in_words, value))
    return "none" if value in (None, ()) else str(value)


def anchored(connection: Connection, sensor_file: Path | None) -> Connection:
    """With absolute paths, since a sensor is resumed from any folder, and no input as an output."""
    check_output(connection, [sensor_file])
    source = connection.source
    if not isinstance(source, OpcUa):
        source = structs.replace(source, path=absolute(source.path))
    csv = connection.csv and CsvOutput(absolute(connection.csv.path))
    lab_file = connection.lab_file and absolute(connection.lab_file)
    zone = find_zone(connection.zone) or "UTC"
    return replace(connection, source=source, lab_file=lab_file, zone=zone, csv=csv)


def absolute(path: str) -> str:
    """A file's full name. A link stays a link, since whoever rotates the file may move it."""
    return path if path.startswith("demo:") else str(Path(path).absolute())


def checked(settings: Settings, plant: Plant) -> Settings:
    """With the tag of the running condition spelt as the plant spells it."""
    if settings.running is None:
        return settings
    tag = find(settings.running.tag, [tag.name for tag in plant.tags], "tag")
    return replace(settings, running=replace(settings.running, tag=tag))
