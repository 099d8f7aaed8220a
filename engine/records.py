"""Read a record by its name: a plant's file, or a demo plant."""

from dataclasses import replace
from pathlib import Path

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Record
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.reader import GUESS, read_file, understand
from tuyere.engine.demo.tables import open_demo


def read_record(
    path: str | Path, options: ReadOptions = GUESS, progress: Progress = silent
) -> Record:
    """The record in a file, or that of `demo:furnace` or `demo:polymer`."""
    return read(path, options, progress).record


def read(
    path: str | Path, options: ReadOptions = GUESS, progress: Progress = silent
) -> ImportReport:
    """The record, and all that was understood on the way to it."""
    if not str(path).startswith("demo:"):
        return read_file(path, options, progress)
    title, table, known = open_demo(str(path), options)
    report = understand(str(path), table, known, progress).reading
    return replace(report, name=title, options=options)
