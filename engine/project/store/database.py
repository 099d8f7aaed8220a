"""The SQLite connection to a `.tuyere` file: its format number, transactions and error messages."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.windows import cause_of

FORMAT = 2
SUFFIX = ".tuyere"
_APPLICATION = int.from_bytes(b"TUYR")
_WAIT_MS = 2000  # for another process's write, which takes a few milliseconds
_PAGES_AT_ONCE = 2048  # 8 MB of a copy between reports of progress
_UNDECODABLE = (ValueError, TypeError, LookupError, AttributeError, AssertionError, zlib.error)

_log = logging.getLogger(__name__)


class StoreError(InputError):
    """The project's file cannot be read or written. It has been left as it was."""


class Database:
    """One connection, used from one thread at a time.

    Writes wait in a queue until `commit`, and stay there if it fails, so that a disk that was
    full for a while leaves no hole.

    The connection that runs a project keeps it in SQLite's write-ahead mode, in which a backup
    holds up no write. The log is emptied into the file after each commit, so that the file alone
    has everything after a power cut.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._queue: list[Callable[[], object]] = []
        self._runs = self._write_ahead = False
        self._file: os.stat_result | None = None
        self._closing = ExitStack()
        with self._explained():
            self._connection = sqlite3.connect(
                path or "", _WAIT_MS / 1000, isolation_level=None, check_same_thread=False
            )
        self._connection.create_function("checksum", 1, zlib.crc32, deterministic=True)

    @classmethod
    @contextmanager
    def create(cls, path: Path | None, schema: Sequence[str]) -> Iterator["Database"]:
        """A new file, filled by the block, or no file at all. With no `path` it is temporary."""
        with ExitStack() as undo:
            if path is not None:
                with explained_os_error(f"Cannot create {path}"):
                    path.touch(exist_ok=False)
                undo.callback(path.unlink)
            database = undo.enter_context(closing(cls(path)))
            stamp = (f"PRAGMA application_id = {_APPLICATION}", f"PRAGMA user_version = {FORMAT}")
            for statement in (*stamp, *schema):
                database.write(statement)
            yield database
            database.commit()
            undo.pop_all()

    @classmethod
    def open(cls, path: Path) -> "Database":
        """An existing file of a format that can be read. Nothing is written to it."""
        if not path.is_file():
            raise StoreError(f"There is no project file {path}. Check the name.")
        with ExitStack() as undo:
            database = undo.enter_context(closing(cls(path)))
            if database.read("PRAGMA application_id") != [(_APPLICATION,)] or database.format < 1:
                raise database.damaged()
            if database.format > FORMAT:
                raise StoreError(
                    f"{path} was saved by a newer Tuyere (format {database.format}; this one reads"
                    f" up to {FORMAT}). It was left as it is. Update Tuyere to open it."
                )
            undo.pop_all()
        return database

    @property
    def format(self) -> int:
        return int(self.read("PRAGMA user_version")[0][0])

    def run_under(self, lock: ExitStack) -> None:
        """Make this the connection that runs the project. It lets go of `lock` on closing."""
        self._runs, self._closing = True, lock.pop_all()
        self._file = self.path.stat() if self.path else None

    def read(self, statement: str, *parameters: object) -> list[Any]:
        """The committed rows that a query finds."""
        with self._explained():
            return self._connection.execute(statement, _bound(parameters)).fetchall()

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        """Queue a statement, once for each row of parameters."""
        self.queue(partial(self.execute, statement, *rows))

    def queue(self, work: Callable[[], object]) -> None:
        """Queue a function that may `read` and `execute`. It runs again if the commit fails."""
        self._queue.append(work)

    def execute(self, statement: str, *rows: Sequence[Any]) -> None:
        """Run a statement within a queued function, once for each row of parameters."""
        if rows:
            self._connection.executemany(statement, map(_bound, rows))
        else:
            self._connection.execute(statement)

    def commit(self) -> None:
        """Put the queue on the disk, all of it or none."""
        if not self._queue:
            return
        self._check_in_place()
        with self._explained(), self._connection:
            if self._runs and not self._write_ahead:  # no sooner: it changes the file's header
                self.read("PRAGMA journal_mode = WAL")
                self._write_ahead = True
            for statement in ("PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON"):
                self.read(statement)
            self._connection.execute("BEGIN IMMEDIATE")
            for work in self._queue:
                work()
        self._queue.clear()
        self._unless_busy("PRAGMA wal_checkpoint(TRUNCATE)")

    def forget(self) -> None:
        """Drop the writes that are queued."""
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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The block's reads all see one state of the file. What they cannot decode is damage."""
        outermost = not self._connection.in_transaction
        if outermost:
            self.read("BEGIN")
        try:
            yield
        except StoreError:
            raise
        except _UNDECODABLE as error:
            raise self.damaged() from error
        finally:
            if outermost:
                self._connection.rollback()

    def copy_to(self, copy: "Database", progress: Progress) -> None:
        """Make `copy` what this file is now, whatever is committed to it meanwhile."""

        def report(_: int, left: int, pages: int) -> None:
            progress(1 - left / pages, "Copying")

        with self.reading():
            self.read("SELECT count(*) FROM sqlite_master")  # the first read fixes the state
            with copy._explained():
                self._connection.backup(copy._connection, pages=_PAGES_AT_ONCE, progress=report)
        copy.read("PRAGMA journal_mode = DELETE")

    def check_unused(self) -> None:
        """StoreError if any other connection is using the file. This one then keeps them out."""
        for statement in ("PRAGMA locking_mode = EXCLUSIVE", "BEGIN EXCLUSIVE", "ROLLBACK"):
            self.read(statement)

    def is_sound(self) -> bool:
        """Whether SQLite finds every page in order. It reads the whole file."""
        return self.read("PRAGMA quick_check(1)") == [("ok",)]

    def damaged(self) -> StoreError:
        return StoreError(
            f"{self.path} is damaged, or is not a Tuyere project. It was left as it is. "
            "Restore it from a backup, or set up a new one."
        )

    def close(self) -> None:
        if self._write_ahead:  # a file at rest can then be read in a folder that cannot be written
            self._write_ahead = False
            self._unless_busy("PRAGMA journal_mode = DELETE")
        self._connection.close()
        self._closing.close()

    def _check_in_place(self) -> None:
        """Linux lets an open file be moved or deleted, away from its lock and its log."""
        if self.path and self._file:
            with explained_os_error(f"Cannot save to {self.path}"):
                if not os.path.samestat(self._file, self.path.stat()):
                    raise StoreError(f"Cannot save to {self.path}: another file is in its place.")

    def _unless_busy(self, statement: str) -> None:
        """Housekeeping that waits for no reader. If it fails, nothing is lost."""
        self.read("PRAGMA busy_timeout = 0")
        try:
            self._connection.execute(statement).fetchall()
        except sqlite3.DatabaseError as error:
            _log.info("%s was put off for %s: %s", statement, self.path, error)
        self.read(f"PRAGMA busy_timeout = {_WAIT_MS}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        name = self.path or "the temporary project file"
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return StoreError(f"{name} is open in another Tuyere, or in use by a program.")
            case sqlite3.SQLITE_FULL:
                cause = "the disk is full. Free some space"
            case sqlite3.SQLITE_IOERR:
                cause = "the disk is full or cannot be reached. Check it"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                cause = "it or its folder cannot be written. Check the permissions"
            case _:
                return self.damaged()
        return StoreError(f"Cannot save to {name}: {cause}. What it already holds is intact.")


def _bound(parameters: Sequence[Any]) -> list[Any]:
    """As Python's own numbers: SQLite would take one of numpy's integers for bytes."""
    return [value.item() if isinstance(value, np.generic) else value for value in parameters]


@contextmanager
def explained_os_error(what_failed: str) -> Iterator[None]:
    """Turn the system's error into a `StoreError` that begins with `what_failed`."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"{what_failed}: {cause_of(error)}.") from error


def check_name(path: Path) -> None:
    """Refuse a name under which no project can be saved."""
    if path.suffix.lower() != SUFFIX:
        raise StoreError(f"A project's file name ends in {SUFFIX}, and {path} does not.")
    if not path.parent.is_dir():
        raise StoreError(f"There is no folder {path.parent}. Choose another place.")


def check_free(path: Path) -> None:
    """Also refuse a name that is taken."""
    check_name(path)
    if path.exists():
        raise StoreError(f"{path} already exists and would be lost. Open it, or give another name.")
