"""A project's `.tuyere` file, as the rest of the program sees it."""

import math
import os
import platform
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, PlantData, Quality, TagList
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmType
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.setup import ProjectSetup
from tuyere.engine.project.store import backup
from tuyere.engine.project.store.database import FORMAT, Database, StoreError, check_free
from tuyere.engine.project.store.documents import (
    Documents,
    author_or_login,
    setup_document,
)
from tuyere.engine.project.store.files import run_lock
from tuyere.engine.project.store.migration import migrate
from tuyere.engine.project.store.notes import Note
from tuyere.engine.project.store.quality_store import QualityStore
from tuyere.engine.project.store.rows import RowStore
from tuyere.engine.project.store.schema import SCHEMA, TABLES, check_tables

_CHECKED_WHOLE = 64 << 20  # bytes. Opening must not slow with age: more is checked as it is read


@dataclass(frozen=True)
class LogEntry:
    """What was done, at what real time (seconds since 1970 UTC), by whom and to which quality."""

    at: float
    author: str
    text: str
    quality: str = ""


class ProjectFile(Documents):
    """Writes are queued until `commit`, and reads see what has been committed."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.path, self.rows = database.path, RowStore(database)

    @classmethod
    @contextmanager
    def create(cls, path: Path | None, in_study: bool = False) -> Iterator["ProjectFile"]:
        """A live project that the block fills, and that stays open after it.

        It is a new file, a temporary one, or the saved study at `path`. If the block fails there is
        no file, or the study as it was.
        """
        if path and in_study:
            with cls.open(path)._going_live() as file:
                yield file
            return
        with ExitStack() as lock:
            if path:
                check_free(path)
                lock.enter_context(run_lock(path))
            with Database.create(path, SCHEMA) as database:
                yield cls(database)
            database.run_under(lock)

    @classmethod
    def open(cls, path: Path, progress: Progress = silent) -> "ProjectFile":
        """Open it to run it, which only one process can. Format 1 is migrated first."""
        _format_of(path)
        with ExitStack() as lock:
            lock.enter_context(run_lock(path))
            if path.stat().st_nlink > 1:  # under another of its names it has another lock
                with closing(Database(path)) as database:
                    database.check_unused()
            if _format_of(path) < FORMAT:
                migrate(path, progress)
            file = cls._checked(path)
            file.database.run_under(lock)
        return file

    @classmethod
    def visit(cls, path: Path) -> "ProjectFile":
        """Open it for reading and small writes, whether or not another process runs it."""
        if _format_of(path) < FORMAT:
            cls.open(path).close()
        return cls._checked(path)

    def commit(self) -> None:
        """Put the queued writes on the disk, all or none. If that fails they stay queued."""
        self.database.commit()

    def confirmed(self) -> AbstractContextManager[None]:
        """The block's writes are on the disk when it ends, or else they are forgotten."""
        return self.database.confirmed()

    def close(self) -> None:
        self.database.close()

    def setup(self) -> ProjectSetup:
        return self.get("setup", ProjectSetup)

    def put_setup(self, setup: ProjectSetup) -> None:
        self.put("setup", setup_document(setup))

    def quality(self, name: str) -> QualityStore:
        return QualityStore(self.database, name)

    def tags(self) -> TagList:
        return self.get("tags", TagList)

    def put_tags(self, tags: TagList) -> None:
        """Change the columns of rows to come. A new tag has no values on the stored rows."""
        self.rows.put_tags(tags)

    def qualities(self) -> tuple[Quality, ...]:
        return self.get("qualities", tuple[Quality, ...])

    def put_qualities(self, qualities: Sequence[Quality]) -> None:
        self.put("qualities", qualities)

    def put_data(self, data: PlantData) -> None:
        """All of a new project's data but its lab results, which go through the journals."""
        self.put_tags(data.tags)
        self.put_qualities(data.qualities)
        self.put("censored", {name: times.tolist() for name, times in data.censored.items()})
        self.rows.append(data.time, data.values, data.grade)

    def data(self, labs: Mapping[str, Labs]) -> PlantData:
        """Every row, with these lab results."""
        rows, found = self.rows.read(), self.get("censored", dict[str, list[float]])
        return PlantData(
            tags=self.tags(),
            time=rows.time,
            values=rows.values,
            grade=rows.grade,
            qualities=self.qualities(),
            labs=labs,
            censored={name: np.array(times, dtype=float) for name, times in found.items()},
        )

    def add_log(self, at: float, text: str, author: str | None = None, quality: str = "") -> None:
        """With no `author`, it is the account under which this process runs."""
        statement = "INSERT INTO log (at, author, text, quality) VALUES (?, ?, ?, ?)"
        text = text.encode(errors="backslashreplace").decode()  # a file's name may not be Unicode
        self.database.write(statement, (at, author_or_login(author), text, quality))

    def log(self, most: int) -> tuple[LogEntry, ...]:
        """The `most` newest entries, newest first."""
        query = "SELECT at, author, text, quality FROM log ORDER BY rowid DESC LIMIT ?"
        return tuple(LogEntry(*row) for row in self.database.read(query, most))

    def log_between(self, start: float, end: float) -> tuple[LogEntry, ...]:
        """The entries of a period of real time, oldest first."""
        query = "SELECT at, author, text, quality FROM log WHERE at BETWEEN ? AND ? ORDER BY rowid"
        return tuple(LogEntry(*row) for row in self.database.read(query, start, end))

    def add_note(self, note: Note) -> None:
        self.put_item("note", uuid.uuid4().hex, note, note.time)

    def notes(
        self, start: float = -math.inf, end: float = math.inf, most: int = -1
    ) -> tuple[Note, ...]:
        """Those pinned within a period, or the `most` latest of them, in order of time."""
        return self.items_between("note", Note, start, end, most)

    def alarm_history(self, most: int) -> tuple[tuple[str, AlarmEvent], ...]:
        """The `most` newest changes of any quality's alarms, newest first, each with its name."""
        query = "SELECT quality, time, kind, change, detail FROM alarms ORDER BY rowid DESC LIMIT ?"
        with self.database.reading():
            return tuple(
                (name, AlarmEvent(time, AlarmType(kind), *rest))
                for name, time, kind, *rest in self.database.read(query, most)
            )

    def last_heard(self) -> float:
        """The real time at which the newest row came, or else the project was set up."""
        [(heard,)] = self.database.read(
            "SELECT coalesce("
            "(SELECT shown_at FROM estimates WHERE shown_at NOT NULL ORDER BY rowid DESC LIMIT 1),"
            " (SELECT at FROM log ORDER BY rowid LIMIT 1), 0)"
        )
        return float(heard)

    def confirm_place(self) -> None:
        """Note that the outputs may be written while the file is where it is now."""
        self.put("place", self._place())

    def why_outputs_are_held(self, connection: Connection) -> str:
        """Empty if there are no outputs, or the file is where it was when they were confirmed."""
        if not (self.path and (connection.csv or connection.server)):
            return ""
        computer, path = place = self.get("place", tuple[str, str], ("", ""))
        if place == self._place():
            return ""
        if not path:
            why = "this file is from an earlier Tuyere, and cannot be told from a copy"
        elif not computer:
            why = f"this file is a backup of {path}"
        else:
            why = f"this file is a copy of {path} on {computer}, or was moved from there"
        return f"The outputs are off: {why}. Confirm them if no other sensor writes to them."

    def back_up(self, copy: Path, progress: Progress = silent) -> None:
        """Copy what has been committed. Unless the project is temporary, any thread may do so."""
        if self.path:
            backup.back_up(self.path, copy, progress)
        else:
            backup.copy_database(self.database, copy, progress)

    @classmethod
    def _checked(cls, path: Path) -> "ProjectFile":
        with ExitStack() as undo:
            file = undo.enter_context(closing(cls(Database.open(path))))
            check_tables(file.database, thorough=path.stat().st_size <= _CHECKED_WHOLE)
            file.setup()
            undo.pop_all()
        return file

    @contextmanager
    def _going_live(self) -> Iterator["ProjectFile"]:
        with ExitStack() as undo:
            undo.callback(self.close)
            if self.setup().connection:
                raise StoreError(f"{self.path} has gone live already. Open it.")
            documents = self.database.read("SELECT quality, name, json FROM documents")
            undo.callback(self._back_to_study, documents)
            yield self
            self.commit()
            undo.pop_all()

    def _back_to_study(self, documents: list[tuple[str, str, str]]) -> None:
        self.database.forget()
        if self.setup().connection:
            for table in TABLES.keys() - {"files", "items"}:
                self.database.write(f"DELETE FROM {table}")
            statement = "INSERT INTO documents (quality, name, json) VALUES (?, ?, ?)"
            self.database.write(statement, *documents)
            self.commit()

    def _place(self) -> tuple[str, str]:
        """This computer's name, and the file's full path on it."""
        path = os.path.normcase(self.path.resolve()) if self.path else ""
        return platform.node().casefold(), path


def is_live(path: Path) -> bool:
    """Whether the file is a live project, not a study. StoreError if it is neither."""
    with closing(Database.open(path)) as database:
        return database.format == 1 or ProjectFile(database).setup().connection is not None


def _format_of(path: Path) -> int:
    with closing(Database.open(path)) as database:
        return database.format
