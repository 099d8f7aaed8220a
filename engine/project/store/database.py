"""The SQLite file under a saved sensor: its format version, its lock and its transactions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tuyere.engine.core.errors import InputError

FORMAT = 1
SUFFIX = ".tuyere"
_APPLICATION = int.from_bytes(b"TUYR")


class StoreError(InputError):
    """The sensor's file cannot be read or written. It has been left as it was."""


class Database:
    """One connection that holds the file's lock until it is closed or its process ends.

    Writes wait in a queue until `commit`, and stay there if it fails, so that a disk that was
    full for a while leaves no hole. The journal is the rollback kind: whatever has been committed
    is in the one file, which can be copied or kept on a share.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._queue: list[tuple[str, Iterable[Sequence[Any]]]] = []
        with self._explained():
            self._connection = sqlite3.connect(
                path or "", timeout=1.0, isolation_level=None, check_same_thread=False
            )

    @classmethod
    @contextmanager
    def create(cls, path: Path | None, schema: Sequence[str]) -> Iterator["Database"]:
        """A new file, filled by the block, or no file at all. With no `path` it is temporary."""
        if path is not None:
            check_free(path)
            try:
                path.touch(exist_ok=False)
            except OSError as error:
                raise StoreError(f"Cannot create {path}: {error.strerror}.") from None
        database = cls(path)
        try:
            database._lock()
            stamp = (f"PRAGMA application_id = {_APPLICATION}", f"PRAGMA user_version = {FORMAT}")
            for statement in (*stamp, *schema):
                database.write(statement)
            yield database
            database.commit()
        except BaseException:
            database.close()
            if path is not None:
                path.unlink()
            raise

    @classmethod
    def open(cls, path: Path) -> "Database":
        """An existing file, checked before anything is written to it."""
        if not path.is_file():
            raise StoreError(f"There is no sensor file {path}. Check the name.")
        database = cls(path)
        try:
            database._check_format()
            database._lock()
            if database.read("PRAGMA quick_check(1)") != [("ok",)]:
                raise database.damaged()
        except BaseException:
            database.close()
            raise
        return database

    def read(self, statement: str, *parameters: object) -> list[Any]:
        """The committed rows that a query finds."""
        with self._explained():
            return self._connection.execute(statement, parameters).fetchall()

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        """Queue a statement, once for each row of parameters."""
        self._queue.append((statement, rows))

    def commit(self) -> None:
        """Put the queue on the disk, all of it or none."""
        if not self._queue:
            return
        with self._explained(), self._connection:
            self._connection.execute("BEGIN")
            for statement, rows in self._queue:
                if rows:
                    self._connection.executemany(statement, rows)
                else:
                    self._connection.execute(statement)
        self._queue.clear()

    @contextmanager
    def confirmed(self) -> Iterator[None]:
        """The block's writes are on the disk when it ends, or else they are forgotten."""
        before = len(self._queue)
        try:
            yield
            self.commit()
        except BaseException:
            del self._queue[before:]
            raise

    def damaged(self) -> StoreError:
        return StoreError(
            f"{self.path} is damaged, or is not a Tuyere sensor. It was left as it is. "
            "Restore it from a backup, or set up a new sensor."
        )

    def close(self) -> None:
        self._connection.close()

    def _check_format(self) -> None:
        if self.read("PRAGMA application_id") != [(_APPLICATION,)]:
            raise self.damaged()
        [(version,)] = self.read("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} was saved by a newer Tuyere (format {version}; this one reads up to "
                f"{FORMAT}). It was left as it is. Update Tuyere to open it."
            )

    def _lock(self) -> None:
        # In exclusive mode SQLite keeps the lock of the first transaction. The system drops it
        # when the process ends, however it ends.
        for statement in (
            "PRAGMA locking_mode = EXCLUSIVE",
            "PRAGMA synchronous = FULL",
            "PRAGMA fullfsync = ON",
            "BEGIN EXCLUSIVE",
            "ROLLBACK",
        ):
            self.read(statement)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        name = self.path or "the temporary sensor file"
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return StoreError(f"{name} is open in another Tuyere. Close that one first.")
            case sqlite3.SQLITE_FULL:
                cause = "the disk is full. Free some space"
            case sqlite3.SQLITE_IOERR:
                cause = "the disk is full or cannot be reached. Check it"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                cause = "it or its folder cannot be written. Check the permissions"
            case _:
                return self.damaged()
        return StoreError(f"Cannot save to {name}: {cause}. What it already holds is intact.")


def check_free(path: Path) -> None:
    """Refuse a name that is taken: a new sensor never replaces a file."""
    if path.suffix.lower() != SUFFIX:
        raise StoreError(f"A sensor's file name ends in {SUFFIX}, and {path} does not.")
    if path.exists():
        raise StoreError(f"{path} already exists and would be lost. Open it, or give another name.")
    if not path.parent.is_dir():
        raise StoreError(f"There is no folder {path.parent}. Choose another place.")
