"""Read a record by its name: a plant's file, or a demo plant."""

from dataclasses import replace
from pathlib import Path

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.reader import GUESS, TableReader, read_file
from tuyere.engine.demo.tables import open_demo


def read_record(
    path: str | Path, options: ReadOptions = GUESS, progress: Progress = silent
) -> Record:
    """The first quality's record in a file, or in a demo such as `demo:furnace`."""
    return read(path, options, progress).record


def read(
    path: str | Path,
    options: ReadOptions = GUESS,
    progress: Progress = silent,
    known: PlantData | None = None,
) -> ImportReport:
    """The data of all qualities, with the report of how they were read.

    Given a `known` plant, whose rows are not looked at, nothing is guessed.
    """
    if not str(path).startswith("demo:"):
        return read_file(path, options, progress, known)
    title, table, own = open_demo(str(path), options)
    report = TableReader(str(path), table, own, progress, known).report
    return replace(report, name=title, options=options)
