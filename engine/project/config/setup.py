"""All that was chosen for a live sensor, and the words in which the log tells of a change."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from tuyere.engine.core.errors import InputError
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
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings, Verdict


@dataclass(frozen=True)
class Setup:
    """What was chosen for one live quality.

    The history ends at `history_end`, and rows after `live_from` came from the source.
    """

    settings: Settings
    connection: Connection
    specs: tuple[Spec, ...]
    rules: AlarmRules
    history_end: float
    live_from: float

    def __post_init__(self) -> None:
        if len({spec.grade for spec in self.specs}) < len(self.specs):
            raise InputError("A grade has two sets of limits. Keep one of them.")

    def with_verdicts(self, live: Sequence[Verdict]) -> "Setup":
        """With the verdicts given while live after the settings' own, as a sensor needs them."""
        verdicts = (*self.settings.verdicts, *live)
        return replace(self, settings=replace(self.settings, verdicts=verdicts))

    @property
    def files(self) -> list[str]:
        """The files that are read or written, besides the project's own."""
        others = (self.connection.csv and self.connection.csv.path, self.settings.reading.lab_file)
        return [*self.connection.inputs, *filter(None, others)]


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
        given = [(field.name, getattr(value, field.name)) for field in each]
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
