"""What a project keeps for one quality: lab journal, estimates, alarms, versions and checkpoint."""

import logging
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import Corrected, LabEvent, Reported
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmType
from tuyere.engine.project.config.setup import ModelVersion, ProjectSetup
from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.documents import (
    Documents,
    author_or_login,
    from_json,
    to_json,
    to_plain,
)
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.trend import LIMIT_COLUMNS, Trend

_SHOWN = dict.fromkeys(("time", "estimate", "lower", "upper", "lower50", "upper50"), float) | {
    "status": np.intp,
    "reason": object,
    "lab": float,
    "last_lab": float,
    "last_drawn": float,
    "tags_help": bool,
}
TREND_COLUMNS = (*_SHOWN, *LIMIT_COLUMNS)
_EVENT_COLUMNS = ("number", "result", "drawn", "at", "author", "json")
_EVENTS = msgspec.json.Decoder(LabEvent)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedCheckpoint:
    """A sensor's state for a model `version`, after so many stored `rows` and journal `events`."""

    data: bytes
    rows: int
    events: int
    version: int


class QualityStore(Documents):
    """One quality's part of a `ProjectFile`. Writes are queued until the file's `commit`."""

    def journal(self, most: int | None = None, told: int | None = None) -> LabJournal:
        """The journal of lab results, or enough of it for the `most` newest to be there.

        Its first `take_untold` gives what came after the event numbered `told`.
        """
        with self.database.reading():
            [(count,)] = self._select("coalesce(max(number), 0)", "journal")
            [(newest_id,)] = self._select("coalesce(max(result), 0)", "journal")
            told, since = count if told is None else told, self._newest_since(most)
            wanted = "SELECT result FROM journal WHERE quality = ?1 AND"
            found = self.database.read(
                "SELECT number, json FROM journal INDEXED BY journal_by_result WHERE quality = ?1"
                f" AND result IN ({wanted} drawn >= ?2 UNION {wanted} number > ?3)",
                *(self._quality, since, told),
            )
            if since == -math.inf and len(found) != count:
                raise self.database.damaged()
            events = {number: _EVENTS.decode(text) for number, text in sorted(found)}
            return LabJournal.part(events, since, count, newest_id + 1, told)

    def add_lab_events(
        self, journal: LabJournal, events: Sequence[LabEvent], at: float, author: str | None = None
    ) -> None:
        """Append to `journal` and to the file, at the real time `at`."""
        rows = []
        for event in events:
            journal.append(event)
            drawn = event.result.drawn if isinstance(event, Reported | Corrected) else None
            text = msgspec.json.encode(event).decode()
            rows.append((journal.count, event.id, drawn, at, author_or_login(author), text))
        self.insert("journal", _EVENT_COLUMNS, rows)

    def replace_journal(
        self, events: Sequence[LabEvent], at: float, author: str | None = None
    ) -> LabJournal:
        """Begin the journal anew, which voids the checkpoint. The former events stay on file."""
        columns = ", ".join(("quality", *_EVENT_COLUMNS))
        self.database.write(
            f"INSERT INTO former_journal ({columns}) SELECT {columns} FROM journal"
            " WHERE quality = ? ORDER BY number",
            (self._quality,),
        )
        self.database.write("DELETE FROM journal WHERE quality = ?", (self._quality,))
        self.drop_checkpoint()
        self.add_lab_events(journal := LabJournal(), events, at, author)
        journal.take_untold()
        return journal

    def add_trend(self, trend: Trend, shown_at: float | None, version: int = 1) -> None:
        """`shown_at` is the real time, or None for rows from before the project went live."""
        columns = [getattr(trend.estimates, name).tolist() for name in _SHOWN]
        columns += [getattr(trend, name).tolist() for name in LIMIT_COLUMNS]
        rows = [(*row, shown_at, version) for row in zip(*columns, strict=True)]
        self.insert("estimates", (*TREND_COLUMNS, "shown_at", "version"), rows)

    def trend(self, start: float, end: float, most: int = -1) -> Trend:
        """The rows from `start` to `end`, or the `most` newest of them, as they were shown."""
        newest = "AND time BETWEEN ? AND ? ORDER BY time DESC, rowid DESC LIMIT ?"
        with self.database.reading():  # SQLite keeps NaN as NULL, which numpy turns back into NaN
            found = self._select(", ".join(TREND_COLUMNS), "estimates", newest, start, end, most)
            columns = np.array(found[::-1], dtype=object).reshape(-1, len(TREND_COLUMNS)).T
            shown: dict[str, Any] = {
                name: column.astype(kind)
                for (name, kind), column in zip(_SHOWN.items(), columns, strict=False)
            }
            return Trend(Estimates(**shown), *columns[len(_SHOWN) :].astype(float))

    def add_events(self, events: Sequence[AlarmEvent]) -> None:
        rows = [(event.time, event.kind.value, event.change, event.detail) for event in events]
        self.insert("alarms", ("time", "kind", "change", "detail"), rows)

    def events(self, most: int) -> tuple[AlarmEvent, ...]:
        """The `most` newest changes of alarms, newest first."""
        return self._events("ORDER BY rowid DESC LIMIT ?", most)

    def events_between(self, start: float, end: float) -> tuple[AlarmEvent, ...]:
        """The changes of alarms in a period, oldest first."""
        return self._events("AND time BETWEEN ? AND ? ORDER BY rowid", start, end)

    def put_advice(self, entry: LoggedAdvice) -> None:
        """Keep it in place of any advice for the same row."""
        self.put_item(f"advice {self._quality}", repr(entry.time), entry, entry.time)

    def advice_log(
        self, start: float = -math.inf, end: float = math.inf, most: int = -1
    ) -> tuple[LoggedAdvice, ...]:
        """The advice given in a period, or the `most` latest of it, oldest first."""
        return self.items_between(f"advice {self._quality}", LoggedAdvice, start, end, most)

    def add_version(self, version: ModelVersion) -> None:
        plain = to_plain(version)
        del plain["settings"]["reading"]
        self.insert("versions", ("number", "json"), [(version.number, to_json(plain))], "REPLACE")

    def versions(self) -> tuple[ModelVersion, ...]:
        """Oldest first. Their settings have the project's read options as they now are."""
        with self.database.reading():
            reading = Documents(self.database).get("setup", ProjectSetup).reading
            texts = self._select("json", "versions", "ORDER BY number")
            found = [from_json(text, ModelVersion) for (text,) in texts]
        return tuple(replace(v, settings=replace(v.settings, reading=reading)) for v in found)

    def put_checkpoint(self, saved: SavedCheckpoint) -> None:
        """Keep it in place of the last one."""
        row = (
            saved.rows,
            saved.events,
            saved.version,
            zlib.crc32(saved.data),
            saved.data,
        )
        self.insert("checkpoints", ("rows", "events", "version", "crc32", "data"), [row], "REPLACE")

    def checkpoint(self) -> SavedCheckpoint | None:
        """None if there is none, or it is damaged: the sensor can always learn again."""
        try:
            with self.database.reading():
                found = self._select("crc32, data, rows, events, version", "checkpoints")
                if found and zlib.crc32(found[0][1]) != found[0][0]:
                    raise self.database.damaged()
        except StoreError:
            _log.warning("The checkpoint of %s cannot be read", self._quality, exc_info=True)
            return None
        return SavedCheckpoint(*found[0][1:]) if found else None

    def drop_checkpoint(self) -> None:
        self.database.write("DELETE FROM checkpoints WHERE quality = ?", (self._quality,))

    def insert(
        self, table: str, columns: Sequence[str], rows: Sequence[Any], verb: str = "INSERT"
    ) -> None:
        """Queue rows of this quality for one of the tables."""
        if rows:
            marks = ", ?" * len(columns)
            statement = f"{verb} INTO {table} (quality, {', '.join(columns)}) VALUES (?{marks})"
            self.database.write(statement, *((self._quality, *row) for row in rows))

    def _select(self, columns: str, table: str, rest: str = "", *parameters: object) -> list[Any]:
        query = f"SELECT {columns} FROM {table} WHERE quality = ? {rest}"
        return self.database.read(query, self._quality, *parameters)

    def _events(self, which: str, *parameters: object) -> tuple[AlarmEvent, ...]:
        with self.database.reading():
            found = self._select("time, kind, change, detail", "alarms", which, *parameters)
            return tuple(AlarmEvent(time, AlarmType(kind), *rest) for time, kind, *rest in found)

    def _newest_since(self, most: int | None) -> float:
        """The draw time from which there are `most` results, or minus infinity if that is all."""
        if most is None:
            return -math.inf
        newest = "AND drawn NOT NULL ORDER BY drawn DESC LIMIT 2 OFFSET ?"
        found = self._select("drawn", "journal", newest, most - 1)
        return float(found[0][0]) if len(found) == 2 else -math.inf
