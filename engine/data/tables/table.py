"""A table as a file holds it, before its columns have roles."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Bools, Ints
from tuyere.engine.data.names import fold
from tuyere.engine.data.questions import Question
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import Cells, DecimalMark, from_text
from tuyere.engine.data.tables.heading import Heading
from tuyere.engine.data.tables.rows import Row

_CELLS_AT_ONCE = 100_000  # converted between two reports of progress
_LEAST_ROWS_AT_ONCE = 200  # or a very wide table would spend its time on calls into Arrow


@dataclass(frozen=True, eq=False)
class SkippedCells:
    """Cells of one column, or whole rows where `column` is empty, set aside for one reason."""

    file: str
    column: str
    reason: str
    lines: Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of cells. `lines` numbers the rows as in the file. Parquet alone has `zone`."""

    file: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    columns: tuple[Cells, ...]
    lines: Ints
    skipped: tuple[SkippedCells, ...] = ()
    encoding: str | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    zone: str | None = None
    questions: tuple[Question, ...] = ()
    other_names: tuple[tuple[str, ...], ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self.names.index(name)]

    def top(self, rows: int) -> "Table":
        """The first rows only."""
        columns = tuple(column[:rows] for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[:rows])

    def rows_skipped(self, reason: str, rows: Ints | Bools) -> SkippedCells:
        """These rows, as set aside for a reason."""
        return SkippedCells(self.file, "", reason, self.lines[rows])

    def with_heading(self, heading: Heading) -> "Table":
        """A copy that lists the lines skipped above the table, and any doubt of the header."""
        titles = SkippedCells(self.file, "", "above the table", np.array(heading.titles))
        skipped, others = merge_skipped([titles, *self.skipped]), heading.other_names
        return replace(self, skipped=skipped, questions=heading.questions, other_names=others)

    def named_for(self, wanted: Collection[str]) -> "Table":
        """With its columns named in the way that gives the most of the `wanted` folded names."""
        ways = self.names, *self.other_names
        return replace(self, names=max(ways, key=lambda way: sum(fold(n) in wanted for n in way)))


def from_rows(file: str, heading: Heading, rows: Iterator[Row]) -> Iterator[Table]:
    """Rows of text as one or more tables. Short rows are padded and overlong ones set aside."""
    width = len(heading.names)
    size = max(_LEAST_ROWS_AT_ONCE, _CELLS_AT_ONCE // width)
    while True:
        some = list(islice(rows, size))
        overlong = np.array([bool("".join(row.cells[width:]).strip()) for row in some], bool)
        lines, kept = np.array([row.line for row in some], np.intp), np.flatnonzero(~overlong)
        texts = pa.array([cell or None for row in some for cell in row.padded(width)], pa.string())
        columns = tuple(
            from_text(texts.take(kept * width + column), mark)
            for column, mark in enumerate(heading.marks)
        )
        skip = SkippedCells(file, "", f"more than the table's {width} cells", lines[overlong])
        yield Table(file, heading.names, heading.units, columns, lines[kept], (skip,))
        if len(some) < size:
            return


def join_blocks(blocks: Iterable[Table]) -> Table:
    """Consecutive blocks as one table. Numbers grow in place, to be held only once."""
    numbers: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
    words: defaultdict[int, list[pa.Array | int]] = defaultdict(list)  # or a block's length
    lines, skipped, rows = list[Ints](), list[SkippedCells](), 0
    for block in blocks:
        for column, cells in enumerate(block.columns):
            words[column].append(cells.words or len(cells))
            if (own := numbers[column]) or cells.numbered.any():  # a column of text needs none
                own += array("d", [np.nan]) * (rows - len(own))
                own.frombytes(cells.numbers.tobytes())
        lines.append(block.lines)
        skipped += block.skipped
        limits.check_shape(block.file, rows := rows + len(block), len(words))
    whole = tuple(
        Cells(np.asarray(own or np.broadcast_to(np.nan, rows)), _joined(words.pop(column)))
        for column, own in numbers.items()
    )
    joined = replace(block, columns=whole, lines=np.concatenate(lines))
    return replace(joined, skipped=merge_skipped(skipped))


def _joined(words: list[pa.Array | int]) -> pa.Array | None:
    if all(isinstance(part, int) for part in words):
        return None
    kind = pa.dictionary(pa.int32(), pa.string())
    return pa.concat_arrays([pa.nulls(p, kind) if isinstance(p, int) else p for p in words])


def merge_skipped(skipped: Iterable[SkippedCells]) -> tuple[SkippedCells, ...]:
    """One entry for each file, column and reason, with its lines in order."""
    groups: dict[tuple[str, str, str], list[Ints]] = {}
    for skip in skipped:
        if len(skip.lines):
            groups.setdefault((skip.file, skip.column, skip.reason), []).append(skip.lines)
    return tuple(
        SkippedCells(*key, np.sort(np.concatenate(lines))) for key, lines in groups.items()
    )
