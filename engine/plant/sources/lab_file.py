"""A lab file that is followed beside the source of rows."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.lab_results import LabResult
from tuyere.engine.core.progress import silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, Quality
from tuyere.engine.core.threads import BackgroundCall
from tuyere.engine.core.windows import open_shared
from tuyere.engine.data.errors import NoRows
from tuyere.engine.data.names import find, fold, listed, says
from tuyere.engine.data.reader import timed_lab_table
from tuyere.engine.data.roles.corners import CornerFinder, looks_interpolated, rounding_of
from tuyere.engine.data.roles.labs import result_rows, stamps_are_reports, timed_results
from tuyere.engine.data.series.timed_table import Series, TimedTable
from tuyere.engine.data.tables.files import form_of, read_table
from tuyere.engine.data.tables.text import TextFile
from tuyere.engine.plant.sources.base import file_trouble
from tuyere.engine.plant.sources.lab_inputs import lab_inputs

_WRITING = 10.0  # seconds after which a line without an ending is no longer taken to be on its way
_SAMPLE_WORDS = "sample|sampleid|specimen|lims|lab|proben?|muestra|échantillon|样品|样本"
_NUMBER_WORDS = "id|sampleid|no|nr|num|number|nummer|code|ref|#|编号"
_SAMPLE_NAMES = ("sample", "id", "probe", "probennummer")
_MOST_REPEATS = 3  # results of one sample; a column with more names points or people
_QUALIFIERS = {"<": "<", "≤": "<", ">": ">", "≥": ">"}


class LabFile:
    """Follows a lab file. It is small and is edited anywhere, so each change is read whole."""

    def __init__(self, path: str, known: PlantData, reading: ReadOptions, zone: str = "") -> None:
        self.path, self._reading, self._zone = Path(path), reading, zone
        self._known = replace(known, time=known.time[:0].copy(), values=known.values[:0].copy())
        self._call = BackgroundCall(self._read)
        self._seen: tuple[int, int, int] | None = None
        self._trouble, self._unfinished_since = "", math.inf

    def poll(self) -> dict[str, list[LabResult]] | None:
        """All that the file holds by quality, or None if it has not changed or cannot be read."""
        return self._call.answer()

    def close(self) -> None:
        self._call.close()

    @property
    def notice(self) -> str:
        """What is wrong with the file. It stops no rows."""
        if self._call.hung:
            return f"{self.path} does not answer"
        if not self._trouble and time.monotonic() - self._unfinished_since > _WRITING:
            return f"The last line of {self.path.name} is not read until it is ended with Enter"
        return self._trouble

    def _read(self) -> dict[str, list[LabResult]] | None:
        try:
            seen, ending = self._state()
            if seen == self._seen:
                return None
            self._seen = seen
            results = read_results(self.path, self._reading, self._known, self._zone)
            if self._state()[0] != seen:  # it is being saved, and a part of it would mislead
                return None
        except (OSError, InputError) as error:
            self._trouble = file_trouble(self.path, error)
            if isinstance(error, OSError):
                self._seen = None  # it may come back, or be let go of, unchanged
            return None
        unfinished = ending not in (b"", b"\n", b"\r") and form_of(self.path) == "text"
        lost = [q.name for q in self._known.qualities if q.apart and q.name not in results]
        self._trouble = f"{self.path.name} has no column {listed(lost)}" if lost else ""
        self._unfinished_since = time.monotonic() if unfinished else math.inf
        return results

    def _state(self) -> tuple[tuple[int, int, int], bytes]:
        """What changes when the file does, and its last character."""
        with open_shared(self.path) as file:  # a share may answer a mere stat from its cache
            stat = os.fstat(file.fileno())
            file.seek(max(0, stat.st_size - 2))
            ending = file.read().strip(b"\0")[-1:]  # UTF-16 pads it
        return (stat.st_ino, stat.st_size, stat.st_mtime_ns), ending


def read_results(
    path: Path, options: ReadOptions, known: PlantData, zone: str = ""
) -> dict[str, list[LabResult]]:
    """Each quality's results, with no ids, in a lab file that may be half written or hold none yet.

    Those of the `lab_inputs` follow. Whatever has no column is left out. The history's own lab file
    is read as it was then. In any other, plain stamps are in `zone`.
    """
    plant, own_file = known.plant(), any(quality.apart for quality in known.qualities)
    zone = options.zone or ("" if own_file else zone)
    options = replace(options, header_line=None, zone=zone or None)  # that is the data file's line
    clock = replace(plant.clock, zone=plant.clock.zone or zone or None)
    results: dict[str, list[LabResult]] = {name: [] for name in known.names}
    try:
        if form_of(path) == "text":
            whole = TextFile(path, options).read(silent, growing=True)
        else:
            whole = read_table(path, options.lab_sheet, options, silent)
        timed = timed_lab_table(whole, options, replace(plant, clock=clock))
    except NoRows:
        return results
    series, numbering = timed.series, _sample_column(timed, known.names)
    numeric = [n for n, own in series.items() if n != numbering and own.cells.numbered.any()]
    if all(own.long for own in series.values()) or not numeric:
        columns = {fold(name): series[name] for name in numeric}  # a test not yet made has no line
    else:
        columns = _quality_columns(series, numeric, known.names)
        results = {}
    for quality in (*known.qualities, *lab_inputs(known)):
        if (column := columns.get(fold(quality.name))) is not None:
            column, rows, labs = _column_results(column, quality, options)
            if clock != plant.clock:
                labs = Labs(clock.wall(labs.drawn), clock.wall(labs.arrived), labs.value)
            signs = [_QUALIFIERS.get(column.cells.text(row).strip()[:1], "") for row in rows]
            samples = _sample_numbers(timed, numbering, column.lines[rows])
            figures = labs.drawn.tolist(), labs.arrived.tolist(), labs.value.tolist()
            results[quality.name] = [
                LabResult(0, drawn, arrived, value, "lab file", sign, sample)
                for drawn, arrived, value, sign, sample in zip(
                    *figures, signs, samples, strict=True
                )
            ]
    return results


def _quality_columns(
    series: dict[str, Series], numeric: list[str], qualities: Sequence[str]
) -> dict[str, Series]:
    """The columns by folded name. A lone column of numbers is a lone quality's, by any name."""
    columns = {fold(name): own for name, own in series.items()}
    if any(fold(name) in columns for name in qualities):
        return columns
    lone = len(numeric) == len(qualities) == 1
    return {fold(qualities[0]): series[numeric[0] if lone else find(qualities[0], list(series))]}


def _column_results(
    column: Series, quality: Quality, options: ReadOptions
) -> tuple[Series, Ints, Labs]:
    """The column, or its corners if it is interpolated, and the results with their rows in it."""
    held, rounding = quality.apart and quality.held, quality.rounding
    if not quality.apart:  # the history had other columns, and says nothing of this one
        rounding = rounding_of(column) if looks_interpolated(column) else None
    if rounding is not None:
        column = CornerFinder(rounding).add(column, final=False)
    rows = result_rows(column, held)
    return (
        column,
        rows,
        timed_results(column, rows, quality.delay, stamps_are_reports(options, held)),
    )


def _sample_column(timed: TimedTable, qualities: Sequence[str]) -> str | None:
    """The column whose name says that it numbers the samples."""
    shape = timed.layout
    stamps = [name for column in shape.times for name in column.names]
    taken = {fold(name) for name in (*stamps, *shape.tag, *qualities)}
    names = [name for name in timed.table.names if fold(name) not in taken]
    sure = [name for name in names if says(name, _SAMPLE_WORDS) and says(name, _NUMBER_WORDS)]
    return next(iter(sure + [name for name in names if fold(name) in _SAMPLE_NAMES]), None)


def _sample_numbers(timed: TimedTable, column: str | None, lines: Ints) -> list[str]:
    """The sample number on each of these lines. A column of a few repeated names gives none."""
    if column is not None:
        cells, rows = timed.table[column], timed.table.lines.searchsorted(lines)
        numbers = [cells.text(row).strip() for row in rows.tolist()]
        if len(set(numbers)) >= len(numbers) / _MOST_REPEATS:
            return numbers
    return [""] * len(lines)
