"""Read a text file as it grows, giving the rows and labs that reading it whole would give."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.data.assembly import Assembler
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.names import find, fold, listed
from tuyere.engine.data.reader import GUESS, understand
from tuyere.engine.data.roles.assignment import stamps_are_reports
from tuyere.engine.data.roles.grades import source_of
from tuyere.engine.data.series.splitter import Series, open_sheet
from tuyere.engine.data.tables import table
from tuyere.engine.data.tables.files import form_of
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.tables.text import TextFile
from tuyere.engine.data.times.stamps import Hints


@dataclass(frozen=True, eq=False)
class Appended:
    """New rows and labs. `notes` tell of lines that were set aside.

    Where a row is one line of the file, `lines` holds its number and `lab` its target's cell.
    """

    record: Record
    notes: tuple[str, ...] = ()
    lines: Ints | None = None
    lab: Floats | None = None


class Follower:
    """Reads the complete lines of a file into `reading` and `start`, and then whatever is appended.

    Given a `plant`, nothing is guessed: the file, however short, is read as that plant's.
    """

    def __init__(
        self,
        path: str | Path,
        options: ReadOptions = GUESS,
        progress: Progress = silent,
        plant: Plant | None = None,
    ) -> None:
        path = Path(path)
        if form_of(path) != "text":
            raise UnreadableFileError(
                f"Only a text file can be followed. Export {path.name} as CSV."
            )
        self._file = TextFile(path, options, plant.habits.decimal if plant else None)
        whole = self._file.read(progress, growing=True)
        if plant is None:
            understood = understand(str(path), whole, options, progress, growing=True)
            self.reading, self._assembler = understood.reading, understood.assembler
            sheet, self._splitter = understood.sheet, understood.sheet.splitter
            self._plant = self.reading.record.plant
        else:
            habits = plant.habits
            hints = Hints(
                options.date_order, False, habits.date_order, clock_form=habits.clock_form
            )
            sheet = open_sheet(whole, options, hints, plant.clock, progress)
            reported = stamps_are_reports(options, plant.habits.lab_held)
            self._plant, self._splitter = plant, sheet.splitter
            self._assembler = Assembler(plant, reported, options.delayed)
            record = self._assembler.add(self._renamed(sheet.split.series), False, progress)
            if habits.lab_held or plant.target in dict(habits.interpolated):
                # The first value is an earlier result still standing, or lies between two.
                record = replace(record, labs=record.labs[1:])
            self.reading = ImportReport(record, str(path), path.name, options, ())
        self.start = self._appended(self.reading.record, sheet.split.series, ())
        self._names, self._first = whole.names, _first_row(whole)
        self._head: bytes | None = None

    @property
    def offset(self) -> int:
        """The bytes taken so far."""
        return self._file.offset if self._head is None else len(self._head)

    def restart(self) -> None:
        """The file was rewritten or rotated, and will be fed and given from its first byte."""
        self._head = b""

    def feed(self, data: bytes) -> Appended:
        """What the bytes after `offset` complete. They may be cut anywhere."""
        anew = self._head is not None
        if self._head is not None:
            self._head += data
            data = self._head if self._file.adopt(self._head) else b""
            if not data:
                return Appended(self._assembler.add({}, False, silent))
            self._head = None
        rows = self._file.feed(data)
        if anew:
            self._begin_again(rows)
        split = self._splitter.split(rows, silent)
        record = self._assembler.add(self._renamed(split.series), False, silent)
        asides = table.merged([*rows.asides, *split.asides])
        notes = (
            f"On line {a.lines[-1]}, '{a.column}' is set aside: {a.reason}."
            if a.column
            else f"Line {a.lines[-1]} is set aside: it has {a.reason}."
            for a in asides
        )
        return self._appended(record, split.series, tuple(notes))

    def _appended(
        self, record: Record, series: dict[str, Series], notes: tuple[str, ...]
    ) -> Appended:
        on_rows = {fold(name): own for name, own in series.items() if own.time is record.time}
        lines = next((own.lines for own in on_rows.values()), None)
        target = on_rows.get(fold(self._plant.target))
        return Appended(record, notes, lines, target.cells.numbers if target else None)

    def _begin_again(self, rows: Table) -> None:
        if missing := [name for name in self._names if name not in rows.names]:
            raise UnreadableFileError(
                f"{rows.file} no longer has the column {listed(missing)}. Put it back."
            )
        first = _first_row(rows)
        same = np.array_equal(first, self._first, equal_nan=True)
        self._splitter.rewind(0 if same else self._splitter.rows)
        self._first = first

    def _renamed(self, series: dict[str, Series]) -> dict[str, Series]:
        """The series under the plant's names. A long export need not hold every tag."""
        plant = self._plant
        named = {fold(name): own for name, own in series.items()}
        wanted = {source_of(tag, series): tag.kind for tag in plant.tags}
        if series and not self._splitter.shape.tag:
            for name in (name for name, kind in wanted.items() if kind == "measured"):
                find(name, list(series))
        names = (*wanted, plant.target, plant.habits.grade or "")
        renamed = {name: named[fold(name)] for name in names if fold(name) in named} | series
        if plant.habits.lab_apart:
            renamed.pop(plant.target, None)
        return renamed


def _first_row(rows: Table) -> Floats:
    return np.concatenate([column.numbers[:1] for column in rows.columns])
