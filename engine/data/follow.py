"""Read a text file as it grows, giving the rows and labs that reading it whole would give."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import fold, listed
from tuyere.engine.data.reader import GUESS, TableReader
from tuyere.engine.data.series.timed_table import Series
from tuyere.engine.data.tables.files import form_of
from tuyere.engine.data.tables.table import Table, merge_skipped
from tuyere.engine.data.tables.text import TextFile


@dataclass(frozen=True, eq=False)
class Appended:
    """New rows and labs. `notes` tell of lines that were set aside.

    Where a row is one line of the file, `lines` holds its number and `lab_cells` each quality's
    cell.
    """

    data: PlantData
    notes: tuple[str, ...] = ()
    lines: Ints | None = None
    lab_cells: dict[str, Floats] = field(default_factory=dict)


class Follower:
    """Reads the complete lines of a file into `reading` and `start`, and then whatever is appended.

    Given a `known` plant, nothing is guessed: the file, however short, is read as that plant's.
    """

    def __init__(
        self,
        path: str | Path,
        options: ReadOptions = GUESS,
        progress: Progress = silent,
        known: PlantData | None = None,
    ) -> None:
        path = Path(path)
        if form_of(path) != "text":
            raise UnreadableFileError(
                f"Only a text file can be followed. Export {path.name} as CSV."
            )
        self._file = TextFile(path, options, known.tags.conventions.decimal if known else None)
        whole = self._file.read(progress, growing=True)
        self._reader = TableReader(str(path), whole, options, progress, known, growing=True)
        data = self._reader.report.data
        # A filled column's first value is an earlier result still standing, or lies between two.
        filled = [q.name for q in data.qualities if known and (q.held or q.rounding is not None)]
        data = replace(data, labs={**data.labs, **{name: data.labs[name][1:] for name in filled}})
        self.reading = replace(self._reader.report, data=data)
        self.start = _appended(data, self._reader.timed.series, ())
        self._first = _first_row(whole)
        self._head: bytes | None = None

    @property
    def offset(self) -> int:
        """The bytes taken so far."""
        return self._file.offset if self._head is None else len(self._head)

    def restart(self) -> None:
        """Expect the file from its first byte again, since it was rewritten or rotated."""
        self._head = b""

    def feed(self, data: bytes) -> Appended:
        """The rows and results that the bytes after `offset` complete. They may be cut anywhere."""
        anew = self._head is not None
        if self._head is not None:
            self._head += data
            data = self._head if self._file.adopt(self._head) else b""
            if not data:
                return Appended(self._reader.read_on(self._reader.timed.table.top(0))[0])
            self._head = None
        rows = self._file.feed(data)
        if anew:
            self._begin_again(rows)
        added, series = self._reader.read_on(rows)
        skipped = merge_skipped(self._reader.timed.skipped)
        notes = (
            f"On line {a.lines[-1]}, '{a.column}' is set aside: {a.reason}."
            if a.column
            else f"Line {a.lines[-1]} is set aside: it has {a.reason}."
            for a in skipped
        )
        return _appended(added, series, tuple(notes))

    def _begin_again(self, rows: Table) -> None:
        timed, names = self._reader.timed, self._reader.named(rows).names
        if missing := [name for name in timed.table.names if name not in names]:
            raise UnreadableFileError(
                f"{rows.file} no longer has the column {listed(missing)}. Put it back."
            )
        first = _first_row(rows)
        same = np.array_equal(first, self._first, equal_nan=True)
        timed.rewind(0 if same else timed.rows)
        self._first = first


def _appended(data: PlantData, series: dict[str, Series], notes: tuple[str, ...]) -> Appended:
    on_rows = {fold(name): own for name, own in series.items() if own.time is data.time}
    lines = next((own.lines for own in on_rows.values()), None)
    cells = {
        name: on_rows[fold(name)].cells.numbers for name in data.names if fold(name) in on_rows
    }
    return Appended(data, notes, lines, cells)


def _first_row(rows: Table) -> Floats:
    return np.concatenate([column.numbers[:1] for column in rows.columns])
