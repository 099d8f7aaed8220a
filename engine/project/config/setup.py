"""All that was chosen for a live sensor, how it is saved, and how a change to it reads."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.data.names import find
from tuyere.engine.data.times.zones import find_zone
from tuyere.engine.project.config.alarms import AlarmRules
from tuyere.engine.project.config.connection import Connection, CsvOutput, FollowFile, OpcUa
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store import format1
from tuyere.engine.project.store.tables import Store
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings, Verdict


@dataclass(frozen=True)
class Setup:
    """The history ends at `history_end`, and rows after `live_from` came from the source."""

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
        """As a sensor is built: with the verdicts given while live after the settings' own."""
        verdicts = (*self.settings.verdicts, *live)
        return replace(self, settings=replace(self.settings, verdicts=verdicts))

    def save(self, store: Store) -> None:
        store.put("settings", self.settings)
        store.put("connection", self.connection.to_json())
        store.put("specs", self.specs)
        store.put("rules", self.rules)
        store.put("times", (self.history_end, self.live_from))

    @staticmethod
    def load(store: Store) -> "Setup":
        try:
            connection = Connection.from_json(store.get("connection", dict[str, Any]))
        except (KeyError, TypeError) as error:
            raise store.database.damaged() from error
        format1.encode("connection", connection.to_json())
        return Setup(
            store.get("settings", Settings),
            connection,
            store.get("specs", tuple[Spec, ...]),
            store.get("rules", AlarmRules),
            *store.get("times", tuple[float, float]),
        )


def place_of(store: Store) -> tuple[str, str]:
    """This computer's name, and the sensor file's full path on it."""
    path = store.database.path
    return platform.node().casefold(), os.path.normcase(path.resolve()) if path else ""


def why_outputs_are_held(store: Store, connection: Connection) -> str:
    """Empty if there are no outputs, or the file is where it was when they were confirmed."""
    if store.database.path is None or not (connection.csv or connection.server):
        return ""
    place = store.get("place", tuple[str, str], ("", ""))
    if not any(place):
        why = "this file is from an earlier Tuyere, and cannot be told from a copy"
    elif place != place_of(store):
        why = f"this file is a copy of {place[1]} on {place[0]}, or was moved from there"
    else:
        return ""
    return f"The outputs are off: {why}. Confirm them if no other sensor writes to them."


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
    if is_dataclass(value):
        given = [(f.name, getattr(value, f.name)) for f in fields(value)]
        named = [f"{name} {in_words(item)}" for name, item in given if item not in (None, "", ())]
        return f"({', '.join(named)})"
    if isinstance(value, tuple) and value:
        return ", ".join(map(in_words, value))
    return "none" if value in (None, ()) else str(value)


def anchored(connection: Connection, sensor_file: Path | None) -> Connection:
    """With absolute paths, since a sensor is resumed from any folder, and no input as an output."""
    source, inputs = connection.source, [sensor_file, connection.lab_file]
    if not isinstance(source, OpcUa):
        source = replace(source, path=absolute(source.path))
        inputs.append(source.path)
    csv = connection.csv and CsvOutput(absolute(connection.csv.path))
    if csv and Path(csv.path).resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(f"{csv.path} is an input and would be written to. Choose another name.")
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
