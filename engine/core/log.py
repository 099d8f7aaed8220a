"""The log file of starts, stops and faults. Only a program starts it, never an import."""

import logging
import os
import sys
import threading
from pathlib import Path
from typing import Any

# Five files of this size hold years of ordinary running, and can still be sent by mail.
_FILE_BYTES, _OLDER_FILES = 2_000_000, 4
_FORMAT = "%(asctime)s [%(process)d %(threadName)s] %(levelname)s %(name)s: %(message)s"

log = logging.getLogger(__name__)


def user_folder() -> Path:
    """The user's own folder for what Tuyere keeps between runs, which TUYERE_HOME can move."""
    import platformdirs

    return Path(os.environ.get("TUYERE_HOME") or platformdirs.user_data_path("Tuyere", False))


def log_path() -> Path:
    """`tuyere.log` in the user's log folder, or in `logs` under TUYERE_HOME if that is set."""
    import platformdirs

    home = os.environ.get("TUYERE_HOME")
    return (
        Path(home, "logs") if home else platformdirs.user_log_path("Tuyere", False)
    ) / "tuyere.log"


def start_log() -> None:
    """Record Tuyere's notes, any library's errors, and uncaught exceptions on every thread.

    Several programs may share the file: the standard handler cannot rotate one that another
    holds open on Windows. A folder that cannot be written to does not stop the program.
    """
    from concurrent_log_handler import ConcurrentRotatingFileHandler

    root, path = logging.getLogger(), log_path()
    if any(isinstance(handler, ConcurrentRotatingFileHandler) for handler in root.handlers):
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        print(f"tuyere: no log is kept: {error}", file=sys.stderr)
        return
    handler = ConcurrentRotatingFileHandler(str(path), "a", _FILE_BYTES, _OLDER_FILES, "utf-8")
    handler.setFormatter(logging.Formatter(_FORMAT))
    handler.addFilter(lambda note: note.name.startswith("tuyere") or note.levelno >= logging.ERROR)
    root.addHandler(handler)
    logging.getLogger("tuyere").setLevel(logging.INFO)
    on_main, on_thread = sys.excepthook, threading.excepthook

    def main_failed(*fault: Any) -> None:
        log.critical("Uncaught exception", exc_info=fault[1])
        on_main(*fault)

    def thread_failed(fault: threading.ExceptHookArgs) -> None:
        log.critical("Uncaught exception", exc_info=fault.exc_value)
        on_thread(fault)

    sys.excepthook, threading.excepthook = main_failed, thread_failed
