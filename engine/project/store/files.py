"""The files beside a project: its lock, and the draft of a file that is not yet whole."""

import os
import secrets
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tuyere.engine.project.store.database import StoreError, explained_os_error

# The write is never committed. Without it SQLite quietly shares a file that it may not write.
_TAKE_LOCK = "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE; PRAGMA user_version = 1"


@contextmanager
def run_lock(path: Path) -> Iterator[None]:
    """Held by the one process that runs, migrates or replaces the project at `path`.

    It is SQLite's lock on an empty file, which the system drops however the process ends. A lock
    on the project itself would keep backups out.
    """
    lock = beside(path, "-lock")
    taken = StoreError(f"{path} is open in another Tuyere. Close that one first.")
    try:
        connection = sqlite3.connect(lock, 0, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise _cannot_write(lock) from error
    with closing(connection):
        try:
            opened = lock.stat()
            connection.executescript(_TAKE_LOCK)
            if not os.path.samestat(opened, lock.stat()):  # its last holder has just removed it
                raise taken
        except FileNotFoundError:
            raise taken from None
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise (taken if busy else _cannot_write(lock)) from error
        with suppress(OSError):  # after a kill, any account that may write the project can take it
            lock.chmod(path.stat().st_mode | stat.S_IWUSR)
        try:
            yield
        finally:
            if os.name == "nt":  # Windows removes only a file that nobody has open
                connection.close()
            with suppress(OSError):  # the next holder has it, or it stays and does no harm
                lock.unlink()


@contextmanager
def drafted(path: Path, replace: bool) -> Iterator[Path]:
    """Give the name for a draft, which takes `path`'s place once the block has succeeded.

    With `replace` the caller holds the run lock, so a draft left by a kill is removed.
    """
    final = path.resolve()
    draft = beside(final, "-draft" if replace else f"-draft-{secrets.token_hex(4)}")
    leftovers = [beside(draft, ending) for ending in ("", "-journal", "-wal", "-shm")]
    with explained_os_error(f"Cannot write {path}"):
        try:
            _remove(leftovers)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            _check_no_log(final)
            if not replace:
                final.touch(exist_ok=False)
            elif final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
            _flush_folder(final.parent)
        except StoreError as error:  # the user knows nothing of the draft
            raise StoreError(str(error).replace(str(draft), str(path))) from error
        finally:
            _remove(leftovers)


def beside(path: Path, ending: str) -> Path:
    """The file's real name with `ending` added."""
    return Path(f"{path.resolve()}{ending}")


def _check_no_log(path: Path) -> None:
    """SQLite would apply the log of an earlier file of this name to the new one.

    It passes over a log that is empty or begins with a zero, as a killed Tuyere of format 1 leaves.
    """
    for log in (beside(path, "-wal"), beside(path, "-journal")):
        with suppress(FileNotFoundError), log.open("rb") as opened:
            if any(opened.read(1)):
                raise StoreError(
                    f"{log} belongs to an earlier file of that name. Give another name."
                )


def _remove(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def _flush_folder(folder: Path) -> None:
    """Make a change of name outlast a power cut. Windows and some shares have no such call."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _cannot_write(lock: Path) -> StoreError:
    return StoreError(f"{lock} cannot be written. Check the permissions, or use another folder.")
