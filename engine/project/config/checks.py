"""Refuse a connection that cannot work, before a sensor is built on it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import Connection, FollowFile, Replay

_NOT_TEXT = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")


def check_connection(connection: Connection, inputs: Iterable[str | None] = ()) -> None:
    """InputError for an unknown zone, a missing file, or an output that is one of the `inputs`."""
    _check_zone(connection.zone)
    followed = connection.source.path if isinstance(connection.source, FollowFile) else None
    replayed = connection.source.path if isinstance(connection.source, Replay) else None
    if replayed and replayed.startswith("demo:"):
        replayed = None
    for path in (followed, replayed, connection.lab_file):
        if path is not None and not Path(path).is_file():
            raise InputError(
                f"There is no file {path}." if path else "Choose the file to follow or replay."
            )
    if followed and not can_be_followed(followed):
        raise InputError("Only a text file, such as CSV, can be followed as it grows.")
    if connection.csv:
        output = Path(connection.csv.path)
        if output.is_dir() or not output.parent.is_dir():
            raise InputError("Choose a file for the estimates, in a folder that exists.")
        for path in filter(None, (followed, replayed, connection.lab_file, *inputs)):
            if output.exists() and Path(path).exists() and output.samefile(path):
                raise InputError(f"{output} is an input. Append the estimates to another file.")


def can_be_followed(path: str) -> bool:
    """Whether rows can be appended to a file of this kind."""
    return Path(path).suffix.lower() not in _NOT_TEXT


def _check_zone(zone: str) -> None:
    with suppress(KeyError, ValueError, OSError):
        ZoneInfo(zone)
        return
    raise InputError(f"{zone!r} is not a time zone. Choose one such as Europe/Berlin.")
