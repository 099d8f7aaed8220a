"""Cut lines of text into cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tuyere.engine.data.heading import Row, kind_of

BLANKS = " "
_LINES_IN_A_CELL = 20
_BETWEEN_BLANKS = re.compile(
    r'"[^"]*"|(?:\S*\d[-/.]\S+\s+|\d\d?\s+[a-z]{3,9}\s+\d{2,4}\s+)?\d\d?:\d\d\S*(?:\s+[ap]m\b)?'
    r"|i/o timeout|no data|bad input|\S+",
    re.IGNORECASE,
)


def find_separator(lines: Sequence[str]) -> str:
    """The separator that leaves the most text in cells that are numbers or stamps."""
    sample = [line[:2000] for line in lines if line.strip()][-30:]

    def understood(separator: str) -> int:
        rows = [row.cells for row in split(sample, 1, separator) if len(row.cells) > 1]
        values = [cell for row in rows for cell in row if kind_of(cell) in ("number", "stamp")]
        return len("".join("".join(values).split()))

    best = max("\t;,|", key=understood)
    return BLANKS if understood(BLANKS) > 1.5 * understood(best) else best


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


def last_row_end(data: bytes, separator: str) -> int:
    """Where the last whole row ends. A quoted cell may hold line ends; a CR may await its LF."""
    end = data.rfind(b"\n") + 1
    end = max(end, data.rfind(b"\r", end, -1) + 1)
    quote = data.rfind(b'"', 0, end)
    edges = (separator.encode(), b"\n", b"\r", b"")
    if quote < 0 or data[quote - 1 : quote] not in edges or data[quote + 1 : quote + 2] in edges:
        return end
    start = data.rfind(b"\n", 0, quote) + 1
    unclosed = data.count(b'"', start, end) % 2
    return start if unclosed and len(data[start:end].splitlines()) < _LINES_IN_A_CELL else end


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
