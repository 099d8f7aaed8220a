"""Cut lines of text into rows of cells, and tell what kind of thing a cell holds."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tuyere.engine.data.tables.cells import NO_VALUE, is_number
from tuyere.engine.data.tables.dates import is_stamp

BLANKS = " "
_LINES_IN_A_CELL = 20  # a quote that stays open for longer is a stray one
_SAMPLE = 30, 2000  # lines, and characters of each, that show the separator
_BLANKS_LEAD = 1.5  # blanks also cut up stamps and padded cells, so they must be clearly better
_LONGEST_VALUE = 60  # characters in a number or a stamp
_BETWEEN_BLANKS = re.compile(
    r'"[^"]*"|(?:\S*\d[-/.]\S+\s+|\d\d?\s+[a-z]{3,9}\s+\d{2,4}\s+)?\d\d?:\d\d\S*(?:\s+[ap]m\b)?'
    r"|i/o timeout|no data|bad input|\S+",
    re.IGNORECASE,
)


class Row(NamedTuple):
    """A row's line in the file, from 1, and its cells."""

    line: int
    cells: list[str]

    def padded(self, width: int) -> list[str]:
        """Exactly `width` cells."""
        return (self.cells + [""] * (width - len(self.cells)))[:width]


@lru_cache(maxsize=16384)
def kind_of(cell: str) -> str:
    """`number`, `stamp`, `gap` (a historian's word for no value), `word` or `empty`."""
    if not (cell := cell.strip()):
        return "empty"
    if len(cell) > _LONGEST_VALUE:
        return "word"
    if is_number(cell):
        return "number"
    return "gap" if NO_VALUE.fullmatch(cell) else "stamp" if is_stamp(cell) else "word"


def find_separator(lines: Sequence[str]) -> str:
    """The separator that leaves the most text in cells that are numbers or stamps."""
    sample = [line[: _SAMPLE[1]] for line in lines if line.strip()][-_SAMPLE[0] :]

    def readable(separator: str) -> int:
        rows = [row.cells for row in split(sample, 1, separator) if len(row.cells) > 1]
        values = [cell for row in rows for cell in row if kind_of(cell) in ("number", "stamp")]
        return len("".join("".join(values).split()))

    best = max("\t;,|", key=readable)
    return BLANKS if readable(BLANKS) > _BLANKS_LEAD * readable(best) else best


def split(lines: Sequence[str], first: int, separator: str) -> Iterator[Row]:
    """The rows in lines that are numbered from `first`."""
    index = 0
    while index < len(lines):
        line, taken = lines[index], 1
        if separator == BLANKS:
            cells = _between_blanks(line)
        elif '"' in line:
            cells, taken = _quoted(lines[index : index + _LINES_IN_A_CELL], separator)
        else:
            cells = line.split(separator)
        yield Row(first + index, cells)
        index += taken


def last_row_end(text: str, separator: str) -> int:
    """Where the last whole row ends. A line end inside a quoted cell does not end a row."""
    end = text.rfind("\n") + 1
    quote, edges = text.rfind('"', 0, end), (separator, "\n", "")
    if quote < 0 or text[quote - 1 : quote] not in edges or text[quote + 1] in edges:
        return end
    start = text.rfind("\n", 0, quote) + 1
    unclosed = text.count('"', start, end) % 2
    return start if unclosed and text.count("\n", start, end) < _LINES_IN_A_CELL else end


def _between_blanks(line: str) -> list[str]:
    if ":" not in line and not re.search(r'["a-df-zA-DF-Z]', line):
        return line.split()
    line = re.sub(r"(?i)^[\s#]*date\s+time\b", "Time", line.removeprefix("# "))
    return [cell.strip('"') for cell in _BETWEEN_BLANKS.findall(line)]


def _quoted(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """One row and the lines it takes. A quote that is never closed swallows no other rows."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        cells = next(reader)
        taken = reader.line_num
        closed = "".join(lines[:taken]).count('"') % 2 == 0
        inside = sum(cell.count(separator) for cell in cells if "\n" in cell)
        if taken == 1 or (closed and inside < max(2, len(cells) - 1)):
            return cells, taken
    return lines[0].replace('"', "").split(separator), 1
