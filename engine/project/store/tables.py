"""What a `.tuyere` file holds, table by table. docs/live.md describes the format."""

import getpass
import os
import platform
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabEvent, LabResult, Screened, Withdrawn
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmRules, AlarmType
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import Setup
from tuyere.engine.project.store import format1
from tuyere.engine.project.store.database import Database
from tuyere.engine.project.store.journal import LabJournal, opening_events
from tuyere.engine.project.store.trend import LIMIT_COLUMNS, Trend
from tuyere.engine.settings import Settings, Verdict

T = TypeVar("T")

_BLOCK = 4096  # rows to a block, so that a long history is never one huge value
_NUMBERS = np.dtype("<f8")
_SHOWN = dict.fromkeys(("time", "estimate", "lower", "upper", "lower50", "upper50"), float) | {
    "status": np.intp,
    "reason": object,
    "lab": float,
    "last_lab": float,
    "last_drawn": float,
    "tags_help": bool,
}
_TREND = ", ".join([*_SHOWN, *LIMIT_COLUMNS])
_LAB = ("drawn", "arrived", "value", "origin", "accepted", "reason", "withdrawn", "estimate")
_JOURNAL = "CREATE TABLE journal (at REAL, login TEXT, json TEXT NOT NULL)"
_SCHEMA = (
    "CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
    "CREATE TABLE rows (numbers BLOB NOT NULL, crc32 INTEGER NOT NULL, grades TEXT NOT NULL)",
    "CREATE TABLE labs (drawn REAL, arrived REAL, value REAL, origin TEXT, accepted INTEGER,"
    " reason TEXT, withdrawn INTEGER, estimate REAL)",
    "CREATE INDEX labs_by_time ON labs (drawn)",
    "CREATE TABLE estimates (time REAL, estimate REAL, lower REAL, upper REAL, lower50 REAL,"
    " upper50 REAL, status INTEGER, reason TEXT, lab REAL, last_lab REAL, last_drawn REAL,"
    " tags_help INTEGER, low REAL, target REAL, high REAL, off_spec REAL, shown_at REAL)",
    "CREATE INDEX estimates_by_time ON estimates (time)",
    "CREATE TABLE alarms (time REAL, kind TEXT, change TEXT, detail TEXT)",
    "CREATE TABLE log (at REAL, login TEXT, text TEXT)",
    _JOURNAL,
)


@dataclass(frozen=True)
class LogEntry:
    """What was changed, at what real time (seconds since 1970 UTC) and under which log-in."""

    at: float
    login: str
    text: str


class Store:
    """The tables of a live sensor's file. Writes are queued, until `database.commit()`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        try:
            database.check_unused()
            if not database.is_sound():
                raise database.damaged()
        except InputError:
            database.close()
            raise

    @classmethod
    @contextmanager
    def create(cls, path: Path | None) -> Iterator["Store"]:
        """A new file, filled by the block, or no file at all."""
        with Database.create(path, _SCHEMA, 1) as database:
            yield cls(database)

    def put(self, name: str, document: object) -> None:
        """Keep a dataclass, or plain values, as JSON."""
        text = format1.encode(name, document)
        self.database.write("REPLACE INTO documents VALUES (?, ?)", (name, text))

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        """A document, or any `default` if the file has none. Missing fields take their defaults."""
        found = self.database.read("SELECT json FROM documents WHERE name = ?", name)
        if not found and default is not None:
            return default
        with self._decoding():
            [(text,)] = found
            return format1.decode(name, text, kind)

    def put_setup(self, setup: Setup) -> None:
        for name in ("settings", "connection", "specs", "rules"):
            self.put(name, getattr(setup, name))
        self.put("times", (setup.history_end, setup.live_from))

    def setup(self) -> Setup:
        return Setup(
            self.get("settings", Settings),
            self.get("connection", Connection),
            self.get("specs", tuple[Spec, ...]),
            self.get("rules", AlarmRules),
            *self.get("times", tuple[float, float]),
        )

    def confirm_place(self) -> None:
        """Note that the outputs may be written while the file is here."""
        self.put("place", self._place())

    def why_outputs_are_held(self, connection: Connection) -> str:
        """Empty if there are no outputs, or the file is where it was when they were confirmed."""
        place = self.get("place", tuple[str, str], ("", ""))
        if not (self.database.path and (connection.csv or connection.server)):
            return ""
        if place == self._place():
            return ""
        why = f"this file is a copy of {place[1]} on {place[0]}, or was moved from there"
        if not any(place):
            why = "this file is from an earlier Tuyere, and cannot be told from a copy"
        return f"The outputs are off: {why}. Confirm them if no other sensor writes to them."

    def _place(self) -> tuple[str, str]:
        """This computer's name, and the file's full path on it."""
        path = self.database.path
        return platform.node().casefold(), os.path.normcase(path.resolve()) if path else ""

    def add_rows(self, time: Floats, values: Floats, grade: Texts | None) -> None:
        for first in range(0, len(time), _BLOCK):
            rows = slice(first, first + _BLOCK)
            numbers = np.column_stack([time[rows], values[rows]]).astype(_NUMBERS).tobytes()
            grades = msgspec.json.encode(None if grade is None else grade[rows].tolist()).decode()
            block = (numbers, zlib.crc32(numbers), grades)
            self.database.write("INSERT INTO rows VALUES (?, ?, ?)", block)

    def record(self, labs: Labs) -> Record:
        """Every row, with these lab results."""
        plant = self.get("plant", Plant)
        width = 1 + len(plant.tags)
        numbers, grades = bytearray(), list[str | None]()
        [(blocks,)] = self.database.read("SELECT coalesce(max(rowid), 0) FROM rows")
        query = "SELECT * FROM rows WHERE rowid > ? ORDER BY rowid LIMIT 64"
        with self._decoding():
            for done in range(0, blocks, 64):
                for block, crc32, named in self.database.read(query, done):
                    if zlib.crc32(block) != crc32:
                        raise self.database.damaged()
                    numbers += block
                    count = len(block) // (width * _NUMBERS.itemsize)
                    grades += msgspec.json.decode(named) or [None] * count
            if not grades:
                raise self.database.damaged()
            table = np.frombuffer(numbers, _NUMBERS).reshape(len(grades), width)
            return Record(
                plant,
                table[:, 0].copy(),
                table[:, 1:],
                labs,
                np.array(grades, dtype=object) if any(grades) else None,
                np.array(self.get("censored", list[float])),
            )

    def add_lab_events(
        self, journal: LabJournal, events: Sequence[LabEvent], at: float, author: str = ""
    ) -> None:
        """Append to the journal, at the real time `at`, and keep the table of standings true."""
        if events:
            changed = {event.id: journal.append(event) for event in events}
            rows = [(id, *(getattr(lab, name) for name in _LAB)) for id, lab in changed.items()]
            names, login = ", ".join(_LAB), author or _login()
            self.database.write(
                f"REPLACE INTO labs (rowid, {names}) VALUES {_marks(rows[0])}", *rows
            )
            written = [(at, login, msgspec.json.encode(event).decode()) for event in events]
            self.database.write("INSERT INTO journal VALUES (?, ?, ?)", *written)

    def journal(self, verdicts: Sequence[Verdict], now: float) -> LabJournal:
        """The journal of lab results. A file that has none gets one, from its table of results."""
        rows = self.database.read(f"SELECT rowid, {', '.join(_LAB)} FROM labs ORDER BY rowid")
        with self._decoding():
            if self.database.read("SELECT 1 FROM sqlite_master WHERE name = 'journal'"):
                texts = self.database.read("SELECT json FROM journal ORDER BY rowid")
                decoder = msgspec.json.Decoder(LabEvent)
                return LabJournal(decoder.decode(text) for (text,) in texts)
            journal = LabJournal()
            self.database.write(_JOURNAL)
            self.add_lab_events(journal, _events_of_table(rows, verdicts), now)
            journal.take_untold()
            return journal

    def add_trend(self, trend: Trend, shown_at: float | None) -> None:
        """`shown_at` is the real time, or None for rows from before the sensor went live."""
        columns = [getattr(trend.estimates, name).tolist() for name in _SHOWN]
        columns += [getattr(trend, name).tolist() for name in LIMIT_COLUMNS]
        columns.append([shown_at] * len(trend))
        if len(trend):
            statement = f"INSERT INTO estimates ({_TREND}, shown_at) VALUES {_marks(columns)}"
            self.database.write(statement, *zip(*columns, strict=True))

    def trend(self, start: float, end: float, most: int = -1) -> Trend:
        """The rows from `start` to `end`, or the `most` newest of them, as they were shown."""
        order = "WHERE time BETWEEN ? AND ? ORDER BY time DESC, rowid DESC LIMIT ?"
        found = self.database.read(f"SELECT {_TREND} FROM estimates {order}", start, end, most)[
            ::-1
        ]
        columns = np.array(found, dtype=object).reshape(-1, len(_SHOWN) + len(LIMIT_COLUMNS)).T
        with self._decoding():  # SQLite keeps NaN as NULL, which numpy turns back into NaN
            shown: dict[str, Any] = {
                name: column.astype(kind)
                for (name, kind), column in zip(_SHOWN.items(), columns, strict=False)
            }
            return Trend(Estimates(**shown), *columns[len(_SHOWN) :].astype(float))

    def last_heard(self) -> float:
        """The real time at which the newest row came, or else the sensor was set up."""
        [(heard,)] = self.database.read(
            "SELECT coalesce((SELECT shown_at FROM estimates ORDER BY rowid DESC LIMIT 1),"
            " (SELECT at FROM log ORDER BY rowid LIMIT 1), 0)"
        )
        return float(heard)

    def add_events(self, events: Sequence[AlarmEvent]) -> None:
        for event in events:
            row = (event.time, event.kind.value, event.change, event.detail)
            self.database.write("INSERT INTO alarms VALUES (?, ?, ?, ?)", row)

    def events(self, most: int) -> tuple[AlarmEvent, ...]:
        """The `most` newest changes of alarms, newest first."""
        found = self.database.read("SELECT * FROM alarms ORDER BY rowid DESC LIMIT ?", most)
        return tuple(AlarmEvent(time, AlarmType(kind), *rest) for time, kind, *rest in found)

    def add_log(self, at: float, text: str, author: str = "") -> None:
        self.database.write("INSERT INTO log VALUES (?, ?, ?)", (at, author or _login(), text))

    def log(self, most: int) -> tuple[LogEntry, ...]:
        """The `most` newest changes, newest first."""
        found = self.database.read("SELECT * FROM log ORDER BY rowid DESC LIMIT ?", most)
        return tuple(LogEntry(*row) for row in found)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, AssertionError) as error:
            raise self.database.damaged() from error


def _events_of_table(rows: Sequence[Any], verdicts: Sequence[Verdict]) -> list[LabEvent]:
    """Without a journal, a correction is a withdrawn row and a later one of the same draw time."""
    results: list[LabResult] = []
    standings: list[LabEvent] = []
    later: dict[float, int] = {}
    for id, drawn, arrived, value, origin, accepted, reason, withdrawn, estimate in reversed(rows):
        if not (withdrawn and drawn in later):
            later[drawn] = id
            if accepted is not None:
                standings.append(Screened(id, None, bool(accepted), reason, estimate))
            if withdrawn:
                standings.append(Withdrawn(id, None))
        results.append(LabResult(later[drawn], float(drawn), float(arrived), float(value), origin))
    return opening_events(results[::-1], verdicts) + standings


def _marks(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return "unknown"
