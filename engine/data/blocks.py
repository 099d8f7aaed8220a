"""Turn blocks of whole lines into tables: in one sweep where they are regular, or row by row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tuyere.engine.data import table
from tuyere.engine.data.cells import from_numbers, from_text
from tuyere.engine.data.heading import Heading, kind_of
from tuyere.engine.data.splitting import BLANKS, split
from tuyere.engine.data.table import Table

_IN_CACHE = 2**19


@dataclass(frozen=True)
class Block:
    """Whole lines as UTF-8, with whatever line ends they had. The first is line `first`."""

    data: bytes
    first: int

    @cached_property
    def end(self) -> int:
        """The number of the line after them."""
        codes = np.frombuffer(self.data, np.uint8)
        count = np.count_nonzero(codes == ord("\n"))
        if b"\r" in self.data:
            returns = np.flatnonzero(codes == ord("\r"))
            count += np.count_nonzero(codes.take(returns + 1, mode="clip") != ord("\n"))
        return self.first + int(count)

    def lines(self, most: int | None = None) -> list[str]:
        """All the lines, or those in the `most` first bytes, without their line ends."""
        return [line.decode(errors="replace") for line in self.data[:most].splitlines()]


class BlockParser:
    """Parses blocks under one heading. Threads may share it: what it learns affects speed alone."""

    def __init__(self, file: str, heading: Heading, separator: str) -> None:
        self._file, self._heading, self._separator = file, heading, separator
        self._plain: frozenset[int] | None = None

    def regular(self, block: Block) -> Table | None:
        """The fast way. None unless every line is one row of the same width."""
        if not block.data or self._separator == BLANKS:
            return None
        heading, data = self._heading, pa.py_buffer(block.data)
        width = len(heading.names)
        top = next(split(block.lines(40 * width)[:1], 1, self._separator))
        plain = self._plain_columns(top.cells) if self._plain is None else self._plain
        parsed = self._parse(data, max(width, len(top.cells)), plain)
        if parsed is None and plain:
            parsed = self._parse(data, max(width, len(top.cells)), frozenset())
        if parsed is None or parsed.num_rows != block.end - block.first:
            return None
        if any(spare.null_count < len(spare) for spare in parsed.columns[width:]):
            return None
        columns = tuple(
            from_numbers(own) if own.type == pa.float64() else from_text(own.combine_chunks(), mark)
            for own, mark in zip(parsed.columns, heading.marks, strict=False)
        )
        self._plain = plain - {n for n, cells in enumerate(columns) if cells.words is not None}
        lines = np.arange(block.first, block.end)
        return Table(self._file, heading.names, heading.units, columns, lines)

    def row_by_row(self, block: Block) -> Iterator[Table]:
        """The slow way, which takes any lines. It gives at least one table."""
        rows = split(block.lines(), block.first, self._separator)
        at_once = table.rows_at_once(self._heading)
        yield table.from_rows(self._file, self._heading, list(islice(rows, at_once)))
        while some := list(islice(rows, at_once)):
            yield table.from_rows(self._file, self._heading, some)

    def _plain_columns(self, cells: list[str]) -> frozenset[int]:
        """Those that, by one row, hold numbers with the usual decimal mark."""
        heading = self._heading
        return frozenset(
            place
            for place, (cell, mark) in enumerate(zip(cells, heading.marks, strict=False))
            if mark == heading.mark and kind_of(cell) in ("number", "empty")
        )

    def _parse(self, data: pa.Buffer, width: int, plain: frozenset[int]) -> pa.Table | None:
        """Columns that have so far held only `plain` numbers are converted as they are parsed."""
        types = {str(n): pa.float64() if n in plain else pa.string() for n in range(width)}
        reading = pyarrow.csv.ReadOptions(
            column_names=list(types), use_threads=False, block_size=max(_IN_CACHE, 2**12 * width)
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False)
        converting = pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
            decimal_point="," if self._heading.mark == "comma" else ".",
        )
        try:
            return pyarrow.csv.read_csv(data, reading, parsing, converting)
        except pa.ArrowInvalid:
            return None
