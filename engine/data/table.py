"""A table as a file holds it, before its columns have roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tuyere.engine.arrays import Ints
from tuyere.engine.data import limits
from tuyere.engine.data.cells import Cells, Mark, from_places, from_text, places, pooled
from tuyere.engine.data.heading import Heading, Row


@dataclass(frozen=True, eq=False)
class Aside:
    """Cells of one column, or whole rows where `column` is empty, set aside for one reason."""

    file: str
    column: str
    reason: str
    lines: Ints


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` holds each row's line in the file, from 1. `zone` is given by Parquet alone."""

    file: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    columns: tuple[Cells, ...]
    lines: Ints
    asides: tuple[Aside, ...] = ()
    encoding: str | None = None
    decimal: Mark | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    zone: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self.names.index(name)]

    def top(self, rows: int) -> "Table":
        """The first rows only."""
        columns = tuple(column[:rows] for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[:rows])


def rows_at_once(heading: Heading) -> int:
    """How many rows of text to convert between two reports of progress."""
    return max(50, 40_000 // len(heading.names))


def from_rows(file: str, heading: Heading, rows: Sequence[Row]) -> Table:
    """Rows of text under a heading. Short rows are padded and overlong ones set aside."""
    width = len(heading.names)
    kept, overlong = [], []
    for row in rows:
        if "".join(row.cells[width:]).strip():
            overlong.append(row.line)
        else:
            kept.append(row)
    texts = pa.array(
        [cell for row in kept for cell in (row.cells + [""] * (width - len(row.cells)))[:width]],
        pa.string(),
    )
    columns = tuple(
        from_text(texts.take(np.arange(column, len(texts), width)), mark)
        for column, mark in enumerate(heading.marks)
    )
    asides = (Aside(file, "", f"more than the table's {width} cells", np.array(overlong)),)
    lines = np.array([row.line for row in kept], np.intp)
    return Table(file, heading.names, heading.units, columns, lines, asides if overlong else ())


def above(file: str, heading: Heading) -> tuple[Aside, ...]:
    """The titles that were passed over."""
    lines = np.array(heading.titles)
    return (Aside(file, "", "above the table", lines),) if len(lines) else ()


def join(blocks: Iterable[Table], expected: int = 0) -> Table:
    """One or more consecutive blocks as one table, of about the `expected` number of rows.

    Fresh memory costs as much time as parsing, so all numbers are copied once, into one array.
    The part of it for a column of text is never touched, and so takes no memory.
    """
    numbers = np.empty((0, 0))
    written: dict[int, int] = {}  # how far down each column that has a number
    words: dict[int, dict[int, pa.Array]] = {}
    lines: list[Ints] = []
    asides: list[Aside] = []
    rows = 0
    for block in blocks:
        width, end = len(block.names), rows + len(block)
        limits.check_shape(block.file, end, width)
        if not lines or end > numbers.shape[1]:
            room = max(end + end // 2, min(expected, limits.MAX_CELLS // width))
            old, numbers = numbers, np.empty((width, room))
            for column in written:
                numbers[column, :rows] = old[column, :rows]
            del old
        for column, cells in enumerate(block.columns):
            if column in written or cells.words is None or cells.numbered.any():
                numbers[column, written.get(column, 0) : rows] = np.nan
                numbers[column, rows:end], written[column] = cells.numbers, end
            if cells.words is not None:
                words.setdefault(column, {})[rows] = cells.words
        lines.append(block.lines)
        asides += block.asides
        rows = end

    def joined(column: int) -> Cells:
        if not (own := words.pop(column, None)):
            return Cells(numbers[column, :rows])
        text = Cells.of_words(_joined_words(own, rows))
        return Cells(numbers[column, :rows], text.words) if column in written else text

    columns = tuple(map(joined, range(width)))
    return replace(block, columns=columns, lines=np.concatenate(lines), asides=merged(asides))


def _joined_words(parts: dict[int, pa.Array], rows: int) -> pa.Array:
    """One column's words, from the parts that start at these rows."""
    pool = pooled(pa.concat_arrays([part.dictionary for part in parts.values()]))
    codes, moved, first = np.full(rows, -1, np.int32), places(pool), 0
    for row, part in parts.items():
        own = moved[first : (first := first + len(part.dictionary))]
        codes[row : row + len(part)] = np.append(own, -1)[places(part)]
    return from_places(codes, pool.dictionary)


def merged(asides: Iterable[Aside]) -> tuple[Aside, ...]:
    """One entry for each file, column and reason, with its lines in order."""
    groups: dict[tuple[str, str, str], list[Ints]] = {}
    for aside in asides:
        if len(aside.lines):
            groups.setdefault((aside.file, aside.column, aside.reason), []).append(aside.lines)
    return tuple(Aside(*key, np.sort(np.concatenate(lines))) for key, lines in groups.items())
