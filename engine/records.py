"""Read a record by its name: a plant's file, or a demo plant."""

from dataclasses import replace
from pathlib import Path

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.reader import GUESS, RecordReader, read_file
from tuyere.engine.demo.tables import open_demo


def read_record(
    path: str | Path,
    options: ReadOptions = GUESS,
    progress: Progress = silent,
    plant: Plant | None = None,
) -> Record:
    """The record in a file, or that of a demo such as `demo:furnace`.

    Given a `plant`, nothing is guessed: the file is read as that plant's.
    """
    return read(path, options, progress, plant).record


def read(
    path: str | Path,
    options: ReadOptions = GUESS,
    progress: Progress = silent,
    plant: Plant | None = None,
) -> ImportReport:
    """The record, and all that was understood on the way to it."""
    if not str(path).startswith("demo:"):
        return read_file(path, options, progress, plant)
    title, table, known = open_demo(str(path), options)
    report = RecordReader(str(path), table, known, progress, plant).report
    return replace(report, name=title, options=options)
